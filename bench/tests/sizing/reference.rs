//! Programs that a pool's own guards can make slower than a plain pool, or hang.

use std::time::Duration;

use littlepool::sizing::Limit;
use littlepool::unstable::Settings;
use littlepool_bench::load::{Arrival, Dependency, Load, Order, Wait, Work, exponential, poisson};
use littlepool_bench::outcome::Outcome;
use littlepool_bench::sim::{self, Contender, Machine, Member, MixOutcome};

use crate::{at_once, mean_workers, ms, seconds, sleeps};

fn members(loads: impl IntoIterator<Item = Load>) -> Vec<Member> {
    let member = |(dependency, load)| Member {
        load,
        dependency,
        max_running: None,
    };
    loads.into_iter().enumerate().map(member).collect()
}

fn play_mix(loads: impl IntoIterator<Item = Load>, settings: Settings) -> MixOutcome {
    sim::run_mix(
        members(loads),
        Contender::Sized(None),
        settings,
        Machine::new(2.0),
    )
}

fn play(load: Load) -> Outcome {
    play_mix([load], Settings::DEFAULT).whole
}

fn in_order(arrivals: impl Iterator<Item = Arrival>) -> Load {
    let mut arrivals = Vec::from_iter(arrivals);
    arrivals.sort_by_key(|arrival| arrival.at);
    Load::open(arrivals.into_iter())
}

fn until(end: u64, load: Load) -> Load {
    Load {
        length: ms(end),
        cut_off: true,
        ..load
    }
}

fn meeting(tasks: u32, wait: Wait) -> Work {
    Work::Meet { tasks, wait }
}

fn calls(rate: f64, length: Duration, seed: u64) -> Load {
    Load::open(poisson(rate, seconds(0..20), seed, move |_| {
        Work::Dependency(length)
    }))
}

#[test]
fn five_healthy_kinds_wait_no_longer_under_a_modest_maximum_than_on_a_fixed_pool() {
    for (seed, target) in (0..20).zip([None, Some(ms(10))].into_iter().cycle()) {
        let kinds = || {
            [
                (600.0, 20),
                (300.0, 20),
                (40.0, 100),
                (600.0, 5),
                (100.0, 20),
            ]
            .into_iter()
            .zip(0..)
            .map(|((rate, length), kind)| {
                let sleep = move |rng: &mut _| Work::Sleep(exponential(rng, ms(length)));
                Load::open(poisson(rate, seconds(0..10), 5 * seed + kind, sleep))
            })
        };
        let mut settings = Settings::DEFAULT.with_workers(1, 44);
        settings.wait_target = target;
        let fixed = sim::run_mix(
            members(kinds()),
            Contender::Fixed(44),
            settings,
            Machine::new(2.0),
        );
        for (own, fixed) in play_mix(kinds(), settings).kinds.iter().zip(&fixed.kinds) {
            let allowed = fixed.wait_p99 + target.unwrap_or(ms(1));
            assert!(own.wait_p99 <= allowed, "{seed}: {:?}", own.wait_p99);
        }
    }
}

#[test]
fn tasks_that_get_longer_as_time_goes_on_keep_the_target() {
    for (seed, growth) in (0..12).zip([0.5, 5.0, 50.0].into_iter().cycle()) {
        let lengthen = move |arrival: Arrival| {
            let factor = 1.0 + growth * arrival.at.as_secs_f64() / 10.0;
            let work = Work::Sleep(arrival.work.length().mul_f64(factor));
            Arrival { work, ..arrival }
        };
        let sleep =
            move |rng: &mut _| Work::Sleep([ms(10), exponential(rng, ms(10))][seed as usize % 2]);
        let load = || Load::open(poisson(600.0, seconds(0..10), seed, sleep).map(lengthen));
        for run in [play(load()), crate::play(load())] {
            assert!(
                run.wait_p99 <= ms(5) && run.limits.is_empty(),
                "{seed}: {:?}",
                run.wait_p99
            );
        }
    }
}

