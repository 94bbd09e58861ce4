//! The keys of a configuration, and what each one changes.

mod months;

use std::io::{self, Write};
use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use super::Config;
use super::changes::{Change, Changes, Key, set};
use super::entry::Entry;
use super::error::Fault;
use crate::Overflow;
use crate::admission::{CircuitBreaker, RateLimit, Shedding};
use crate::lane::{LaneSettings, Limits};
use crate::scheduler::PoolSettings;

const MOST_WARNINGS: usize = 20;

pub(super) fn parse(text: &str) -> Result<Config, Fault> {
    let document = DeValue::Table(DeTable::parse(text)?.into_inner());
    let tables = Entry::root(&document).entries()?;
    if tables.is_empty() {
        return Err(Fault {
            offset: None,
            key: None,
            message: "the configuration is empty: it needs [pool] or [lanes.NAME]".into(),
        });
    }
    let mut config = Config {
        pool: Changes::default(),
        lanes: Vec::new(),
    };
    for table in tables {
        match table.name {
            "pool" => config.pool = pool(&table)?,
            "lanes" => {
                config.lanes = table
                    .entries()?
                    .iter()
                    .map(lane)
                    .collect::<Result<_, _>>()?
            }
            _ => return Err(table.unknown(&["pool", "lanes"])),
        }
    }
    // Not through `tracing`: a configuration is often read before any subscriber is set.
    for warning in months::warnings(&Entry::root(&document), &document)
        .into_iter()
        .take(MOST_WARNINGS)
    {
        _ = writeln!(
            io::stderr(),
            "littlepool: configuration warning: {}",
            warning.locate(text)
        );
    }
    Ok(config)
}

fn pool(table: &Entry<'_>) -> Result<Changes<PoolSettings>, Fault> {
    let own: [Key<PoolSettings>; _] = [
        ("workers", |entry| {
            let [min, max] = entry.fields(["min", "max"])?;
            set(min.integer()?..=max.integer()?, |pool| &mut pool.workers)
        }),
        ("wait_target", |entry| {
            set(entry.duration()?, |pool| &mut pool.wait_target)
        }),
        ("keep_alive", |entry| {
            set(entry.unless_none(Entry::duration)?, |pool| {
                &mut pool.keep_alive
            })
        }),
        ("stuck_after", |entry| {
            set(entry.duration()?, |pool| &mut pool.stuck_after)
        }),
        ("max_active_lanes", |entry| {
            set(entry.unless_none(Entry::integer)?, |pool| {
                &mut pool.sharing.max_active_lanes
            })
        }),
        ("lane_keep_alive", |entry| {
            set(entry.duration()?, |pool| &mut pool.sharing.lane_keep_alive)
        }),
    ];
    Changes::read(
        table,
        &[&own[..], &limit_keys()].concat(),
        PoolSettings::validate,
    )
}

fn lane(table: &Entry<'_>) -> Result<(String, Changes<LaneSettings>), Fault> {
    if table.name.is_empty() {
        return Err(table.fault("a lane's name must not be empty"));
    }
    let own: [Key<LaneSettings>; _] = [
        ("weight", |entry| {
            set(entry.number()?, |lane| &mut lane.weight)
        }),
        ("priority", |entry| {
            set(entry.integer()?, |lane| &mut lane.priority)
        }),
        ("max_running", |entry| {
            set(entry.unless_none(Entry::integer)?, |lane| {
                &mut lane.max_running
            })
        }),
        ("switched_off", |entry| {
            set(entry.boolean()?, |lane| &mut lane.switched_off)
        }),
        ("circuit_breaker", |entry| {
            let changes = entry.unless_none(circuit_breaker)?;
            Ok(Arc::new(move |lane| match &changes {
                Some(changes) => changes.apply(lane.circuit_breaker.get_or_insert_default()),
                None => lane.circuit_breaker = None,
            }))
        }),
    ];
    let changes = Changes::read(
        table,
        &[&own[..], &limit_keys()].concat(),
        LaneSettings::validate,
    )?;
    Ok((table.name.to_owned(), changes))
}

trait HasLimits: 'static {
    fn limits(&mut self) -> &mut Limits;
}

impl HasLimits for PoolSettings {
    fn limits(&mut self) -> &mut Limits {
        &mut self.sharing.limits
    }
}

