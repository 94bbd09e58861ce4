//! Offers one pool an open-loop load, and measures it from outside.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use littlepool::Pool;
use parking_lot::Mutex;

/// One blocking call of a dependency.
pub type Call = Arc<dyn Fn() -> Result<()> + Send + Sync>;

const SAMPLE_EVERY: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug)]
pub enum Contender {
    Littlepool,
    Fixed(usize),
    Tokio,
}

/// Throughput and threads are of the second half of the run, and the rest of all of it.
pub struct Figures {
    pub throughput: f64,
    pub threads: f64,
    pub peak: usize,
    pub wait_p99: Duration,
    pub failed: usize,
    pub limits: BTreeSet<&'static str>,
}

#[derive(Default)]
struct Counts {
    threads: AtomicUsize,
    succeeded: AtomicUsize,
    failed: AtomicUsize,
    waits: Mutex<Vec<Duration>>,
    is_over: AtomicBool,
}

enum Executor {
    Littlepool(Pool),
    Tokio(tokio::runtime::Runtime),
}

impl Executor {
    fn new(contender: Contender, counts: &Arc<Counts>) -> Result<Self> {
        let (up, down) = (Arc::clone(counts), Arc::clone(counts));
        let started = move || _ = up.threads.fetch_add(1, Relaxed);
        let stopped = move || _ = down.threads.fetch_sub(1, Relaxed);
        let builder = match contender {
            Contender::Littlepool => Pool::builder(),
            Contender::Fixed(size) => Pool::builder().workers(size..=size),
            Contender::Tokio => {
                let mut builder = tokio::runtime::Builder::new_current_thread();
                builder.on_thread_start(started).on_thread_stop(stopped);
                return Ok(Self::Tokio(builder.build()?));
            }
        };
        Ok(Self::Littlepool(
            builder
                .on_worker_start(started)
                .on_worker_stop(stopped)
                .build()?,
        ))
    }
}

/// Poisson arrivals of `call` at `rate` a second.
pub fn offer(call: &Call, contender: Contender, rate: f64, length: Duration) -> Result<Figures> {
    let counts = Arc::new(Counts::default());
    let executor = Executor::new(contender, &counts)?;
    let (mut rng, began) = (fastrand::Rng::with_seed(1), Instant::now());
    let (mut due, mut samples, mut limits) = (Duration::ZERO, Vec::new(), BTreeSet::new());
    while due < length {
        due += Duration::from_secs_f64(-(1.0 - rng.f64()).ln() / rate);
        std::thread::sleep(due.saturating_sub(began.elapsed()));
        let (call, shared, submitted) = (Arc::clone(call), Arc::clone(&counts), Instant::now());
        let task = move || {
            if !shared.is_over.load(Relaxed) {
                shared.waits.lock().push(submitted.elapsed());
                let count = if call().is_ok() {
                    &shared.succeeded
                } else {
                    &shared.failed
                };
                count.fetch_add(1, Relaxed);
            }
        };
        match &executor {
            Executor::Littlepool(pool) => pool.execute(task)?,
            Executor::Tokio(runtime) => drop(runtime.spawn_blocking(task)),
        }
        if due >= SAMPLE_EVERY * samples.len() as u32 {
            let (threads, succeeded) = (&counts.threads, &counts.succeeded);
            samples.push((
                began.elapsed(),
                threads.load(Relaxed),
                succeeded.load(Relaxed),
            ));
            if let Executor::Littlepool(pool) = &executor {
                limits.extend(pool.stats().limit().map(|limit| limit.as_str()));
            }
        }
    }
    counts.is_over.store(true, Relaxed);
    match executor {
        Executor::Littlepool(pool) => drop(pool.shutdown_timeout(length)),
        Executor::Tokio(runtime) => runtime.shutdown_timeout(length),
    }

    let settled = &samples[samples.len() / 2..];
    let (first, last) = (settled[0], settled[settled.len() - 1]);
    let mut waits = std::mem::take(&mut *counts.waits.lock());
    waits.sort_unstable();
    Ok(Figures {
        throughput: (last.2 - first.2) as f64 / (last.0 - first.0).as_secs_f64(),
        threads: settled.iter().map(|sample| sample.1 as f64).sum::<f64>() / settled.len() as f64,
        peak: samples.iter().map(|sample| sample.1).max().unwrap_or(0),
        wait_p99: waits
            .get(waits.len() * 99 / 100)
            .copied()
            .unwrap_or_default(),
        failed: counts.failed.load(Relaxed),
        limits,
    })
}
