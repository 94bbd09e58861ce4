//! What the cache keeps from the database, by PostgreSQL's own count of queries.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::http::{Call, count, get};
use super::system::{PRODUCTS, System};
use super::wait_until;
use crate::cache_aside::key;

const PRICE_QUERY: &str = "SELECT price FROM products";

fn price(product: i64) -> Call {
    get(format!("/products/{product}/price"))
}

fn evict(system: &System, products: impl IntoIterator<Item = i64>) -> Result<()> {
    let keys = Vec::from_iter(products.into_iter().map(key));
    Ok(redis::cmd("DEL")
        .arg(keys)
        .exec(&mut *system.stores.redis()?)?)
}

/// Redis's time, in milliseconds, at which the product's entry expires.
fn expiry(system: &System, product: i64) -> Result<Option<u64>> {
    let at: i64 = redis::cmd("PEXPIRETIME")
        .arg(key(product))
        .query(&mut *system.stores.redis()?)?;
    Ok(at.try_into().ok())
}

pub fn check_jitter(system: &mut System) -> Result<String> {
    let products = 100..400;
    evict(system, products.clone())?;
    let mut times = Vec::new();
    for batch in Vec::from_iter(products).chunks(50) {
        system.shop.send_all(50, batch.iter().copied().map(price))?;
        for &product in batch {
            times.extend(expiry(system, product)?);
        }
    }
    ensure!(times.len() == 300, "only {} keys were cached", times.len());
    // A slow fill spreads expiries too, but only jitter makes a key expire before an older one.
    let overtaking = (0..250)
        .filter(|&older| times[older + 50] < times[older])
        .count();
    let within_100_ms = |&from: &u64| {
        times
            .iter()
            .filter(|at| (from..from + 100).contains(at))
            .count()
    };
    let most = times.iter().map(within_100_ms).max().unwrap_or(0);
    let figures = format!("of 300 keys filled together, at most {most} expire in any 100 ms");
    ensure!(
        most <= 60 && overtaking >= 25,
        "{overtaking} expire before an older one; {figures}"
    );
    Ok(figures)
}

pub fn check_single_flight(system: &mut System) -> Result<String> {
    const REQUESTS: usize = 500;
    evict(system, [500])?;
    let before = system.queries(PRICE_QUERY)?;
    // The query hangs for a while, so that the requests meet the miss.
    let crowd = system.with_table_locked("products", || {
        let crowd = system
            .shop
            .start(REQUESTS, Duration::ZERO, (0..REQUESTS).map(|_| price(500)));
        thread::sleep(Duration::from_millis(500));
        Ok(crowd)
    })?;
    let (found, queries) = (
        count(&crowd.join()?, 200),
        system.queries(PRICE_QUERY)? - before,
    );
    let figures =
        format!("{found} of {REQUESTS} requests for a cold key answered, with {queries} query");
    ensure!((found, queries) == (REQUESTS, 1), figures);
    Ok(figures)
}

pub fn check_missing_ids(system: &mut System) -> Result<String> {
    let share_reaching_database = |ids: Vec<i64>| {
        let before = system.queries(PRICE_QUERY)?;
        let replies = system.shop.send_all(1, ids.iter().copied().map(price))?;
        ensure!(
            count(&replies, 404) == ids.len(),
            "a missing product was not a 404"
        );
        Ok(100.0 * (system.queries(PRICE_QUERY)? - before) as f64 / ids.len() as f64)
    };
    let distinct = share_reaching_database((1_000_000..1_005_000).collect())?;

    // An id that the filter lets through leaves an entry in the cache.
    let mut false_positive = 2_000_000;
    while system
        .shop
        .send(price(false_positive))
        .and_then(|_| expiry(system, false_positive))?
        .is_none()
    {
        false_positive += 1;
        ensure!(false_positive < 2_005_000, "no miss was cached");
    }
    let repeated = share_reaching_database(vec![false_positive; 500])?;

    system.execute(&format!(
        "INSERT INTO products VALUES ({}, 1, 1)",
        PRODUCTS + 1
    ))?;
    let delay = wait_until("a new product is found", || {
        Ok(system.shop.send(price(PRODUCTS + 1))?.status == 200)
    })?;
    let figures = format!(
        "{distinct:.2}% of 5000 missing ids reach the database, and {repeated:.1}% of 500 lookups of a false positive; \
         a new product is found after {delay:.1?}"
    );
    ensure!(distinct <= 2.0 && repeated <= 2.0, figures);
    Ok(figures)
}
