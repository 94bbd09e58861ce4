//! The thread that turns a pool's samples into rows, within the limits of time and size.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use super::format::{self, HEADER, TaskRow, VERSION};
use super::state::State;
use crate::clock::{self, Nanos};
use crate::scheduler::{Shared, observe};
use crate::stats::{EndedTask, Outcome, Tap};

/// How often rows go to the file, which is the most that a crash loses.
const WRITE_EVERY: Duration = Duration::from_millis(50);
const FIGURES_EVERY: Nanos = 1_000_000_000;
/// Kept free for the `dropped` and `end` rows.
const CLOSING_BYTES: u64 = 128;

/// What a recording wrote. [`Pool::record`](crate::Pool::record) has an example.
#[derive(Clone, Copy, Debug)]
pub struct RecordingReport {
    tasks: u64,
    dropped: u64,
}

impl RecordingReport {
    /// The number of tasks that have a row.
    pub fn tasks(&self) -> u64 {
        self.tasks
    }

    /// The number of tasks that were left out because the writing fell behind.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }
}

/// A tap on a pool, until this is dropped. It holds no handle, so the pool can still end.
pub(super) struct Attachment {
    shared: Arc<Shared>,
    tap: Tap,
    began_at: Nanos,
}

impl Attachment {
    /// `None` if the pool has one already.
    pub(super) fn new(shared: Arc<Shared>) -> Option<Self> {
        // What is in the rings now ended earlier.
        drop(shared.ledger.gather());
        Some(Self {
            began_at: clock::now(),
            tap: shared.ledger.tap.attach()?,
            shared,
        })
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.shared.ledger.tap.detach();
    }
}

pub(super) struct Writer<W> {
    pool: Attachment,
    file: W,
    length: Nanos,
    bytes_left: u64,
    rows: Vec<u8>,
    state: State,
    figures_at: Nanos,
    report: RecordingReport,
}

impl<W: Write> Writer<W> {
    /// Writes the first rows, so that a file which takes none is the caller's error.
    pub(super) fn new(
        pool: Attachment,
        file: W,
        length: Duration,
        max_bytes: u64,
    ) -> io::Result<Self> {
        let mut rows = Vec::from(HEADER);
        let name = format::cell(&format::plain(&pool.shared.name));
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        format::event(&mut rows, "version", 0, "", VERSION);
        format::event(&mut rows, "pool", 0, "", name);
        format::event(&mut rows, "unix_time_s", 0, "", since_1970.as_secs());
        let mut state = State::default();
        state.write_figures(&pool.shared, &mut rows, 0);
        let mut writer = Self {
            pool,
            file,
            length: clock::nanos(length),
            bytes_left: max_bytes - CLOSING_BYTES,
            rows,
            state,
            figures_at: 0,
            report: RecordingReport {
                tasks: 0,
                dropped: 0,
            },
        };
        writer.flush()?;
        Ok(writer)
    }

    pub(super) fn run(mut self, stop: &Receiver<()>) -> io::Result<RecordingReport> {
        let reason = loop {
            let left = Duration::from_nanos(self.length.saturating_sub(self.now()));
            let reason = if is_stopped_within(stop, WRITE_EVERY.min(left)) {
                Some("stopped")
            } else if self.now() >= self.length {
                Some("time_limit")
            } else {
                self.has_pool_ended().then_some("pool_ended")
            };
            self.gather(reason.is_some());
            if !self.flush()? {
                break "size_limit";
            }
            if let Some(reason) = reason {
                break reason;
            }
        };
        let now = self.now();
        if self.report.dropped > 0 {
            format::event(&mut self.rows, "dropped", now, "", self.report.dropped);
        }
        format::event(&mut self.rows, "end", now, "", reason);
        self.file.write_all(&self.rows)?;
        Ok(self.report)
    }

    fn now(&self) -> Nanos {
        clock::now().saturating_sub(self.pool.began_at)
    }

    fn has_pool_ended(&self) -> bool {
        let shared = &self.pool.shared;
        shared.signals.workers.count().is_winding_down && observe::stats(shared).in_flight() == 0
    }

    /// Adds the rows for all that has happened since the last time.
    fn gather(&mut self, is_last: bool) {
        let (now, pool, state, rows) =
            (self.now(), &mut self.pool, &mut self.state, &mut self.rows);
        drop(pool.shared.ledger.gather());
        let mut lane = (None, String::new());
        pool.tap.take(|task| {
            if task.lane != lane.0.as_ref() {
                let cell = task.lane.map(|name| format::cell(&format::plain(name)));
                lane = (task.lane.cloned(), cell.unwrap_or_default());
            }
            let (times, kind) = (task.times, state.kind(&pool.shared, task.kind, rows, now));
            let arrived_at = times.ended_at.saturating_sub(times.sojourn);
            let row = TaskRow {
                arrival_us: arrived_at.wrapping_sub(pool.began_at).cast_signed() / 1_000,
                cpu: (times.service_time).and_then(|time| kind.on_core(task.sampled, time)),
                kind: &kind.cell,
                lane: &lane.1,
                wait: times.queue_wait,
                service: times.service_time,
                outcome: outcome(&task),
            };
            row.write(rows);
            self.report.tasks += 1;
        });
        let now = clock::now().saturating_sub(pool.began_at);
        state.write_limits(&pool.shared, rows, now);
        if is_last || now.saturating_sub(self.figures_at) >= FIGURES_EVERY {
            self.figures_at = now;
            state.write_figures(&pool.shared, rows, now);
        }
        let dropped = pool.tap.dropped();
        if std::mem::replace(&mut self.report.dropped, dropped) != dropped {
            format::event(rows, "dropped", now, "", dropped);
        }
    }

    /// Writes the whole rows that fit. False if some did not.
    fn flush(&mut self) -> io::Result<bool> {
        let room = usize::try_from(self.bytes_left).unwrap_or(usize::MAX);
        let within = &self.rows[..self.rows.len().min(room)];
        let last_end = within.iter().rposition(|&byte| byte == b'\n');
        let (fitting, rest) = self.rows.split_at(last_end.map_or(0, |end| end + 1));
        let left_out = rest.split(|&byte| byte == b'\n');
        self.report.tasks -= left_out.filter(|row| row.starts_with(b"task,")).count() as u64;
        self.file.write_all(fitting)?;
        let do_all_fit = rest.is_empty();
        self.bytes_left = if do_all_fit {
            self.bytes_left - fitting.len() as u64
        } else {
            0
        };
        self.rows.clear();
        Ok(do_all_fit)
    }
}

fn is_stopped_within(stop: &Receiver<()>, pause: Duration) -> bool {
    let stopped = stop.recv_timeout(pause);
    if stopped == Err(RecvTimeoutError::Disconnected) {
        // The handle was dropped, which does not stop the recording.
        std::thread::sleep(pause);
    }
    stopped.is_ok()
}

fn outcome(task: &EndedTask<'_>) -> &'static str {
    match task.times.outcome {
        Outcome::Completed if task.has_failed => "failed",
        Outcome::Completed => "completed",
        Outcome::Panicked => "panicked",
        Outcome::Cancelled(reason) => reason.as_str(),
    }
}
