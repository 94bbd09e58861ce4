//! Parallel loops and `join` beside rayon and chili. Each has its default pool, and they take turns.
//!
//! Arguments choose the parts to run: `quick`, `sort`, `sleep` and `width`.

use std::hint::black_box;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, thread};

use littlepool::{OnPool, Pool};
use rayon::prelude::*;

type Entrant<'a> = (&'a str, &'a mut dyn FnMut());

fn main() {
    let chosen = Vec::from_iter(env::args().skip(1).filter(|it| !it.starts_with('-')));
    let parts: [(_, fn()); 4] = [
        ("quick", quick),
        ("sort", sort),
        ("sleep", sleep),
        ("width", width),
    ];
    println!("| Case | rayon | Ratios to rayon |\n|---|---|---|");
    for (name, part) in parts {
        if chosen.is_empty() || chosen.iter().any(|it| it == name) {
            part();
        }
    }
}

fn tiny(&item: &u64) -> u64 {
    (0..16).fold(item, |it, _| black_box(mix(it)))
}

fn quick() {
    let (pool, numbers) = (Pool::new(), Vec::from_iter(0..1_000_000));
    compare_maps(&pool, "A million tiny items", 201, &numbers, tiny);
    compare_maps(
        &pool,
        "A short loop, at rest",
        401,
        &numbers[..140_000],
        tiny,
    );
    let is_even = |number: &u64| number.is_multiple_of(2);
    let items = || numbers.par_iter().map(tiny);
    compare(
        "A million tiny items, filtered and summed",
        201,
        &mut [
            ("rayon", &mut || {
                _ = black_box(items().filter(is_even).map(|it| it >> 32).sum::<u64>())
            }),
            ("on", &mut || {
                _ = black_box(
                    items()
                        .on(&pool)
                        .filter(is_even)
                        .map(|it| it >> 32)
                        .sum::<u64>(),
                )
            }),
        ],
    );
}

fn sleep() {
    let numbers = Vec::from_iter(0..1_000_000);
    for (count, millis) in [(2_000, 1), (400, 20), (40, 100)] {
        let nap = |_: &u64| thread::sleep(Duration::from_millis(millis));
        let case = format!("{count} items that sleep {millis} ms");
        compare_on_new_pools(&case, &numbers[..count], nap);
    }
    let nap = || thread::sleep(Duration::from_millis(20));
    let mixed = |item: &u64| ((600_000..600_200).contains(item).then(nap), tiny(item)).1;
    compare_on_new_pools(
        "A million tiny items, and 200 in a row that sleep 20 ms",
        &numbers,
        mixed,
    );
}

/// The most items in flight, where more than the cores are of no use.
fn width() {
    let in_a_child = || {
        let count = "i=0; while [ $i -lt 10000 ]; do i=$((i+1)); done";
        assert!(
            Command::new("sh")
                .args(["-c", count])
                .status()
                .unwrap()
                .success()
        );
    };
    let with_memory = || _ = black_box(Vec::from_iter(0..500_000).iter().map(tiny).max());
    let cases: [(_, &(dyn Fn() + Sync)); 2] = [
        ("compute in a child process", &in_a_child),
        ("hold 4 MB while they compute", &with_memory),
    ];
    for (case, work) in cases {
        let [now, most] = [0, 0].map(AtomicUsize::new);
        compare_on_new_pools(&format!("300 items that {case}"), &[0; 300], |_| {
            most.fetch_max(now.fetch_add(1, Relaxed) + 1, Relaxed);
            work();
            now.fetch_sub(1, Relaxed);
        });
        println!("| The most of those at once | | {most:?} |");
    }
}

fn sort() {
    let unsorted = Vec::from_iter((0..1 << 20).map(|it| mix(mix(it))));
    for leaf in [1_024, 32] {
        let sorted = |sort: &mut dyn FnMut(&mut [u64], &mut [u64])| {
            let mut numbers = unsorted.clone();
            sort(&mut numbers, &mut vec![0; unsorted.len()]);
            assert!(numbers.is_sorted());
        };
        compare(
            &format!("Merge sort of a million, down to {leaf}"),
            21,
            &mut [
                ("rayon", &mut || {
                    sorted(&mut |a, b| on_rayon(&mut (), leaf, a, b))
                }),
                ("join", &mut || {
                    sorted(&mut |a, b| on_littlepool(&mut (), leaf, a, b))
                }),
                ("chili", &mut || {
                    sorted(&mut |a, b| on_chili(&mut chili::Scope::global(), leaf, a, b))
                }),
            ],
        );
    }
}

