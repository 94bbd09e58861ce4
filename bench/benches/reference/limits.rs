//! How soon a default pool names what its one kind of work queues on, and its size then.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use littlepool::Pool;
use littlepool_bench::live::{self, LiveDependency};
use littlepool_bench::load::Dependency;

const LENGTH: Duration = Duration::from_secs(10);

type Call = Arc<dyn Fn() + Send + Sync>;

/// Each has a name, a number of clients and their call.
pub fn cases() -> anyhow::Result<Vec<(&'static str, usize, Call)>> {
    let (short, slots) = (
        Duration::from_millis(2),
        LiveDependency::new(&Dependency::default()),
    );
    slots.set_slots(10);
    let rayon = rayon::ThreadPoolBuilder::new().build()?;
    let count = "i=0; while [ $i -lt 8000 ]; do i=$((i + 1)); done";
    Ok(vec![
        (
            "200 clients of 10 slots of 10 ms",
            200,
            Arc::new(move || slots.call(5 * short)),
        ),
        (
            "200 clients that compute for 2 ms",
            200,
            Arc::new(move || live::compute(short)),
        ),
        (
            "200 clients that compute through rayon",
            200,
            Arc::new(move || rayon.install(|| live::compute(short))),
        ),
        (
            "600 clients that compute in a child process",
            600,
            Arc::new(move || _ = Command::new("sh").args(["-c", count]).status()),
        ),
    ])
}

pub fn watch(clients: usize, call: &Call) -> String {
    let (pool, is_over) = (Pool::new(), AtomicBool::new(false));
    let client = || {
        while !is_over.load(Relaxed) {
            let call = Arc::clone(call);
            _ = pool.spawn_blocking(move || call()).join();
        }
    };
    let stats = thread::scope(|scope| {
        (0..clients).for_each(|_| _ = scope.spawn(client));
        let began = Instant::now();
        while began.elapsed() < LENGTH {
            thread::sleep(LENGTH / 10);
        }
        is_over.store(true, Relaxed);
        pool.stats()
    });
    let found = pool
        .resizes()
        .into_iter()
        .find(|it| it.limit().is_some() && it.limit() == stats.limit());
    let limit = stats.limit().zip(found);
    let limit = limit.map_or("none".into(), |(limit, found)| {
        format!("{limit} after {:.1?}", found.at())
    });
    pool.shutdown();
    format!(
        "{limit} | {} | {}",
        stats.workers(),
        stats.completed() / LENGTH.as_secs()
    )
}
