//! One kind's statistics at one moment.

use std::fmt;
use std::panic::Location;
use std::time::Duration;

use super::distribution::Distribution;
use super::kind_tally::{Counts, KindTimes};
use crate::kind::{Identity, KindId};
use crate::sizing::Limit;

/// Everything measured of one kind of task since the pool was built, from
/// [`Pool::kinds`](crate::Pool::kinds).
///
/// Tasks are of one kind if they are spawned at the same place with the same type of closure or
/// future, or if they are given the same [`kind`](crate::TaskBuilder::kind). It prints as one line.
///
/// ```
/// fn load_user(pool: &littlepool::Pool) -> littlepool::JoinHandle<&'static str> {
///     pool.spawn_blocking(|| "Ada")
/// }
///
/// let pool = littlepool::Pool::new();
/// load_user(&pool).join()?;
/// let kind = &pool.kinds()[0];
/// assert_eq!((kind.name(), kind.completed(), kind.limit()), ("load_user", 1, None));
/// assert_eq!((kind.id(), kind.runs()), (0, 1));
/// println!("{kind}; {} late, busy for {:?}", kind.runs_over_target(), kind.busy_time());
/// # Ok::<(), littlepool::JoinError>(())
/// ```
#[derive(Clone)]
pub struct KindStats {
    pub(crate) id: KindId,
    pub(crate) identity: Identity,
    pub(crate) limit: Option<Limit>,
    pub(crate) max_running: Option<usize>,
    pub(crate) oldest_ready_age: Duration,
    pub(crate) queued: usize,
    pub(crate) busy_time: Duration,
    pub(crate) counts: Counts,
    pub(crate) times: KindTimes,
}

impl fmt::Debug for KindStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "KindStats({self})")
    }
}

impl KindStats {
    /// Identifies the kind within its pool, so that two snapshots can be compared.
    ///
    /// It never changes, but another pool or process may give the same kind a different id.
    pub fn id(&self) -> usize {
        self.id.into()
    }

    /// The name given to [`kind`](crate::TaskBuilder::kind), or else the name of the function that
    /// contains the closure or the async block.
    ///
    /// Several kinds may have one name. A pool tells 2,047 kinds apart, and counts all later ones
    /// as one that is named `(other)`.
    pub fn name(&self) -> &str {
        &self.identity.name
    }

    /// Where it is spawned. If that is in several places, this is the first that was used.
    pub fn location(&self) -> &'static Location<'static> {
        self.identity.location
    }

    /// Why the kind gets no more workers. While this is `Some`, the wait target does not hold for it.
    pub fn limit(&self) -> Option<Limit> {
        self.limit
    }

    /// Runs that are ready and have not started.
    pub fn queued(&self) -> usize {
        self.queued
    }

    /// The tightest cap on its runs in progress, if it has one. Other kinds may share that cap.
    pub fn max_running(&self) -> Option<usize> {
        self.max_running
    }

    /// How long its oldest ready run has waited. Waits due to a lane's own limits are left out.
    ///
    /// Kinds with no cap share a queue, so for them this is the age of that queue's oldest run.
    pub fn oldest_ready_age(&self) -> Duration {
        self.oldest_ready_age
    }

    /// Runs in progress on workers.
    pub fn running(&self) -> usize {
        self.counts.running.count as usize
    }

    /// Tasks that returned a value, including those that reported a failure.
    pub fn completed(&self) -> u64 {
        self.counts.completed
    }

    /// Tasks that panicked, or passed an `Err` to [`report_failure`](crate::report_failure).
    pub fn failed(&self) -> u64 {
        self.counts.failed
    }

    /// Tasks that panicked.
    pub fn panicked(&self) -> u64 {
        self.counts.panicked
    }

    /// Runs that workers have finished: calls of a closure and polls of a future.
    pub fn runs(&self) -> u64 {
        self.counts.runs_finished
    }

    /// Runs that started later than the wait target, not counting waits due to their lane's own limits.
    pub fn runs_over_target(&self) -> u64 {
        self.counts.runs_over_target
    }

    /// The time that workers have spent in its runs, those in progress included.
    pub fn busy_time(&self) -> Duration {
        self.busy_time
    }

    /// For each task that has ended, how long it was ready and not running.
    pub fn queue_wait(&self) -> &Distribution {
        &self.times.queue_wait
    }

    /// For each task that started and has ended, the time inside its runs.
    pub fn service_time(&self) -> &Distribution {
        &self.times.service_time
    }

    /// The part of its service time that was spent on a core, from a sample of its runs.
    ///
    /// It is `None` until a run has ended on a worker, and where threads have no CPU clock.
    pub fn cpu_share(&self) -> Option<f64> {
        self.counts.cpu.share()
    }
}

impl fmt::Display for KindStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, place, running) = (self.name().escape_debug(), self.location(), self.running());
        write!(f, "`{name}` ({}:{})", place.file(), place.line())?;
        match self.limit {
            Some(limit) => write!(
                f,
                " is held at {running} workers, limit: {};",
                limit.as_str()
            )?,
            None => write!(f, ": {running} running,")?,
        }
        write!(
            f,
            " {} queued, {} completed, {} failed; p99 wait {:.1?}, mean service {:.1?}",
            self.queued,
            self.completed(),
            self.failed(),
            self.queue_wait().quantile(0.99),
            self.service_time().mean()
        )?;
        (self.cpu_share()).map_or(Ok(()), |share| write!(f, ", {:.0}% CPU", 100.0 * share))
    }
}
