//! The interval between two snapshots, and Little's law over it.

use std::fmt;
use std::time::Duration;

use super::Totals;
use super::totals::totals_accessors;

/// What happened between two [`Stats`](super::Stats), from [`Stats::since`](super::Stats::since).
///
/// L ([`mean_in_system`](Self::mean_in_system)) and λW ([`arrival_rate`](Self::arrival_rate) times
/// [`mean_sojourn`](Self::mean_sojourn)) are measured apart. They agree in a steady state and part
/// while a backlog builds or drains. A ratio over nothing is zero, never NaN.
///
/// They part too while futures outlive the interval, as a server's connections do: those are in L
/// and not yet in W. So if any future is suspended, the text gives the load of the runs instead.
#[derive(Clone, Debug)]
pub struct Window {
    pub(super) totals: Totals,
    pub(super) elapsed: Duration,
    pub(super) worker_time: Duration,
    pub(super) queue_growth: f64,
    /// At its end.
    pub(super) suspended: usize,
}

impl Window {
    /// The length of the interval.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// λ: tasks accepted per second.
    pub fn arrival_rate(&self) -> f64 {
        ratio(self.accepted() as f64, self.elapsed)
    }

    /// 1/λ: the mean time between two accepted tasks; zero if there were none.
    pub fn mean_interarrival(&self) -> Duration {
        crate::clock::total(
            self.elapsed
                .as_nanos()
                .checked_div(self.accepted().into())
                .unwrap_or(0),
        )
    }

    /// W: the mean sojourn of the tasks that ended.
    pub fn mean_sojourn(&self) -> Duration {
        self.sojourn().mean()
    }

    /// L: the time-average of the tasks in the pool, unfinished ones included.
    pub fn mean_in_system(&self) -> f64 {
        ratio(self.task_time().as_secs_f64(), self.elapsed)
    }

    /// The time-average of the workers.
    pub fn mean_workers(&self) -> f64 {
        ratio(self.worker_time.as_secs_f64(), self.elapsed)
    }

    /// Queue wait as a share of queue wait plus service time, over the tasks that ended.
    pub fn wait_ratio(&self) -> f64 {
        let wait = self.queue_wait().sum();
        ratio(
            wait.as_secs_f64(),
            wait.saturating_add(self.service_time().sum()),
        )
    }

    /// The share of the workers' time spent in runs, those in progress included.
    pub fn utilization(&self) -> f64 {
        ratio(self.busy_time().as_secs_f64(), self.worker_time).min(1.0)
    }

    /// The workers that the work offered would keep busy: runs offered per second × mean run time.
    ///
    /// Runs that were left in the queue, or turned away for want of workers, count as offered.
    pub fn offered_load(&self) -> f64 {
        let unserved = self.queue_growth + self.totals.turned_away as f64;
        let work = self.busy_time().as_secs_f64() + unserved * self.run_time().mean().as_secs_f64();
        ratio(work.max(0.0), self.elapsed)
    }

    totals_accessors!();
}

fn ratio(amount: f64, span: Duration) -> f64 {
    if span.is_zero() {
        0.0
    } else {
        amount / span.as_secs_f64()
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "tasks         {} accepted, {} completed, {} panicked, {} cancelled, {} rejected in {:.1?}",
            self.accepted(),
            self.completed(),
            self.panicked(),
            self.cancelled(),
            self.rejected(),
            self.elapsed,
        )?;
        writeln!(f, "queue wait    {}", self.queue_wait())?;
        writeln!(f, "service time  {}", self.service_time())?;
        if self.suspended > 0 {
            let (wait, time) = (self.run_wait(), self.run_time());
            return write!(
                f,
                "load          {:.1} runs/s, on average {:.2} queued and {:.2} running, utilization {:.0}%\n\
                 futures       {} suspended, of {:.2} tasks in the pool on average",
                ratio(time.count() as f64, self.elapsed),
                ratio(wait.sum().as_secs_f64(), self.elapsed),
                ratio(self.busy_time().as_secs_f64(), self.elapsed),
                self.utilization() * 100.0,
                self.suspended,
                self.mean_in_system(),
            );
        }
        let (rate, sojourn) = (self.arrival_rate(), self.mean_sojourn());
        write!(
            f,
            "load          λ {rate:.1}/s, W {sojourn:.1?}, λW {:.2}, L {:.2}, utilization {:.0}%",
            rate * sojourn.as_secs_f64(),
            self.mean_in_system(),
            self.utilization() * 100.0,
        )
    }
}
