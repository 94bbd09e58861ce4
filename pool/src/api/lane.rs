//! A lane's handle, and setting one up.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use super::limits::limit_methods;
use super::spawner::{Owner, spawn_methods};
use super::{Pool, Spawner, TaskBuilder};
use crate::admission::{BreakerState, CircuitBreaker};
use crate::lane::{CodeSettings, LaneKey, LaneSettings};
use crate::scheduler::{Route, observe};
use crate::{SetupError, Stats, clock};

/// A named queue on a pool's workers, with its own share, limits and statistics.
///
/// Use one for each client or tenant. Busy lanes share the workers' time by weight, whatever the
/// lengths of their tasks. A lane that is busy alone gets every worker. Tasks spawned on the pool
/// itself count as one more lane of weight 1.
///
/// Each free worker serves the lane that has had the least time for its weight. Bounds, rate limits
/// and `max_running` are exact at every moment.
///
/// A lane's statistics are forgotten once it has had no handle and no task for
/// [`lane_keep_alive`](crate::Builder::lane_keep_alive), unless it is switched off, its breaker is
/// open or its rate limit is partly used. Its settings last until they are changed or the lane is
/// [removed](Self::remove). To bound its memory, the pool keeps them for at least the latest
/// 100,000 lanes that each line of your code has configured.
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

impl Pool {
    /// Gets or creates the lane of this name. It is cheap enough to do for every request.
    pub fn lane<N: AsRef<str>>(&self, name: N) -> LaneBuilder<'_, N> {
        LaneBuilder {
            pool: self,
            name,
            given: CodeSettings::default(),
        }
    }

    /// The lanes that exist now, sorted by name.
    pub fn lanes(&self) -> Vec<Lane> {
        let mut keys = self.shared().lanes().named(clock::now());
        keys.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        keys.into_iter().map(|key| Lane::new(self, key)).collect()
    }
}

impl Lane {
    fn new(pool: &Pool, key: Arc<LaneKey>) -> Self {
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
        self.owner.0.lanes().queued_in(self.key.id)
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
        self.owner.0.lanes().remove(self.key.id);
    }

    fn set_switched_off(&self, switched_off: bool) {
        (self.owner.0.lanes()).combine_settings(self.key.id, switched_off, clock::now());
    }
}

impl From<&Lane> for Spawner {
    fn from(lane: &Lane) -> Self {
        lane.spawner()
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
/// ones again changes nothing, and resets neither its share nor its rate limit. What a
/// configuration file sets for the lane overrides them.
///
/// ```
/// let pool = littlepool::Pool::new();
/// pool.lane("mail").max_running(1).build()?;
/// // Later, to lift that limit:
/// pool.lane("mail").no_max_running().build()?;
/// # Ok::<(), littlepool::SetupError>(())
/// ```
#[must_use = "no lane exists until it is built"]
pub struct LaneBuilder<'a, N> {
    pool: &'a Pool,
    name: N,
    given: CodeSettings,
}

/// Methods that lift a limit which an earlier builder set.
macro_rules! lifting_methods {
    ($($method:ident $setting:ident),*) => {$(
        #[doc = concat!("Lifts the lane's [`", stringify!($setting), "`](Self::", stringify!($setting), ").")]
        pub fn $method(mut self) -> Self {
            self.given.$setting = Some(None);
            self
        }
    )*};
}

impl<N: AsRef<str>> LaneBuilder<'_, N> {
    /// Its share of worker time beside other busy lanes: 1 by default, from 0.001 to 1,000,000.
    pub fn weight(mut self, weight: impl Into<f64>) -> Self {
        self.given.weight = Some(weight.into());
        self
    }

    /// A higher priority goes first; 0 by default. A lower one still starts a run every 250 ms.
    pub fn priority(mut self, priority: i8) -> Self {
        self.given.priority = Some(priority);
        self
    }

    /// Bounds its runs in progress. Work that waits because of this does not make the pool grow.
    ///
    /// A task that blocks on another task of the same lane still counts as running, so this can
    /// deadlock. Await the other task instead.
    pub fn max_running(mut self, runs: usize) -> Self {
        self.given.max_running = Some(Some(runs));
        self
    }

    limit_methods!();

    /// Rejects tasks for a while once too many have panicked, [failed](crate::report_failure) or been slow.
    pub fn circuit_breaker(mut self, breaker: CircuitBreaker) -> Self {
        self.given.circuit_breaker = Some(Some(breaker));
        self
    }

    lifting_methods!(
        no_max_running max_running,
        no_queue_capacity queue_capacity,
        no_max_in_flight max_in_flight,
        no_rate_limit rate_limit,
        no_shedding shedding,
        no_circuit_breaker circuit_breaker
    );

    /// Gets the lane, or creates it.
    ///
    /// # Errors
    ///
    /// If the name is empty or a setting is invalid.
    #[track_caller]
    pub fn build(self) -> Result<Lane, SetupError> {
        let (name, shared, now) = (self.name.as_ref(), self.pool.shared(), clock::now());
        if name.is_empty() {
            return Err(SetupError::invalid("a lane's name must not be empty"));
        }
        let mut settings = LaneSettings::default();
        self.given.apply(&mut settings);
        let invalid = |cause| SetupError::invalid(format!("lane {name:?}: {cause}"));
        settings.validate().map_err(invalid)?;

        let mut lanes = shared.lanes();
        let key = lanes.find_or_create(name, || observe::worker_time(shared, now), now);
        lanes.configure_in_code(key.id, self.given, Location::caller(), now);
        Ok(Lane::new(self.pool, key))
    }

    fn limits(&mut self) -> &mut CodeSettings {
        &mut self.given
    }
}

impl<N: AsRef<str>> fmt::Debug for LaneBuilder<'_, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LaneBuilder")
            .field("name", &self.name.as_ref())
            .field("settings", &self.given)
            .finish()
    }
}
