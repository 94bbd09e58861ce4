//! Takes samples of a pool's threads, at a bounded cost.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use littlepool::Pool;
use littlepool::stats::RunningTask;
use parking_lot::Mutex;

use super::error::{LONGEST_PROFILE, MOST_PROFILES, WaitError};
use super::profile::{KindWaits, WaitProfile};
use super::stack::{Activity, RawStack};
use super::system::{self, Inspector};

/// A pause is this many times the CPU time of the round before it, so sampling takes 1% of a core.
const PAUSE_PER_COST: u32 = 99;
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
/// The runs are listed again after this many samples. A run that ends sooner is not counted.
const BATCH: usize = 128;
/// Symbols take tens of megabytes, and a good part of a second to load.
const KEPT_FOR: Duration = Duration::from_secs(60);

/// With when it was last used.
static INSPECTOR: Mutex<Option<(Inspector, Instant)>> = Mutex::new(None);
static PROFILES: AtomicUsize = AtomicUsize::new(0);

/// The right to take one profile.
pub(crate) struct Permit {
    length: Duration,
}

impl Permit {
    pub(crate) fn acquire(length: Duration) -> Result<Self, WaitError> {
        if length.is_zero() || length > LONGEST_PROFILE {
            return Err(WaitError::Length);
        }
        let one_more = |count| (count < MOST_PROFILES).then_some(count + 1);
        (PROFILES.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more))
            .map_err(|_| WaitError::Busy)?;
        Ok(Self { length })
    }

    /// `pools` lists the pools and their labels. `pause` sleeps, and says whether to go on.
    pub(crate) fn profile(
        self,
        pools: impl Fn() -> Vec<(String, Pool)>,
        mut pause: impl FnMut(Duration) -> bool,
    ) -> Result<WaitProfile, WaitError> {
        let (began, mut rounds) = (Instant::now(), 0);
        let mut kinds = HashMap::<_, (KindWaits, HashMap<_, u64>)>::new();
        refresh()?;
        loop {
            let cpu_time = system::thread_cpu_time();
            for (label, pool) in pools() {
                let mut names = None;
                for (task, activity) in round(&pool, |_| true)? {
                    let callback = task.name().filter(|_| task.kind().is_none());
                    let key = (label.clone(), task.kind(), callback.map(str::to_owned));
                    let (_, counts) = kinds.entry(key).or_insert_with(|| {
                        let names = names.get_or_insert_with(|| pool.kinds());
                        (KindWaits::of(&label, &task, names), HashMap::new())
                    });
                    *counts.entry(activity).or_default() += 1;
                }
            }
            rounds += 1;
            let cost = system::thread_cpu_time().saturating_sub(cpu_time);
            let left = self.length.saturating_sub(began.elapsed());
            let wanted = (cost * PAUSE_PER_COST).max(SHORTEST_PAUSE);
            // A round whose own pause would not fit is not begun.
            let is_last = left < 2 * wanted;
            if !pause(if is_last { left } else { wanted }) || is_last {
                break;
            }
        }
        let length = began.elapsed();
        let kinds = with_inspector(|inspector| {
            let mut resolve = |(raw, count): (Activity<RawStack>, u64)| {
                (raw.map(|raw| inspector.resolve(raw)), count)
            };
            let kinds = kinds.into_values().map(|(kind, counts)| KindWaits {
                samples: counts.into_iter().map(&mut resolve).collect(),
                ..kind
            });
            kinds.collect()
        })?;
        Ok(WaitProfile::new(kinds, rounds, length))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        PROFILES.fetch_sub(1, Ordering::Relaxed);
    }
}

/// What each of some runs does now.
#[cfg(feature = "server")]
pub(crate) fn snapshot(
    pool: &Pool,
    is_wanted: impl Fn(&RunningTask) -> bool,
) -> Result<Vec<(RunningTask, Activity<super::stack::Wait>)>, WaitError> {
    refresh()?;
    let samples = round(pool, is_wanted)?;
    with_inspector(|inspector| {
        let mut waits = HashMap::new();
        let mut wait = |raw: &RawStack| {
            let known = waits.entry(raw.clone());
            (known.or_insert_with(|| inspector.resolve(raw).wait())).clone()
        };
        let samples = samples.into_iter();
        samples
            .map(|(task, it)| (task, it.map(&mut wait)))
            .collect()
    })
}

/// Frees the symbols once nobody asks any more. Returns whether they are still kept.
pub(crate) fn release_if_unused() -> bool {
    INSPECTOR.try_lock().is_none_or(|mut inspector| {
        inspector.take_if(|(_, used_at)| used_at.elapsed() > KEPT_FOR);
        inspector.is_some()
    })
}

/// One sample of each wanted run.
fn round(
    pool: &Pool,
    is_wanted: impl Fn(&RunningTask) -> bool,
) -> Result<Vec<(RunningTask, Activity<RawStack>)>, WaitError> {
    let tasks = pool.running_tasks();
    let threads = tasks.iter().filter(|task| is_wanted(task));
    let threads = Vec::from_iter(threads.filter_map(RunningTask::thread_id));
    let mut samples = Vec::new();
    for batch in threads.chunks(BATCH) {
        let mut taken: HashMap<_, _> = with_inspector(|inspector| {
            let sample = |&thread| Some((thread, (Instant::now(), inspector.sample(thread)?)));
            batch.iter().filter_map(sample).collect()
        })?;
        // A sample belongs to a run only if that run began before it, and is still in progress.
        let listed_at = Instant::now();
        for task in pool.running_tasks() {
            if let Some((taken_at, activity)) = task.thread_id().and_then(|id| taken.remove(&id))
                && task.age() >= listed_at - taken_at
            {
                samples.push((task, activity));
            }
        }
    }
    Ok(samples)
}

/// The program may have loaded a library, or lost the right to look.
fn refresh() -> Result<(), WaitError> {
    let mut slot = INSPECTOR.lock();
    let inspector = Inspector::refreshed(slot.take().map(|(inspector, _)| inspector));
    *slot = Some((inspector.map_err(WaitError::Unavailable)?, Instant::now()));
    Ok(())
}

fn with_inspector<T>(work: impl FnOnce(&mut Inspector) -> T) -> Result<T, WaitError> {
    let mut slot = INSPECTOR.lock();
    let mut inspector = match slot.take() {
        Some((inspector, _)) => inspector,
        None => Inspector::refreshed(None).map_err(WaitError::Unavailable)?,
    };
    let result = work(&mut inspector);
    *slot = Some((inspector, Instant::now()));
    Ok(result)
}
