//! An account of every task, kept apart from the pool's own.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};

use littlepool::stats::{Outcome, TaskReport};
use littlepool::{JoinError, Reason};

use crate::forks;
use crate::stall::Stall;

/// What can happen to a task, each at most once.
const STARTED: u8 = 1;
const RETURNED: u8 = 1 << 1;
const PANICKED: u8 = 1 << 2;
const DROPPED: u8 = 1 << 3;
const OUTPUT_DROPPED: u8 = 1 << 4;

pub struct Audit {
    tasks: Vec<AtomicU8>,
    issued: AtomicUsize,
    /// The outcomes that the task-end hook was given.
    reported: [AtomicU64; 3],
    /// Those of them that were of the pool's own tasks for a fork.
    helpers: [AtomicU64; 3],
    /// Shared by the tasks, their destructors, the task-end hook and joiners' wakers.
    pub stall: Stall,
}

impl Audit {
    pub fn new(tasks: usize) -> Arc<Self> {
        Arc::new(Self {
            tasks: (0..tasks).map(|_| AtomicU8::new(0)).collect(),
            issued: AtomicUsize::new(0),
            reported: Default::default(),
            helpers: Default::default(),
            stall: Stall::new(tasks.clamp(500, 100_000)),
        })
    }

    /// `None` once the round has had all its tasks.
    pub fn issue(self: &Arc<Self>) -> Option<Token> {
        let id = self.issued.fetch_add(1, Relaxed);
        (id < self.tasks.len()).then(|| Token {
            audit: Arc::clone(self),
            id,
        })
    }

    pub fn issued(&self) -> usize {
        self.issued.load(Relaxed).min(self.tasks.len())
    }

    pub fn report(&self, task: &TaskReport) {
        let index = match task.outcome() {
            Outcome::Completed => 0,
            Outcome::Panicked => 1,
            _ => 2,
        };
        self.stall.pass();
        self.reported[index].fetch_add(1, Relaxed);
        self.helpers[index].fetch_add(forks::is_helper(task).into(), Relaxed);
    }

    pub fn helpers(&self) -> [u64; 3] {
        self.helpers.each_ref().map(|count| count.load(Relaxed))
    }

    /// Completed, panicked and cancelled, by the hook's account.
    pub fn reported(&self) -> [u64; 3] {
        self.reported.each_ref().map(|count| count.load(Relaxed))
    }

    /// Completed and panicked, by the tasks' own account, with the helpers.
    pub fn ended(&self) -> [u64; 2] {
        let count = |event| self.histories().filter(|it| it & event != 0).count() as u64;
        let [completed, panicked, _] = self.helpers();
        [count(RETURNED) + completed, count(PANICKED) + panicked]
    }

    /// The tasks that have not been dropped, or whose output has not.
    pub fn outstanding(&self) -> usize {
        let is_settled = |history: &u8| {
            history & DROPPED != 0 && (history & RETURNED == 0) == (history & OUTPUT_DROPPED == 0)
        };
        self.histories()
            .filter(|history| !is_settled(history))
            .count()
    }

    /// Checks what a handle gave against what its task did.
    pub fn check(&self, id: usize, result: Result<Output, JoinError>) {
        let history = self.tasks[id].load(Acquire);
        let is_consistent = match &result {
            Ok(output) => output.id == id && history == STARTED | RETURNED | DROPPED,
            Err(error) if error.is_panic() => history == STARTED | PANICKED | DROPPED,
            Err(error)
                if matches!(error.reason(), Reason::Aborted | Reason::Shutdown)
                    && !error.is_rejected() =>
            {
                history & !STARTED == DROPPED
            }
            Err(_) => history == DROPPED,
        };
        if !is_consistent {
            fail(&format!(
                "task {id} has the history {history:#07b}, and its handle gave {:?}",
                result.map(|output| output.id)
            ));
        }
    }

    fn histories(&self) -> impl Iterator<Item = u8> {
        self.tasks[..self.issued()]
            .iter()
            .map(|task| task.load(Acquire))
    }

    fn note(&self, id: usize, event: u8) {
        let history = self.tasks[id].fetch_or(event, AcqRel);
        if history & event != 0 {
            fail(&format!("event {event:#07b} happened twice to task {id}"));
        }
    }
}

/// A panic inside a task would be caught, and taken for part of the load.
pub fn fail(message: &str) -> ! {
    use std::io::Write;

    // Unlike `eprintln!`, this is not captured, and so outlives the exit.
    _ = writeln!(std::io::stderr(), "stress test failed: {message}");
    std::process::exit(1)
}

/// What a task captures.
pub struct Token {
    pub audit: Arc<Audit>,
    pub id: usize,
}

impl Token {
    pub fn start(&self) {
        self.audit.note(self.id, STARTED);
        self.audit.stall.pass();
    }

    /// One task in 64 panics, without the panic hook's noise.
    pub fn end(self) -> Output {
        if self.id % 64 == 7 {
            self.audit.note(self.id, PANICKED);
            std::panic::resume_unwind(Box::new(()));
        }
        self.audit.note(self.id, RETURNED);
        Output {
            audit: Arc::clone(&self.audit),
            id: self.id,
        }
    }

    pub fn run(self) -> Output {
        self.start();
        self.end()
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        self.audit.stall.pass();
        self.audit.note(self.id, DROPPED);
    }
}

/// What a task returns.
pub struct Output {
    audit: Arc<Audit>,
    pub id: usize,
}

impl Drop for Output {
    fn drop(&mut self) {
        self.audit.stall.pass();
        self.audit.note(self.id, OUTPUT_DROPPED);
    }
}
