//! A quicksort whose closures borrow the halves of a slice, in nested scopes.

use littlepool::Pool;

fn sort(pool: &Pool, numbers: &mut [u32]) {
    if numbers.len() <= 10_000 {
        return numbers.sort_unstable();
    }
    let (below, _, above) = numbers.select_nth_unstable(numbers.len() / 2);
    pool.scope(|scope| {
        scope.spawn(|| sort(pool, below));
        scope.spawn(|| sort(pool, above));
    });
}

fn main() {
    let mut numbers: Vec<_> = (0..1_000_000).map(|_| fastrand::u32(..)).collect();
    let pool = Pool::new();
    sort(&pool, &mut numbers);
    println!(
        "sorted: {}, in {} tasks",
        numbers.is_sorted(),
        pool.stats().accepted()
    );
}
