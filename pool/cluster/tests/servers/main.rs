//! Tests with real servers and real processes. `.ci/servers cluster` runs them.
//!
//! Tests that stop a server, or need it set up otherwise, start one of their own.

mod config;
mod limit;
mod proxy;
mod refusals;
mod replica;
mod secrets;
mod server;

use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use libtest_mimic::{Arguments, Trial};

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(40);

macro_rules! trials {
    ($($test:path,)*) => {
        vec![$(Trial::test(stringify!($test), || $test().map_err(|error| format!("{error:?}").into())),)*]
    };
}

fn main() -> Result<()> {
    if let Ok(settings) = env::var(replica::SETTINGS) {
        return replica::run(&serde_json::from_str(&settings)?);
    }
    let trials = trials![
        limit::four_processes_share_the_limit,
        limit::one_process_has_nine_tenths_of_the_load,
        limit::one_process_is_killed,
        limit::eight_processes_share_a_low_rate,
        limit::one_process_gets_a_high_rate_that_others_leave,
        limit::tasks_that_cost_most_of_the_burst_reach_the_rate,
        limit::a_distant_redis_gives_the_whole_rate,
        limit::each_falls_back_while_redis_is_away,
        limit::each_falls_back_while_redis_is_slow,
        limit::spawning_does_not_wait_for_a_silent_redis,
        limit::a_pool_shares_a_limit_on_cost,
        limit::a_server_clock_that_steps_back_stops_nothing,
        limit::the_last_clone_closes_the_connection,
        config::a_switch_reaches_four_processes_within_a_second,
        config::a_bad_value_changes_nothing_and_is_reported,
        config::a_restart_loses_no_update,
        config::a_compaction_loses_nothing_that_etcd_still_has,
        config::a_restore_that_turns_revisions_back_is_followed,
        config::a_cluster_that_loses_the_watched_member_is_followed,
        config::a_silent_member_is_left_for_the_next,
        config::the_watch_outlasts_a_panic_and_ends_with_its_watcher_or_pool,
        refusals::a_key_that_holds_another_hash_is_refused_and_untouched,
        refusals::a_user_who_lacks_any_command_is_refused_at_set_up,
        refusals::a_later_refusal_shows_until_it_is_repaired,
        refusals::a_member_without_the_gateway_is_told_so,
        secrets::redis_with_a_password_and_tls,
        secrets::etcd_with_a_password_and_tls,
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn variable(name: &str) -> Result<String> {
    env::var(name).with_context(|| format!("{name} is not set: run `.ci/servers cluster`"))
}

fn wait_until(what: &str, mut holds: impl FnMut() -> bool) -> Result<()> {
    let start = Instant::now();
    while !holds() {
        ensure!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
