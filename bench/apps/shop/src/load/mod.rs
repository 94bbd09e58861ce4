//! The load, and a check of what each pattern promises. None of it is part of the shop.

mod caching;
mod crashes;
mod degradation;
mod http;
mod sale;
mod staleness;
mod system;

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use self::system::System;

/// Only a check that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// It gives its figures, or an error that says what did not hold.
type Check = fn(&mut System) -> Result<String>;

const CHECKS: [(&str, Check); 9] = [
    ("Orders behind a rate limit", sale::check),
    ("Cache-aside", staleness::check_cache_aside),
    ("Read- and write-through", staleness::check_cache_through),
    ("Expiry with jitter", caching::check_jitter),
    ("Single flight", caching::check_single_flight),
    ("Bloom filter, cached misses", caching::check_missing_ids),
    (
        "Recommendations fall back",
        degradation::check_recommendations,
    ),
    ("Likes are written later", degradation::check_likes),
    ("Outbox, under kill -9", crashes::check),
];

/// Runs the checks whose names contain `filter`.
pub fn run(filter: &str) -> Result<()> {
    let checks = Vec::from_iter(CHECKS.iter().filter(|(name, _)| name.contains(filter)));
    ensure!(!checks.is_empty(), "no check's name contains {filter:?}");
    let mut system = System::start()?;
    let mut failed = 0;
    for (pattern, check) in &checks {
        match check(&mut system) {
            Ok(figures) => println!("ok      {pattern}: {figures}"),
            Err(error) => {
                println!("FAILED  {pattern}: {error:#}");
                failed += 1;
            }
        }
    }
    ensure!(failed == 0, "{failed} of {} checks failed", checks.len());
    Ok(())
}

/// Returns how long it took. An error counts as "not yet", since a part may be restarting.
fn wait_until(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<Duration> {
    let start = Instant::now();
    loop {
        match holds() {
            Ok(true) => return Ok(start.elapsed()),
            last => ensure!(
                start.elapsed() < PATIENCE,
                "gave up waiting until {what}: {last:?}"
            ),
        }
        thread::sleep(Duration::from_millis(20));
    }
}
