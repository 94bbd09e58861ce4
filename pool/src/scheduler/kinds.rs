//! Holding a pool's kinds, and reading them for sizing and for users.
//!
//! A kind's figures have three sources: the entries that workers have recorded, the runs that they
//! are in, and what the lanes have queued or turned away.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::Shared;
use crate::clock::{self, Nanos};
use crate::kind::{ByKind, KindId};
use crate::lane::KindAdmissions;
use crate::sizing::reading::{Hold, KindReading};
use crate::stats::{Detail, KindCounts, KindStats, WrapUp};

/// Replaces the holds, and wakes a worker for whatever that releases.
pub(crate) fn hold(shared: &Arc<Shared>, holds: Vec<Hold>) {
    shared.change_lanes(|lanes| lanes.set_holds(holds, &shared.kind_flags, clock::now()));
}

/// With no hold, a kind that has no run in progress matters little to sizing. So it is read less
/// often the more kinds there are: once in this time for each, which bounds the cost of a look.
const READ_EVERY: Nanos = 100_000;

/// Gives sizing its readings, at a cost that does not grow with the kinds that are idle.
#[derive(Default)]
pub(crate) struct KindReader {
    latest: ByKind<Latest>,
    unsettled: Vec<KindId>,
}

#[derive(Default)]
struct Latest {
    counts: KindCounts,
    admissions: KindAdmissions,
    /// When it must be read even if it has no run in progress.
    due_at: Nanos,
}

impl KindReader {
    /// The kinds that have runs, or have had any since they were last read.
    pub(crate) fn read(
        &mut self,
        shared: &Arc<Shared>,
        wrap_ups: &[WrapUp],
        has_holds: bool,
        now: Nanos,
    ) -> Vec<KindReading> {
        let latest = &mut self.latest;
        // Arrivals are read first. A run that came and started in between would else look queued.
        (shared.lanes().kind_admissions(now))
            .take_changes(|kind, admissions| latest.change(kind).admissions = *admissions);
        let mut in_progress = shared
            .ledger
            .read_kinds(Detail::Counts, |tallies, in_progress| {
                tallies.take_changes(|kind, tally| latest.change(kind).counts = tally.counts);
                in_progress
            });
        in_progress.sort_unstable_by_key(|run| run.kind);
        for kind in (wrap_ups.iter().map(|it| it.kind)).chain(in_progress.iter().map(|it| it.kind))
        {
            latest.change(kind).due_at = 0;
        }
        self.unsettled
            .drain(..)
            .for_each(|kind| _ = latest.change(kind));

        let (mut readings, pause) = (Vec::new(), READ_EVERY * latest.changes() as Nanos);
        latest.take_changes(|id, latest| {
            if now < latest.due_at && !has_holds {
                return self.unsettled.push(id);
            }
            let (mut counts, admissions) = (latest.counts, latest.admissions);
            let later = &in_progress[in_progress.partition_point(|run| run.kind < id)..];
            let own = later.iter().take_while(|run| run.kind == id);
            own.for_each(|run| counts.add_in_progress(run));
            let runs = counts.runs;
            let running =
                runs.running.count as usize + wrap_ups.iter().filter(|it| it.kind == id).count();
            latest.due_at = if running > 0 { 0 } else { now + pause };
            readings.push(KindReading {
                id,
                running,
                backlog: counts.backlog(admissions.queued),
                runs_started: runs.finished + runs.running.count,
                runs_finished: runs.finished,
                runs_over_target: runs.over_target,
                turned_away: admissions.turned_away,
                wait_time: clock::total(runs.wait_time),
                finished_time: clock::total(runs.finished_time),
                running_time: clock::total(runs.running.age(now)),
                cpu: counts.cpu.recent(),
            });
        });
        let with_runs = readings.iter().filter(|it| it.running + it.backlog > 0);
        self.unsettled.extend(with_runs.map(|it| it.id));
        readings
    }
}

/// The kinds that have had the most worker time, busiest first, and all that are at a limit.
pub(crate) fn busiest(shared: &Arc<Shared>, most: usize) -> Vec<KindStats> {
    let (now, kinds) = (clock::now(), 0..shared.kinds.count());
    let limits = BTreeMap::from_iter(shared.status.conclusions().kind_limits);
    let queued: Vec<_> = {
        let mut lanes = shared.lanes();
        let admissions = lanes.kind_admissions(now);
        let queued = |kind| admissions.get(kind).map_or(0, |it| it.queued);
        kinds.clone().map(queued).collect()
    };
    let chosen: Vec<_> = shared
        .ledger
        .read_kinds(Detail::Everything, |tallies, in_progress| {
            let counts = |kind| {
                (
                    kind,
                    tallies.get(kind).map(|it| it.counts).unwrap_or_default(),
                )
            };
            let mut all: Vec<_> = kinds.map(counts).collect();
            for run in &in_progress {
                // A kind may be newer than the list.
                if let Some((_, counts)) = all.get_mut(usize::from(run.kind)) {
                    counts.add_in_progress(run);
                }
            }
            all.sort_by_cached_key(|(_, it)| {
                Reverse(it.runs.finished_time + it.runs.running.age(now))
            });
            let ranked = all.into_iter().enumerate();
            let chosen =
                ranked.filter(|(rank, (kind, _))| *rank < most || limits.contains_key(kind));
            let copy = |(_, (kind, counts))| {
                let mut tally = tallies.get(kind).cloned().unwrap_or_default();
                tally.counts = counts;
                (kind, tally)
            };
            chosen.map(copy).collect()
        });
    let stats = chosen.into_iter().map(|(kind, tally)| {
        let backlog = tally.counts.backlog(queued[usize::from(kind)]);
        let limit = limits.get(&kind).copied();
        let identity = shared.kinds.identity(kind);
        let mut stats = KindStats::new(kind, identity, &tally, backlog, limit, now);
        let status = shared.status.conclusions();
        let hold = status.holds.iter().find(|hold| hold.kinds.contains(&kind));
        stats.max_running = hold.map(|hold| hold.most_running);
        let oldest = status
            .oldest_ready_at
            .filter(|_| backlog > 0 && (hold.is_some() || status.holds.is_empty()));
        stats.oldest_ready_age = clock::total(oldest.map_or(0, |at| now.saturating_sub(at)).into());
        stats
    });
    stats.collect()
}
