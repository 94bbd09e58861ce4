//! Orders keep coming while each part, and each server that holds their data, gets `kill -9`.

use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, ensure};

use super::http::{Http, put};
use super::system::{Part, System};
use super::wait_until;
use crate::outbox::STREAM;

/// The relay and the points service restart quickly, so they are killed most often.
const KILLS: [(&str, usize); 5] = [
    ("web", 3),
    ("relay", 10),
    ("points", 10),
    ("redis", 3),
    ("postgres", 3),
];
const FIRST_BUYER: usize = 100_000;

pub fn check(system: &mut System) -> Result<String> {
    let mut victims = Vec::from_iter(KILLS.iter().flat_map(|&(name, times)| vec![name; times]));
    fastrand::shuffle(&mut victims);
    let (shop, next_buyer, is_over) = (
        system.shop.clone(),
        AtomicUsize::new(FIRST_BUYER),
        AtomicBool::new(false),
    );
    thread::scope(|scope| {
        let buyers = [(); 2].map(|()| scope.spawn(|| buy(&shop, &next_buyer, &is_over)));
        let killed = victims.iter().try_for_each(|victim| kill(system, victim));
        is_over.store(true, Relaxed);
        killed.and(
            buyers
                .into_iter()
                .try_for_each(|buyer| buyer.join().expect("a buyer does not panic")),
        )
    })?;
    drain(system)?;
    let repeated = || system.number("SELECT count(*) FROM handled WHERE deliveries > 1");
    let repeated_by_kills = repeated()?;

    // The kills may all have missed the moment that repeats a message, so repeat some for certain.
    system.execute("INSERT INTO outbox SELECT id, buyer, 1 FROM orders ORDER BY id LIMIT 50")?;
    drain(system)?;
    ensure!(repeated()? >= 50, "the repeats were not delivered");

    let acknowledged = next_buyer.into_inner() - FIRST_BUYER;
    let stored = system.number(&format!(
        "SELECT count(*) FROM orders WHERE buyer >= {FIRST_BUYER}"
    ))?;
    let wrong = system.number(
        "SELECT count(*) FROM points FULL JOIN
           (SELECT buyer, sum(price) AS earned FROM orders JOIN products ON products.id = product GROUP BY buyer) due
         USING (buyer) WHERE balance IS DISTINCT FROM earned",
    )?;
    let figures = format!(
        "{} kills, {acknowledged} orders acknowledged, {stored} stored, {repeated_by_kills} delivered more than once, \
         {wrong} with the wrong points",
        victims.len(),
    );
    ensure!(stored == acknowledged && wrong == 0, figures);
    Ok(figures)
}

fn drain(system: &System) -> Result<Duration> {
    wait_until("every message is handled", || {
        Ok(system.number("SELECT count(*) FROM outbox")? + system.stream_length(STREAM)? == 0)
    })
}

/// Each buyer tries until the order is acknowledged.
fn buy(shop: &Http, next_buyer: &AtomicUsize, is_over: &AtomicBool) -> Result<()> {
    while !is_over.load(Relaxed) {
        let path = format!(
            "/products/{}/orders/{}",
            fastrand::i64(1_000..1_100),
            next_buyer.fetch_add(1, Relaxed)
        );
        wait_until("an order is acknowledged", || {
            Ok(matches!(shop.send(put(&path, ""))?.status, 200 | 201))
        })?;
    }
    Ok(())
}

/// Kills it at a random moment, and waits until every part works again.
fn kill(system: &mut System, victim: &str) -> Result<()> {
    thread::sleep(Duration::from_micros(fastrand::u64(..200_000)));
    match system.parts.iter_mut().find(|part| part.name == victim) {
        Some(part) => part.kill(),
        None => {
            // `.ci/servers` starts it again.
            let id: u32 = fs::read_to_string(system.folder.join(format!("{victim}.pid")))?
                .trim()
                .parse()?;
            ensure!(
                Command::new("sh")
                    .args(["-c", &format!("kill -9 {id}")])
                    .status()?
                    .success(),
                "{victim} was not running"
            );
            let is_restarted = |text: String| text.trim().parse().is_ok_and(|new: u32| new != id);
            wait_until("it is restarted", || {
                Ok(is_restarted(fs::read_to_string(
                    system.folder.join(format!("{victim}.pid")),
                )?))
            })?;
        }
    }
    let mut before = None;
    wait_until(&format!("every part works after {victim} was killed"), || {
        (system.parts.iter_mut()).try_for_each(Part::restart_if_dead)?;
        let newest = system.number("SELECT coalesce(max(id), 0) FROM orders")?;
        let handled = system.number("SELECT count(*) FROM handled")?;
        let (newest_before, handled_before) = *before.get_or_insert((newest, handled));
        let relayed = system.number(&format!(
            "SELECT count(*) FROM orders WHERE id > {newest_before} AND id NOT IN (SELECT order_id FROM outbox)"
        ))?;
        Ok(relayed > 0 && handled > handled_before)
    })
    .map(drop)
}
