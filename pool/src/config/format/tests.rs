use std::time::Duration;

use super::*;
use crate::Overflow;
use crate::admission::{RateLimit, Shedding};
use crate::lane::{Limits, Sharing};

const EVERY_KEY: &str = include_str!("every_key.toml");
const MS: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);

fn lane_over(config: &Config, name: &str, mut settings: LaneSettings) -> LaneSettings {
    config
        .lanes
        .iter()
        .filter(|(lane, _)| lane == name)
        .for_each(|(_, changes)| changes.apply(&mut settings));
    settings
}

fn reports() -> LaneSettings {
    let breaker = CircuitBreaker::new()
        .failure_share(0.25)
        .slow_tasks(2 * SECOND, 0.75);
    LaneSettings {
        weight: 2.5,
        priority: -1,
        max_running: Some(8),
        switched_off: true,
        limits: Limits {
            queue_capacity: Some((100, Overflow::DropOldest)),
            max_in_flight: Some((200, Overflow::CallerRuns)),
            rate_limit: Some(RateLimit::sliding_window(60, 10 * SECOND)),
            shedding: Some(Shedding::new(MS / 2, SECOND)),
        },
        circuit_breaker: Some(
            breaker
                .window(20 * SECOND)
                .min_tasks(5)
                .open_time(30 * SECOND)
                .probes(2),
        ),
    }
}

#[test]
fn every_key_of_the_pool_keeps_its_meaning() {
    let mut settings = PoolSettings::default();
    EVERY_KEY
        .parse::<Config>()
        .unwrap()
        .pool
        .apply(&mut settings);
    assert_eq!(settings.workers, Some(2..=64));
    assert_eq!(settings.wait_target, Some(5 * MS));
    assert_eq!(settings.keep_alive, Some(90 * SECOND));
    assert_eq!(settings.stuck_after, 2500 * MS);
    let limits = Limits {
        queue_capacity: Some((10_000, Overflow::Block)),
        max_in_flight: Some((20_000, Overflow::Reject)),
        rate_limit: Some(RateLimit::fixed_window(600, 60 * SECOND)),
        shedding: Some(Shedding::new(20 * MS, 200 * MS)),
    };
    assert_eq!(
        settings.sharing,
        Sharing {
            limits,
            max_active_lanes: Some(16),
            lane_keep_alive: 3600 * SECOND
        }
    );
}

#[test]
fn every_key_of_a_lane_keeps_its_meaning() {
    let config = EVERY_KEY.parse().unwrap();
    let lane = |name| lane_over(&config, name, LaneSettings::default());
    assert_eq!(lane("reports"), reports());
    assert_eq!(lane("example.com").weight, 3.0);
    assert_eq!(
        lane("example.com").limits.rate_limit,
        Some(RateLimit::token_bucket(1e6, 8_000_000))
    );
    assert_eq!(
        lane("mail").limits.rate_limit,
        Some(RateLimit::leaky_bucket(50.0))
    );
}

#[test]
fn the_tables_of_defaults_and_of_kinds_keep_their_meaning() {
    let (config, mut lane) = (
        EVERY_KEY.parse::<Config>().unwrap(),
        LaneSettings::default(),
    );
    config.lane_defaults.unwrap().apply(&mut lane);
    assert_eq!(lane.max_running, Some(4));
    let kinds = [("lifted".into(), None), ("load_user".into(), Some(8))];
    assert_eq!(config.kinds, kinds);
}

#[test]
fn none_lifts_a_limit_and_leaves_the_other_settings() {
    let lifted = lane_over(&EVERY_KEY.parse().unwrap(), "lifted", reports());
    assert_eq!(
        lifted,
        LaneSettings {
            weight: 2.5,
            priority: -1,
            switched_off: true,
            ..LaneSettings::default()
        }
    );
}

#[test]
fn a_file_cut_after_any_line_changes_no_setting_that_the_whole_file_made() {
    let cuts = EVERY_KEY
        .match_indices('\n')
        .filter_map(|(end, _)| EVERY_KEY[..end].parse().ok());
    let cuts: Vec<Config> = cuts.collect();
    assert!(cuts.len() > 40);
    for config in cuts {
        assert_eq!(lane_over(&config, "reports", reports()), reports());
    }
}
