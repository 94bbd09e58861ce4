//! Writing a trace of a running pool, for `littlepool simulate` or a spreadsheet.
//!
//! [`Pool::record`] starts a recording.
//!
//! # The file
//!
//! The file is one CSV table in UTF-8, with one row on each line. To study the tasks in another
//! tool, keep the rows whose `event` is `task`.
//!
//! ```csv
//! event,time_us,kind,lane,wait_us,service_ns,cpu_ns,value
//! version,0,,,,,,1
//! millicores,0,,,,,,2000
//! kind,50112,load_user,,,,,src/db.rs:41
//! task,1203,load_user,shop,12,20113042,41200,completed
//! limit,5250307,load_user,,,,,downstream
//! end,60000094,,,,,,time_limit
//! ```
//!
//! Every number is whole. Times count from the start of the recording. Tasks come roughly in the
//! order in which they ended.
//!
//! ## Task rows
//!
//! | Column | Meaning |
//! |---|---|
//! | `time_us` | When the task was accepted. It is negative if that was before the recording began |
//! | `kind` | Its [kind](crate::stats::KindStats). Kinds with the same name are `name`, `name#2` and so on, in the order that the pool met them |
//! | `lane` | Its lane. It is empty for a task that was spawned on the pool itself |
//! | `wait_us` | How long it was ready and not running |
//! | `service_ns` | The time inside its runs. It is empty if the task never started |
//! | `cpu_ns` | The part of that time spent on a core. It is measured for most runs of 2 ms or more, and for a sample of shorter ones. Other tasks get their kind's recent share. It is empty if that is unknown |
//! | `value` | `completed`, `failed`, `panicked`, or the [reason](crate::Reason::as_str) that it was cancelled |
//!
//! ## Other rows
//!
//! These use only `time_us`, `kind` and `value`. A value holds until the next row with the same
//! event and kind. The value `none` ends it.
//!
//! | Event | Value | Written |
//! |---|---|---|
//! | `version` | 1 | First |
//! | `pool`, `unix_time_s` | The pool's name, and the start in seconds since 1970 | At the start |
//! | `millicores` | The CPU that the process may use, in thousandths of a core | At the start, and within a second of a change |
//! | `min_workers`, `max_workers`, `wait_target_us`, `keep_alive_us` | The pool's settings. `keep_alive_us` is absent unless it is set | Likewise |
//! | `eager` | 1 if no wait target is set, so that `wait_target_us` is only the line for reports; else 0 | Likewise |
//! | `max_running` | The kind's cap from [`Pool::limit_kind`] | Likewise |
//! | `workers`, `worker_start_us` | The pool's size, and how long a worker has lately taken to start | Likewise |
//! | `kind` | Where the kind is spawned | Before the kind's other rows |
//! | `limit` | The kind's [limit](crate::sizing::Limit::as_str) | Within 50 ms of a change |
//! | `held_with` | The first of the kinds that share this kind's limit, unless that is this kind | Likewise |
//! | `unfinished` | The kind's runs that are ready or in progress | Each second while it has any, and once after |
//! | `rejected`, `dropped` | The tasks so far that the pool rejected, and that the recording lost | When they rise |
//! | `end` | `stopped`, `time_limit`, `size_limit` or `pool_ended` | Last |
//!
//! A file with no `end` row was cut short, and its last line may be incomplete.
//!
//! ## Names
//!
//! Names are written so that a spreadsheet keeps them as text. A name gets a leading apostrophe
//! unless it starts with a letter or `_`. So does a name that looks like a date or a truth value.
//! To read a name, remove one leading apostrophe. Names are cut at 256 characters. A semicolon or a
//! control character is written as in `\u{3b}`.
//!
//! ## Compatibility
//!
//! Every later `littlepool` command reads version 1. Later releases may add events, values and
//! columns without a new version. So a reader should find columns by name, and skip what it does not
//! know. The version rises only if something here changes its meaning. `littlepool simulate`
//! refuses a version that is newer than it knows.

mod format;
mod state;
mod writer;

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

pub use self::writer::RecordingReport;
use self::writer::{Attachment, Writer};
use crate::Pool;

/// Room for the settings, and for the rows that close a file.
const FEWEST_BYTES: u64 = 4_096;

impl Pool {
    /// Starts to write a row to a new [CSV file](crate::record) for each task that ends.
    ///
    /// The recording ends after `duration`, at `max_bytes`, or when the pool ends, whichever is
    /// first. It does not keep the pool alive.
    ///
    /// The call returns at once, and a separate thread writes the file every 50 ms. No worker waits
    /// for that thread. Up to 8 MiB of samples wait in memory, which is about 350,000 tasks. Beyond
    /// that, tasks are left out of the recording and [counted](RecordingReport::dropped).
    ///
    /// ```
    /// # use std::time::Duration;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("trace.csv");
    /// let pool = littlepool::Pool::new();
    /// let recording = pool.record(&path, Duration::from_secs(60), 100 << 20)?;
    /// pool.spawn_blocking(|| ()).join()?;
    ///
    /// let report = recording.stop()?;
    /// assert_eq!((report.tasks(), report.dropped()), (1, 0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the file cannot be written or already has content, if this pool is being recorded, or if
    /// `max_bytes` is under 4,096.
    pub fn record(
        &self,
        path: impl AsRef<Path>,
        duration: Duration,
        max_bytes: u64,
    ) -> io::Result<Recording> {
        let path = path.as_ref();
        let context = format!("cannot record to {}", path.display());
        start(self, || open(path), duration, max_bytes, context)
    }
}

