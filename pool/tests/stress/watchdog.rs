//! Ends the process with a report when a round stops making progress.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use littlepool::WeakPool;

use crate::audit::{Audit, fail};
use crate::round::Round;
use crate::support::{PATIENCE, without_hanging};

/// Time is counted in ticks, so that a process that was suspended is not taken for one that hangs.
const TICK: Duration = Duration::from_millis(500);

struct Subject {
    description: String,
    pool: WeakPool,
    audit: Arc<Audit>,
}

pub struct Watchdog {
    subjects: Option<Sender<Subject>>,
    thread: Option<JoinHandle<()>>,
}

impl Watchdog {
    pub fn start() -> Self {
        let (subjects, news) = mpsc::channel::<Subject>();
        let watch = move || {
            let Ok(mut subject) = news.recv() else { return };
            let (mut issued, mut stalled) = (0, Duration::ZERO);
            loop {
                match news.recv_timeout(TICK) {
                    Ok(next) => (subject, stalled) = (next, Duration::ZERO),
                    Err(RecvTimeoutError::Disconnected) => return,
                    Err(_) if issued != subject.audit.issued() => {
                        (issued, stalled) = (subject.audit.issued(), Duration::ZERO)
                    }
                    Err(_) if stalled < PATIENCE => stalled += TICK,
                    Err(_) => fail(&subject.report()),
                }
            }
        };
        Self {
            subjects: Some(subjects),
            thread: Some(thread::spawn(watch)),
        }
    }

    pub fn follow(&self, round: &Round) {
        let subject = Subject {
            description: round.description.clone(),
            pool: round.pool.downgrade(),
            audit: Arc::clone(&round.audit),
        };
        self.subjects.as_ref().unwrap().send(subject).unwrap();
    }
}

/// Joins the thread, so that a leak checker finds nothing of it.
impl Drop for Watchdog {
    fn drop(&mut self) {
        self.subjects = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Subject {
    fn report(self) -> String {
        let Self {
            description,
            pool,
            audit,
        } = self;
        let describe = move || {
            let pool = pool.upgrade()?;
            let lanes = pool
                .lanes()
                .into_iter()
                .map(|lane| format!("\n{lane:?}\n{}", lane.stats()));
            Some(format!("{}{}", pool.stats(), lanes.collect::<String>()))
        };
        // The pool's locks may be what hangs.
        let state = std::panic::catch_unwind(|| without_hanging(describe))
            .unwrap_or_else(|_| Some("reading it hangs too".into()));
        let (outstanding, issued) = (audit.outstanding(), audit.issued());
        format!(
            "it hangs with {outstanding} of {issued} tasks outstanding: {description}\n{}",
            state.as_deref().unwrap_or("the pool was dropped")
        )
    }
}
