//! How long an old value is served, after races and after a writer that died half way.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::http::{count, get, put};
use super::system::System;
use super::wait_until;
use crate::expiry::MAX_AGE;

const RACED: [i64; 5] = [10, 11, 12, 13, 14];
const HALF_WRITTEN: std::ops::Range<i64> = 20..40;

/// A cached column, its route, and the JSON for its nth value.
struct Cached {
    table: &'static str,
    id: &'static str,
    column: &'static str,
    path: fn(i64) -> String,
    json: fn(i64) -> String,
}

pub fn check_cache_aside(system: &mut System) -> Result<String> {
    let (path, json) = (|id| format!("/products/{id}/price"), |n| format!("{n}"));
    check(
        system,
        &Cached {
            table: "products",
            id: "id",
            column: "price",
            path,
            json,
        },
    )
}

pub fn check_cache_through(system: &mut System) -> Result<String> {
    let (path, json) = (|id| format!("/buyers/{id}/address"), |n| format!("\"{n}\""));
    check(
        system,
        &Cached {
            table: "addresses",
            id: "buyer",
            column: "address",
            path,
            json,
        },
    )
}

fn check(
    system: &System,
    &Cached {
        table,
        id,
        column,
        path,
        json,
    }: &Cached,
) -> Result<String> {
    let shop = &system.shop;
    for n in 1..=20 {
        shop.send(put(path(RACED[0]), json(n)))?;
        ensure!(
            shop.send(get(path(RACED[0])))?.body == json(n),
            "a write was not seen at once"
        );
    }

    let race = (0..100).flat_map(|n| RACED.map(|key| [put(path(key), json(n)), get(path(key))]));
    ensure!(
        count(&shop.send_all(50, race.flatten())?, 500) == 0,
        "a request failed"
    );
    let mut written = Vec::from_iter(RACED.map(|key| (key, Instant::now())));

    // Writing the database alone is what a writer does that dies before it reaches the cache.
    for key in HALF_WRITTEN {
        shop.send(put(path(key), json(1)))?;
        shop.send(get(path(key)))?;
        system.execute(&format!(
            "UPDATE {table} SET {column} = '2' WHERE {id} = {key}"
        ))?;
        written.push((key, Instant::now()));
    }

    let mut stale = Vec::new();
    for (key, at) in written {
        let stored = system.number(&format!(
            "SELECT {column}::bigint FROM {table} WHERE {id} = {key}"
        ))?;
        stale.push((key, at, json(stored as i64)));
    }
    let mut longest = Duration::ZERO;
    wait_until("every value is fresh", || {
        stale.retain(|(key, written_at, stored)| {
            let age = written_at.elapsed();
            let is_stale = !shop
                .send(get(path(*key)))
                .is_ok_and(|reply| reply.body == *stored);
            longest = longest.max(if is_stale { age } else { Duration::ZERO });
            is_stale
        });
        Ok(stale.is_empty())
    })?;
    let figures = format!(
        "writes are seen at once; after a race or half a write, stale for {longest:.2?} of {MAX_AGE:?} allowed"
    );
    ensure!(!longest.is_zero(), "nothing was cached");
    ensure!(longest <= MAX_AGE, figures);
    Ok(figures)
}
