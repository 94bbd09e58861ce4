//! Turns readings into decisions, by consulting each part in turn.

use std::time::Duration;

use super::adviser::Adviser;
use super::cpu_guard::Cpu;
use super::cpu_limit::{Choice, CpuLimit};
use super::estimate::{Estimator, Load};
use super::group::Group;
use super::holds::Holds;
use super::keep::Keep;
use super::moment::Moment;
use super::pace::{self, Pace, TICK};
use super::reading::{CpuProbe, Decision, KindReading, Reading, RunStarts, Settings};
use super::reflex::Reflex;
use super::scales::RECENT;
use super::spare_cores::SpareCores;
use super::{Limit, Policy, Resize, ResizeReason};

/// The sizing of one pool. Its size is that of the free kinds, plus that of each hold.
#[derive(Debug)]
pub struct Sizer {
    holds: Holds,
    /// The kinds that are not held. The parts from here to `pace` see only these.
    free: Group,
    adviser: Adviser,
    estimator: Estimator,
    reflex: Reflex,
    spare_cores: SpareCores,
    cpu_limit: CpuLimit,
    keep: Keep,
    last_late: f64,
    pace: Pace,
    /// The load of all kinds, for the log.
    whole_load: Estimator,
    last_reading: Reading,
    size: usize,
    limit: Option<Limit>,
}

impl Sizer {
    /// Sizing by `policy`, or by the default one.
    pub fn new(policy: Option<Box<dyn Policy>>) -> Self {
        Self {
            holds: Holds::default(),
            free: Group::default(),
            adviser: Adviser::new(policy),
            estimator: Estimator::default(),
            reflex: Reflex::default(),
            spare_cores: SpareCores::default(),
            cpu_limit: CpuLimit::default(),
            keep: Keep::default(),
            last_late: f64::NEG_INFINITY,
            pace: Pace::default(),
            whole_load: Estimator::default(),
            last_reading: Reading::default(),
            size: 0,
            limit: None,
        }
    }

    /// Decides what to do now.
    pub fn look(
        &mut self,
        settings: &Settings,
        pool: &Reading,
        kinds: &[KindReading],
        probe: &mut dyn CpuProbe,
        run_starts: RunStarts,
    ) -> Decision {
        let whole = &Moment::new(*settings, *pool, self.size);
        let held_before = self.holds.workers();
        let now = &self.divide(whole, kinds, probe, run_starts);
        let load = self.observe(now);
        let (choice, is_cut_short) = self.size_free_kinds(now, &load, probe);
        let held = self.holds.workers();
        self.size = (self.free.size + held).min(settings.max).max(settings.min);

        let whole_load = if held > 0 {
            self.whole_load.update(whole)
        } else {
            load
        };
        let oldest_came = self
            .free
            .backlog
            .oldest_came()
            .min(self.holds.oldest_came());
        let oldest_ready = duration(now.time - oldest_came);
        let limit = self.free.limit().or(self.holds.limit());
        let is_new_limit = std::mem::replace(&mut self.limit, limit) != limit;
        let resize = (self.size != whole.size || is_new_limit).then(|| Resize {
            at: pool.now,
            from: whole.size,
            to: self.size,
            reason: match self.holds.reason() {
                _ if self.size == whole.size => ResizeReason::Limit,
                Some(reason) if held != held_before => reason,
                _ => choice.reason,
            },
            limit,
            arrival_rate: whole_load.rate,
            mean_run_time: duration(whole_load.run_time),
            queued: pool.backlog,
            oldest_ready,
        });
        let (alarm, pause) = self.next_look(now, &load, is_cut_short);
        Decision {
            workers: self.size,
            wanted: (self.wanted(now).saturating_add(self.holds.wanted())).max(self.size),
            limit,
            holds: self.holds.to_apply(),
            kind_limits: self.holds.kind_limits(self.free.limit()),
            oldest_ready,
            resize,
            look_again: pause.map(duration),
            alarm,
            forecast: self.adviser.forecast,
        }
    }

    /// Sizes the holds, and gives what is left for the free kinds.
    fn divide(
        &mut self,
        whole: &Moment,
        kinds: &[KindReading],
        probe: &mut dyn CpuProbe,
        run_starts: RunStarts,
    ) -> Moment {
        let before = std::mem::replace(&mut self.last_reading, whole.pool);
        if self.holds.workers() == 0 {
            self.free.count(
                &KindReading::of_all(&before),
                &KindReading::of_all(&whole.pool),
            );
        }
        let running_before = self.holds.count(whole, kinds, &mut self.free);
        self.holds
            .decide(whole, &self.free, &self.cpu_limit, probe, run_starts);
        let (held, runs) = (self.holds.workers(), self.holds.free_runs(&whole.pool));

        // A kind takes its busy workers with it.
        self.free.size = (self.free.size + runs.running).saturating_sub(running_before);
        if self.holds.is_alone() {
            self.free.size = 0;
        }
        if runs.running < running_before || self.holds.is_alone() {
            self.keep.cap(self.free.size);
        }
        let mut settings = whole.settings;
        settings.min = settings.min.saturating_sub(held);
        settings.max = settings.max.saturating_sub(held);
        let mut now = self.free.moment(settings, &whole.pool, &runs);
        now.pool.peak_running = (whole.pool.peak_running).saturating_sub(self.holds.running());
        now
    }

