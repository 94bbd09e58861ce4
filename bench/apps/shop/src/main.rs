//! A shop under a flash sale. `.ci/servers shop` runs it with its load.

mod cache_aside;
mod cache_through;
mod expiry;
mod load;
mod missing;
mod orders;
mod outbox;
mod points;
mod recommendations;
mod single_flight;
mod stores;
mod web;
mod write_behind;

use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, bail};

use crate::stores::Stores;

fn main() -> Result<()> {
    match env::args().nth(1).as_deref() {
        Some("web") => web::serve(Stores::connect(16)?),
        Some("relay") => repeat(&Stores::connect(1)?, outbox::relay),
        Some("points") => repeat(&Stores::connect(1)?, points::award),
        Some("load") => load::run(&env::args().nth(2).unwrap_or_default()),
        _ => bail!("usage: shop web | relay | points | load [FILTER]"),
    }
}

/// Runs `step` for ever. It gives the number of messages that it handled.
fn repeat(stores: &Stores, step: fn(&Stores) -> Result<usize>) -> ! {
    loop {
        let handled = step(stores).inspect_err(|error| eprintln!("{error:#}"));
        if handled.unwrap_or(0) == 0 {
            thread::sleep(Duration::from_millis(50));
        }
    }
}

fn variable(name: &str) -> Result<String> {
    env::var(name).with_context(|| format!("set {name}, or run `.ci/servers shop`"))
}
