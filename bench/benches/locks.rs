//! How often workers take a lock that they share, for each task with no lane.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures::channel::oneshot;
use littlepool::Pool;
use littlepool::unstable::shared_locks_taken;

const WORKERS: [usize; 3] = [2, 16, 64];
const DEPTH: u32 = 20;

type Load = fn(&'static Pool);

fn main() {
    let loads: [(_, Load); _] = [
        ("Tree of closures", |pool| closure_tree(pool, DEPTH)),
        ("Tree of futures", |pool| {
            inside(pool, || future_tree(DEPTH, || ()))
        }),
        ("Ping-pong", |pool| {
            inside(pool, || future_tree(DEPTH - 2, ping_pong))
        }),
        ("30 µs tasks from outside", |pool| from_outside(pool, 30)),
        ("100 µs tasks from outside", |pool| from_outside(pool, 100)),
    ];
    println!("| Shared locks for each task, with workers | {WORKERS:?} |\n|---|---|");
    for (name, load) in loads {
        let locks = WORKERS.map(|workers| locks_per_task(workers, load));
        println!("| {name} | {locks:.3?} |");
    }
}

fn locks_per_task(workers: usize, load: Load) -> f64 {
    let locks = Arc::new(AtomicU64::new(0));
    let total = Arc::clone(&locks);
    let pool = Pool::builder()
        .workers(workers..=workers)
        .on_worker_stop(move || _ = total.fetch_add(shared_locks_taken(), Relaxed));
    let pool = &*Box::leak(Box::new(pool.build().unwrap()));
    load(pool);
    pool.shutdown();
    locks.load(Relaxed) as f64 / pool.stats().completed() as f64
}

fn inside(pool: &Pool, root: fn()) {
    pool.execute(root).unwrap();
}

fn from_outside(pool: &Pool, micros: u64) {
    let compute = move || {
        let end = Instant::now() + Duration::from_micros(micros);
        while Instant::now() < end {}
    };
    (0..20_000).for_each(|_| pool.execute(compute).unwrap());
}

fn closure_tree(pool: &'static Pool, depth: u32) {
    for depth in [depth.checked_sub(1); 2].into_iter().flatten() {
        pool.execute(move || closure_tree(pool, depth)).unwrap();
    }
}

fn future_tree(depth: u32, leaf: fn()) {
    match depth.checked_sub(1) {
        Some(depth) => {
            (0..2).for_each(|_| _ = littlepool::spawn(async move { future_tree(depth, leaf) }))
        }
        None => leaf(),
    }
}

fn ping_pong() {
    littlepool::spawn(async {
        let (pong, ponged) = oneshot::channel();
        littlepool::spawn(async { pong.send(()).unwrap() });
        ponged.await.unwrap();
    });
}
