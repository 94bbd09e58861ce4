//! How long surplus workers are kept.
//!
//! A worker that is no longer needed retires after a moment. One that then has to be started again
//! was retired too soon, so the pool keeps one more *spare* from then on. Spares are given up at a
//! slow, fixed rate, which is therefore about the rate of thread starts under any lasting load.

use std::collections::VecDeque;

use super::moment::Moment;
use super::scales::RECENT;

/// A surplus worker is kept for `RECENT`, and for this many of its start-up times.
const KEEP_STARTUPS: f64 = 4.0;
/// Load that has stopped for less than this is taken to have paused, so its workers are regretted.
const PAUSE: f64 = 2.0;
/// A spare is given up this often.
const SPARE_EVERY: f64 = 0.3;
/// Each so much of start-up time adds as much again to both, since a start then costs more.
const CHEAP_START: f64 = 0.001;
/// No pause is longer than this, for which tokio keeps every thread.
pub(super) const LONGEST_PAUSE: f64 = 10.0;

/// The greatest value of each stretch of time that ends now.
#[derive(Debug, Default)]
pub(super) struct RecentPeaks {
    /// Values and their times, each less than the one before.
    peaks: VecDeque<(f64, usize)>,
}

impl RecentPeaks {
    pub fn add(&mut self, time: f64, value: usize, memory: f64) {
        let peaks = &mut self.peaks;
        while peaks.pop_back_if(|(_, peak)| *peak <= value).is_some() {}
        while peaks.pop_front_if(|(at, _)| *at <= time - memory).is_some() {}
        peaks.push_back((time, value));
    }

    pub fn since(&self, time: f64) -> usize {
        let first = self.peaks.partition_point(|(at, _)| *at < time);
        self.peaks.get(first).map_or(0, |(_, peak)| *peak)
    }

    fn last_reached(&self, value: usize) -> Option<f64> {
        let lesser = self.peaks.partition_point(|(_, peak)| *peak >= value);
        Some(self.peaks[lesser.checked_sub(1)?].0)
    }
}

#[derive(Debug, Default)]
pub(super) struct Keep {
    needed: RecentPeaks,
    used: RecentPeaks,
    spares: f64,
    /// How long a spare may go unused: twice the longest gap that was regretted.
    patience: f64,
    updated: f64,
}

impl Keep {
    /// How long a pool has to be without work before its load counts as none.
    pub fn idle_after(now: &Moment) -> f64 {
        now.settings
            .keep_alive
            .map_or(PAUSE, |time| time.as_secs_f64().min(PAUSE))
    }

    fn cost_of_a_start(now: &Moment) -> f64 {
        (1.0 + now.startup / CHEAP_START).min(LONGEST_PAUSE / PAUSE)
    }

    pub fn note_use(&mut self, now: &Moment) {
        let used = now.pool.peak_running.max(now.pool.running);
        self.used
            .add(now.time, used, PAUSE * Self::cost_of_a_start(now));
    }

    /// The most workers that the load has lately used at once.
    pub fn lately_used(&self, now: &Moment) -> usize {
        self.used.since(now.time - RECENT)
    }

    /// Notes that the pool grows to `size`, and regrets having retired those that it had before.
    pub fn note_growth(&mut self, now: &Moment, size: usize) {
        let size = size.min(self.used.since(f64::NEG_INFINITY));
        if let Some(last_used) = self.used.last_reached(size).filter(|_| size > now.size) {
            self.spares += (size - now.size) as f64;
            self.patience = self.patience.max(2.0 * (now.time - last_used));
        }
    }

    /// Notes that `need` workers are needed now, and gives the size to shrink to.
    pub fn size(&mut self, now: &Moment, need: usize, forecasting: bool) -> usize {
        // A forecast has already asked for the workers that will be needed before new ones are ready.
        let foreseen = forecasting && now.slow_start();
        let own = RECENT + if foreseen { 0.0 } else { KEEP_STARTUPS } * now.startup;
        let time = (now.settings.keep_alive).map_or(own, |time| time.as_secs_f64());
        self.needed.add(now.time, need, time);
        let need = self.needed.since(f64::NEG_INFINITY).max(now.runs());
        if foreseen || now.settings.keep_alive.is_some() {
            return need;
        }

        let elapsed = (now.time - std::mem::replace(&mut self.updated, now.time)).max(0.0);
        let given_up = elapsed / (SPARE_EVERY * Self::cost_of_a_start(now));
        let most = self.used.since(f64::NEG_INFINITY) as f64;
        self.spares = (self.spares - given_up).clamp(0.0, most);
        if self.spares == 0.0 {
            self.patience = 0.0;
        }
        let with_spares = need.saturating_add(self.spares.ceil() as usize);
        need.max(with_spares.min(self.used.since(now.time - self.patience)))
    }

    /// Forgets the need for more than a size that a guard has found to be enough.
    pub fn cap(&mut self, size: usize) {
        for recent in [&mut self.needed, &mut self.used] {
            while recent
                .peaks
                .pop_front_if(|(_, peak)| *peak > size)
                .is_some()
            {}
        }
    }
}
