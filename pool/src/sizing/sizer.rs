//! Turns readings into decisions, by consulting each part in turn.

use std::time::Duration;

use super::adviser::Adviser;
use super::backlog::Backlog;
use super::estimate::{Estimator, Load};
use super::guards::{Choice, Guards};
use super::keep::Keep;
use super::moment::Moment;
use super::pace::{self, Pace, TICK};
use super::progress::Progress;
use super::reading::{CpuProbe, Decision, Reading, RunStarts, Settings};
use super::reflex::Reflex;
use super::spare_cores::SpareCores;
use super::{Limit, Policy, Resize, ResizeReason};

/// While the reflex has acted within this time, growth is left to it. It adds only workers that
/// have runs waiting, whereas a policy would extrapolate from run times that a saturated CPU or
/// dependency has inflated.
const REFLEX_LEADS_FOR: f64 = 0.25;
/// A limit is reported until it has not been met for this long, or nothing is queued.
const LIMIT_LINGERS: f64 = 0.25;
/// A shorter pause is not worth calling a pool stalled.
const SHORTEST_STALL: f64 = 0.5;

/// The sizing of one pool.
#[derive(Debug)]
pub struct Sizer {
    adviser: Adviser,
    estimator: Estimator,
    backlog: Backlog,
    progress: Progress,
    reflex: Reflex,
    spare_cores: SpareCores,
    guards: Guards,
    keep: Keep,
    pace: Pace,
    size: usize,
    last_late: f64,
    /// Since when more workers have been wanted, and few or none added.
    held_since: Option<f64>,
    /// The limit reported, and when it was last met.
    limit: Option<(Limit, f64)>,
}

impl Sizer {
    /// Sizing by `policy`, or by the default one.
    pub fn new(policy: Option<Box<dyn Policy>>) -> Self {
        Self {
            adviser: Adviser::new(policy),
            estimator: Estimator::default(),
            backlog: Backlog::default(),
            progress: Progress::default(),
            reflex: Reflex::default(),
            spare_cores: SpareCores::default(),
            guards: Guards::default(),
            keep: Keep::default(),
            pace: Pace::default(),
            size: 0,
            last_late: f64::NEG_INFINITY,
            held_since: None,
            limit: None,
        }
    }

    /// Decides what to do now.
    pub fn look(
        &mut self,
        settings: &Settings,
        pool: &Reading,
        cpu: &mut dyn CpuProbe,
        run_starts: RunStarts,
    ) -> Decision {
        let now = &Moment::new(*settings, *pool, self.size);
        let load = self.observe(now);
        let demand = self.reflex.demand(now, &self.backlog, &load);
        let to_fill_cores = self.spare_cores.demand(now, cpu);
        let wish = self.wish(now, demand.max(to_fill_cores));
        let held_for = now.time - self.held_since.unwrap_or(now.time);
        let mut choice = wish;
        if settings.min < settings.max {
            let pressure = (demand.is_some(), held_for);
            choice = self
                .guards
                .apply(now, wish, pressure, &self.progress, cpu, run_starts);
        }
        if matches!(choice.reason, ResizeReason::Limit | ResizeReason::Probe) {
            self.keep.cap(choice.workers);
        }
        self.size = choice.workers.min(settings.max).max(settings.min);
        self.keep.note_growth(now, self.size);
        if demand.is_some() && wish.workers > settings.max && self.size == settings.max {
            choice.limit = choice.limit.or(Some(Limit::Maximum));
        }
        if pool.starts_failing && pool.backlog > 0 {
            choice.limit = Some(Limit::StartFailure);
        }
        // A guard's small corrections are no fresh start.
        let growing = self.size > now.size && choice.limit.is_none();
        let held = demand.is_some() && !growing;
        self.held_since = held.then(|| self.held_since.unwrap_or(now.time));

        let oldest_ready = duration(now.time - self.backlog.oldest_came());
        let limit_before = self.limit.map(|(limit, _)| limit);
        let limit = self.report(now, choice.limit.filter(|_| demand.is_some()), held_for);
        let resized = self.size != now.size;
        let resize = (resized || limit != limit_before).then(|| Resize {
            at: pool.now,
            from: now.size,
            to: self.size,
            reason: if resized {
                choice.reason
            } else {
                ResizeReason::Limit
            },
            limit,
            arrival_rate: load.rate,
            mean_run_time: duration(load.run_time),
            queued: pool.backlog,
            oldest_ready,
        });
        let gap = self
            .reflex
            .look_within(now, &load)
            .min(TICK.max(now.startup / 50.0));
        let alarm = self.pace.choose_alarm(now, self.size, gap);
        let cut_short = demand.is_some_and(|demand| demand > self.size);
        Decision {
            workers: self.size,
            wanted: self.wanted(now, limit),
            limit,
            oldest_ready,
            resize,
            look_again: self.pause(now, alarm, cut_short, gap).map(duration),
            alarm,
            forecast: self.adviser.forecast,
        }
    }

