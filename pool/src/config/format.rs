//! The keys of a configuration, and what each one changes.

mod values;

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, Deserializer};

use self::values::{Bound, OrNone, Rate, SheddingTable, SlowTasks, Time, Workers};
use super::changes::{Changes, Setting};
use super::error::Fault;
use super::keys::Keys;
use super::{Config, ConfigError, file};
use crate::admission::CircuitBreaker;
use crate::lane::LaneSettings;
use crate::scheduler::PoolSettings;

/// The name of the table that holds the defaults for every lane.
const EVERY_LANE: &str = "*";

impl FromStr for Config {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        file::check_size(text.len())?;
        parse(text).map_err(|fault| fault.locate(text))
    }
}

pub(super) fn parse(text: &str) -> Result<Config, Fault> {
    let document = DeTable::parse(text).map_err(Fault::not_toml)?;
    if document.get_ref().is_empty() {
        return Err(Fault {
            offset: None,
            key: None,
            message: "the configuration is empty: it needs [pool], [lanes.NAME] or [kinds.NAME]"
                .into(),
        });
    }
    let keys = Keys::of(document.get_ref());
    keys.refuse_arrays_and_dates()?;
    Document::deserialize(Deserializer::from(document.clone()))
        .map_err(Fault::from)
        .and_then(|document| document.check(&keys))
        .map_err(|fault| keys.name(fault))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Document {
    pool: PoolTable,
    lanes: BTreeMap<Spanned<String>, LaneTable>,
    kinds: BTreeMap<Spanned<String>, KindTable>,
}

impl Document {
    fn check(mut self, keys: &Keys<'_>) -> Result<Config, Fault> {
        let defaults = self.lanes.remove(EVERY_LANE);
        let mut lanes = Vec::from_iter(self.lanes);
        lanes.sort_by_key(|(name, _)| name.span().start);
        let lanes = lanes.into_iter().map(|(name, table)| {
            if name.get_ref().is_empty() {
                return Err(Fault::at(name.span(), "a lane's name must not be empty"));
            }
            Ok((name.into_inner(), table.changes()?))
        });
        let kinds = self.kinds.into_iter();
        let kinds = kinds.filter_map(|(name, table)| table.cap(name).transpose());
        Ok(Config {
            pool: self.pool.changes()?,
            lane_defaults: defaults.map(LaneTable::changes).transpose()?,
            lanes: lanes.collect::<Result<_, _>>()?,
            kinds: kinds.collect::<Result<_, _>>()?,
            keys: keys.settings(),
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct KindTable {
    max_running: Setting<OrNone<usize>>,
}

impl KindTable {
    fn cap(self, name: Spanned<String>) -> Result<Option<(String, Option<usize>)>, Fault> {
        if ["", EVERY_LANE].contains(&name.get_ref().as_str()) {
            let message = "expected one kind's name, as the statistics give it";
            return Err(Fault::at(name.span(), message));
        }
        match self.max_running {
            Some(cap) if cap.get_ref().0 == Some(0) => Err(Fault::at(
                cap.span(),
                "max_running must be at least 1, but is 0",
            )),
            cap => Ok(cap.map(|cap| (name.into_inner(), cap.into_inner().0))),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct PoolTable {
    workers: Setting<Workers>,
    wait_target: Setting<OrNone<Time>>,
    keep_alive: Setting<OrNone<Time>>,
    stuck_after: Setting<Time>,
    max_active_lanes: Setting<OrNone<usize>>,
    lane_keep_alive: Setting<Time>,
    queue_capacity: Setting<OrNone<Bound>>,
    max_in_flight: Setting<OrNone<Bound>>,
    rate_limit: Setting<OrNone<Rate>>,
    shedding: Setting<OrNone<SheddingTable>>,
}

impl PoolTable {
    #[rustfmt::skip]
    fn changes(self) -> Result<Changes<PoolSettings>, Fault> {
        Changes::<PoolSettings>::default()
            .with(self.workers, |pool, it| pool.workers = Some(it.min..=it.max))?
            .with(self.wait_target, |pool, it| pool.wait_target = it.get())?
            .with(self.keep_alive, |pool, it| pool.keep_alive = it.get())?
            .with(self.stuck_after, |pool, it| pool.stuck_after = it.0)?
            .with(self.max_active_lanes, |pool, it| pool.sharing.max_active_lanes = it.0)?
            .with(self.lane_keep_alive, |pool, it| pool.sharing.lane_keep_alive = it.0)?
            .with(self.queue_capacity, |pool, it| pool.sharing.limits.queue_capacity = it.get())?
            .with(self.max_in_flight, |pool, it| pool.sharing.limits.max_in_flight = it.get())?
            .with(self.rate_limit, |pool, it| pool.sharing.limits.rate_limit = it.get())?
            .with(self.shedding, |pool, it| pool.sharing.limits.shedding = it.get())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct LaneTable {
    weight: Setting<f64>,
    priority: Setting<i8>,
    max_running: Setting<OrNone<usize>>,
    switched_off: Setting<bool>,
    circuit_breaker: Setting<OrNone<BreakerTable>>,
    queue_capacity: Setting<OrNone<Bound>>,
    max_in_flight: Setting<OrNone<Bound>>,
    rate_limit: Setting<OrNone<Rate>>,
    shedding: Setting<OrNone<SheddingTable>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct BreakerTable {
    failure_share: Setting<f64>,
    slow_tasks: Setting<SlowTasks>,
    window: Setting<Time>,
    min_tasks: Setting<u32>,
    open_time: Setting<Time>,
    probes: Setting<u32>,
}

impl LaneTable {
    #[rustfmt::skip]
    fn changes(self) -> Result<Changes<LaneSettings>, Fault> {
        let has_breaker = (self.circuit_breaker.as_ref())
            .map(|it| Spanned::new(it.span(), it.get_ref().0.is_some()));
        let breaker = self.circuit_breaker.and_then(|it| it.into_inner().0).unwrap_or_default();
        Changes::<LaneSettings>::default()
            .with(self.weight, |lane, it| lane.weight = it)?
            .with(self.priority, |lane, it| lane.priority = it)?
            .with(self.max_running, |lane, it| lane.max_running = it.0)?
            .with(self.switched_off, |lane, it| lane.switched_off = it)?
            .with(self.queue_capacity, |lane, it| lane.limits.queue_capacity = it.get())?
            .with(self.max_in_flight, |lane, it| lane.limits.max_in_flight = it.get())?
            .with(self.rate_limit, |lane, it| lane.limits.rate_limit = it.get())?
            .with(self.shedding, |lane, it| lane.limits.shedding = it.get())?
            .with(has_breaker, |lane, it| lane.circuit_breaker = it.then_some(take_breaker(lane)))?
            .with(breaker.failure_share, |lane, it| tune(lane, |old| old.failure_share(it)))?
            .with(breaker.slow_tasks, |lane, it| tune(lane, |old| old.slow_tasks(it.threshold.0, it.share)))?
            .with(breaker.window, |lane, it| tune(lane, |old| old.window(it.0)))?
            .with(breaker.min_tasks, |lane, it| tune(lane, |old| old.min_tasks(it)))?
            .with(breaker.open_time, |lane, it| tune(lane, |old| old.open_time(it.0)))?
            .with(breaker.probes, |lane, it| tune(lane, |old| old.probes(it)))
    }
}

fn take_breaker(lane: &mut LaneSettings) -> CircuitBreaker {
    lane.circuit_breaker.take().unwrap_or_default()
}

fn tune(lane: &mut LaneSettings, change: impl FnOnce(CircuitBreaker) -> CircuitBreaker) {
    lane.circuit_breaker = Some(change(take_breaker(lane)));
}

#[cfg(test)]
mod tests;
