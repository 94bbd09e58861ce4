//! The answer, in a sentence or two: what holds the target, with how many workers, at what saving.

use std::time::Duration;

use super::policy::PolicyName;
use super::results::Run;
use crate::figures::{count, number, percent, short, time};
use crate::outcome::Outcome;

/// `runs` starts with the chosen policy's.
pub fn of(runs: &[Run], target: Duration) -> String {
    let (chosen, target) = (&runs[0], time(target));
    let baseline = runs.iter().find(|run| run.policy == PolicyName::FixedBest);
    let (name, outcome) = (&chosen.name, &chosen.outcome);
    if chosen.holds() {
        let saving = saving(chosen, baseline).unwrap_or_default();
        return format!(
            "{name} holds the {target} target with {}.{saving}",
            workers(outcome)
        );
    }
    let miss = if chosen.is_complete {
        format!(
            "{name} misses the {target} target: {} of tasks wait longer, and the p99 wait is {}.",
            percent(outcome.missed as f64 / outcome.tasks.max(1) as f64),
            time(outcome.wait_p99)
        )
    } else {
        format!("{name} never finishes some tasks, so it misses the {target} target.")
    };
    // Of equals, the best fixed pool is named: it is the one that needs no comparison.
    let cost = |run: &&Run| {
        (
            run.outcome.worker_seconds.to_bits(),
            run.policy != PolicyName::FixedBest,
        )
    };
    let remedy = match (
        runs.iter().filter(|run| run.holds()).min_by_key(cost),
        baseline,
    ) {
        (Some(best), _) if best.policy == PolicyName::FixedBest => {
            format!(
                " The smallest fixed pool that holds it has {}.",
                workers(&best.outcome)
            )
        }
        (Some(best), _) => {
            let saving = saving(best, baseline).unwrap_or_default();
            format!(
                " {} holds it with {}.{saving}",
                best.name,
                workers(&best.outcome)
            )
        }
        (None, Some(baseline)) => none_holds(baseline),
        (None, None) if runs.len() > 1 => " No other policy here holds it.".to_owned(),
        (None, None) => String::new(),
    };
    miss + &remedy
}

fn workers(outcome: &Outcome) -> String {
    let (mean, peak) = (
        short(outcome.mean_workers),
        count(outcome.peak_workers as u64),
    );
    match outcome.peak_workers {
        1 if mean == peak => "1 worker".to_owned(),
        _ if mean == peak => format!("{peak} workers"),
        _ => format!(
            "{} workers on average and {peak} at the peak",
            number(outcome.mean_workers)
        ),
    }
}

fn saving(run: &Run, baseline: Option<&Run>) -> Option<String> {
    let baseline = baseline?;
    if run.policy == PolicyName::FixedBest {
        return Some(" No smaller fixed pool holds it.".to_owned());
    }
    if !baseline.holds() {
        return Some(none_holds(baseline));
    }
    let change =
        (100.0 * (run.outcome.worker_seconds / baseline.outcome.worker_seconds - 1.0)).round();
    let comparison = match change {
        ..0.0 => format!("{}% fewer worker-seconds than", -change),
        1.0.. => format!("{}% more worker-seconds than", short(change)),
        _ => "as many worker-seconds as".to_owned(),
    };
    Some(format!(
        " That is {comparison} the smallest fixed pool that holds it, which has {}.",
        workers(&baseline.outcome)
    ))
}

fn none_holds(baseline: &Run) -> String {
    let most = count(baseline.outcome.peak_workers as u64);
    format!(" No fixed pool of up to {most} workers holds it.")
}
