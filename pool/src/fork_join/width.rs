//! How many items of a loop are in flight. A state machine that is handed the time.
//!
//! A loop starts at the core count. While its items leave cores idle it tries more at once, and it
//! keeps a width only if that finishes items sooner. A loop is a closed batch, so a trial delays
//! nobody.

use crate::clock::Nanos;

/// A trial multiplies the width by at most this, until one has succeeded. So items whose
/// computation the loop cannot see never have more than four in flight for each core.
const FIRST_STEP: f64 = 4.0;
const LATER_STEP: f64 = 8.0;
/// A smaller step or gain cannot be told from noise.
const LEAST_STEP: f64 = 1.5;
/// Items that use this share of the cores may do as well with fewer in flight.
const SATURATED: f64 = 0.9;
/// The share of the cores that a loop narrows to. It is too high to start a trial.
const NARROWED: f64 = 0.8;
/// Each failed trial doubles the pause before the next, this many times at most.
const MOST_DOUBLINGS: u32 = 10;

/// About a millisecond of one task's work, or one item that takes longer.
#[derive(Clone, Copy, Default)]
pub(super) struct Slice {
    pub items: usize,
    pub time: Nanos,
    pub cpu: Nanos,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub at: Nanos,
    /// Since the process began.
    pub children_cpu: Nanos,
}

/// The slices that have ended at the current width.
#[derive(Default)]
struct Window {
    began: Moment,
    slices: usize,
    sum: Slice,
}

/// What a trial has to beat.
struct Baseline {
    width: usize,
    throughput: f64,
}

pub(super) struct Width {
    current: usize,
    cores: usize,
    most: usize,
    window: Window,
    trial: Option<Baseline>,
    step: f64,
    failures: u32,
}

impl Width {
    pub(super) fn new(cores: usize, most: usize, began: Moment) -> Self {
        Self {
            current: cores.min(most),
            cores,
            most,
            window: Window {
                began,
                ..Window::default()
            },
            trial: None,
            step: FIRST_STEP,
            failures: 0,
        }
    }

    pub(super) fn get(&self) -> usize {
        self.current
    }

    /// A slice has ended, in a loop that has `tasks` tasks with the one that ran it.
    pub(super) fn record(&mut self, slice: Slice, tasks: usize, now: Moment) {
        let Window { slices, sum, .. } = &mut self.window;
        *slices += 1;
        (sum.items, sum.time, sum.cpu) = (
            sum.items + slice.items,
            sum.time + slice.time,
            sum.cpu + slice.cpu,
        );
        let doublings = if self.trial.is_some() {
            0
        } else {
            self.failures
        };
        // Tasks that are left from a greater width would spoil the measure of this one.
        if tasks <= self.current {
            if *slices < self.current << doublings {
                return;
            }
            self.decide(now);
        }
        self.window = Window {
            began: now,
            ..Window::default()
        };
    }

    fn decide(&mut self, now: Moment) {
        let Window { began, sum, .. } = self.window;
        let width = self.current as f64;
        let throughput = sum.items as f64 / now.at.saturating_sub(began.at).max(1) as f64;
        if let Some(baseline) = self.trial.take() {
            let (step, gain) = (
                width / baseline.width as f64,
                throughput / baseline.throughput,
            );
            if gain - 1.0 < (step - 1.0) / 2.0 {
                // By Little's law, this many in flight give the throughput that was reached.
                let useful = if gain >= LEAST_STEP { gain } else { 1.0 } * baseline.width as f64;
                self.current = useful.ceil() as usize;
                self.failures = MOST_DOUBLINGS.min(self.failures + 1);
                return;
            }
            (self.step, self.failures) = (LATER_STEP, 0);
        }
        let cpu = sum.cpu + now.children_cpu.saturating_sub(began.children_cpu);
        let share_of_cores = cpu as f64 / sum.time.max(1) as f64 * width / self.cores as f64;
        if share_of_cores >= SATURATED {
            let narrowed = (width * NARROWED / share_of_cores) as usize;
            self.current = narrowed.max(self.cores).min(self.current);
        } else if share_of_cores * LEAST_STEP <= 1.0 && self.current < self.most {
            self.trial = Some(Baseline {
                width: self.current,
                throughput,
            });
            let step = self.step.min(share_of_cores.recip());
            self.current = self.most.min((width * step).round() as usize);
        }
    }
}

#[cfg(test)]
mod tests;
