//! What sizing remembers of each kind.

use crate::sizing::downstream::Watch;
use crate::sizing::keep::{LONGEST_PAUSE, RecentPeaks};
use crate::sizing::moment::{Moment, Span};
use crate::sizing::reading::{CpuProbe, CpuUse, KindReading};

/// Setting shorter runs aside would cost about as much as running them.
const SHORTEST_HELD_RUN: f64 = 10e-6;
/// In a small pool, workers that are kept idle for a kind would be a large part of it.
const MARGINS_IN_THE_MAXIMUM: usize = 16;

#[derive(Debug, Default)]
pub(super) struct Kind {
    pub reading: KindReading,
    pub mark: Span,
    pub watch: Watch,
    /// The hold that it is in.
    pub hold: Option<u64>,
    /// When it last met the condition for joining that hold.
    pub last_cause: f64,
    /// What has happened lately, fading over a few targets.
    lately: Span,
    peak_running: RecentPeaks,
    /// When it first had runs after a long pause, and when it last had.
    active: Option<(f64, f64)>,
}

impl Kind {
    pub fn update(&mut self, whole: &Moment, reading: &KindReading) {
        let has_started = reading.runs_started != self.reading.runs_started;
        self.reading = *reading;
        let mark = self.moment(whole).mark;
        let step = mark - std::mem::replace(&mut self.mark, mark);
        self.lately = self.lately.scaled((-step.time / whole.stall()).exp()) + step;
        if has_started || self.runs() > 0 {
            let since = self.active.filter(|_| self.is_active(whole));
            self.active = Some((since.map_or(whole.time, |(since, _)| since), whole.time));
            self.peak_running
                .add(whole.time, self.calm_running(), LONGEST_PAUSE);
        }
    }

    /// Its runs in progress, unless they pile up.
    pub fn calm_running(&self) -> usize {
        usize::from(!self.watch.is_steep()) * self.reading.running
    }

    pub fn moment(&self, whole: &Moment) -> Moment {
        Moment::new(
            whole.settings,
            self.reading.alone_in(&whole.pool),
            whole.size,
        )
    }

    pub fn runs(&self) -> usize {
        self.reading.running.saturating_add(self.reading.backlog)
    }

    pub fn is_active(&self, now: &Moment) -> bool {
        self.active
            .is_some_and(|(_, last)| now.time - last < LONGEST_PAUSE)
    }

    pub fn is_in_use(&self, now: &Moment) -> bool {
        self.hold.is_some() || self.is_active(now)
    }

    /// The workers that it needs when it is not in trouble. A kind that came once and went needs
    /// none, so it is expected back only for as long as it had been coming.
    pub fn usual_need(&self, now: &Moment) -> usize {
        let is_expected = |(since, last)| now.time - last <= last - since;
        usize::from(self.active.is_some_and(is_expected)) * with_margin(&self.peak_running, now)
    }

    /// The workers that other kinds must leave to it.
    pub fn reserve(&self, now: &Moment) -> usize {
        self.usual_need(now).max(self.reading.running)
    }

    pub fn is_worth_holding(&self) -> bool {
        self.lately.busy > SHORTEST_HELD_RUN * self.lately.finished
    }

    /// Whether it may be one more caller of a dependency that is being tested.
    pub fn is_slowed(&self, whole: &Moment) -> bool {
        let running = self.lately.mean_running();
        let cores = running * self.reading.cpu.map_or(0.0, |cpu| cpu.share);
        // A caller or two cannot take the others' turns.
        running > 2.0 && cores < 1.0 && self.watch.is_slowed(&self.moment(whole))
    }

    /// Whether it uses at least so many cores.
    pub fn uses(&self, cores: f64, probe: &mut dyn CpuProbe) -> bool {
        let running = self.lately.mean_running();
        let by_states = || {
            let sample = probe.sample_workers(4, &|kind| kind == self.reading.id);
            sample.map_or(1.0, |sample| {
                sample.runnable as f64 / sample.seen.max(1) as f64
            })
        };
        // Tiny runs look long when their thread is preempted.
        let share =
            |cpu: CpuUse| f64::from(cpu.per_run.as_secs_f64() > SHORTEST_HELD_RUN) * cpu.share;
        running >= cores && running * self.reading.cpu.map_or_else(by_states, share) >= cores
    }
}

/// Looks miss the peaks between them, and random arrivals vary by the square root.
pub(super) fn with_margin(running: &RecentPeaks, now: &Moment) -> usize {
    let peak = running.since(now.time - LONGEST_PAUSE).max(1);
    peak + (2 * peak.isqrt()).min(now.settings.max / MARGINS_IN_THE_MAXIMUM)
}
