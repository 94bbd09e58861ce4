//! 20,000 buyers come for 100 items, while others browse.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::http::{MOST_CONNECTIONS, count, get, put};
use super::system::{PRODUCTS, System};

const BUYERS: usize = 20_000;
const ITEMS: usize = 100;
const PAGES_PER_SECOND: u64 = 100;
const BROWSERS: usize = 100;
/// That of pool.toml.
const TARGET: Duration = Duration::from_millis(10);

/// A pool may start 1% of its tasks late, so chance can spoil one sale. A machine without the CPU
/// for both the shop and its load needs a longer one. Only the waits get another try.
pub fn check(system: &mut System) -> Result<String> {
    for (product, seconds) in (1..).zip([20, 20, 40, 80]) {
        let (is_in_target, figures) = sell(system, product, Duration::from_secs(seconds))?;
        if is_in_target {
            return Ok(figures);
        }
        println!("missed  the wait target: {figures}");
    }
    bail!("browsing missed its wait target in every sale")
}

/// The percentage of the sale for which the machine kept a ready thread waiting for half the
/// target, which is all that the pool leaves for a worker to wake. No pool can make up for that.
fn stalls(span: Duration) -> f64 {
    let (start, ticks) = (Instant::now(), span.as_millis() as u64);
    let is_late = |&tick: &u64| {
        let due = start + Duration::from_millis(tick);
        thread::sleep(due.saturating_duration_since(Instant::now()));
        due.elapsed() > TARGET / 2
    };
    100.0 * (0..ticks).filter(is_late).count() as f64 / ticks as f64
}

/// Gives whether browsing kept its target, and the figures.
fn sell(system: &System, product: i64, span: Duration) -> Result<(bool, String)> {
    system.execute(&format!(
        "UPDATE products SET stock = {ITEMS} WHERE id = {product}"
    ))?;
    let browsing = |name| system.lane_metric("browsing", name, "");
    let counts = || {
        anyhow::Ok((
            browsing("tasks_completed_total")?,
            browsing("runs_over_target_total")?,
        ))
    };
    let (before, start) = (counts()?, Instant::now());

    let stalls = thread::spawn(move || stalls(span));
    let pages = (0..PAGES_PER_SECOND * span.as_secs())
        .map(|_| get(format!("/products/{}/price", fastrand::i64(1..=PRODUCTS))));
    let browsers = system.shop.start(BROWSERS, span, pages);
    let orders = (0..BUYERS).map(|buyer| put(format!("/products/{product}/orders/{buyer}"), ""));
    let answers = system
        .shop
        .start(MOST_CONNECTIONS - BROWSERS, span, orders)
        .join()?;
    let (took, mut pages, after) = (start.elapsed(), browsers.join()?, counts()?);

    let [bought, sold_out, busy] = [201, 409, 503].map(|status| count(&answers, status));
    let slowest = answers
        .iter()
        .map(|answer| answer.time)
        .max()
        .unwrap_or_default();
    let in_target = 100.0 * (1.0 - (after.1 - before.1) / (after.0 - before.0));
    let stalled = stalls.join().expect("it does not panic");
    pages.sort_by_key(|page| page.time);
    let figures = format!(
        "{BUYERS} buyers in {took:.1?}: {bought} bought, {sold_out} sold out, {busy} busy, slowest answer {slowest:.1?}; \
         {in_target:.2}% of browsing started within the target, p99 response {:.1?}; \
         the machine stalled for {stalled:.2}% of the time",
        pages[pages.len() * 99 / 100].time,
    );
    let stored = system.number(&format!(
        "SELECT count(*) FROM orders WHERE product = {product}"
    ))?;
    let left = system.number(&format!("SELECT stock FROM products WHERE id = {product}"))?;
    ensure!(
        (bought, stored, left) == (ITEMS, ITEMS, 0),
        "{stored} orders stored, {left} items left; {figures}"
    );
    ensure!(
        bought + sold_out + busy == BUYERS,
        "some buyers got an error; {figures}"
    );
    ensure!(
        (bought + sold_out) as f64 <= 101.0 * took.as_secs_f64(),
        "orders passed their rate limit; {figures}"
    );
    ensure!(
        count(&pages, 200) == pages.len(),
        "a page failed; {figures}"
    );
    Ok((in_target + stalled >= 99.0, figures))
}