#[test]
fn a_fan_out_finds_its_workers_ready_after_a_rest() {
    for (tasks, length, rest) in [(2, 3, 100), (6, 2, 100), (40, 4, 3_000), (64, 1, 9_000)] {
        let fan_out = move |turn| at_once(tasks, turn * ms(rest), Work::Sleep(ms(length)));
        let first = play(Load::open(fan_out(0)));
        assert!(first.wait_max <= ms(1), "{tasks}: {:?}", first.wait_max);
        let later = play(Load {
            scored_from: ms(rest),
            ..Load::open((0..10).flat_map(fan_out))
        });
        assert_eq!((later.wait_max, later.thread_starts), (Duration::ZERO, 0));
    }
}

#[test]
fn with_no_target_a_surplus_worker_stays_for_ten_seconds() {
    let run = play(until(
        20_000,
        Load::open(at_once(40, ms(0), Work::Sleep(ms(4)))),
    ));
    assert_eq!(
        [1..9, 11..20].map(|span| mean_workers(&run, span).round()),
        [40.0, 1.0]
    );
}

#[test]
fn short_computations_pass_long_ones_of_any_kind() {
    for long_at in [0, 500] {
        let long = || at_once(4, ms(long_at), Work::Compute(ms(1_500)));
        let short =
            || (0..150).flat_map(|turn| at_once(1, ms(1 + 20 * turn), Work::Compute(ms(1))));
        let one_kind = play(in_order(long().chain(short())));
        assert!(one_kind.wait_max <= ms(20), "{:?}", one_kind.wait_max);
        assert!(one_kind.wait_p50 <= ms(1), "{:?}", one_kind.wait_p50);
        let two_kinds = play_mix([Load::open(long()), Load::open(short())], Settings::DEFAULT);
        assert!(
            two_kinds.kinds[1].wait_max <= ms(1),
            "{:?}",
            two_kinds.kinds[1].wait_max
        );
    }
}

#[test]
fn tiny_computations_behind_long_ones_do_not_wait_for_those_to_end() {
    let long = at_once(4, ms(0), Work::Compute(ms(3_000)));
    let tiny = at_once(5_000, ms(1), Work::Compute(Duration::from_micros(20)));
    let run = play(Load::open(long.chain(tiny)));
    assert!(run.wait_max <= ms(400), "{:?}", run.wait_max);
}

#[test]
fn tasks_that_spin_until_a_later_task_starts_end() {
    for (spinners, within) in [(4, 150), (16, 2_000), (200, 8_000)] {
        let work = meeting(spinners + 1, Wait::Spinning);
        let tasks = at_once(spinners as usize, ms(0), work).chain(at_once(1, ms(100), work));
        let run = play(until(within, Load::open(tasks)));
        assert_eq!(run.unfinished, 0, "{spinners}");
    }
}

#[test]
fn a_barrier_ends_beside_steady_work() {
    for at in [0, 50, 5_000] {
        let steady = until(8_000, Load::open(sleeps(1_500.0, ms(100), 0..8)));
        let barrier = Load::open(at_once(400, ms(at), meeting(400, Wait::Blocked)));
        let run = play_mix([steady, barrier], Settings::DEFAULT);
        assert_eq!(run.kinds[1].tasks, 400);
        assert!(
            run.kinds[1].finished <= ms(at + 10),
            "{:?}",
            run.kinds[1].finished
        );
        assert!(
            run.kinds[0].wait_p99 <= ms(10),
            "{:?}",
            run.kinds[0].wait_p99
        );
    }
}

#[test]
fn a_chain_of_joins_takes_a_thread_start_for_each_link() {
    let (links, wait) = (400, Wait::Blocked);
    let run = play(Load::open(at_once(1, ms(0), Work::Chain { links, wait })));
    assert_eq!(
        (run.tasks, run.finished),
        (401, links * Machine::new(2.0).warmup)
    );
}

