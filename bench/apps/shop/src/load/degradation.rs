//! What the shop gives up under strain, and gets back afterwards.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::http::{count, get, put};
use super::system::{SETTINGS, System, put_settings};
use super::wait_until;
use crate::recommendations::BEST_SELLERS;
use crate::write_behind::QUEUE;

pub fn check_recommendations(system: &mut System) -> Result<String> {
    system.execute("INSERT INTO recommendations VALUES (7, 42)")?;
    let ask = || get("/buyers/7/recommendations");
    let fallback = serde_json::to_string(&BEST_SELLERS)?;
    let wait_for =
        |what, body: &str| wait_until(what, || Ok(system.shop.send(ask())?.body == body));
    let all_fall_back = || {
        let replies = system.shop.send_all(20, (0..100).map(|_| ask()))?;
        ensure!(
            replies.iter().all(|reply| reply.body == fallback),
            "an answer was not the fallback"
        );
        Ok(replies
            .iter()
            .map(|reply| reply.time)
            .max()
            .unwrap_or(Duration::MAX))
    };
    wait_for("recommendations are personal", "[42]")?;

    let slowest = system.with_table_locked("recommendations", all_fall_back)?;
    wait_until("the breaker opens", || {
        Ok(system.lane_metric("recommendations", "breaker", ",state=\"closed\"")? == 0.0)
    })?;
    wait_for("they recover", "[42]")?;

    put_settings(&SETTINGS.replace("switched_off = false", "switched_off = true"))?;
    let delay = wait_for("the switch arrives", &fallback)?;
    let queries = || system.queries("SELECT product FROM recommendations");
    let before = queries()?;
    all_fall_back()?;
    ensure!(
        queries()? == before,
        "the database was asked while they were switched off"
    );
    put_settings(SETTINGS)?;
    wait_for("they are switched on", "[42]")?;
    Ok(format!(
        "with their table locked, all within {slowest:.0?}; {delay:.0?} after a switch in etcd; both recover"
    ))
}

pub fn check_likes(system: &mut System) -> Result<String> {
    const LIKES: usize = 3_000;
    let path = |buyer| format!("/products/1/likes/{buyer}");
    let stored = || system.number("SELECT count(*) FROM likes");
    ensure!(
        system.shop.send(put(path(0), ""))?.status == 201 && stored()? == 1,
        "a lone like was not written at once"
    );

    let peak = system
        .shop
        .send_all(20, (1..LIKES).map(|buyer| put(path(buyer), "")))?;
    let (deferred, waiting) = (count(&peak, 202), LIKES - stored()?);
    let newest = system
        .shop
        .send_all(20, (LIKES - 100..LIKES).map(|buyer| get(path(buyer))))?;
    ensure!(
        deferred + count(&peak, 201) == LIKES - 1,
        "a like got an error"
    );
    ensure!(
        deferred > LIKES / 2 && waiting > 0,
        "{deferred} likes were deferred, and the database lacked {waiting}"
    );
    ensure!(
        newest.iter().all(|reply| reply.body == "true"),
        "a deferred like could not be read"
    );

    let delay = wait_until("every like is stored", || {
        Ok(stored()? == LIKES && system.stream_length(QUEUE)? == 0)
    })?;
    Ok(format!(
        "{deferred} of {LIKES} deferred, and readable meanwhile; all in the database {delay:.1?} after the peak"
    ))
}
