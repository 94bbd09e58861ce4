use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::ms;
use crate::admission::{Limiter, RateLimit};
use crate::unstable::{TokenSource, rate_limit_from};

/// Holds up to ten tokens, and expects each missing one in a millisecond.
#[derive(Debug)]
struct Tokens(AtomicU64);

impl TokenSource for Tokens {
    fn time_until(&self, cost: u64) -> Option<Duration> {
        (cost <= 10).then(|| ms(cost.saturating_sub(self.0.load(Relaxed))))
    }

    fn take(&self, cost: u64) {
        self.0.fetch_sub(cost, Relaxed);
    }
}

fn ten_tokens() -> RateLimit {
    rate_limit_from(Tokens(10.into()))
}

#[test]
fn limiters_of_one_source_draw_on_the_same_tokens() {
    let limit = ten_tokens();
    let [mut first, mut second] = [(); 2].map(|()| Limiter::new(&limit, ms(5)));
    assert_eq!(first.check(ms(5), 7), Ok(()));
    first.take(ms(5), 7);
    assert_eq!(second.check(ms(5), 3), Ok(()));
    assert_eq!(second.check(ms(5), 7), Err(Some(ms(4))));
    assert_eq!(second.check(ms(5), 11), Err(None));
}

#[test]
fn a_clock_that_steps_back_lets_nothing_more_pass() {
    let mut limiter = Limiter::new(&ten_tokens(), ms(0));
    limiter.take(ms(9), 10);
    assert!(limiter.check(ms(2), 1).is_err());
}

#[test]
fn only_a_clone_is_the_same_limit() {
    fn copy<T: Clone + Send + Sync + UnwindSafe + RefUnwindSafe>(limit: &T) -> T {
        limit.clone()
    }
    let limit = ten_tokens();
    assert_eq!(limit, copy(&limit));
    assert_ne!(limit, ten_tokens());
}
