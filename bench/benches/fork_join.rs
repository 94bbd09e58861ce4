//! `par_map` and `join` beside rayon and chili. Each has its default pool, and they take turns.

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use littlepool::Pool;
use rayon::prelude::*;

type Entrant<'a> = (&'a str, &'a mut dyn FnMut());

fn main() {
    let pool = Pool::new();
    println!("| Case | littlepool | Ratio to rayon | Expected | Peers |\n|---|---|---|---|---|");
    let quick = |&item: &u64| (0..16).fold(item, |it, _| black_box(mix(it)));
    let numbers = Vec::from_iter(0..1_000_000);
    let serial = |_| {
        let start = Instant::now();
        black_box(Vec::from_iter(numbers.iter().map(quick)));
        start.elapsed().as_millis()
    };
    let nanos = (0..9).map(serial).min().unwrap();
    let case = format!("`par_map`, a million items of {nanos} ns");
    compare_maps(&pool, &case, 201, "1.15", &numbers, quick);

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
            "1.1",
            &mut [
                ("littlepool", &mut || {
                    sorted(&mut |a, b| on_littlepool(&mut (), leaf, a, b))
                }),
                ("rayon", &mut || {
                    sorted(&mut |a, b| on_rayon(&mut (), leaf, a, b))
                }),
                ("chili", &mut || {
                    sorted(&mut |a, b| on_chili(&mut chili::Scope::global(), leaf, a, b))
                }),
            ],
        );
    }

    let nap = || thread::sleep(Duration::from_millis(20));
    let case = "`par_map`, 2,000 items that sleep 20 ms";
    compare_maps(&Pool::new(), case, 1, "0.05", &numbers[..2_000], |_| nap());
    let mixed = |item: &u64| ((600_000..600_200).contains(item).then(nap), quick(item)).1;
    let case = "`par_map`, a million quick items and 200 in a row that sleep";
    compare_maps(&Pool::new(), case, 1, "", &numbers, mixed);
}

fn mix(number: u64) -> u64 {
    (number ^ number >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

fn compare_maps<U: Send>(
    pool: &Pool,
    case: &str,
    rounds: usize,
    bar: &str,
    items: &[u64],
    map: impl Fn(&u64) -> U + Sync,
) {
    compare(
        case,
        rounds,
        bar,
        &mut [
            ("littlepool", &mut || {
                drop(black_box(pool.par_map(items, &map)))
            }),
            ("rayon", &mut || {
                drop(black_box(items.par_iter().map(&map).collect::<Vec<_>>()))
            }),
        ],
    );
}

/// The first entrant is littlepool, and the second rayon.
fn compare(case: &str, rounds: usize, bar: &str, entrants: &mut [Entrant<'_>]) {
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
    let peers = (1..entrants.len()).map(|it| format!("{} {:.1?}", entrants[it].0, median(it)));
    println!(
        "| {case} | {:.1?} | {:.3} | {bar} | {} |",
        median(0),
        median(0).div_duration_f64(median(1)),
        Vec::from_iter(peers).join(", ")
    );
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
