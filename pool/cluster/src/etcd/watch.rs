//! The thread that follows a key through outages, compactions and restores.

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::Duration;

use littlepool::{Pool, WeakPool};

use super::client::{Client, LATEST};
use super::gateway::Failure;
use super::messages::{Action, Event, KeyValue};
use super::settings::Settings;
use super::{Etcd, Reload};
use crate::Error;
use crate::series::Gauge;

const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// Longer, because each login costs etcd a password hash.
const REFUSAL_PAUSE: Duration = Duration::from_secs(2);

const CONNECTED: Gauge = Gauge {
    name: "littlepool_cluster_config_connected",
    help: "1 while the configuration's key in etcd is being watched.",
};
const REVISION: Gauge = Gauge {
    name: "littlepool_cluster_config_revision",
    help: "The etcd revision of the configuration that was last applied.",
};
const REJECTED: Gauge = Gauge {
    name: "littlepool_cluster_config_rejected",
    help: "1 while the configuration in etcd is bad or deleted, and so is not applied.",
};

type OnReload = Box<dyn FnMut(Result<Reload, Error>) + Send>;

/// Keeps [`Etcd::watch_config`] going. The watch ends when this is dropped, or the pool is.
/// Its threads end within a few seconds.
#[derive(Debug)]
#[must_use = "dropping it ends the watch"]
pub struct Watcher {
    _stop: mpsc::Sender<Infallible>,
}

/// The first read is on the thread too, because the caller may be inside an async runtime.
pub(super) fn start(
    etcd: Etcd,
    pool: &Pool,
    key: &str,
    on_reload: OnReload,
) -> Result<Watcher, Error> {
    let (pool, mut settings) = (pool.clone(), Settings::new(key));
    let (stop, stopped) = mpsc::channel();
    let (send_outcome, outcome) = mpsc::channel();
    let begin = move || {
        let mut client = Client::new(etcd, &settings.key)?;
        let mut first = client.read_from_any()?;
        let stored = first.kvs.pop();
        settings.apply(&pool, stored.as_ref())?;
        Ok(Watch {
            client,
            pool: pool.downgrade(),
            settings,
            on_reload,
            stopped,
            stored,
            seen_through: first.header.revision,
            is_rejected: false,
            outage: Vec::new(),
        })
    };
    let run = move || match begin() {
        Ok(watch) => {
            watch.publish();
            _ = send_outcome.send(Ok(()));
            watch.run();
        }
        Err(error) => _ = send_outcome.send(Err(error)),
    };
    let thread = thread::Builder::new().name("cluster-etcd".to_owned());
    thread
        .spawn(run)
        .map_err(|error| Error::new(format!("could not start a thread to watch etcd: {error}")))?;
    outcome
        .recv()
        .map_err(|_| Error::new("the thread that watches etcd panicked"))??;
    Ok(Watcher { _stop: stop })
}

struct Watch {
    client: Client,
    pool: WeakPool,
    settings: Settings,
    on_reload: OnReload,
    stopped: Receiver<Infallible>,
    /// The last value seen, good or bad.
    stored: Option<KeyValue>,
    /// Every change up to this revision has been handled.
    seen_through: u64,
    is_rejected: bool,
    /// The failures reported since the watch last worked.
    outage: Vec<Error>,
}

impl Watch {
    fn run(mut self) {
        while self.live_pool().is_some() {
            if let Err(failure) = self.catch_up().and_then(|()| self.follow()) {
                let pause = match failure {
                    Failure::Unavailable(_) => RETRY_PAUSE,
                    Failure::Refused(_) => REFUSAL_PAUSE,
                };
                let error = self.client.leave_member(failure);
                if !self.outage.contains(&error) {
                    self.outage.push(error.clone());
                    self.report(Err(error));
                }
                self.publish();
                _ = self.stopped.recv_timeout(pause);
            }
        }
        // A gauge cannot be withdrawn.
        CONNECTED.set(&self.settings.key, 0.0);
        REJECTED.set(&self.settings.key, 0.0);
    }

    /// Takes the current value if a watch would not bring it. That is so when it has not changed,
    /// and when etcd was restored from a backup, which turns its revisions back.
    fn catch_up(&mut self) -> Result<(), Failure> {
        let mut now = self.client.read(LATEST)?;
        let (revision, stored) = (now.header.revision, now.kvs.pop());
        let changed_at = stored
            .as_ref()
            .map_or(revision, |stored| stored.mod_revision);
        if changed_at <= self.seen_through {
            self.handle(stored, revision);
        }
        Ok(())
    }

    /// Handles each change in order, until the watch has to be made anew. A value changes only
    /// what it names, so skipping to the newest could lose a setting.
    fn follow(&mut self) -> Result<(), Failure> {
        for response in self.client.watch(self.seen_through + 1)? {
            let response = response?;
            if response.compact_revision > 0 {
                let oldest = self.client.read(response.compact_revision)?.kvs.pop();
                self.handle(oldest, response.compact_revision);
                break;
            }
            if response.canceled {
                return Err(Failure::Refused(response.cancel_reason));
            }
            self.outage.clear();
            for Event { action, kv } in response.events {
                let revision = kv.mod_revision;
                self.handle((action == Action::Put).then_some(kv), revision);
            }
            if self.live_pool().is_none() {
                break;
            }
            self.publish();
        }
        Ok(())
    }

    /// Takes what the key held at `revision`.
    fn handle(&mut self, stored: Option<KeyValue>, revision: u64) {
        self.seen_through = revision;
        if stored != self.stored
            && let Some(pool) = self.live_pool()
        {
            let result = self.settings.apply(&pool, stored.as_ref());
            drop(pool);
            (self.stored, self.is_rejected) = (stored, result.is_err());
            self.report(result);
        }
    }

    fn report(&mut self, result: Result<Reload, Error>) {
        self.publish();
        if self.live_pool().is_some() {
            // The panic hook has reported a panic, and the watch must outlast it.
            _ = catch_unwind(AssertUnwindSafe(|| (self.on_reload)(result)));
        }
    }

    fn publish(&self) {
        let key = &self.settings.key;
        CONNECTED.set(key, f64::from(self.outage.is_empty()));
        REVISION.set(key, self.settings.revision as f64);
        REJECTED.set(key, f64::from(self.is_rejected));
    }

    /// `None` once the watch should end.
    fn live_pool(&self) -> Option<Pool> {
        let is_wanted = self.stopped.try_recv() == Err(TryRecvError::Empty);
        self.pool.upgrade().filter(|_| is_wanted)
    }
}
