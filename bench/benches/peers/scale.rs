//! Whether a task costs more as things grow. The peer here is a smaller or plainer littlepool.

use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use littlepool::{Lane, Overflow, Pool};

use crate::cases::{FLOOD, Latch, TREE, closure_flood, closure_tree};
use crate::pools::{Closures, WORKERS, fixed};
use crate::{Case, Entrant};

pub fn all() -> Vec<Case> {
    let case = |name, tasks, bar, ours, peer| Case {
        name,
        tasks,
        bar,
        ours,
        peers: vec![peer],
    };
    let plain = || Entrant::new("the plain path", || fixed(WORKERS), closure_flood);
    let crowds = |round| {
        let idle = Entrant::new("990 idle", || fixed(1_000), round);
        vec![idle, Entrant::new("990 blocked", mostly_blocked, round)]
    };
    let ten = |round| Entrant::new("10 workers", || fixed(10), round);
    let four_submitters = Entrant::new(
        "four submitters",
        || fixed(WORKERS),
        flood_from_four_threads,
    );
    let two_lanes = || Entrant::new("two lanes", || two_lanes_among(2), lane_flood);
    let bounded = || {
        Pool::builder()
            .workers(WORKERS..=WORKERS)
            .queue_capacity(1 << 20, Overflow::Reject)
            .build()
            .unwrap()
    };
    let lanes = vec![
        two_lanes(),
        Entrant::new("a bounded queue", bounded, closure_flood),
    ];
    let many_lanes = Entrant::new("10,000 lanes", || two_lanes_among(10_002), lane_flood);
    vec![
        case(
            "scale: 1,000 workers, from outside",
            FLOOD,
            2.0,
            crowds(closure_flood),
            ten(closure_flood),
        ),
        case(
            "scale: 1,000 workers, tree",
            TREE,
            2.0,
            crowds(closure_tree),
            ten(closure_tree),
        ),
        case(
            "scale: four submitters",
            FLOOD,
            1.0,
            vec![four_submitters],
            plain(),
        ),
        case("scale: two busy lanes", FLOOD, 2.0, lanes, plain()),
        case(
            "scale: 10,000 idle lanes",
            FLOOD,
            1.1,
            vec![many_lanes],
            two_lanes(),
        ),
    ]
}

fn mostly_blocked() -> Pool {
    let (pool, all_in) = (fixed(1_000), Arc::new(Barrier::new(991)));
    for _ in 0..990 {
        let all_in = Arc::clone(&all_in);
        pool.spawn_blocking(move || {
            all_in.wait();
            thread::sleep(Duration::MAX);
        });
    }
    all_in.wait();
    pool
}

fn flood_from_four_threads(pool: &'static Pool) -> Duration {
    Latch::time(FLOOD, |latch| {
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..FLOOD / 4).for_each(|_| pool.run(move || latch.tick())));
            }
        });
    })
}

fn two_lanes_among(lanes: usize) -> Vec<Lane> {
    let pool = fixed(WORKERS);
    (0..lanes)
        .map(|number| pool.lane(number.to_string()).build().unwrap())
        .collect()
}

fn lane_flood(lanes: &'static impl AsRef<[Lane]>) -> Duration {
    let busy = lanes.as_ref()[..2].iter().cycle().take(FLOOD as usize);
    Latch::time(FLOOD, |latch| {
        busy.for_each(|lane| lane.execute(move || latch.tick()).unwrap())
    })
}
