//! Seeded checks of each state machine against its definition.

mod breaker;
mod external;
mod limiter;
mod shedding;

use std::time::Duration;

use super::{CircuitBreaker, RateLimit, Shedding};

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

#[test]
fn bad_settings_are_named() {
    let breaker = CircuitBreaker::new;
    let cases = [
        (RateLimit::fixed_window(0, ms(1)).validate(), "`limit` is 0"),
        (
            RateLimit::sliding_window(1, ms(0)).validate(),
            "`window` is 0s",
        ),
        (
            RateLimit::token_bucket(f64::NAN, 1).validate(),
            "`per_second` is NaN",
        ),
        (RateLimit::token_bucket(1.0, 0).validate(), "`burst` is 0"),
        (
            RateLimit::leaky_bucket(-2.0).validate(),
            "`per_second` is -2.0",
        ),
        (
            RateLimit::leaky_bucket(f64::INFINITY).validate(),
            "`per_second` is inf",
        ),
        (Shedding::new(ms(0), ms(1)).validate(), "`target` is 0s"),
        (Shedding::new(ms(1), ms(0)).validate(), "`interval` is 0s"),
        (
            breaker().failure_share(50.0).validate(),
            "`failure_share` is 50.0",
        ),
        (
            breaker().slow_tasks(ms(0), 0.5).validate(),
            "slow tasks is 0s",
        ),
        (
            breaker().slow_tasks(ms(1), f64::NAN).validate(),
            "slow tasks is NaN",
        ),
        (breaker().window(ms(0)).validate(), "`window` is 0s"),
        (breaker().min_tasks(0).validate(), "`min_tasks` is 0"),
        (breaker().open_time(ms(0)).validate(), "`open_time` is 0s"),
        (breaker().probes(0).validate(), "`probes` is 0"),
    ];
    for (result, words) in cases {
        let message = result.expect_err(words);
        assert!(message.contains(words), "{message}");
    }
    assert_eq!(breaker().validate(), Ok(()));
}
