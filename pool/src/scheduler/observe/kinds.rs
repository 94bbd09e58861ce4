//! Reading a pool's kinds.
//!
//! A kind's figures have three sources: the entries that workers have recorded, the runs that they
//! are in, and what the lanes have queued or turned away.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::clock::{self, Nanos};
use crate::kind::{ByKind, KindId};
use crate::lane::{KindAdmissions, Lanes};
use crate::scheduler::shared::Shared;
use crate::sizing::reading::{FinishedRun, KindReading, RunInProgress};
use crate::stats::{Counts, KindStats};

/// A wrap-up that has lasted this long counts as a run in progress for sizing.
const SLOW_WRAP_UP: Nanos = 1_000_000;

/// Gives sizing its readings, at a cost that does not grow with the kinds that are idle.
#[derive(Default)]
pub(crate) struct KindReader {
    latest: ByKind<Latest>,
    with_runs: Vec<KindId>,
}

#[derive(Default)]
struct Latest {
    counts: Counts,
    admissions: KindAdmissions,
    finished: Vec<FinishedRun>,
    running: Vec<RunInProgress>,
}

impl KindReader {
    /// The kinds that have runs, or have had any since they were last read; and the pool's counts.
    pub(super) fn read(&mut self, shared: &Arc<Shared>, now: Nanos) -> (Vec<KindReading>, Counts) {
        let latest = &mut self.latest;
        // Arrivals are read first. A run that came and started in between would else look queued.
        (shared.lanes().kind_admissions())
            .take_changes(|kind, admissions| latest.change(kind).admissions = *admissions);

        let mut books = shared.ledger.gather();
        books.kinds.take_changes(|kind, new| {
            let finished = new
                .long_runs
                .drain(..)
                .map(|(started_at, time)| FinishedRun {
                    started: shared.age(started_at),
                    length: Duration::from_nanos(time),
                });
            let latest = latest.change(kind);
            (latest.counts, latest.finished) = (new.counts, finished.collect());
        });
        let mut total = books.total;
        for meter in books.meters() {
            let wrap_up = || meter.slow_wrap_up(now.saturating_sub(SLOW_WRAP_UP));
            if let Some(run) = meter.run_in_progress().or_else(wrap_up) {
                total.add_in_progress(&run);
                latest.change(run.kind).running.push(RunInProgress {
                    started: shared.age(run.started_at),
                    thread: meter.thread_id,
                });
            }
        }
        drop(books);

        self.with_runs
            .drain(..)
            .for_each(|kind| _ = latest.change(kind));
        let mut readings = Vec::new();
        latest.take_changes(|id, latest| {
            let (counts, admissions) = (latest.counts, latest.admissions);
            readings.push(KindReading {
                id,
                max_running: None,
                backlog: counts
                    .backlog(admissions.queued)
                    .saturating_sub(latest.running.len()),
                running: std::mem::take(&mut latest.running),
                oldest_ready: Duration::ZERO,
                runs_finished: counts.runs_finished,
                turned_away: admissions.turned_away,
                finished_time: clock::total(counts.finished_time),
                finished: std::mem::take(&mut latest.finished),
                cpu: counts.cpu.recent(),
            });
        });
        let lanes = shared.lanes();
        let oldest_ready = oldest_ready_ages(&lanes, now);
        for kind in &mut readings {
            kind.max_running = lanes.users_cap(kind.id);
            kind.oldest_ready = oldest_ready(kind.id, kind.backlog);
            if kind.backlog + kind.running.len() > 0 {
                self.with_runs.push(kind.id);
            }
        }
        (readings, total)
    }
}

/// Gives the age of a kind's oldest ready run, from its id and its backlog.
fn oldest_ready_ages(lanes: &Lanes, now: Nanos) -> impl Fn(KindId, usize) -> Duration {
    let of_free_kinds = lanes.oldest_due_at(None);
    move |kind, backlog| {
        let ready_at = match lanes.most_running(kind) {
            _ if backlog == 0 => None,
            Some(_) => lanes.oldest_due_at(Some(kind)),
            None => of_free_kinds,
        };
        clock::since(ready_at, now)
    }
}

/// The kinds that have had the most worker time, busiest first, and all that are at a limit.
pub(crate) fn busiest_kinds(shared: &Arc<Shared>, most: usize) -> Vec<KindStats> {
    let kinds = 0..shared.kinds.count();
    let limits = BTreeMap::from_iter(shared.status.conclusions().kind_limits);
    let queued: Vec<_> = {
        let mut lanes = shared.lanes();
        let admissions = lanes.kind_admissions();
        let queued = |kind| admissions.get(kind).map_or(0, |it| it.queued);
        kinds.clone().map(queued).collect()
    };

    let books = shared.ledger.gather();
    let counts = |kind| {
        (
            kind,
            books
                .kinds
                .get(kind)
                .map(|it| it.counts)
                .unwrap_or_default(),
        )
    };
    let mut chosen: Vec<_> = kinds.map(counts).collect();
    for run in books.meters().filter_map(|meter| meter.run_in_progress()) {
        // A kind may be newer than the list.
        if let Some((_, counts)) = chosen.get_mut(usize::from(run.kind)) {
            counts.add_in_progress(&run);
        }
    }
    drop(books);

    let (now, mut ranks) = (clock::now(), 0..);
    chosen.sort_by_cached_key(|(_, counts)| Reverse(counts.run_time(now)));
    chosen.retain(|(kind, _)| ranks.next() < Some(most) || limits.contains_key(kind));
    let times = shared.ledger.times_of(chosen.iter().map(|&(kind, _)| kind));
    let stats = chosen
        .into_iter()
        .zip(times)
        .map(|((id, counts), times)| KindStats {
            id,
            identity: shared.kinds.identity(id),
            limit: limits.get(&id).copied(),
            max_running: None,
            oldest_ready_age: Duration::ZERO,
            queued: counts.backlog(queued[usize::from(id)]),
            busy_time: clock::total(counts.run_time(now)),
            counts,
            times,
        });
    let mut stats: Vec<_> = stats.collect();

    let lanes = shared.lanes();
    let oldest_ready = oldest_ready_ages(&lanes, now);
    for kind in &mut stats {
        kind.max_running = lanes.most_running(kind.id);
        kind.oldest_ready_age = oldest_ready(kind.id, kind.queued);
    }
    stats
}
