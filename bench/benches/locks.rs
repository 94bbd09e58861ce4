//! How often workers take a lock that they share, for each task that is spawned inside the pool.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use futures::channel::oneshot;
use littlepool::admission::RateLimit;
use littlepool::unstable::shared_locks_taken;
use littlepool::{Overflow, Pool, Spawner};

const WORKERS: [usize; 3] = [2, 16, 64];
const DEPTH: u32 = 20;

type Setup = fn(&Pool) -> Vec<Spawner>;
type Load = fn(&'static Spawner);

fn main() {
    let setups: [(_, Setup); _] = [
        ("no lane", |pool| vec![pool.spawner()]),
        ("two lanes", |pool| {
            let lane = |name| pool.lane(name).build().unwrap().spawner();
            vec![lane("a"), lane("b")]
        }),
        ("a lane with three limits", |pool| {
            let lane = pool.lane("limited").max_running(32);
            let lane = lane.max_in_flight(1 << 20, Overflow::Reject);
            let lane = lane.rate_limit(RateLimit::token_bucket(1e9, 1_000_000));
            vec![lane.build().unwrap().spawner()]
        }),
    ];
    let loads: [(_, Load); _] = [
        ("Tree of closures", |spawner| closure_tree(spawner, DEPTH)),
        ("Tree of futures", |_| future_tree(DEPTH, || ())),
        ("Ping-pong", |_| future_tree(DEPTH - 2, ping_pong)),
    ];
    println!(
        "| Shared locks for each task, with workers | {WORKERS:?} | Expected |\n|---|---|---|"
    );
    for (load_name, load) in loads {
        for (setup_name, setup) in setups {
            let locks = WORKERS.map(|workers| locks_per_task(workers, setup, load));
            println!("| {load_name}, {setup_name} | {locks:.4?} | < 0.02 |");
        }
    }
}

fn locks_per_task(workers: usize, setup: Setup, load: Load) -> f64 {
    let locks = Arc::new(AtomicU64::new(0));
    let total = Arc::clone(&locks);
    let pool = Pool::builder()
        .workers(workers..=workers)
        .on_worker_stop(move || _ = total.fetch_add(shared_locks_taken(), Relaxed))
        .build()
        .unwrap();
    for spawner in &*setup(&pool).leak() {
        spawner.execute(move || load(spawner)).unwrap();
    }
    pool.shutdown();
    locks.load(Relaxed) as f64 / pool.stats().completed() as f64
}

fn closure_tree(spawner: &'static Spawner, depth: u32) {
    for depth in [depth.checked_sub(1); 2].into_iter().flatten() {
        spawner
            .execute(move || closure_tree(spawner, depth))
            .unwrap();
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