fn mix(number: u64) -> u64 {
    (number ^ number >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

fn compare_maps<U: Send>(
    pool: &Pool,
    case: &str,
    rounds: usize,
    items: &[u64],
    map: impl Fn(&u64) -> U + Sync,
) {
    compare_maps_on([pool, pool], case, rounds, items, map);
}

fn compare_on_new_pools<U: Send>(case: &str, items: &[u64], map: impl Fn(&u64) -> U + Sync) {
    compare_maps_on([&Pool::new(), &Pool::new()], case, 1, items, map);
}

fn compare_maps_on<U: Send>(
    pools: [&Pool; 2],
    case: &str,
    rounds: usize,
    items: &[u64],
    map: impl Fn(&u64) -> U + Sync,
) {
    let mapped = || items.par_iter().map(&map);
    compare(
        case,
        rounds,
        &mut [
            ("rayon", &mut || {
                drop(black_box(mapped().collect::<Vec<_>>()))
            }),
            ("on", &mut || {
                drop(black_box(mapped().on(pools[0]).collect::<Vec<_>>()))
            }),
            ("par_map", &mut || {
                drop(black_box(pools[1].par_map(items, &map)))
            }),
        ],
    );
}

/// The first entrant is rayon.
fn compare(case: &str, rounds: usize, entrants: &mut [Entrant<'_>]) {
    let mut times = vec![Vec::new(); entrants.len()];
    for _ in 0..rounds {
        for ((_, round), times) in entrants.iter_mut().zip(&mut times) {
            // The last entrant's threads may still be spinning.
            thread::sleep(Duration::from_millis(2));
            let start = Instant::now();
            round();
            times.push(start.elapsed());
        }
    }
    times.iter_mut().for_each(|times| times.sort_unstable());
    let median = |entrant: usize| times[entrant][rounds / 2];
    let ratio = |it: usize| {
        format!(
            "{} {:.3}",
            entrants[it].0,
            median(it).div_duration_f64(median(0))
        )
    };
    let ratios = Vec::from_iter((1..entrants.len()).map(ratio)).join(", ");
    println!("| {case} | {:.1?} | {ratios} |", median(0));
}

/// Defines a merge sort of `numbers`, in terms of one library's way to run two calls of it.
macro_rules! merge_sort {
    ($name:ident, $scope:ty, $join:expr) => {
        fn $name(scope: &mut $scope, leaf: usize, numbers: &mut [u64], spare: &mut [u64]) {
            if numbers.len() <= leaf {
                return numbers.sort_unstable();
            }
            let middle = numbers.len() / 2;
            let (low, high) = numbers.split_at_mut(middle);
            let (low_spare, high_spare) = spare.split_at_mut(middle);
            $join(
                scope,
                |scope: &mut $scope| $name(scope, leaf, low, low_spare),
                |scope: &mut $scope| $name(scope, leaf, high, high_spare),
            );
            merge(low, high, spare);
            numbers.copy_from_slice(spare);
        }
    };
}

merge_sort!(on_littlepool, (), join_on_littlepool);
merge_sort!(on_rayon, (), join_on_rayon);
merge_sort!(on_chili, chili::Scope<'_>, chili::Scope::join);

fn join_on_littlepool(
    _: &mut (),
    left: impl FnOnce(&mut ()) + Send,
    right: impl FnOnce(&mut ()) + Send,
) {
    littlepool::join(|| left(&mut ()), || right(&mut ()));
}

fn join_on_rayon(
    _: &mut (),
    left: impl FnOnce(&mut ()) + Send,
    right: impl FnOnce(&mut ()) + Send,
) {
    rayon::join(|| left(&mut ()), || right(&mut ()));
}

#[inline(never)]
fn merge(low: &[u64], high: &[u64], merged: &mut [u64]) {
    let (mut left, mut right) = (0, 0);
    while left < low.len() && right < high.len() {
        let takes_left = low[left] <= high[right];
        merged[left + right] = if takes_left { low[left] } else { high[right] };
        (left, right) = (
            left + usize::from(takes_left),
            right + usize::from(!takes_left),
        );
    }
    let rest = if left < low.len() {
        &low[left..]
    } else {
        &high[right..]
    };
    merged[left + right..].copy_from_slice(rest);
}
