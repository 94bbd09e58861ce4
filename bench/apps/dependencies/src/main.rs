//! A default pool in front of SQLite and PostgreSQL, beside fixed pools and tokio's `spawn_blocking`.

mod postgres;
mod run;
mod sqlite;
mod waits;
mod what_if;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};

use run::{Call, Contender, Figures, offer};

const FIXED_SIZES: [usize; 7] = [1, 2, 4, 8, 12, 16, 32];
const TRIAL: Duration = Duration::from_secs(2);
const RUN: Duration = Duration::from_secs(14);

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    match std::env::args().nth(1).as_deref() {
        Some("sqlite") => compare(&sqlite::writer(folder.path())?),
        Some("postgres") => compare(&postgres::Server::start(folder.path())?.query()?),
        Some("waits") => {
            let (server, other) = (
                postgres::Server::start(folder.path())?,
                tempfile::tempdir()?,
            );
            waits::show(&server.query()?, &sqlite::writer(other.path())?)
        }
        Some("what-if") => check_prediction(folder.path()),
        _ => bail!("name the dependency, sqlite or postgres, or ask for the waits of both"),
    }
}

/// `what-if postgres` or `what-if sqlite`, and then any cases.
fn check_prediction(folder: &Path) -> Result<()> {
    let words = Vec::from_iter(std::env::args().skip(2));
    let server;
    let (call, slots) = match words.first().map(String::as_str) {
        Some("sqlite") => (sqlite::writer(folder)?, 1),
        Some("postgres") => {
            server = postgres::Server::start(folder)?;
            (server.query()?, postgres::CONNECTIONS as usize)
        }
        _ => bail!("name the dependency after what-if: sqlite or postgres"),
    };
    let dependency = what_if::Dependency {
        call: &call,
        capacity: capacity(&call, slots)?,
        slots,
    };
    what_if::run(&dependency, folder, &words[1..])
}

fn compare(call: &Call) -> Result<()> {
    let mut trials = Vec::new();
    for size in FIXED_SIZES {
        trials.push((size, capacity(call, size)?));
    }
    let best = trials.iter().map(|&(_, rate)| rate).fold(0.0, f64::max);
    // A larger pool that is no faster must not win by noise.
    let near_best = trials.iter().find(|&&(_, rate)| rate >= 0.97 * best);
    let size = near_best.map_or(1, |&(size, _)| size);
    println!("Calls a second on fixed pools: {trials:.0?}\n");

    println!("| Load | Pool | Calls a second | Threads | Peak | p99 wait | Failed | Limits |");
    println!("|---|---|---:|---:|---:|---:|---:|---|");
    for (load, contender) in [
        (2.0, Contender::Fixed(size)),
        (2.0, Contender::Littlepool),
        (2.0, Contender::Tokio),
        (0.5, Contender::Littlepool),
        (0.5, Contender::Tokio),
    ] {
        let Figures {
            throughput,
            threads,
            peak,
            wait_p99,
            failed,
            limits,
        } = offer(call, contender, load * best, RUN)?;
        println!(
            "| {load} × | {contender:?} | {throughput:.0} | {threads:.1} | {peak} | {wait_p99:.1?} | {failed} | {limits:?} |"
        );
    }
    Ok(())
}

/// The calls a second that so many threads make, each calling again at once.
fn capacity(call: &Call, threads: usize) -> Result<f64> {
    let began = std::time::Instant::now();
    let caller = |_| {
        let call = Arc::clone(call);
        std::thread::spawn(move || {
            let calls = std::iter::repeat_with(|| call().is_ok());
            calls
                .take_while(|_| began.elapsed() < TRIAL)
                .filter(|&ok| ok)
                .count()
        })
    };
    let callers: Vec<_> = (0..threads).map(caller).collect();
    let calls: Result<usize, _> = callers.into_iter().map(|caller| caller.join()).sum();
    let Ok(calls) = calls else {
        bail!("a caller panicked")
    };
    Ok(calls as f64 / TRIAL.as_secs_f64())
}
