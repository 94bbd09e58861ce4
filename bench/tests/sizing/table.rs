//! Every scenario against its bars, over many seeds and scales.

use littlepool_bench::load::{Kind, Scenario};
use littlepool_bench::sim::{self, Contender, Machine};

use crate::ms;

const SEEDS: u64 = 20;
const SEEDS_FOR_EACH_SCALE: u64 = 10;

/// Multiples of the rate and of the task length, the target in milliseconds, and the cores.
const SCALES: [(f64, f64, u64, f64); 9] = [
    (0.05, 1.0, 5, 2.0),
    (0.05, 10.0, 2, 2.0),
    (0.25, 2.0, 20, 4.0),
    (0.3, 1.0, 10, 1.0),
    (0.5, 0.5, 5, 8.0),
    (1.0, 1.0, 2, 2.0),
    (1.0, 1.0, 50, 2.0),
    (2.5, 0.5, 10, 16.0),
    (5.0, 0.2, 5, 2.0),
];

/// Whether the bars on threads apply. The benchmarks page gives the losses where they do not.
fn counts_threads(scenario: &Scenario) -> bool {
    match scenario.kind {
        Kind::Steady | Kind::Step | Kind::Bursts => scenario.rate_scale <= 1.0,
        // Calls that wait to start together hide the sign of a queue for longer.
        Kind::SlowCalls => scenario.target < ms(50),
        _ => true,
    }
}

/// The bars that each seed misses, for the seeds that miss any.
fn misses(scenario: Scenario, seeds: u64) -> Vec<String> {
    let miss = |seed| {
        let scenario = Scenario { seed, ..scenario };
        let mut machine = Machine::new(scenario.cores);
        machine.warmup += scenario.start_hook();
        let play = |contender| sim::run(scenario.load(), contender, scenario.settings(), machine);
        let run = play(Contender::Sized(None));
        let bars = scenario.judge(&run, &mut |size| play(Contender::Fixed(size)));
        let is_of_threads = |what: &str| what.contains("workers") || what.contains("starts");
        let mut judged = bars
            .into_iter()
            .filter(|bar| counts_threads(&scenario) || !is_of_threads(bar.what));
        let missed = judged.find(|bar| !bar.holds())?;
        Some(format!("seed {seed}: {missed}"))
    };
    (1..=seeds).filter_map(miss).collect()
}

/// A run of some seconds is a small sample, so at other scales a seed may miss by chance.
fn assert_holds(kind: Kind) {
    let stated = Scenario::new(kind, 2.0, 0);
    // How soon the sign of a queue shows in slow calls is down to chance.
    let allowed = usize::from(kind == Kind::SlowCalls);
    let missed = misses(stated, SEEDS);
    assert!(missed.len() <= allowed, "{missed:#?}");
    for (rate_scale, length_scale, target, cores) in SCALES {
        let scaled = Scenario {
            rate_scale,
            length_scale,
            target: ms(target),
            cores,
            ..stated
        };
        let misses = misses(scaled, SEEDS_FOR_EACH_SCALE);
        assert!(misses.len() <= 2, "{scaled:?}: {misses:#?}");
    }
}

macro_rules! scenarios {
    ($($name:ident: $kind:ident,)*) => {$(
        #[test]
        fn $name() {
            assert_holds(Kind::$kind);
        }
    )*};
}

scenarios! {
    steady_load_is_held_at_about_the_erlang_size: Steady,
    a_step_up_and_down_is_followed_within_the_target: Step,
    a_slower_dependency_gets_more_workers: Slowdown,
    a_cpu_bound_batch_stays_near_the_cores: Cpu,
    mixed_work_fills_the_cores_with_few_threads: Mixed,
    a_saturated_dependency_gets_few_workers_until_it_gains_slots: Bottleneck,
    tasks_that_block_on_children_finish: Nested,
    tasks_that_block_on_children_finish_under_a_downstream_limit: NestedLimited,
    short_tasks_start_beside_cpu_hogs: Hogs,
    closed_loop_clients_meet_no_limit: ClosedLoop,
    rare_long_tasks_do_not_delay_short_ones: Bimodal,
    an_idle_pool_shrinks_and_falls_silent: Idle,
    many_long_tasks_are_no_bottleneck: LongTasks,
    a_dependency_behind_a_fixed_crowd_is_found: Crowd,
    a_lock_is_found_under_a_small_maximum: Lock,
    a_dependency_with_slow_calls_is_found: SlowCalls,
    regular_bursts_keep_their_workers: Bursts,
}
