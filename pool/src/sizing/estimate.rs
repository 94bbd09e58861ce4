//! The arrival rate and the run time, each averaged over as long as it has been steady.
//!
//! No one window will do: a short one is so noisy that the size would jitter, and a long one would
//! keep a burst's workers long after it. So there are windows of doubling lengths, and the longest
//! that agrees with every shorter one is used (Lepski's method).

use super::moment::{Moment, Span};
use super::pace::TICK;

/// The policy is asked no more often than this.
const SHORTEST_WINDOW: f64 = TICK / 2.0;
/// The longest then covers over a minute.
const WINDOWS: usize = 13;
/// Two windows disagree if they are this many standard deviations apart: by chance, 1 time in 4,000.
const SIGMAS: f64 = 3.5;

/// The recent load.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Load {
    pub rate: f64,
    pub run_time: f64,
    pub wait_ratio: f64,
}

#[derive(Debug, Default)]
pub(super) struct Estimator {
    /// For each window, the mark at which it starts and the one at which it will start next.
    starts: [(Span, Span); WINDOWS],
}

impl Estimator {
    pub fn update(&mut self, now: &Moment, mark: Span) -> Load {
        let mut length = SHORTEST_WINDOW;
        for (start, next) in &mut self.starts {
            if mark.time - next.time >= length {
                (*start, *next) = (*next, mark);
            }
            length *= 2.0;
        }
        let windows = self.starts.map(|(start, _)| mark - start);
        // A fluke in a short window would order workers that come long after it has passed.
        let windows = at_least(&windows, now.startup / 8.0);
        let runs = longest_steady(windows, |span| (span.finished, span.busy));
        let mut run_time = runs.run_time();
        // A burst that is shorter than a run keeps fewer workers busy than its rate suggests.
        let steady = longest_steady(at_least(windows, run_time), |span| {
            (span.offered, span.time)
        });
        let rate = steady.offered / steady.time.max(SHORTEST_WINDOW);
        // While few runs end, their length has no bound in the figures; the runs at hand are one.
        if runs.finished < now.pool.running as f64 {
            run_time = run_time.min(now.runs() as f64 / rate);
        }
        Load {
            rate,
            run_time,
            wait_ratio: steady.waited / (steady.waited + steady.busy).max(f64::MIN_POSITIVE),
        }
    }
}

/// The windows that cover `time`, or else the longest.
fn at_least(windows: &[Span], time: f64) -> &[Span] {
    let too_short = windows[..windows.len() - 1]
        .iter()
        .take_while(|span| span.time < time);
    &windows[too_short.count()..]
}

/// `events` gives a window's count of events, and the time in which they could have happened.
fn longest_steady(windows: &[Span], events: fn(&Span) -> (f64, f64)) -> Span {
    // The rates that every shorter window allows.
    let (mut least, mut most) = (0f64, f64::INFINITY);
    let agrees_with_shorter = |span: &&Span| {
        let (count, exposure) = events(span);
        let exposure = exposure.max(f64::MIN_POSITIVE);
        let agrees = (least..=most).contains(&(count / exposure));
        // Anscombe's root of a Poisson count has a standard deviation of a half.
        let root = (count + 0.375).sqrt();
        let rate = |root: f64| (root.max(0.0).powi(2) - 0.375) / exposure;
        least = least.max(rate(root - SIGMAS / 2.0));
        most = most.min(rate(root + SIGMAS / 2.0));
        agrees
    };
    let steady = windows.iter().take_while(agrees_with_shorter);
    *steady.last().unwrap_or(&windows[0])
}
