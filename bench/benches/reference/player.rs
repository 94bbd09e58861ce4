//! Plays tasks on littlepool or on tokio's blocking pool, and times each.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread::sleep;
use std::time::{Duration, Instant};

use littlepool::{Pool, Spawner};
use littlepool_bench::live;
use littlepool_bench::load::{Arrival, Wait, Work};
use parking_lot::{Condvar, Mutex};
use tokio::runtime::{self, Handle};

const KINDS: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];
/// A program hangs if none of its tasks ends for this long.
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// Each kind's tasks, and the maximum if one is set.
pub struct Script {
    pub kinds: Vec<Vec<Arrival>>,
    pub max: Option<usize>,
}

/// One task's times, since the script began. Its wait counts from when it was due, since tokio
/// starts its threads in the submitter's time.
#[derive(Clone, Copy)]
pub struct Timed {
    pub kind: usize,
    pub arrival: Arrival,
    pub started: Duration,
    pub finished: Duration,
}

enum Target {
    Littlepool(Spawner),
    Tokio(Handle),
}

struct Stage {
    target: Target,
    began: Instant,
    /// For each kind, the tasks that have come to a meeting.
    met: [(AtomicU32, Mutex<()>, Condvar); KINDS.len()],
}

impl Stage {
    /// The result waits for the task.
    fn spawn(&self, kind: usize, task: impl FnOnce() + Send + 'static) -> Box<dyn FnOnce()> {
        match &self.target {
            Target::Littlepool(spawner) => {
                let handle = spawner.task().kind(KINDS[kind]).spawn_blocking(task);
                Box::new(move || _ = handle.join())
            }
            Target::Tokio(runtime) => {
                let handle = runtime.spawn_blocking(task);
                Box::new(move || _ = futures::executor::block_on(handle))
            }
        }
    }

    fn perform(self: Arc<Self>, kind: usize, work: Work) {
        match work {
            Work::Compute(time) => live::compute(time),
            Work::Both {
                compute,
                sleep: time,
            } => {
                live::compute(compute);
                sleep(time);
            }
            Work::Nested(time) => self.wait_for_child(kind, Work::Sleep(time), Wait::Blocked),
            Work::Chain { links: 0, .. } => {}
            Work::Chain { links, wait } => {
                let links = links - 1;
                self.wait_for_child(kind, Work::Chain { links, wait }, wait);
            }
            Work::Meet { tasks, wait } => self.meet(kind, tasks, wait),
            other => sleep(other.length()),
        }
    }

    fn wait_for_child(self: Arc<Self>, kind: usize, work: Work, wait: Wait) {
        let (stage, (ends, ended)) = (Arc::clone(&self), mpsc::channel());
        let join = self.spawn(kind, move || {
            stage.perform(kind, work);
            _ = ends.send(());
        });
        while wait == Wait::Spinning && ended.try_recv().is_err() {}
        join();
    }

    fn meet(&self, kind: usize, tasks: u32, wait: Wait) {
        let (count, lock, changed) = &self.met[kind];
        let place = count.fetch_add(1, SeqCst) + 1;
        let last = place.next_multiple_of(tasks);
        while wait == Wait::Spinning && count.load(SeqCst) < last {}
        changed.wait_while(&mut lock.lock(), |()| count.load(SeqCst) < last);
        if place == last {
            changed.notify_all();
        }
    }
}

impl Script {
    pub fn on_littlepool(&self) -> anyhow::Result<Vec<Timed>> {
        let pool = match self.max {
            Some(max) => Pool::builder().workers(1..=max).build()?,
            None => Pool::new(),
        };
        let times = self.play(Target::Littlepool(pool.spawner()))?;
        pool.shutdown();
        Ok(times)
    }

    pub fn on_tokio(&self) -> anyhow::Result<Vec<Timed>> {
        let mut builder = runtime::Builder::new_current_thread();
        let runtime = builder
            .max_blocking_threads(self.max.unwrap_or(512))
            .build()?;
        self.play(Target::Tokio(runtime.handle().clone()))
    }

    fn play(&self, target: Target) -> anyhow::Result<Vec<Timed>> {
        let kinds = self.kinds.iter().enumerate();
        let mut tasks =
            Vec::from_iter(kinds.flat_map(|(kind, it)| it.iter().map(move |it| (kind, *it))));
        tasks.sort_by_key(|(_, arrival)| arrival.at);
        let (reports, reported) = mpsc::channel();
        let stage = Arc::new(Stage {
            target,
            began: Instant::now(),
            met: Default::default(),
        });
        for &(kind, arrival) in &tasks {
            sleep(arrival.at.saturating_sub(stage.began.elapsed()));
            let (own, reports, began) = (Arc::clone(&stage), reports.clone(), stage.began);
            drop(stage.spawn(kind, move || {
                let started = began.elapsed();
                own.perform(kind, arrival.work);
                let finished = began.elapsed();
                _ = reports.send(Timed {
                    kind,
                    arrival,
                    started,
                    finished,
                });
            }));
        }
        let next = |_| Ok(reported.recv_timeout(TIME_LIMIT)?);
        tasks.iter().map(next).collect()
    }
}
