//! What becomes of a lane's settings when it expires.

use super::{Lanes, add_lane};
use crate::clock::Nanos;
use crate::lane::CodeSettings;

const HOUR: Nanos = 3_600_000_000_000;

fn max_running(most: usize) -> CodeSettings {
    CodeSettings {
        max_running: Some(Some(most)),
        ..CodeSettings::default()
    }
}

#[test]
fn endless_lanes_from_one_line_push_out_only_their_own_oldest_settings() {
    let mut lanes = Lanes::new();
    add_lane(&mut lanes, "mail", max_running(1), 1);
    for tenant in 1..=230_000 {
        add_lane(
            &mut lanes,
            &tenant.to_string(),
            max_running(4),
            tenant * HOUR,
        );
    }
    assert!(lanes.lanes.len() < 10);

    let limits = ["mail", "130000", "1"].map(|name| {
        let id = add_lane(&mut lanes, name, CodeSettings::default(), 230_000 * HOUR);
        lanes.settings(id).max_running
    });
    assert_eq!(limits, [Some(1), Some(4), None]);
}