#[test]
fn computation_in_another_pool_or_process_is_reported_as_cpu() {
    let work = poisson(1_000.0, seconds(0..20), 1, |rng| {
        Work::Delegate(exponential(rng, ms(4)))
    });
    let run = play(until(20_000, Load::open(work)));
    assert_eq!(run.limits.last(), Some(&Limit::Cpu));
    assert!(!run.limits.contains(&Limit::Downstream));
    assert!(
        mean_workers(&run, 15..20) <= 6.0,
        "{}",
        mean_workers(&run, 15..20)
    );
}

#[test]
fn a_flood_of_short_computations_has_a_worker_for_each_core() {
    let run = play(Load::open(at_once(5_000, ms(0), Work::Compute(ms(2)))));
    assert_eq!((run.peak_workers, run.limits), (2, vec![Limit::Cpu]));
}

#[test]
fn a_hang_leaves_calm_kinds_their_workers_under_a_maximum() {
    let hung = |arrivals: Box<dyn Iterator<Item = Arrival> + Send>| Load::open(arrivals);
    let forever = Work::Dependency(ms(10));
    let hangs = [
        hung(Box::new(at_once(1_000, ms(3_000), forever))),
        hung(Box::new(poisson(1_000.0, seconds(3..10), 1, move |_| {
            forever
        }))),
        Load {
            dependency: Dependency {
                slots: vec![(ms(0), 100), (ms(3_000), 0)],
                ..Dependency::default()
            },
            ..calls(500.0, ms(10), 2)
        },
    ];
    for hang in hangs {
        let healthy = until(10_000, Load::open(sleeps(500.0, ms(20), 0..10)));
        let run = play_mix([healthy, hang], Settings::DEFAULT.with_workers(1, 64));
        assert!(
            run.kinds[0].wait_p99 <= ms(10),
            "{:?}",
            run.kinds[0].wait_p99
        );
        assert_eq!(run.kinds[0].limits, []);
        assert_eq!(run.kinds[1].limits.last(), Some(&Limit::Stalled));
    }
}

#[test]
fn an_overload_that_builds_up_slowly_leaves_the_default_pool_room() {
    let overloaded = Load {
        dependency: Dependency {
            order: Order::Random,
            ..Dependency::with_slots(10)
        },
        ..Load::open(poisson(104.0, seconds(0..400), 1, |_| {
            Work::Dependency(ms(100))
        }))
    };
    let healthy = until(400_000, Load::open(sleeps(100.0, ms(20), 0..400)));
    let run = play_mix([healthy, overloaded], Settings::DEFAULT);
    assert!(run.whole.peak_workers < 600, "{}", run.whole.peak_workers);
    assert!(
        run.kinds[0].wait_max <= ms(1),
        "{:?}",
        run.kinds[0].wait_max
    );
    assert_eq!(run.kinds[1].limits.last(), Some(&Limit::Downstream));
}

#[test]
fn callers_of_one_dependency_share_its_knee() {
    for seed in 0..5 {
        let mut callers = members((0..5).map(|kind| Load {
            dependency: Dependency::with_slots(10),
            ..until(20_000, calls(300.0, ms(10), 5 * seed + kind))
        }));
        callers.iter_mut().for_each(|it| it.dependency = 0);
        let run = sim::run_mix(
            callers,
            Contender::Sized(None),
            Settings::DEFAULT,
            Machine::new(2.0),
        );
        let workers = mean_workers(&run.whole, 15..20);
        assert!(workers <= 30.0, "{seed}: {workers}");
        assert!(run.whole.mean_of(seconds(15..20), |point| point.throughput) >= 930.0);
    }
}

#[test]
fn a_kind_at_the_users_cap_gets_no_more_workers_and_reports_no_limit() {
    let mut capped = members([until(5_000, Load::open(sleeps(1_000.0, ms(20), 0..5)))]);
    capped[0].max_running = Some(8);
    let run = sim::run_mix(
        capped,
        Contender::Sized(None),
        Settings::DEFAULT,
        Machine::new(2.0),
    );
    assert_eq!((run.whole.peak_workers, run.whole.limits), (8, vec![]));
}
