//! A trace's tasks, generated one at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

use super::data::{Kind, Row, Trace};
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
    /// Their `service` is as played too.
    kinds: Arc<[Kind]>,
    service: Duration,
    seed: u64,
    /// The time between one copy of a trace of requests and the next, in nanoseconds.
    copy_spacing: f64,
    span: Duration,
    /// Whether a copy that its delay takes past the end comes at the start instead.
    wraps: bool,
}

/// What some tasks ask for in all. Times are seconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    /// How many there are.
    pub tasks: u64,
    /// Their computation.
    pub on_core: f64,
    /// The rest of their lengths.
    pub blocked: f64,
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
        if !self.resolution.is_zero() {
            spread(&mut rows, self.resolution, playback.seed);
        }
        let are_requests = rows.iter().all(|row| row.length.is_zero());
        let start = rows.first().map_or(Duration::ZERO, |row| row.at);
        // Fractions of a task carry over, so that a small scale thins the load and does not erase it.
        let mut carried = vec![0.5; self.kinds.len().max(1)];
        for row in &mut rows {
            let carried = &mut carried[usize::from(row.kind)];
            let (at, tasks) = (row.at - start, *carried + row.count as f64 * playback.scale);
            *carried = tasks.fract();
            *row = Row {
                at: times(at, pace),
                length: times(at + row.length, pace) - times(at, pace),
                count: tasks as u64,
                duration: row
                    .duration
                    .map(|time| times(time, pace * playback.length_scale)),
                ..*row
            };
        }
        let service = times(playback.service, playback.length_scale);
        let copies = playback.scale.ceil();
        let copy_spacing = if are_requests && copies > 1.0 {
            longest_delay(&rows, service) / copies
        } else {
            0.0
        };
        let last_copy = Duration::from_nanos((copy_spacing * (copies - 0.5)) as u64);
        // A recording is cut from a load that was already there, so more of it must not fade in.
        let wraps = self.pool.is_some() && copy_spacing > 0.0;
        let end = rows.last().map_or(Duration::ZERO, Row::end);
        let beyond = if wraps {
            end.div_f64((rows.len() - 1) as f64)
        } else {
            last_copy
        };
        Schedule {
            span: end + beyond,
            wraps,
            rows: Arc::new(rows),
            kinds: (self.kinds.into_iter())
                .map(|kind| Kind {
                    service: kind
                        .service
                        .map(|time| times(time, pace * playback.length_scale)),
                    ..kind
                })
                .collect(),
            service,
            seed: playback.seed,
            copy_spacing,
        }
    }
}

/// Moves each row to a random moment within `resolution` of its time.
fn spread(rows: &mut [Row], resolution: Duration, seed: u64) {
    // The order of rows in the file must not decide which gets which moment.
    rows.sort_unstable_by_key(|row| (row.at, row.duration, row.kind));
    let mut rng = Rng::with_seed(!seed);
    for row in rows.iter_mut() {
        row.at += resolution.mul_f64(rng.f64());
    }
    rows.sort_by_key(|row| row.at);
}

