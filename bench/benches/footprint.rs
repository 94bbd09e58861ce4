//! What the pool costs beside its tasks: memory, reading its statistics, and its controller.

use std::alloc::System;
use std::hint::black_box;
use std::process::Command;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, thread};

use littlepool::sizing::Predictive;
use littlepool::{Builder, Pool};
use littlepool_bench::load::{Kind, Scenario};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const MILLION: usize = 1_000_000;

/// Has the process measure one burst, so that no other has shaped its heap.
const BURST: &str = "LITTLEPOOL_BENCH_BURST";

fn main() {
    if let Ok(how) = env::var(BURST) {
        return burst(&how);
    }
    println!("| What | Measured | Expected |\n|---|---|---|");
    for how in ["execute", "spawn_blocking", "spawn"] {
        let mut child = Command::new(env::current_exe().unwrap());
        assert!(child.env(BURST, how).status().unwrap().success());
    }
    let execute = |pool: &Pool| pool.execute(|| ()).unwrap();
    queue_a_million("`execute`", execute);
    queue_a_million("`spawn_blocking`", |pool| drop(pool.spawn_blocking(|| ())));
    queue_a_million("`spawn`", |pool| drop(pool.spawn(async {})));
    workers();
    lanes();
    kinds();
    reading_stats();
    controller("the default policy", Pool::builder(), 1);
    controller("50 kinds", Pool::builder(), 50);
    controller(
        "the predictive policy",
        Pool::builder().policy(Predictive::new()),
        1,
    );
}

fn fixed(workers: usize) -> Pool {
    Pool::builder().workers(workers..=workers).build().unwrap()
}

fn live_bytes(region: &Region<'_, System>) -> f64 {
    let change = region.change();
    change.bytes_allocated as f64 - change.bytes_deallocated as f64
}

fn queue_a_million(how: &str, submit: impl Fn(&Pool)) {
    let (pool, (release, released)) = (fixed(1), mpsc::channel::<()>());
    pool.spawn_blocking(move || released.recv());
    let region = Region::new(ALLOCATOR);
    (0..MILLION).for_each(|_| submit(&pool));
    let (allocations, queued) = (region.change().allocations as f64, live_bytes(&region));
    drop(release);
    pool.wait_idle();
    println!(
        "| Allocations for an empty {how}, queue blocks included | {:.2} | 1, blocks aside |",
        allocations / MILLION as f64
    );
    println!(
        "| Bytes for each of a million queued | {:.0} | ≤ 136 |",
        queued / MILLION as f64
    );
    println!(
        "| Bytes left once they have run | {:.0} | returned or reused |",
        live_bytes(&region)
    );
    pool.shutdown();
}

/// Resident memory, which unlike live bytes includes what the allocator keeps.
fn burst(how: &str) {
    let (pool, (release, released)) = (fixed(1), mpsc::channel::<()>());
    let Some(before) = resident_megabytes() else {
        return;
    };
    let growth = || resident_megabytes().unwrap() - before;
    let region = Region::new(ALLOCATOR);
    pool.spawn_blocking(move || released.recv());
    for _ in 0..5 * MILLION {
        match how {
            "execute" => pool.execute(|| ()).unwrap(),
            "spawn_blocking" => drop(pool.spawn_blocking(|| ())),
            _ => drop(pool.spawn(async {})),
        }
    }
    let queued = growth();
    drop(release);
    pool.wait_idle();
    thread::sleep(Duration::from_secs(1));
    let (kept, live) = (growth(), live_bytes(&region) / 1e6);
    trim_heap();
    println!(
        "| Resident MB for five million `{how}`: queued, once run, after `malloc_trim` \
         | {queued:.0}, {kept:.0} ({live:.2} live), {:.1} | |",
        growth()
    );
}

fn resident_megabytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let size = status.lines().find_map(|it| it.strip_prefix("VmRSS:"))?;
    Some(size.trim_end_matches("kB").trim().parse::<f64>().ok()? * 1024.0 / 1e6)
}

