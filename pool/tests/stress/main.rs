//! Everything at once, from many threads, on pools with random settings.
//!
//! `LITTLEPOOL_STRESS_TASKS` is the number of accepted tasks to reach, and `LITTLEPOOL_STRESS_SEED`
//! picks the settings and the operations. The interleaving is the system's own. One pool then runs
//! `LITTLEPOOL_SOAK_TASKS` cheap tasks, by default as many again.

mod audit;
mod children;
mod forks;
#[allow(dead_code, reason = "the process tests use the rest")]
#[path = "../process/procfs.rs"]
mod procfs;
mod progress;
mod round;
mod settings;
mod soak;
mod stall;
mod submitter;
#[allow(dead_code, reason = "the behaviour tests use the rest")]
#[path = "../behaviour/support.rs"]
mod support;
mod watchdog;

use std::env;

use littlepool::Reason;

use progress::Progress;
use round::Round;
use watchdog::Watchdog;

fn setting(name: &str, default: u64) -> u64 {
    let parse = |text: String| {
        text.replace('_', "")
            .parse()
            .unwrap_or_else(|error| panic!("{name} is {text:?}: {error}"))
    };
    env::var(name).map_or(default, parse)
}

#[test]
fn every_task_ends_once_and_every_value_is_dropped_once() {
    let (tasks, seed) = (
        setting("LITTLEPOOL_STRESS_TASKS", 100_000),
        setting("LITTLEPOOL_STRESS_SEED", 1),
    );
    println!("seed {seed}");
    let (mut rng, watchdog) = (fastrand::Rng::with_seed(seed), Watchdog::start());
    // The timers' two threads start with the first timer that has to wait, and stay.
    let timer_threads = if cfg!(feature = "time") { 2 } else { 0 };
    let threads_at_rest = procfs::status("Threads").map(|threads| threads + timer_threads);
    #[cfg(feature = "time")]
    futures::FutureExt::now_or_never(littlepool::time::sleep(support::HOUR));
    let largest_round = (tasks / 10).clamp(100, 500_000) as f64;
    let (mut rounds, mut accepted, mut progress) = (0, 0, Progress::toward(tasks));
    let mut reasons = [0; Reason::ALL.len()];

    while accepted < tasks {
        // Small rounds exercise a pool's start and end, and large ones its middle.
        let round = Round::new(rng.u64(..), largest_round.powf(rng.f64()) as usize + 10);
        watchdog.follow(&round);
        let counts = round.play();
        support::wait_until(|| procfs::status("Threads") == threads_at_rest);

        rounds += 1;
        accepted += counts.accepted;
        reasons
            .iter_mut()
            .zip(counts.reasons)
            .for_each(|(sum, more)| *sum += more);
        progress.note(accepted, rounds);
    }
    for (reason, tasks) in Reason::ALL.iter().zip(reasons) {
        println!("{tasks:>12} {}", reason.as_str());
    }
    drop(watchdog);
    soak::run(setting("LITTLEPOOL_SOAK_TASKS", tasks), &mut rng);
}
