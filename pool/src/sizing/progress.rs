//! Whether runs are still starting and finishing.

use super::moment::{Moment, Span};
use super::scales::{FINISHES, SIGMAS};

#[derive(Debug, Default)]
pub(super) struct Progress {
    started: u64,
    finished: u64,
    last_start: f64,
    last_finish: f64,
    last_activity: f64,
    block_start: Span,
    /// Not raised by runs that are stuck now, since it is the yardstick for those.
    usual_run_time: f64,
}

impl Progress {
    pub fn starting(now: &Moment) -> Self {
        Self {
            last_start: now.time,
            last_finish: now.time,
            ..Self::default()
        }
    }

    /// `waiting_since` is when the oldest queued run came: a lull before that is no stall.
    pub fn update(&mut self, now: &Moment, waiting_since: f64) {
        let started = std::mem::replace(&mut self.started, now.pool.runs_started) != self.started;
        let ended = std::mem::replace(&mut self.finished, now.pool.runs_finished) != self.finished;
        self.last_start = if started {
            now.time
        } else {
            self.last_start.max(waiting_since)
        };
        self.last_finish = if ended {
            now.time
        } else {
            self.last_finish.max(waiting_since)
        };
        if started || ended || now.runs() > 0 {
            self.last_activity = now.time;
        }
        let block = now.mark - self.block_start;
        if block.finished >= FINISHES {
            self.usual_run_time = block.busy.max(block.finished_time) / block.finished;
            self.block_start = now.mark;
        } else if ended && self.block_start.finished == 0.0 {
            self.usual_run_time = block.finished_time / block.finished.max(1.0);
        }
    }

    /// Whether runs are waiting and none has started for several targets.
    pub fn nothing_starts(&self, now: &Moment) -> bool {
        now.time - self.last_start >= now.stall()
    }

    /// How long runs have been waiting with none finishing.
    pub fn since_finish(&self, now: &Moment) -> f64 {
        now.time - self.last_finish
    }

    /// A gap between finishes that runs of the usual length would hardly ever leave, whether their
    /// lengths are equal or random.
    pub fn unusual_gap(&self, now: &Moment) -> f64 {
        let runs = (SIGMAS * SIGMAS / now.pool.running.max(1) as f64).max(2.0);
        (runs * self.usual_run_time).max(now.stall())
    }

    /// How long the pool has had nothing to do.
    pub fn idle_for(&self, now: &Moment) -> f64 {
        now.time - self.last_activity
    }
}
