//! A lane's handle, and setting one up.

use std::fmt;
use std::sync::Arc;

use super::limits::limit_methods;
use super::spawner::{Owner, spawn_methods};
use super::{Pool, Spawner, TaskBuilder};
use crate::admission::{BreakerState, CircuitBreaker};
use crate::lane::{LaneKey, LaneSettings, Limits};
use crate::scheduler::{Route, observe};
use crate::{SetupError, Stats, clock};

/// A named queue on a pool's workers, with its own share, limits and statistics.
///
/// Use one for each client or tenant. Busy lanes share the workers' time by weight, whatever the
/// lengths of their tasks. A lane that is busy alone gets every worker. Tasks spawned on the pool
/// itself count as one more lane of weight 1.
///
/// A worker serves one lane for up to a millisecond, or a quarter of the wait target if that is less.
/// So shares are exact over milliseconds, not from run to run. Bounds, rate limits and `max_running`
/// are exact at every moment.
///
/// A lane is forgotten once it has had no handle and no task for
/// [`lane_keep_alive`](crate::Builder::lane_keep_alive), unless it is switched off, its breaker is
/// open or its rate limit is partly used. Its settings are forgotten with it.
///
/// ```
/// let pool = littlepool::Pool::new();
/// let reports = pool.lane("reports").weight(2).max_running(8).build()?;
/// reports.spawn_blocking(|| ()).join()?;
/// assert_eq!(pool.lane("reports").build()?.stats().completed(), 1);
/// # anyhow::Ok(())
/// ```
#[derive(Clone)]
pub struct Lane {
    owner: Arc<Owner>,
    key: Arc<LaneKey>,
}

impl Lane {
    pub(super) fn new(pool: &Pool, key: Arc<LaneKey>) -> Self {
        Self {
            owner: Arc::clone(&pool.owner),
            key,
        }
    }

    spawn_methods!();

    /// Starts a task with options, such as a name, a deadline or a cost.
    #[inline]
    #[track_caller]
    pub fn task(&self) -> TaskBuilder<'_> {
        TaskBuilder::new(&self.owner.0, Route::Lane(&self.key))
    }

    /// A handle that can only spawn.
    pub fn spawner(&self) -> Spawner {
        Spawner {
            owner: Arc::clone(&self.owner),
            lane: Some(Arc::clone(&self.key)),
        }
    }

    /// The lane's name.
    pub fn name(&self) -> &str {
        &self.key.name
    }

    /// Everything measured of this lane's tasks. They count in the pool's figures too.
    pub fn stats(&self) -> Stats {
        observe::lane_stats(&self.owner.0, self.key.id)
    }

    /// Its ready runs that have not started. This costs far less than [`stats`](Self::stats).
    ///
    /// ```
    /// assert_eq!(littlepool::Pool::new().lane("mail").build()?.queued(), 0);
    /// # Ok::<(), littlepool::SetupError>(())
    /// ```
    pub fn queued(&self) -> usize {
        let mut lanes = self.owner.0.lanes();
        lanes.figures(self.key.id, clock::now()).queued
    }

    /// The state of its circuit breaker, if it has one.
    pub fn breaker_state(&self) -> Option<BreakerState> {
        self.owner
            .0
            .lanes()
            .breaker_state(self.key.id, clock::now())
    }

    /// Rejects every new task until [`switch_on`](Self::switch_on). Accepted ones still run.
    pub fn switch_off(&self) {
        self.set_switched_off(true);
    }

    /// Accepts tasks again.
    pub fn switch_on(&self) {
        self.set_switched_off(false);
    }

    /// Whether it is switched off.
    pub fn is_switched_off(&self) -> bool {
        self.owner.0.lanes().settings(self.key.id).switched_off
    }

    /// Removes the lane, so that its name gives a new one.
    ///
    /// Accepted tasks still run. Its remaining handles reject new ones.
    pub fn remove(&self) {
        self.owner
            .0
            .change_lanes(|lanes| lanes.remove(self.key.id, clock::now()));
    }

    fn set_switched_off(&self, switched_off: bool) {
        self.owner.0.change_lanes(|lanes| {
            let settings = LaneSettings {
                switched_off,
                ..lanes.settings(self.key.id).clone()
            };
            lanes.configure_lane(self.key.id, settings, clock::now());
        });
    }
}