fn open(path: &Path) -> io::Result<File> {
    let file = File::options().create(true).append(true).open(path)?;
    if file.metadata()?.len() > 0 {
        let cause = "the file already has content";
        return Err(io::Error::new(ErrorKind::AlreadyExists, cause));
    }
    Ok(file)
}

fn start<W: Write + Send + 'static>(
    pool: &Pool,
    open: impl FnOnce() -> io::Result<W>,
    length: Duration,
    max_bytes: u64,
    context: String,
) -> io::Result<Recording> {
    let explain =
        move |error: io::Error| io::Error::new(error.kind(), format!("{context}: {error}"));
    let begin = || {
        if max_bytes < FEWEST_BYTES {
            let cause = format!("a trace needs at least {FEWEST_BYTES} bytes, not {max_bytes}");
            return Err(io::Error::new(ErrorKind::InvalidInput, cause));
        }
        let attachment = Attachment::new(Arc::clone(pool.shared())).ok_or_else(|| {
            io::Error::new(
                ErrorKind::ResourceBusy,
                "the pool is already being recorded",
            )
        })?;
        let writer = Writer::new(attachment, open()?, length, max_bytes)?;
        let ((stop, stopped), explain) = (mpsc::channel(), explain.clone());
        let thread = thread::Builder::new()
            .name("pool-recorder".to_owned())
            .spawn(move || writer.run(&stopped).map_err(explain))?;
        Ok(Recording { stop, thread })
    };
    begin().map_err(&explain)
}

/// A recording in progress, from [`Pool::record`]. Dropping this leaves it running.
///
/// ```
/// # use std::time::Duration;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("trace.csv");
/// let pool = littlepool::Pool::new();
/// pool.record(&path, Duration::from_millis(20), 1 << 20)?.wait()?;
/// assert!(std::fs::read_to_string(&path)?.ends_with("time_limit\n"));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Recording {
    stop: mpsc::Sender<()>,
    thread: JoinHandle<io::Result<RecordingReport>>,
}

impl Recording {
    /// Ends the recording now, and blocks until the file is complete.
    ///
    /// # Errors
    ///
    /// As for [`wait`](Self::wait).
    pub fn stop(self) -> io::Result<RecordingReport> {
        // It may have ended by itself.
        _ = self.stop.send(());
        self.wait()
    }

    /// Blocks until the recording ends by itself.
    ///
    /// # Errors
    ///
    /// If a write failed, which ended the recording. What was written before can still be read.
    pub fn wait(self) -> io::Result<RecordingReport> {
        (self.thread.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

#[cfg(all(test, not(littlepool_loom)))]
mod tests {
    use super::*;

    /// Takes the first write, and then does as `later` says.
    struct Disk<F>(bool, F);

    impl<F: FnMut(&[u8]) -> io::Result<()>> Write for Disk<F> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            if std::mem::replace(&mut self.0, true) {
                self.1(bytes)?;
            }
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    fn record(
        pool: &Pool,
        later: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static,
    ) -> Recording {
        let open = || Ok(Disk(false, later));
        start(pool, open, Duration::MAX, u64::MAX, "here".to_owned()).unwrap()
    }

    #[test]
    fn a_disk_that_hangs_holds_up_no_task_and_every_task_is_written_or_counted() {
        const TASKS: u64 = 700_000;
        let pool = Pool::new();
        let ((writes, written), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
        let recording = record(&pool, move |bytes| {
            _ = writes.send(bytes[bytes.len().saturating_sub(100)..].to_vec());
            _ = released.recv();
            Ok(())
        });
        pool.execute(|| ()).unwrap();
        written.recv().unwrap();
        (1..TASKS).for_each(|_| pool.execute(|| ()).unwrap());
        pool.wait_idle();

        drop(release);
        let report = recording.stop().unwrap();
        assert!(report.dropped() > 0, "{report:?}");
        assert_eq!(report.tasks() + report.dropped(), TASKS);
        let tail = String::from_utf8(written.iter().last().unwrap()).unwrap();
        assert!(
            tail.contains(&format!(",{}\nend,", report.dropped())),
            "{tail}"
        );
    }

    #[test]
    fn a_full_disk_ends_the_recording_with_its_error_and_another_can_start() {
        let pool = Pool::new();
        let recording = record(&pool, |_| Err(ErrorKind::StorageFull.into()));
        pool.execute(|| ()).unwrap();
        let error = recording.wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StorageFull);
        assert!(error.to_string().starts_with("here: "));
        assert!(record(&pool, |_| Ok(())).stop().is_ok());
    }
}
