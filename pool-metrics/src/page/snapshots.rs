//! What a pool's troubled runs wait in, sampled at a bounded rate however many people look.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use littlepool::Pool;
use littlepool::stats::RunningTask;

use crate::waits::stack::{Activity, Wait};
use crate::waits::{WaitError, sampler};

const RENEW_AFTER: Duration = Duration::from_millis(1500);
/// In a process that is starved of CPU, a sample is some seconds old when it is first shown.
const SHOWN_FOR: Duration = Duration::from_secs(15);
/// Loading symbols can take longer, and must hold up neither the page nor a scrape.
const PATIENCE: Duration = Duration::from_millis(300);

#[derive(Default)]
pub(crate) struct Snapshots {
    latest: Option<Arc<Snapshot>>,
    next: Option<Receiver<Snapshot>>,
}

pub(super) struct Snapshot {
    pub at: Instant,
    pub runs: Result<Vec<(RunningTask, Activity<Wait>)>, WaitError>,
}

impl Snapshots {
    /// A recent sample of the stuck runs, the slow hooks, and the runs of these kinds.
    pub(super) fn get(&mut self, pool: &Pool, kinds: BTreeSet<usize>) -> Option<Arc<Snapshot>> {
        self.receive(Duration::ZERO);
        if self.next.is_none() && self.younger_than(RENEW_AFTER).is_none() {
            let (pool, (sender, receiver)) = (pool.clone(), mpsc::channel());
            let is_wanted = move |task: &RunningTask| {
                task.is_stuck() || task.kind().is_none_or(|kind| kinds.contains(&kind))
            };
            let take = move || {
                let (at, runs) = (Instant::now(), sampler::snapshot(&pool, is_wanted));
                let _ = sender.send(Snapshot { at, runs });
            };
            // The page must work in a process that can start no thread.
            let started = (thread::Builder::new().name("metrics-waits".to_owned())).spawn(take);
            self.next = started.is_ok().then_some(receiver);
            self.receive(PATIENCE);
        }
        self.younger_than(SHOWN_FOR)
    }

    fn younger_than(&self, age: Duration) -> Option<Arc<Snapshot>> {
        self.latest.clone().filter(|it| it.at.elapsed() < age)
    }

    fn receive(&mut self, patience: Duration) {
        let result = self.next.as_ref().map(|next| next.recv_timeout(patience));
        match result {
            Some(Ok(snapshot)) => (self.latest, self.next) = (Some(Arc::new(snapshot)), None),
            Some(Err(RecvTimeoutError::Disconnected)) => self.next = None,
            Some(Err(RecvTimeoutError::Timeout)) | None => {}
        }
    }
}
