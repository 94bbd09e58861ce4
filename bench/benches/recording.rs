//! A flood of 10 µs tasks, with and without a recording. Every core is busy, so the time of the
//! thread that writes counts too.
//!
//! `cargo bench -p littlepool-bench --bench recording`

use std::time::{Duration, Instant};

use anyhow::Result;
use littlepool::Pool;
use littlepool_bench::live::{calibrate, compute};

const TASKS: u64 = 100_000;
const ROUNDS: usize = 21;

fn main() -> Result<()> {
    calibrate();
    let (pool, folder) = (Pool::new(), tempfile::tempdir()?);
    let flood = || {
        let start = Instant::now();
        for _ in 0..TASKS {
            pool.execute(|| compute(Duration::from_micros(10)))?;
        }
        pool.wait_idle();
        anyhow::Ok(start)
    };
    flood()?;
    let (mut ratios, mut dropped, mut bytes) = (Vec::new(), 0, 0);
    for round in 0..ROUNDS {
        let path = folder.path().join(format!("{round}.csv"));
        let plain = flood()?.elapsed();
        let recording = pool.record(&path, Duration::MAX, u64::MAX)?;
        let start = flood()?;
        dropped += recording.stop()?.dropped();
        ratios.push(start.elapsed().div_duration_f64(plain));
        bytes = std::fs::metadata(&path)?.len();
    }
    ratios.sort_by(f64::total_cmp);
    let [low, median, high] = [1, 2, 3].map(|quarter| 100.0 * (ratios[ROUNDS * quarter / 4] - 1.0));
    println!(
        "A recording adds {median:.1}% to a 10 µs task (quartiles {low:.1}% and {high:.1}%; bar 5%). \
         It dropped {dropped} tasks, and takes {} bytes a task.",
        bytes / TASKS
    );
    Ok(())
}
