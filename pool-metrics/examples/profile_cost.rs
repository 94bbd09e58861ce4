//! The CPU time that a wait profile of 512 blocked workers takes. The first also loads the symbols.
//!
//! `cargo run --release -p littlepool-metrics --example profile_cost`

use std::time::{Duration, Instant};

const WORKERS: usize = 512;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pool = littlepool::Pool::builder()
        .workers(WORKERS..=WORKERS)
        .build()?;
    littlepool_metrics::register(&pool);
    for _ in 0..WORKERS {
        pool.spawn_blocking(|| std::thread::sleep(Duration::MAX));
    }
    while pool.stats().running() < WORKERS {
        std::thread::sleep(Duration::from_millis(10));
    }
    for seconds in [5, 5, 1] {
        let (began, cpu_time) = (Instant::now(), thread_cpu_time()?);
        let profile = littlepool_metrics::profile_waits(Duration::from_secs(seconds))?;
        let cost = thread_cpu_time()? - cpu_time;
        let folded = profile.folded();
        let count = |line: &str| line.rsplit(' ').next()?.parse::<u32>().ok();
        println!(
            "{seconds} s: {} samples for {cost:.1?}, which is {:.2}% of a core",
            folded.lines().filter_map(count).sum::<u32>(),
            100.0 * cost.div_duration_f64(began.elapsed())
        );
    }
    Ok(())
}

fn thread_cpu_time() -> Result<Duration, Box<dyn std::error::Error>> {
    let line = std::fs::read_to_string("/proc/thread-self/schedstat")?;
    let nanos = line.split(' ').next().unwrap_or_default();
    Ok(Duration::from_nanos(nanos.parse()?))
}
