//! One pool's life, and the checks at its end.

use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use futures::channel::oneshot;
use littlepool::stats::KindStats;
use littlepool::{Pool, Reason, Stats};

use crate::audit::Audit;
use crate::settings::{self, Features, NEVER_WOKEN};
use crate::stall::Stall;
use crate::submitter::{Submitter, never_ready};
use crate::support::{Count, OnDrop};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    WaitIdle,
    Shutdown,
    ShutdownTimeout,
    ShutdownInTask,
    Drop,
}

pub struct Round {
    pub description: String,
    pub pool: Pool,
    pub audit: Arc<Audit>,
    tasks: usize,
    ending: Ending,
    has: Features,
    has_hook: bool,
    /// Rises when the last of the pool's state has been dropped.
    freed: Count,
    rng: Rng,
}

pub struct Counts {
    pub accepted: u64,
    /// The tasks that gave no value, for each of [`Reason::ALL`]. A dropped pool tells none.
    pub reasons: Vec<u64>,
}

impl Round {
    pub fn new(seed: u64, tasks: usize) -> Self {
        use Ending::*;

        let (mut rng, audit, freed) = (Rng::with_seed(seed), Audit::new(tasks), Count::default());
        let ending = rng
            .choice([WaitIdle, Shutdown, ShutdownTimeout, ShutdownInTask, Drop])
            .unwrap();
        let has = Features {
            lanes: rng.bool(),
            kinds: rng.bool(),
            many_kinds: settings::one_in(&mut rng, 12),
            forks: settings::one_in(&mut rng, 3),
        };
        let has_hook = rng.bool() || ending == Drop || has.forks;
        let held = Mutex::new(OnDrop::new(freed.adder()));
        let mut builder = settings::pool(settings::room(tasks), &mut rng)
            .on_worker_stop(move || drop(held.lock()));
        if rng.bool() {
            let (starts, stops) = (Stall::for_starts(7), Stall::new(3));
            builder = (builder.on_worker_start(move || starts.pass()))
                .on_worker_stop(move || stops.pass());
        }
        if has_hook {
            let audit = Arc::clone(&audit);
            builder = builder.on_task_end(move |task| audit.report(task));
        }
        let description = format!("{tasks} tasks, {has:?}, ending: {ending:?}, {builder:?}");
        Self {
            description,
            pool: builder.build().unwrap(),
            audit,
            tasks,
            ending,
            has,
            has_hook,
            freed,
            rng,
        }
    }

    pub fn play(self) -> Counts {
        let Self {
            description,
            pool,
            audit,
            tasks,
            ending,
            has,
            has_hook,
            freed,
            mut rng,
        } = self;
        if matches!(ending, Ending::ShutdownTimeout | Ending::Drop) {
            (0..NEVER_WOKEN).for_each(|_| drop(pool.spawn(never_ready(audit.issue().unwrap()))));
        }
        let (wakes, requests) = mpsc::channel::<oneshot::Sender<()>>();
        let waker = thread::spawn(move || requests.into_iter().for_each(|wake| _ = wake.send(())));
        let mut submitter = || Submitter {
            pool: pool.clone(),
            has,
            audit: Arc::clone(&audit),
            wakes: wakes.clone(),
            rng: rng.fork(),
        };
        let others = [submitter(), submitter(), submitter()]
            .map(|other| thread::spawn(move || other.run(tasks)));
        // This thread stops early, so that the ending races the others' last tasks.
        let mut handles = submitter().run(tasks - tasks.min(2_000) / 2);
        drop(wakes);

        match ending {
            Ending::WaitIdle => pool.wait_idle(),
            Ending::Shutdown => pool.shutdown(),
            Ending::ShutdownTimeout => {
                drop(pool.shutdown_timeout(Duration::from_micros(rng.u64(..500))))
            }
            Ending::ShutdownInTask => {
                if let Some(token) = audit.issue() {
                    let inside = pool.clone();
                    pool.spawn_blocking(move || (inside.shutdown(), token.run()));
                }
            }
            Ending::Drop => {}
        }
        let pool = (ending != Ending::Drop).then_some(pool);
        others
            .into_iter()
            .for_each(|other| handles.extend(other.join().unwrap()));
        handles
            .into_iter()
            .for_each(|(id, handle)| audit.check(id, handle.join()));
        let stats = pool.map(|pool| {
            pool.wait_idle();
            (pool.stats(), pool.kinds())
        });
        waker.join().unwrap();
        while freed.get() == 0 {
            // The watchdog sets the limit, as it knows when the process was not running.
            thread::sleep(Duration::from_micros(100));
        }

        assert_eq!(
            audit.outstanding(),
            0,
            "values were not dropped: {description}"
        );
        let reported = audit.reported();
        if has_hook {
            assert_eq!(reported[..2], audit.ended(), "{description}");
        }
        match stats {
            Some((stats, kinds)) => {
                balance_kinds(&kinds, &stats, &description);
                balance(&stats, &audit, (has, has_hook), &description)
            }
            None => Counts {
                accepted: reported.iter().sum(),
                reasons: Vec::new(),
            },
        }
    }
}

fn balance(
    stats: &Stats,
    audit: &Audit,
    (has, has_hook): (Features, bool),
    description: &str,
) -> Counts {
    let outcomes = [stats.completed(), stats.panicked(), stats.cancelled()];
    let context = format!("\n{description}\n{stats}");
    let submitted = audit.issued() as u64 + audit.helpers().iter().sum::<u64>();
    let answered = stats.accepted() + stats.rejected();
    // No hook sees a helper that is rejected.
    assert!(
        answered == submitted || has.forks && answered > submitted,
        "{submitted}{context}"
    );
    assert!(stats.accepted() <= submitted, "{submitted}{context}");
    assert_eq!(
        [outcomes.iter().sum(), stats.sojourn().count()],
        [stats.accepted(); 2],
        "{context}"
    );
    assert_eq!(outcomes[..2], audit.ended(), "{context}");
    assert!(!has_hook || outcomes == audit.reported(), "{context}");
    assert_eq!((stats.queued(), stats.running()), (0, 0), "{context}");
    let count = |&reason| match reason {
        Reason::Panicked => stats.panicked(),
        _ => stats.cancelled_for(reason) + stats.rejected_for(reason),
    };
    Counts {
        accepted: stats.accepted(),
        reasons: Reason::ALL.iter().map(count).collect(),
    }
}

fn balance_kinds(kinds: &[KindStats], stats: &Stats, description: &str) {
    let sum = |count: fn(&KindStats) -> u64| kinds.iter().map(count).sum::<u64>();
    assert_eq!(
        [
            sum(KindStats::completed),
            sum(KindStats::failed),
            sum(|kind| (kind.queued() + kind.running()) as u64)
        ],
        [stats.completed(), stats.panicked(), 0],
        "{description}\n{stats}"
    );
}
