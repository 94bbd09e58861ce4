//! Kinds that are sized together, as if they had a pool of their own.

use std::time::Duration;

use super::Limit;
use super::backlog::Backlog;
use super::cpu_limit::Choice;
use super::moment::Moment;
use super::progress::Progress;
use super::reading::{KindReading, Reading, Settings};
use super::scales::{CALM, RECENT};

/// The runs that some kinds have now.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Runs {
    pub running: usize,
    pub backlog: usize,
    pub running_time: Duration,
}

impl Runs {
    pub fn of<'a>(kinds: impl Iterator<Item = &'a KindReading>) -> Self {
        kinds.fold(Self::default(), |sum, kind| Self {
            running: sum.running + kind.running,
            backlog: sum.backlog.saturating_add(kind.backlog),
            running_time: sum.running_time.saturating_add(kind.running_time),
        })
    }

    pub fn count(&self) -> usize {
        self.running.saturating_add(self.backlog)
    }
}

impl KindReading {
    /// The whole pool, as one kind.
    pub(crate) fn of_all(pool: &Reading) -> Self {
        Self {
            id: 0,
            running: pool.running,
            backlog: pool.backlog,
            runs_started: pool.runs_started,
            runs_finished: pool.runs_finished,
            runs_over_target: pool.runs_over_target,
            turned_away: pool.turned_away,
            wait_time: pool.wait_time,
            finished_time: pool.finished_time,
            running_time: pool.running_time,
            cpu: None,
        }
    }

    /// What `pool` would read if it had only this kind.
    pub(super) fn alone_in(&self, pool: &Reading) -> Reading {
        Reading {
            running: self.running,
            peak_running: self.running,
            // A kind's count takes in the runs that lanes hold back.
            backlog: self.backlog.min(pool.backlog),
            runs_started: self.runs_started,
            runs_finished: self.runs_finished,
            runs_over_target: self.runs_over_target,
            turned_away: self.turned_away,
            wait_time: self.wait_time,
            finished_time: self.finished_time,
            running_time: self.running_time,
            ..*pool
        }
    }

    fn busy_time(&self) -> Duration {
        self.finished_time.saturating_add(self.running_time)
    }
}

#[derive(Debug, Default)]
pub(super) struct Group {
    pub size: usize,
    pub backlog: Backlog,
    pub progress: Progress,
    /// What its kinds have done while they were in it. All busy time is in `finished_time`.
    totals: KindReading,
    /// Since when more workers have been wanted, and few or none added.
    held_since: Option<f64>,
    /// The limit reported, and when it was last met.
    limit: Option<(Limit, f64)>,
}

impl Group {
    /// A group that begins with these runs, and a worker for each one in progress.
    pub fn taking(runs: &Runs, now: &Moment) -> Self {
        let mut group = Self {
            size: runs.running.max(1),
            progress: Progress::starting(now),
            ..Self::default()
        };
        group.totals.finished_time = runs.running_time;
        group
    }

    /// Adds what a member has done between two readings.
    pub fn count(&mut self, before: &KindReading, now: &KindReading) {
        let sum = &mut self.totals;
        let add = |total: u64, now: u64, before| total.saturating_add(now).saturating_sub(before);
        sum.runs_started = add(sum.runs_started, now.runs_started, before.runs_started);
        sum.runs_finished = add(sum.runs_finished, now.runs_finished, before.runs_finished);
        sum.runs_over_target = add(
            sum.runs_over_target,
            now.runs_over_target,
            before.runs_over_target,
        );
        sum.turned_away = add(sum.turned_away, now.turned_away, before.turned_away);
        let add = |total: Duration, now, before| total.saturating_add(now).saturating_sub(before);
        sum.wait_time = add(sum.wait_time, now.wait_time, before.wait_time);
        sum.finished_time = add(sum.finished_time, now.busy_time(), before.busy_time());
    }

    pub fn moment(&self, settings: Settings, pool: &Reading, runs: &Runs) -> Moment {
        let running_time = runs.running_time.min(self.totals.finished_time);
        let own = KindReading {
            running: runs.running,
            backlog: runs.backlog,
            running_time,
            finished_time: self.totals.finished_time - running_time,
            ..self.totals
        };
        Moment::new(settings, own.alone_in(pool), self.size)
    }

    pub fn observe(&mut self, now: &Moment, by_alarm: bool) {
        self.backlog.update(now, by_alarm);
        self.progress.update(now, self.backlog.oldest_came());
    }

    /// How long growth has been wanted in vain.
    pub fn held_for(&self, now: &Moment) -> f64 {
        now.time - self.held_since.unwrap_or(now.time)
    }

    /// Takes the size that is left of `wish` after the guards, within the worker range.
    pub fn adopt(&mut self, now: &Moment, wish: usize, choice: Choice, is_late: bool) {
        let (held_for, max) = (self.held_for(now), now.settings.max);
        self.size = choice.workers.min(max).max(now.settings.min);
        let mut met = choice.limit;
        if wish > max && self.size == max {
            met = met.or(Some(Limit::Maximum));
        }
        if now.pool.starts_failing && now.pool.backlog > 0 {
            met = Some(Limit::StartFailure);
        }
        // A guard's small corrections are no fresh start.
        let is_growing = self.size > now.size && met.is_none();
        self.held_since = (is_late && !is_growing).then(|| self.held_since.unwrap_or(now.time));

        // A limit must have lasted, and it lingers, so that a moment's contention changes no report.
        let gap = self.progress.unusual_gap(now).max(CALM);
        let is_stuck = self.progress.since_finish(now) >= gap;
        let lasted = |limit| held_for >= now.target * if limit == Limit::Cpu { 4.0 } else { 0.5 };
        self.limit = match met.filter(|_| is_late) {
            Some(Limit::Maximum) if is_stuck => Some((Limit::Stalled, now.time)),
            Some(limit) if self.limit.is_some() || lasted(limit) => Some((limit, now.time)),
            _ => self
                .limit
                .filter(|(_, met)| now.pool.backlog > 0 && now.time - met < RECENT),
        };
    }

    pub fn limit(&self) -> Option<Limit> {
        self.limit.map(|(limit, _)| limit)
    }

    /// The size it would have with no maximum, as far as the runs at hand show it.
    pub fn wanted(&self, now: &Moment) -> usize {
        match self.limit() {
            Some(Limit::Maximum | Limit::Stalled | Limit::StartFailure) => {
                now.runs().max(self.size)
            }
            Some(Limit::Cpu | Limit::Downstream) | None => self.size,
        }
    }
}
