//! A million items in flat memory, and a search that stops at its first hit.

use littlepool::{JoinError, Pool};

fn collatz_steps(start: u64) -> usize {
    let next = |&n: &u64| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    std::iter::successors(Some(start), next).count() - 1
}

fn main() -> Result<(), JoinError> {
    let pool = Pool::new();

    let mut longest = (0, 0);
    for result in pool.map_unordered(1..=1_000_000, |n| (collatz_steps(n), n)) {
        longest = longest.max(result?);
    }
    println!("{} takes the most steps: {}", longest.1, longest.0);

    // The input is endless. Leaving the loop cancels the items that have not started.
    for result in pool.map(1.., |n| (collatz_steps(n), n)) {
        if let (300.., n) = result? {
            println!("{n} is the first to take 300");
            break;
        }
    }
    Ok(())
}
