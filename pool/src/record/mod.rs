//! Writing a trace of a running pool, for `littlepool simulate` or a spreadsheet.
//!
//! [`Pool::record`] starts one. The file is CSV, and `docs/recording.md` defines it.

mod format;
mod state;
mod writer;

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use self::writer::{Attachment, Writer};
use crate::Pool;

/// Room for the settings, and for the rows that close a file.
const FEWEST_BYTES: u64 = 4_096;

impl Pool {
    /// Writes a row to a new file for each task that ends, for `length` or up to `max_bytes`.
    ///
    /// It returns at once, and a thread of its own does the writing. No worker waits for that
    /// thread: if it falls behind, rows are dropped and counted. The recording also ends when the
    /// pool does, and does not keep it alive.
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
        length: Duration,
        max_bytes: u64,
    ) -> io::Result<Recording> {
        let path = path.as_ref();
        let context = format!("cannot record to {}", path.display());
        start(self, || open(path), length, max_bytes, context)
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
    /// Ends it now, and blocks until the file is complete.
    ///
    /// # Errors
    ///
    /// As for [`wait`](Self::wait).
    pub fn stop(self) -> io::Result<RecordingReport> {
        // It may have ended by itself.
        _ = self.stop.send(());
        self.wait()
    }

    /// Blocks until it ends by itself.
    ///
    /// # Errors
    ///
    /// If a write failed, which ended the recording. What was written before can still be read.
    pub fn wait(self) -> io::Result<RecordingReport> {
        (self.thread.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// What a recording wrote. [`Pool::record`] has an example.
#[derive(Clone, Copy, Debug)]
pub struct RecordingReport {
    tasks: u64,
    dropped: u64,
}

impl RecordingReport {
    /// The tasks that have a row.
    pub fn tasks(&self) -> u64 {
        self.tasks
    }

    /// The tasks that have none because the writing fell behind.
    pub fn dropped(&self) -> u64 {
        self.dropped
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
