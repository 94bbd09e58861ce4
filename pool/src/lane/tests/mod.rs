//! The lanes on virtual time.

mod holds;
mod limits;
mod settings;
mod sharing;

use std::panic::Location;
use std::time::Duration;

use super::{CodeSettings, LaneId};
use crate::clock::Nanos;
use crate::kind::KindId;
use crate::task::{Charge, Queued, Run};

/// A job is only a number.
type Lanes = super::Lanes<u64>;

impl Queued for u64 {}

fn run(ready_at: Nanos, kind: KindId, job: u64) -> Run<u64> {
    Run {
        ready_at,
        kind,
        is_fresh: true,
        charge: Charge::None,
        job,
    }
}

#[track_caller]
fn add_lane(lanes: &mut Lanes, name: &str, settings: CodeSettings, now: Nanos) -> LaneId {
    let id = lanes.find_or_create(name, || Duration::ZERO, now).id;
    lanes.configure_in_code(id, settings, Location::caller(), now);
    id
}