impl HasLimits for LaneSettings {
    fn limits(&mut self) -> &mut Limits {
        &mut self.limits
    }
}

fn limit_keys<S: HasLimits>() -> [Key<S>; 4] {
    [
        ("queue_capacity", |entry| {
            set(entry.unless_none(bound)?, |owner| {
                &mut owner.limits().queue_capacity
            })
        }),
        ("max_in_flight", |entry| {
            set(entry.unless_none(bound)?, |owner| {
                &mut owner.limits().max_in_flight
            })
        }),
        ("rate_limit", |entry| {
            set(entry.unless_none(rate_limit)?, |owner| {
                &mut owner.limits().rate_limit
            })
        }),
        ("shedding", |entry| {
            set(entry.unless_none(shedding)?, |owner| {
                &mut owner.limits().shedding
            })
        }),
    ]
}

fn bound(entry: &Entry<'_>) -> Result<(usize, Overflow), Fault> {
    let [tasks, overflow] = entry.fields(["tasks", "overflow"])?;
    let policies = [
        ("block", Overflow::Block),
        ("reject", Overflow::Reject),
        ("caller_runs", Overflow::CallerRuns),
        ("drop_oldest", Overflow::DropOldest),
    ];
    Ok((tasks.integer()?, overflow.one_of(&policies)?))
}

fn rate_limit(entry: &Entry<'_>) -> Result<RateLimit, Fault> {
    const KINDS: [&str; 4] = [
        "fixed_window",
        "sliding_window",
        "token_bucket",
        "leaky_bucket",
    ];
    let entries = entry.entries();
    let Ok([kind]) = entries.as_deref() else {
        return Err(entry.fault(format!(
            "expected a table with exactly one of {}",
            KINDS.join(", ")
        )));
    };
    let windowed = |new: fn(_, _) -> RateLimit| {
        let [limit, window] = kind.fields(["limit", "window"])?;
        Ok(new(limit.integer()?, window.duration()?))
    };
    match kind.name {
        "fixed_window" => windowed(RateLimit::fixed_window),
        "sliding_window" => windowed(RateLimit::sliding_window),
        "token_bucket" => {
            let [per_second, burst] = kind.fields(["per_second", "burst"])?;
            Ok(RateLimit::token_bucket(
                per_second.number()?,
                burst.integer()?,
            ))
        }
        "leaky_bucket" => {
            let [per_second] = kind.fields(["per_second"])?;
            Ok(RateLimit::leaky_bucket(per_second.number()?))
        }
        _ => Err(kind.unknown(&KINDS)),
    }
}

fn shedding(entry: &Entry<'_>) -> Result<Shedding, Fault> {
    let [target, interval] = entry.fields(["target", "interval"])?;
    Ok(Shedding::new(target.duration()?, interval.duration()?))
}

fn circuit_breaker(table: &Entry<'_>) -> Result<Changes<CircuitBreaker>, Fault> {
    let keys: [Key<CircuitBreaker>; _] = [
        ("failure_share", |entry| {
            tune(entry.number()?, CircuitBreaker::failure_share)
        }),
        ("slow_tasks", |entry| {
            let [threshold, share] = entry.fields(["threshold", "share"])?;
            tune(
                (threshold.duration()?, share.number()?),
                |breaker, (threshold, share)| breaker.slow_tasks(threshold, share),
            )
        }),
        ("window", |entry| {
            tune(entry.duration()?, CircuitBreaker::window)
        }),
        ("min_tasks", |entry| {
            tune(entry.integer()?, CircuitBreaker::min_tasks)
        }),
        ("open_time", |entry| {
            tune(entry.duration()?, CircuitBreaker::open_time)
        }),
        ("probes", |entry| {
            tune(entry.integer()?, CircuitBreaker::probes)
        }),
    ];
    Changes::read(table, &keys, CircuitBreaker::validate)
}

fn tune<T: Copy + Send + Sync + 'static>(
    value: T,
    method: fn(CircuitBreaker, T) -> CircuitBreaker,
) -> Result<Change<CircuitBreaker>, Fault> {
    Ok(Arc::new(move |breaker| {
        *breaker = method(breaker.clone(), value)
    }))
}

#[cfg(test)]
mod tests;
