//! The simulator itself, against the formulas.

use littlepool::queueing::Mms;
use littlepool_bench::load::{Load, Work};
use littlepool_bench::sim::{self, Contender, Machine};

use crate::{SETTINGS, ms, sleeps};

#[test]
fn a_fixed_pool_agrees_with_mms_within_two_percent() {
    for (rate, servers, length) in [(25.0, 1, 40_000), (150.0, 5, 10_000), (1_000.0, 26, 4_000)] {
        let load = Load::open(sleeps(rate, ms(20), 0..length));
        let run = sim::run(load, Contender::Fixed(servers), SETTINGS, Machine::new(2.0));
        let model = Mms::new(rate, 50.0, servers).unwrap();
        for (simulated, expected) in [
            (run.wait_mean, model.mean_wait()),
            (run.wait_p99, model.wait_quantile(0.99).unwrap()),
        ] {
            let ratio = simulated.as_secs_f64() / expected;
            assert!((0.98..=1.02).contains(&ratio), "{servers} servers: {ratio}");
        }
    }
}

#[test]
fn on_demand_keeps_an_unused_worker_for_ten_seconds() {
    let load = Load {
        length: ms(20_000),
        ..Load::open(sleeps(1_000.0, ms(20), 0..1))
    };
    let run = sim::run(load, Contender::OnDemand, SETTINGS, Machine::new(2.0));
    assert_eq!(
        crate::mean_workers(&run, 2..10).round(),
        run.peak_workers as f64
    );
    assert_eq!(crate::mean_workers(&run, 12..20), 1.0);
}

#[test]
fn the_smallest_fixed_pool_is_not_one_that_deadlocks() {
    let parent = || Load::open(crate::at_once(1, ms(0), Work::Nested(ms(1))));
    let machine = Machine::new(2.0);
    assert!(sim::run(parent(), Contender::Fixed(1), SETTINGS, machine).has_deadlocked);
    assert_eq!(sim::smallest_fixed_pool(parent, SETTINGS, machine), 2);
}