/// Has glibc return its free pages to the system.
fn trim_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    {
        unsafe extern "C" {
            safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}

fn workers() {
    let pool = fixed(1);
    let region = Region::new(ALLOCATOR);
    pool.resize(1_001..=1_001).unwrap();
    (0..3_000).for_each(|_| {
        pool.execute(|| thread::sleep(Duration::from_millis(50)))
            .unwrap()
    });
    pool.wait_idle();
    println!(
        "| Bytes for each of 1,000 workers, stacks aside | {:.0} | ≤ 16,384 |",
        live_bytes(&region) / 1_000.0
    );
    pool.shutdown();
}

fn lanes() {
    let pool = fixed(1);
    let region = Region::new(ALLOCATOR);
    let lanes: Vec<_> = (0..10_000)
        .map(|number| pool.lane(number.to_string()).build().unwrap())
        .collect();
    for (state, tasks) in [
        ("unused", 0),
        ("after one task", 1),
        ("after 100 tasks", 99),
    ] {
        for lane in &lanes {
            (0..tasks).for_each(|_| lane.execute(|| ()).unwrap());
            pool.wait_idle();
        }
        println!(
            "| Bytes for each of 10,000 lanes, {state} | {:.0} | |",
            live_bytes(&region) / 10_000.0
        );
    }
    pool.shutdown();
}

fn kinds() {
    let pool = fixed(1);
    let region = Region::new(ALLOCATOR);
    for (state, tasks) in [("one task", 1), ("100 tasks", 99)] {
        for kind in (0..1_000).map(|number| number.to_string()) {
            (0..tasks).for_each(|_| pool.task().kind(&kind).execute(|| ()).unwrap());
            pool.wait_idle();
        }
        drop(pool.kinds());
        println!(
            "| Bytes for each of 1,000 kinds, after {state} | {:.0} | ≤ 4,096 until busy |",
            live_bytes(&region) / 1_000.0
        );
    }
    pool.shutdown();
}

fn reading_stats() {
    let pool = fixed(64);
    let mut times = [Duration::ZERO; 201].map(|_| {
        (0..128).for_each(|_| {
            pool.execute(|| thread::sleep(Duration::from_millis(2)))
                .unwrap()
        });
        thread::sleep(Duration::from_millis(3));
        let began = Instant::now();
        black_box(pool.stats());
        let time = began.elapsed();
        pool.wait_idle();
        time
    });
    times.sort_unstable();
    println!(
        "| `stats()` with 64 busy workers, median | {:.0?} | ≤ 100 µs |",
        times[times.len() / 2]
    );
}

fn controller(setup: &str, pool: Builder, kinds: usize) {
    let (pool, began) = (pool.name("watched").build().unwrap(), Instant::now());
    let arrivals = Scenario::new(Kind::Steady, 1.0, 1).load().arrivals;
    for (arrival, kind) in arrivals.zip((0..kinds).cycle()) {
        thread::sleep(arrival.at.saturating_sub(began.elapsed()));
        pool.task()
            .kind(kind.to_string())
            .execute(move || thread::sleep(arrival.work.length()))
            .unwrap();
    }
    if let Some(time) = cpu_time("watched-ctl") {
        println!(
            "| Share of a core for the controller, with {setup} and 1,000 tasks a second | {:.2}% | ≤ 1% |",
            100.0 * time.div_duration_f64(began.elapsed())
        );
    }
    pool.shutdown();
}

/// The time that the thread of this name has spent on a core, if Linux is there to tell.
fn cpu_time(name: &str) -> Option<Duration> {
    let threads = std::fs::read_dir("/proc/self/task").ok()?.flatten();
    let read = |thread: &std::fs::DirEntry, file| std::fs::read_to_string(thread.path().join(file));
    let thread = threads
        .into_iter()
        .find(|thread| read(thread, "comm").is_ok_and(|comm| comm.trim() == name))?;
    let nanos = read(&thread, "schedstat")
        .ok()?
        .split(' ')
        .next()?
        .parse()
        .ok()?;
    Some(Duration::from_nanos(nanos))
}
