//! A trace's tasks, generated one at a time.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

use super::{Row, Trace};
use crate::load::{Arrival, Load, Work, exponential};
use crate::outcome::nanos;

/// How a trace is played.
#[derive(Clone, Debug)]
pub struct Playback {
    /// The rows to play, by their own times.
    pub window: Range<Duration>,
    /// Divides the trace's own times, durations included.
    pub speed: f64,
    /// Multiplies the number of tasks.
    pub scale: f64,
    /// Multiplies the length of each task.
    pub length_scale: f64,
    /// The mean of exponential sleeps, for rows without a duration.
    pub service: Duration,
    /// Seeds the sleeps, and the arrivals within an interval.
    pub seed: u64,
}

/// The rows that will be played, with their times, counts and durations as played.
#[derive(Clone, Debug)]
pub struct Schedule {
    rows: Arc<Vec<Row>>,
    service: Duration,
    seed: u64,
}

impl Trace {
    /// Times and counts too large to hold saturate, so that the caller's limits refuse them.
    pub fn schedule(self, playback: &Playback) -> Schedule {
        let times = |time: Duration, factor: f64| {
            Duration::from_nanos((nanos(time) as f64 * factor).round() as u64)
        };
        let pace = playback.speed.recip();
        let mut rows = self.rows;
        rows.retain(|row| playback.window.contains(&row.at));
        let start = rows.first().map_or(Duration::ZERO, |row| row.at);
        // Fractions of a task carry over, so that a small scale thins the load and does not erase it.
        let mut carried = 0.5;
        for row in &mut rows {
            let (at, tasks) = (row.at - start, carried + row.count as f64 * playback.scale);
            carried = tasks.fract();
            *row = Row {
                at: times(at, pace),
                length: times(at + row.length, pace) - times(at, pace),
                count: tasks as u64,
                duration: row
                    .duration
                    .map(|time| times(time, pace * playback.length_scale)),
            };
        }
        let service = times(playback.service, playback.length_scale);
        Schedule {
            rows: Arc::new(rows),
            service,
            seed: playback.seed,
        }
    }
}

impl Schedule {
    /// The number of tasks.
    pub fn tasks(&self) -> u64 {
        self.rows
            .iter()
            .fold(0, |sum, row| sum.saturating_add(row.count))
    }

    /// The time over which they arrive.
    pub fn span(&self) -> Duration {
        self.rows.last().map_or(Duration::ZERO, Row::end)
    }

    /// The longest duration, or the mean sleep if there are none.
    pub fn task_length(&self) -> Duration {
        self.rows
            .iter()
            .filter_map(|row| row.duration)
            .max()
            .unwrap_or(self.service)
    }

    /// The tasks, which are the same each time.
    pub fn load(&self) -> Load {
        let rng = Rng::with_seed(self.seed);
        let arrivals = Arrivals {
            schedule: self.clone(),
            rng,
            next_row: 0,
            left: 0,
            share_left: 1.0,
        };
        Load {
            length: self.span(),
            ..Load::open(arrivals)
        }
    }
}

struct Arrivals {
    schedule: Schedule,
    rng: Rng,
    next_row: usize,
    /// The tasks of the current row that are still to come, and the share of its interval.
    left: u64,
    share_left: f64,
}

impl Iterator for Arrivals {
    type Item = Arrival;

    fn next(&mut self) -> Option<Arrival> {
        while self.left == 0 {
            (self.left, self.share_left) = (self.schedule.rows.get(self.next_row)?.count, 1.0);
            self.next_row += 1;
        }
        let row = &self.schedule.rows[self.next_row - 1];
        // Poisson arrivals of a known number are spread uniformly. This draws the earliest of them.
        self.share_left *= (1.0 - self.rng.f64()).powf((self.left as f64).recip());
        self.left -= 1;
        let offset = nanos(row.length) as f64 * (1.0 - self.share_left);
        let length = row
            .duration
            .unwrap_or_else(|| exponential(&mut self.rng, self.schedule.service));
        Some(Arrival {
            at: row.at + Duration::from_nanos(offset as u64),
            work: Work::Sleep(length),
        })
    }
}