/// The nanoseconds over which the copies of a trace of requests are staggered.
///
/// More load means more clients, whose requests and bursts do not coincide. So the delay is long
/// beside a gap and a task. It is short beside the trace, which keeps its rises and falls.
fn longest_delay(rows: &[Row], service: Duration) -> f64 {
    let span = rows.last().map_or(0.0, |row| nanos(row.at) as f64);
    if span == 0.0 {
        return 0.0;
    }
    let gap = span / (rows.len() - 1) as f64;
    let lengths = rows
        .iter()
        .map(|row| nanos(row.duration.unwrap_or(service)) as f64);
    let length = lengths.sum::<f64>() / rows.len() as f64;
    let delay = (100.0 * gap.max(length)).min(span / 20.0);
    // In whole gaps, so that an even trace stays even.
    (delay / gap).floor().max(1.0) * gap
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
        self.span
    }

    /// The longest duration, or the mean sleep if there are none.
    pub fn task_length(&self) -> Duration {
        self.rows
            .iter()
            .map(|row| self.mean_length(row))
            .max()
            .unwrap_or(self.service)
    }

    /// The mean length of a task, if the rows have durations.
    pub fn mean_duration(&self) -> Option<Duration> {
        let work = |row: &Row| Some(row.duration?.as_secs_f64() * row.count as f64);
        let total: f64 = self.rows.iter().map(work).sum::<Option<_>>()?;
        Duration::try_from_secs_f64(total / self.tasks() as f64).ok()
    }

    /// Empty if the tasks only sleep.
    pub fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    /// One kind's tasks, at the times that they have in the whole.
    pub fn of_kind(&self, kind: u16) -> Self {
        let rows = self.rows.iter().filter(|row| row.kind == kind);
        Self {
            rows: Arc::new(rows.copied().collect()),
            seed: self.seed.wrapping_add(u64::from(kind) << 16),
            ..self.clone()
        }
    }

    /// What the tasks ask for.
    pub fn demand(&self) -> Demand {
        let mut demand = Demand {
            tasks: self.tasks(),
            ..Demand::default()
        };
        for row in self.rows.iter() {
            let work = self.mean_length(row).as_secs_f64() * row.count as f64;
            demand.on_core += work * f64::from(row.cpu_share);
            demand.blocked += work * f64::from(1.0 - row.cpu_share);
        }
        demand
    }

    fn mean_length(&self, row: &Row) -> Duration {
        let of_kind = || self.kinds.get(usize::from(row.kind))?.service;
        row.duration.or_else(of_kind).unwrap_or(self.service)
    }

    /// The tasks, which are the same each time.
    pub fn load(&self) -> Load {
        let (schedule, rng) = (self.clone(), Rng::with_seed(self.seed));
        let load = if self.wraps {
            Load::open(self.second_lap(rng))
        } else if self.copy_spacing > 0.0 {
            Load::open(Copies::new(schedule, rng))
        } else {
            Load::open(Arrivals {
                schedule,
                rng,
                next_row: 0,
                left: 0,
                share_left: 1.0,
            })
        };
        Load {
            length: self.span(),
            ..load
        }
    }

    /// What arrives during the second of two plays in a row.
    fn second_lap(&self, rng: Rng) -> impl Iterator<Item = Arrival> + use<> {
        let span = self.span;
        let overruns = |row: &&Row| row.at + self.delay_of(row.count) >= span;
        let later = |row: &Row| Row {
            at: row.at + span,
            ..*row
        };
        let rows = self
            .rows
            .iter()
            .filter(overruns)
            .copied()
            .chain(self.rows.iter().map(later));
        let both = Self {
            rows: Arc::new(rows.collect()),
            ..self.clone()
        };
        Copies::new(both, rng)
            .filter_map(move |task| {
                Some(Arrival {
                    at: task.at.checked_sub(span)?,
                    ..task
                })
            })
            .take_while(move |task| task.at < span)
    }

    fn task(&self, row: &Row, at: Duration, rng: &mut Rng) -> Arrival {
        let length = row
            .duration
            .unwrap_or_else(|| exponential(rng, self.mean_length(row)));
        let compute = length.mul_f64(row.cpu_share.into()).min(length);
        let (kind, rest) = (self.kinds.get(usize::from(row.kind)), length - compute);
        let work = match kind.and_then(|kind| kind.dependency) {
            Some(_) => Work::Call {
                compute,
                call: rest,
            },
            None if compute.is_zero() => Work::Sleep(rest),
            None if rest.is_zero() => Work::Compute(compute),
            None => Work::Both {
                compute,
                sleep: rest,
            },
        };
        Arrival { at, work }
    }

    /// A copy has the same delay in every row, and so keeps the trace's bursts. The jitter keeps it
    /// from falling on the beat of a periodic trace.
    fn delay_of(&self, copy: u64) -> Duration {
        let jitter = Rng::with_seed(self.seed ^ copy.rotate_left(32)).f64() / 2.0;
        Duration::from_nanos((self.copy_spacing * (copy as f64 + jitter)) as u64)
    }
}

/// The tasks of rows that do not overlap.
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
        let at = row.at + Duration::from_nanos(offset as u64);
        Some(self.schedule.task(row, at, &mut self.rng))
    }
}

/// The tasks of staggered copies of a trace of requests, merged.
struct Copies {
    schedule: Schedule,
    rng: Rng,
    next_row: usize,
    /// For each row that has begun: when its next copy is due, the row, and that copy's number.
    due: BinaryHeap<Reverse<(Duration, usize, u64)>>,
}

impl Copies {
    fn new(schedule: Schedule, rng: Rng) -> Self {
        Self {
            schedule,
            rng,
            next_row: 0,
            due: BinaryHeap::new(),
        }
    }
}

impl Iterator for Copies {
    type Item = Arrival;

    fn next(&mut self) -> Option<Arrival> {
        let rows = &self.schedule.rows;
        if let Some(row) = rows.get(self.next_row)
            && self.due.peek().is_none_or(|Reverse((at, ..))| row.at < *at)
        {
            self.due.push(Reverse((row.at, self.next_row, 0)));
            self.next_row += 1;
        }
        let Reverse((at, index, copy)) = self.due.pop()?;
        let (row, next) = (&rows[index], copy + 1);
        if next < row.count {
            self.due.push(Reverse((
                row.at + self.schedule.delay_of(next),
                index,
                next,
            )));
        }
        Some(self.schedule.task(row, at, &mut self.rng))
    }
}
