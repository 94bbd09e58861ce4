//! The workers that the work calls for, before any guard, and how long a surplus stays.

use std::collections::VecDeque;

use super::kind::Kind;
use super::moment::Moment;
use super::scales::{LONGEST_PAUSE, RECENT};

/// With a target, a surplus worker is kept for `RECENT` and this many of its start-up times.
/// That bounds the share of its life that goes to starting it.
const KEEP_STARTUPS: f64 = 1_000.0;

/// The workers that a kind needs now.
pub(super) fn need(now: &Moment, kind: &Kind) -> usize {
    if now.is_eager() || now.size == 0 {
        return kind.runs();
    }
    if !kind.is_late {
        return kind.running;
    }
    // By Little's law, these extra workers clear the backlog within a target. If they turn out
    // to be too few, there is still time to give every run a worker.
    let waited = kind.reading.oldest_ready.as_secs_f64();
    let is_urgent = waited >= 1.5 * now.patience() && !now.slow_start();
    let within = if is_urgent {
        0.0
    } else {
        now.target.max(now.startup)
    };
    let length = kind.mean_length.filter(|_| !kind.is_stalled);
    let share = length.map_or(1.0, |length| (length / within).min(1.0));
    (kind.running).saturating_add((share * kind.waiting as f64).ceil() as usize)
}

/// How long a worker stays after it was last needed.
pub(super) fn keep_time(now: &Moment, is_forecast: bool) -> f64 {
    match now.settings.keep_alive {
        Some(time) => time.as_secs_f64(),
        // A forecast has already asked for the workers that will be needed before more are ready.
        None if is_forecast && now.slow_start() => RECENT,
        None if now.settings.wait_target.is_none() => LONGEST_PAUSE,
        None => (RECENT + KEEP_STARTUPS * now.startup).min(LONGEST_PAUSE),
    }
}

/// The greatest value in a stretch of time that ends now.
#[derive(Debug, Default)]
pub(super) struct RecentPeak {
    /// Values and their times, each less than the one before.
    peaks: VecDeque<(f64, usize)>,
}

impl RecentPeak {
    /// Adds a value, and gives the greatest of the last `memory` seconds.
    pub fn add(&mut self, time: f64, value: usize, memory: f64) -> usize {
        let peaks = &mut self.peaks;
        while peaks.pop_back_if(|(_, peak)| *peak <= value).is_some() {}
        while peaks.pop_front_if(|(at, _)| *at <= time - memory).is_some() {}
        peaks.push_back((time, value));
        self.peak()
    }

    /// What [`Self::add`] last gave.
    pub fn peak(&self) -> usize {
        self.peaks.front().map_or(0, |&(_, peak)| peak)
    }
}
