//! Gives a simulated run to the rules of `Pool::diagnosis`.
//!
//! The counts are those of the whole run, and the state is that of a kind's worst moment. The
//! simulator also knows what each run waits for, which a live pool must find out by testing.

use std::time::Duration;

use littlepool::diagnosis::Cause;
use littlepool::diagnosis::unstable::{Figures, KindFigures, diagnose};
use littlepool::sizing::Limit;

use super::run::KindRun;
use crate::sim::{MixOutcome, Moment, Watch};
use crate::trace::Kind;

/// `pool` has the settings, and `kinds` the names.
pub fn of_kinds(
    outcome: &MixOutcome,
    watch: &Watch,
    kinds: &[Kind],
    pool: &Figures,
) -> Vec<KindRun> {
    let run = |(id, kind): (usize, &Kind)| KindRun {
        id,
        name: kind.name.clone(),
        outcome: outcome.by_kind()[id].clone(),
        saturated: watch.kinds.get(id).and_then(|it| it.saturated()),
        findings: Vec::new(),
    };
    let mut runs = Vec::from_iter(kinds.iter().enumerate().map(run));
    let misses = Vec::from_iter(runs.iter().map(KindRun::misses));
    for (id, seen) in watch.kinds.iter().enumerate().filter(|&(id, _)| misses[id]) {
        let of_kind = |(run, kind)| figures(run, kind, &seen.worst, watch.cores);
        let mut findings = diagnose(&Figures {
            window: outcome.whole.elapsed,
            workers: seen.worst.workers,
            worker_starts: outcome.whole.thread_starts,
            kinds: runs.iter().zip(kinds).map(of_kind).collect(),
            ..pool.clone()
        });
        // A kind that holds the target is named only if it takes the workers of one that does not.
        findings.retain(|it| it.cause() == Cause::Maximum || it.kind().is_none_or(|id| misses[id]));
        runs[id].findings = findings;
    }
    runs
}

fn figures(run: &KindRun, kind: &Kind, moment: &Moment, cores: f64) -> KindFigures {
    let state = moment.kinds.get(run.id).copied().unwrap_or_default();
    let outcome = &run.outcome;
    let busy_time = outcome.total_until(Duration::MAX, |point| point.offered_load);
    let mut figures = KindFigures {
        id: run.id,
        name: kind.name.clone(),
        location: kind.location.clone(),
        limit: state.limit,
        max_running: state.max_running,
        running: state.running,
        queued: state.queued,
        oldest_ready_age: state.oldest_ready,
        runs: outcome.tasks,
        late_runs: outcome.missed,
        busy_time: Duration::try_from_secs_f64(busy_time).unwrap_or_default(),
        ..KindFigures::default()
    };
    // A pool that is full of runs that wait for one thing is not too small.
    let now = moment.bottleneck(&state, cores);
    let crowded = now.filter(|it| 2 * it.waiting >= moment.running());
    if let Some(bottleneck) = run.saturated.or(crowded) {
        figures.limit = Some(bottleneck.limit);
        figures.max_running = state.max_running.filter(|_| state.limit == figures.limit);
        if state.queued == 0 {
            // Its queue is inside its runs. Little's law gives the wait.
            figures.queued = now
                .map_or(0, |it| it.waiting)
                .max(bottleneck.waiting)
                .max(1);
            let share = figures.queued as f64 / outcome.tasks.max(1) as f64;
            figures.oldest_ready_age = outcome.elapsed.mul_f64(share.min(1.0));
        }
    }
    match (figures.limit, state.slots) {
        // It has no dependency, so this is a test that began because the pool was full.
        (Some(Limit::Downstream), 0) if outcome.limits.contains(&Limit::Maximum) => {
            (figures.limit, figures.max_running) = (Some(Limit::Maximum), None);
        }
        (Some(Limit::Downstream), slots @ 1..) => figures.slots = Some(slots),
        _ => {}
    }
    figures
}