impl fmt::Debug for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lane")
            .field("pool", &self.owner.0.name)
            .field("name", &self.name())
            .finish()
    }
}

/// A lane's settings, from [`Pool::lane`].
///
/// On a lane that exists, the settings given are applied and the others are kept. Giving the same
/// ones again changes nothing, and resets neither its share nor its rate limit.
#[must_use = "no lane exists until it is built"]
pub struct LaneBuilder<'a, N> {
    pool: &'a Pool,
    name: N,
    weight: Option<f64>,
    priority: Option<i8>,
    max_running: Option<usize>,
    limits: Limits,
    circuit_breaker: Option<CircuitBreaker>,
}

impl<'a, N: AsRef<str>> LaneBuilder<'a, N> {
    pub(super) fn new(pool: &'a Pool, name: N) -> Self {
        Self {
            pool,
            name,
            weight: None,
            priority: None,
            max_running: None,
            limits: Limits::default(),
            circuit_breaker: None,
        }
    }

    /// Its share of worker time beside other busy lanes: 1 by default, from 0.001 to 1,000,000.
    pub fn weight(mut self, weight: impl Into<f64>) -> Self {
        self.weight = Some(weight.into());
        self
    }

    /// A higher priority goes first; 0 by default. A lower one still starts a run every 250 ms.
    pub fn priority(mut self, priority: i8) -> Self {
        self.priority = Some(priority);
        self
    }

    /// Bounds its runs in progress. Work that waits because of this does not make the pool grow.
    ///
    /// A task that blocks on another task of the same lane still counts as running, so this can
    /// deadlock. Await the other task instead.
    pub fn max_running(mut self, runs: usize) -> Self {
        self.max_running = Some(runs);
        self
    }

    limit_methods!();

    /// Rejects tasks for a while once too many have panicked, [failed](crate::report_failure) or been slow.
    pub fn circuit_breaker(mut self, breaker: CircuitBreaker) -> Self {
        self.circuit_breaker = Some(breaker);
        self
    }

    /// Gets the lane, or creates it.
    ///
    /// # Errors
    ///
    /// If the name is empty or a setting is invalid.
    pub fn build(self) -> Result<Lane, SetupError> {
        let (name, shared, now) = (self.name.as_ref(), self.pool.shared(), clock::now());
        if name.is_empty() {
            return Err(SetupError::invalid("a lane's name must not be empty"));
        }
        let invalid = |cause| SetupError::invalid(format!("lane {name:?}: {cause}"));
        self.over(&LaneSettings::default())
            .validate()
            .map_err(invalid)?;
        let key = shared.change_lanes(|lanes| {
            let key = lanes
                .find(name, now)
                .cloned()
                .unwrap_or_else(|| lanes.create(name, (now, observe::worker_time(shared, now))));
            lanes.configure_lane(key.id, self.over(lanes.settings(key.id)), now);
            key
        });
        Ok(Lane::new(self.pool, key))
    }

    fn over(&self, old: &LaneSettings) -> LaneSettings {
        let (given, kept) = (&self.limits, &old.limits);
        LaneSettings {
            weight: self.weight.unwrap_or(old.weight),
            priority: self.priority.unwrap_or(old.priority),
            max_running: self.max_running.or(old.max_running),
            limits: Limits {
                queue_capacity: given.queue_capacity.or(kept.queue_capacity),
                max_in_flight: given.max_in_flight.or(kept.max_in_flight),
                rate_limit: given
                    .rate_limit
                    .as_ref()
                    .or(kept.rate_limit.as_ref())
                    .cloned(),
                shedding: given.shedding.as_ref().or(kept.shedding.as_ref()).cloned(),
            },
            circuit_breaker: self
                .circuit_breaker
                .as_ref()
                .or(old.circuit_breaker.as_ref())
                .cloned(),
            switched_off: old.switched_off,
        }
    }

    fn limits(&mut self) -> &mut Limits {
        &mut self.limits
    }
}

impl<N: AsRef<str>> fmt::Debug for LaneBuilder<'_, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings = self.over(&LaneSettings::default());
        f.debug_struct("LaneBuilder")
            .field("name", &self.name.as_ref())
            .field("settings", &settings)
            .finish()
    }
}
