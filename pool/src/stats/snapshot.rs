//! A pool's or a lane's statistics at one moment.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::totals::totals_accessors;
use super::{KindStats, Totals, Window};
use crate::diagnosis::Finding;
use crate::sizing::{Forecast, Limit};

/// What is true of the pool or the lane now.
#[derive(Clone, Debug)]
pub(crate) struct Gauges {
    pub age: Duration,
    pub queued: usize,
    pub running: usize,
    pub stuck: usize,
    /// The gauges are read one by one, so without this bound a closure could seem to be suspended.
    pub most_suspended: usize,
    pub oldest_ready_age: Duration,
    pub oldest_throttled_age: Duration,
}

/// The workers, which a lane shares with its pool.
#[derive(Clone, Debug)]
pub(crate) struct Size {
    pub workers: usize,
    pub starting: usize,
    pub wanted: usize,
    pub range: RangeInclusive<usize>,
    pub wait_target: Duration,
    pub limit: Option<Limit>,
    pub forecast: Option<Forecast>,
    pub worker_time: Duration,
    pub start_time: Duration,
    pub starts: u64,
    pub start_failures: u64,
    pub resizes: u64,
    pub is_shut_down: bool,
}

/// Everything measured since a pool or a lane was built. Reading it resets nothing.
///
/// Rates and averages belong to an interval: see [`since`](Self::since). A lane's figures about
/// workers are its pool's. It prints as a short summary, which for a pool ends with its
/// [diagnosis](crate::Pool::diagnosis).
///
/// ```
/// let pool = littlepool::Pool::new();
/// pool.spawn_blocking(|| ()).join()?;
/// let stats = pool.stats();
/// assert_eq!((stats.accepted(), stats.completed()), (1, 1));
/// println!("{stats}");
/// # Ok::<(), littlepool::JoinError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Stats {
    pub(crate) totals: Totals,
    pub(crate) gauges: Gauges,
    pub(crate) size: Size,
    /// The few that its text shows. A lane has none.
    pub(crate) kinds: Vec<KindStats>,
    /// For its text. A lane has none.
    pub(crate) findings: Vec<Finding>,
}

impl Stats {
    /// The interval from an earlier snapshot of the same pool or lane to this one.
    ///
    /// If `earlier` is in fact later, the window is empty.
    pub fn since(&self, earlier: &Self) -> Window {
        Window {
            totals: self.totals.since(&earlier.totals),
            elapsed: self.gauges.age.saturating_sub(earlier.gauges.age),
            worker_time: self
                .size
                .worker_time
                .saturating_sub(earlier.size.worker_time),
            queue_growth: self.gauges.queued as f64 - earlier.gauges.queued as f64,
            suspended: self.suspended(),
        }
    }

    /// The interval from when the pool or lane was built to this snapshot.
    pub fn since_start(&self) -> Window {
        Window {
            totals: self.totals.clone(),
            elapsed: self.gauges.age,
            worker_time: self.size.worker_time,
            queue_growth: self.gauges.queued as f64,
            suspended: self.suspended(),
        }
    }

    /// How long ago the pool or lane was built.
    pub fn age(&self) -> Duration {
        self.gauges.age
    }

    /// Whether a shutdown has begun, so that tasks from outside are rejected.
    pub fn is_shut_down(&self) -> bool {
        self.size.is_shut_down
    }

    /// Workers that can take tasks.
    pub fn workers(&self) -> usize {
        self.size.workers
    }

    /// Runs that are ready and have not started.
    pub fn queued(&self) -> usize {
        self.gauges.queued
    }

    /// Runs in progress on workers. A slow hook or destructor at the end of one counts as part of it.
    pub fn running(&self) -> usize {
        self.gauges.running
    }

    /// Futures that wait for a wake-up, such as idle connections. They need no worker.
    ///
    /// ```
    /// let pool = littlepool::Pool::new();
    /// let _connection = pool.spawn(std::future::pending::<()>());
    /// while pool.stats().suspended() == 0 {
    ///     std::thread::yield_now();
    /// }
    /// assert_eq!(pool.stats().in_flight(), 1);
    /// ```
    pub fn suspended(&self) -> usize {
        let waiting = self
            .in_flight()
            .saturating_sub(self.queued() + self.running());
        waiting.min(self.gauges.most_suspended)
    }

    /// Tasks that are accepted and have not ended, suspended futures included.
    pub fn in_flight(&self) -> usize {
        self.totals
            .accepted
            .saturating_sub(self.totals.tasks_ended()) as usize
    }

    /// Runs, hooks and destructors in progress for longer than [`Builder::stuck_after`](crate::Builder::stuck_after).
    pub fn stuck(&self) -> usize {
        self.gauges.stuck
    }

    /// How long the oldest ready run has waited. A stalled pool records no waits, but this rises.
    ///
    /// For a pool it leaves out runs that wait because of their lane's own limits.
    pub fn oldest_ready_age(&self) -> Duration {
        self.gauges.oldest_ready_age
    }

    /// How long the oldest run has waited in a lane whose own limits keep runs from starting.
    ///
    /// More workers would not help such runs, so they do not count against the wait target.
    ///
    /// ```
    /// # use std::time::Duration;
    /// let pool = littlepool::Pool::new();
    /// let lane = pool.lane("reports").max_running(1).build()?;
    /// let (release, released) = std::sync::mpsc::channel::<()>();
    /// lane.spawn_blocking(move || released.recv());
    /// lane.spawn_blocking(|| ());
    /// std::thread::sleep(Duration::from_millis(20));
    /// println!("{:?}", pool.stats().oldest_throttled_age());
    ///
    /// drop(release);
    /// pool.wait_idle();
    /// assert_eq!(pool.stats().oldest_throttled_age(), Duration::ZERO);
    /// # Ok::<(), littlepool::SetupError>(())
    /// ```
    pub fn oldest_throttled_age(&self) -> Duration {
        self.gauges.oldest_throttled_age
    }

    totals_accessors!();

    /// Why more workers are not added, if the wait target is out of reach.
    ///
    /// At least one kind is at this limit. [`KindStats::limit`] says which.
    pub fn limit(&self) -> Option<Limit> {
        self.size.limit
    }

    /// The workers that the pool would have if it had no maximum: for an outside autoscaler.
    pub fn wanted_workers(&self) -> usize {
        self.size.wanted
    }

    /// Workers that are still in their start hook.
    pub fn starting_workers(&self) -> usize {
        self.size.starting
    }

    /// The fewest and the most workers allowed.
    pub fn worker_range(&self) -> RangeInclusive<usize> {
        self.size.range.clone()
    }

    /// The time within which 99% of runs should start.
    pub fn wait_target(&self) -> Duration {
        self.size.wait_target
    }

    /// The lifetimes of all workers so far, summed.
    pub fn worker_time(&self) -> Duration {
        self.size.worker_time
    }

    /// How long a worker has lately taken to start, its start hook included.
    pub fn worker_start_time(&self) -> Duration {
        self.size.start_time
    }

    /// Workers that have started.
    pub fn worker_starts(&self) -> u64 {
        self.size.starts
    }

    /// Workers whose thread or start hook failed.
    pub fn worker_start_failures(&self) -> u64 {
        self.size.start_failures
    }

    /// Changes of size. [`Pool::resizes`](crate::Pool::resizes) lists the latest.
    pub fn resizes(&self) -> u64 {
        self.size.resizes
    }

    /// The latest forecast of the load, if the policy makes one.
    pub fn forecast(&self) -> Option<Forecast> {
        self.size.forecast
    }
}