    fn observe(&mut self, now: &Moment) -> Load {
        self.backlog.update(now, self.pace.alarm_set());
        self.progress.update(now, self.backlog.oldest_came());
        let mut load = self.estimator.update(now);
        if self.progress.idle_for(now) > Keep::idle_after(now) {
            load.rate = 0.0;
        }
        self.keep.note_use(now);
        self.adviser.update(now, &load, self.keep.lately_used(now));
        load
    }

    /// The size that the policy and the reflex want, before the guards and the worker range.
    fn wish(&mut self, now: &Moment, demand: Option<usize>) -> Choice {
        if demand.is_some() {
            self.last_late = now.time;
        }
        let advice = self.adviser.workers;
        let (grow_to, need) = if now.slow_start() {
            (advice, advice.max(now.runs()))
        } else if now.time - self.last_late > REFLEX_LEADS_FOR {
            // Nothing is late, so there is time to see if the advice is more than noise.
            (self.adviser.lasting(), advice)
        } else {
            (0, advice)
        };
        let need = demand.map_or(need.min(now.size), |_| now.size);
        let kept = self.keep.size(now, need, self.adviser.forecast.is_some());
        let (workers, reason) = match demand.unwrap_or(0) {
            demand if grow_to > now.size.max(demand) => (grow_to, ResizeReason::Policy),
            demand if demand > now.size => (demand, ResizeReason::Backlog),
            _ if advice == 0 && now.runs() == 0 => (kept.min(now.size), ResizeReason::Idle),
            _ => (kept.min(now.size), ResizeReason::Policy),
        };
        Choice {
            workers,
            reason,
            limit: None,
        }
    }

    /// The limit to report, given the one met at this look. It must have lasted, and it lingers, so
    /// that a moment's contention neither raises nor clears it.
    fn report(&mut self, now: &Moment, met: Option<Limit>, held_for: f64) -> Option<Limit> {
        let stuck =
            self.progress.since_finish(now) >= self.progress.unusual_gap(now).max(SHORTEST_STALL);
        let lasted = |limit| held_for >= now.target * if limit == Limit::Cpu { 4.0 } else { 0.5 };
        self.limit = match met {
            Some(Limit::Maximum) if stuck => Some((Limit::Stalled, now.time)),
            Some(limit) if self.limit.is_some() || lasted(limit) => Some((limit, now.time)),
            _ => self
                .limit
                .filter(|(_, met)| now.pool.backlog > 0 && now.time - met < LIMIT_LINGERS),
        };
        self.limit.map(|(limit, _)| limit)
    }

    fn wanted(&self, now: &Moment, limit: Option<Limit>) -> usize {
        let advice = self.adviser.workers;
        match limit {
            Some(Limit::Cpu | Limit::Downstream) => self.size,
            Some(Limit::Maximum) if advice > now.settings.max => advice,
            // There is no rate to go by: the work came all at once, or none of it ends.
            Some(Limit::Maximum | Limit::Stalled | Limit::StartFailure) => {
                now.runs().max(self.size)
            }
            None if self.size == now.settings.max => advice.max(self.size),
            None => self.size,
        }
    }

    /// `cut_short` is whether the reflex got fewer workers than it asked for.
    fn pause(&self, now: &Moment, alarm: bool, cut_short: bool, gap: f64) -> Option<f64> {
        if cut_short {
            return Some(pace::while_held(
                now,
                now.time - self.held_since.unwrap_or(now.time),
            ));
        }
        if self.spare_cores.saw_backlog {
            return Some(gap.min(pace::SOONEST));
        }
        if !alarm {
            return Some(gap);
        }
        let resting = self.size == now.settings.min && self.adviser.workers <= self.size;
        let asleep =
            resting && self.adviser.forecast.is_none() && self.progress.idle_for(now) > 0.0;
        (!asleep).then_some(TICK.max(now.startup / 50.0))
    }
}

/// Seconds as a `Duration`, however far out of range.
pub(super) fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
}
