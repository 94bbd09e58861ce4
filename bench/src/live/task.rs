//! The tasks, which time themselves.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread::sleep;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::compute::compute;
use super::dependency::LiveDependency;
use super::executor::Submitter;
use crate::load::{Dependency, Work};

/// What a run's tasks share.
#[derive(Debug)]
pub(super) struct Stage {
    began: Instant,
    submitter: Submitter,
    pub dependency: LiveDependency,
    /// Tasks submitted whose report is not yet in `reports`.
    unfinished: AtomicUsize,
    /// Tasks that are blocked on a child that has not started.
    waiting_parents: AtomicUsize,
    is_over: AtomicBool,
    reports: Mutex<Vec<Report>>,
}

/// Who waits for a task to finish.
#[derive(Debug)]
pub(super) enum Waiter {
    Nobody,
    Client(usize),
    /// Wakes when the sender is dropped.
    Parent(#[expect(dead_code, reason = "held for its drop")] mpsc::Sender<()>),
}

/// The times of one task, since the load began.
#[derive(Clone, Copy, Debug)]
pub(super) struct Report {
    pub work: Work,
    pub submitted: Duration,
    /// When it started and finished, if it ran.
    pub ran: Option<(Duration, Duration)>,
    pub client: Option<usize>,
}

/// Reports when it is dropped, whether or not the pool ran it.
struct Task {
    stage: Arc<Stage>,
    waiter: Waiter,
    report: Report,
}

impl Stage {
    pub(super) fn new(submitter: Submitter, dependency: &Dependency) -> Arc<Self> {
        Arc::new(Self {
            began: Instant::now(),
            submitter,
            dependency: LiveDependency::new(dependency),
            unfinished: AtomicUsize::new(0),
            waiting_parents: AtomicUsize::new(0),
            is_over: AtomicBool::new(false),
            reports: Mutex::default(),
        })
    }

    pub(super) fn now(&self) -> Duration {
        self.began.elapsed()
    }

    pub(super) fn unfinished(&self) -> usize {
        self.unfinished.load(SeqCst)
    }

    pub(super) fn waiting_parents(&self) -> usize {
        self.waiting_parents.load(SeqCst)
    }

    /// Submits a task, and returns when it did so.
    pub(super) fn submit(self: &Arc<Self>, work: Work, waiter: Waiter) -> Duration {
        self.unfinished.fetch_add(1, SeqCst);
        let submitted = self.now();
        let client = match waiter {
            Waiter::Client(client) => Some(client),
            _ => None,
        };
        let report = Report {
            work,
            submitted,
            ran: None,
            client,
        };
        let task = Task {
            stage: Arc::clone(self),
            waiter,
            report,
        };
        self.submitter.submit(move || task.run());
        submitted
    }

    /// Exchanges the reports so far for an empty list.
    pub(super) fn swap_reports(&self, empty: &mut Vec<Report>) {
        std::mem::swap(&mut *self.reports.lock(), empty);
    }

    /// Makes the tasks that remain end without doing their work.
    pub(super) fn end(&self) {
        self.is_over.store(true, SeqCst);
        self.dependency.set_slots(usize::MAX);
    }
}

impl Task {
    fn run(mut self) {
        let stage = &self.stage;
        let started = stage.now();
        if let Waiter::Parent(_) = self.waiter {
            stage.waiting_parents.fetch_sub(1, SeqCst);
        }
        if stage.is_over.load(SeqCst) {
            return;
        }
        match self.report.work {
            Work::Sleep(time) => sleep(time),
            Work::Compute(time) => compute(time),
            Work::Both {
                compute: busy,
                sleep: blocked,
            } => {
                compute(busy);
                sleep(blocked);
            }
            Work::Dependency(time) => stage.dependency.call(time),
            Work::Call {
                compute: busy,
                call,
            } => {
                compute(busy);
                stage.dependency.call(call);
            }
            Work::Nested(time) => {
                let (child, finished) = mpsc::channel();
                stage.waiting_parents.fetch_add(1, SeqCst);
                stage.submit(Work::Sleep(time), Waiter::Parent(child));
                let _ = finished.recv();
            }
            Work::Chain { .. } | Work::Meet { .. } | Work::Delegate(_) => {
                unreachable!("only the reference test draws such work, and simulates it")
            }
        }
        self.report.ran = Some((started, stage.now()));
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.stage.reports.lock().push(self.report);
        self.stage.unfinished.fetch_sub(1, SeqCst);
    }
}
