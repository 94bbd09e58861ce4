//! The ways in which a future waits: for a child, a set of them, or a timer.

use std::sync::Arc;

use littlepool::JoinSet;

use crate::audit::{Audit, Output, fail};
use crate::support::yield_now;

pub async fn await_child(audit: &Arc<Audit>) {
    if let Some(child) = audit.issue() {
        let id = child.id;
        audit.check(id, littlepool::spawn(async move { child.run() }).await);
    }
}

/// A set gives one result for each member, unless it is dropped or detached first.
pub async fn await_set(audit: &Arc<Audit>, seed: usize) {
    let (mut set, mut ids) = (JoinSet::<Output>::new(), Vec::new());
    for child in std::iter::from_fn(|| audit.issue()).take(1 + seed % 7) {
        ids.push(child.id);
        let member = if child.id.is_multiple_of(2) {
            set.spawn_blocking(move || child.run())
        } else {
            set.spawn(async move {
                child.start();
                yield_now().await;
                child.end()
            })
        };
        if seed.is_multiple_of(11) {
            member.abort();
        }
    }
    for left in (0..ids.len()).rev() {
        let result = match set.try_join_next() {
            None => set.join_next().await,
            ready => ready,
        };
        match result {
            Some(Ok(output)) if ids.contains(&output.id) => {
                ids.retain(|&id| id != output.id);
                audit.check(output.id, Ok(output));
            }
            Some(Err(_)) => {}
            _ => fail("a set lost a member, or gave one twice"),
        }
        if set.len() != left {
            fail("a set miscounts its members");
        }
        match seed % 5 {
            0 => return,
            1 => return set.detach_all(),
            2 => set.abort_all(),
            _ => {}
        }
    }
    if set.join_next().await.is_some() {
        fail("a set gave more than its members");
    }
}

/// Sleeps, or waits for a child under a timeout that may come first.
#[cfg(feature = "time")]
pub async fn await_timer(audit: &Arc<Audit>, seed: usize) {
    use std::time::{Duration, Instant};

    use littlepool::time::{sleep, timeout};

    let (time, began) = (Duration::from_micros(seed as u64 % 499), Instant::now());
    let has_fired = if seed.is_multiple_of(3) {
        sleep(time).await;
        true
    } else {
        timeout(time, await_child(audit)).await.is_err()
    };
    if has_fired && began.elapsed() < time {
        fail("a timer fired early");
    }
}