    fn observe(&mut self, now: &Moment) -> Load {
        self.free.observe(now, self.pace.alarm_set());
        let mut load = self.estimator.update(now);
        if self.free.progress.idle_for(now) > Keep::idle_after(now) {
            load.rate = 0.0;
        }
        self.keep.note_use(now);
        self.adviser.update(now, &load, self.keep.lately_used(now));
        load
    }

    /// Also says whether the reflex got fewer workers than it asked for.
    fn size_free_kinds(
        &mut self,
        now: &Moment,
        load: &Load,
        probe: &mut dyn CpuProbe,
    ) -> (Choice, bool) {
        let demand = self.reflex.demand(now, &self.free.backlog, load);
        let to_fill_cores = self.spare_cores.demand(
            now,
            &mut Cpu {
                probe,
                kinds: &|kind| self.holds.is_free(kind),
                is_filled_by_others: self.holds.fills_the_cores(),
            },
        );
        let wish = self.wish(now, demand.max(to_fill_cores));
        let mut choice = wish;
        if now.settings.min < now.settings.max {
            choice = self.cpu_limit.apply(
                now,
                wish,
                &self.free,
                &mut Cpu {
                    probe,
                    kinds: &|kind| self.holds.is_free(kind),
                    is_filled_by_others: self.holds.fills_the_cores(),
                },
            );
        }
        if choice.reason == ResizeReason::Limit {
            self.keep.cap(choice.workers);
        }
        self.free.adopt(now, wish.workers, choice, demand.is_some());
        self.keep.note_growth(now, self.free.size);
        (choice, demand.is_some_and(|demand| demand > self.free.size))
    }

    /// The size that the policy and the reflex want, before the guards and the worker range.
    fn wish(&mut self, now: &Moment, demand: Option<usize>) -> Choice {
        if demand.is_some() {
            self.last_late = now.time;
        }
        let advice = self.adviser.workers;
        let (grow_to, need) = if self.holds.is_alone() {
            // The advice dates from before the hold, and the held kind would take these workers.
            (0, 0)
        } else if now.slow_start() {
            (advice, advice.max(now.runs()))
        } else if now.time - self.last_late > RECENT {
            // Nothing is late, so there is time to see if the advice is more than noise.
            (self.adviser.lasting(), advice)
        } else {
            // The reflex adds only workers that have runs waiting. A policy would extrapolate from
            // run times that a saturated CPU or dependency has inflated.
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

    fn wanted(&self, now: &Moment) -> usize {
        let (advice, size) = (self.adviser.workers, self.free.size);
        match self.free.limit() {
            Some(Limit::Maximum) if advice > now.settings.max => advice,
            None if size == now.settings.max && size > 0 => advice.max(size),
            _ => self.free.wanted(now),
        }
    }

    /// Whether to set the alarm, and the time until the next look.
    fn next_look(&mut self, now: &Moment, load: &Load, is_cut_short: bool) -> (bool, Option<f64>) {
        let slowest = TICK.max(now.startup / 50.0);
        if let Some(pause) = self.holds.pause(now).filter(|_| self.holds.is_alone()) {
            return (self.pace.do_without_alarm(), Some(pause));
        }
        let gap = self.reflex.look_within(now, load).min(slowest);
        let for_holds = self.holds.pause(now).map(|pause| pause.min(gap));
        // Queued runs of held kinds would set the alarm off.
        let alarm = match for_holds {
            Some(_) => self.pace.do_without_alarm(),
            None => self.pace.choose_alarm(now, self.free.size, gap),
        };
        let pause = if is_cut_short {
            pace::while_held(now, self.free.held_for(now))
        } else if self.spare_cores.saw_backlog {
            gap.min(pace::SOONEST)
        } else if alarm {
            let size = self.free.size;
            let is_resting = size == now.settings.min && self.adviser.workers <= size;
            if is_resting
                && self.adviser.forecast.is_none()
                && self.free.progress.idle_for(now) > 0.0
            {
                return (true, None);
            }
            slowest
        } else {
            gap
        };
        let pause = pause.min(self.holds.watch_within());
        (
            alarm,
            Some(for_holds.map_or(pause, |other| other.min(pause))),
        )
    }
}

/// Seconds as a `Duration`, however far out of range.
pub(super) fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
}
