//! Waves of cheap tasks on one default pool, so that a leak or a lost count has time to show.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc;

use fastrand::Rng;
use littlepool::{JoinSet, Pool, Spawner};

use crate::progress::Progress;
use crate::support::wait_until;

/// Each of glibc's arenas keeps the most that it ever held, which would hide a leak behind larger waves.
const LARGEST_WAVE: u64 = 16_000;

/// The sum of the numbers of a wave's tasks that have run.
static SUM: AtomicU64 = AtomicU64::new(0);

fn note(number: u64) {
    SUM.fetch_add(number, Relaxed);
}

pub fn run(tasks: u64, rng: &mut Rng) {
    let pool = Pool::new();
    let lane = |name| pool.lane(name).build().unwrap().spawner();
    let spawners = [pool.spawner(), lane("first"), lane("second")];
    let (mut progress, mut submitted) = (Progress::toward(tasks), 0);
    while submitted < tasks {
        let (spawner, size) = (
            rng.choice(&spawners).unwrap(),
            rng.u64(1..=tasks.min(LARGEST_WAVE)),
        );
        let (release, released) = mpsc::channel::<()>();
        let hangs = rng.u8(..8) == 0;
        if hangs {
            spawner.spawn_blocking(move || released.recv());
        }
        match rng.u8(..16) {
            0 => join_set(spawner, size),
            1 | 2 => (1..=size).for_each(|number| drop(spawner.spawn(async move { note(number) }))),
            3..=8 => spawner.execute(move || tree(1, size)).unwrap(),
            _ => (1..=size).for_each(|number| spawner.execute(move || note(number)).unwrap()),
        }
        let expected = size * (size + 1) / 2;
        wait_until(|| SUM.load(Relaxed) >= expected);
        drop(release);
        pool.wait_idle();

        submitted += size + u64::from(hangs);
        let (stats, kinds) = (pool.stats(), pool.kinds());
        let by_kind = kinds.iter().map(|kind| kind.completed()).sum();
        let counts = [
            stats.accepted(),
            stats.completed(),
            stats.sojourn().count(),
            by_kind,
        ];
        assert_eq!((SUM.swap(0, Relaxed), counts), (expected, [submitted; 4]));
        progress.note(submitted, 1);
    }
    pool.shutdown();
}

fn tree(number: u64, size: u64) {
    note(number);
    for child in (2 * number..=size).take(2) {
        littlepool::spawn_blocking(move || tree(child, size));
    }
}

fn join_set(spawner: &Spawner, size: u64) {
    let mut set = JoinSet::new();
    for number in 1..=size {
        let future = async move {
            #[cfg(feature = "time")]
            if number % 100 == 0 {
                littlepool::time::sleep(crate::support::ms(1)).await;
            }
            littlepool::yield_now().await;
            number
        };
        set.spawn_on(future, spawner.clone());
    }
    note(littlepool::block_on(set.join_all()).into_iter().sum());
}
