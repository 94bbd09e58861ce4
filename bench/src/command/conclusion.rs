//! The answer in a few sentences: what holds or misses the target, why, and what to change.

use littlepool::diagnosis::{Cause, Finding};
use littlepool::sizing::Limit;

use super::mix::Mix;
use super::policy::PolicyName;
use super::run::{KindRun, Run, late_share};
use super::source::Source;
use crate::figures::{count, number, percent, short, time};
use crate::outcome::Outcome;
use crate::sim::Bottleneck;

const FINDINGS_SHOWN: usize = 4;

/// `runs` starts with the chosen policy's. Each line is a paragraph.
pub fn of(runs: &[Run], source: &Source) -> String {
    let (chosen, target) = (&runs[0], time(source.target));
    let baseline = runs.iter().find(|run| run.policy == PolicyName::FixedBest);
    // Of equals, the best fixed pool is named: it is the one that needs no comparison.
    let cost = |run: &&Run| {
        (
            run.outcome.worker_seconds.to_bits(),
            run.policy != PolicyName::FixedBest,
        )
    };
    let cheapest = runs.iter().filter(|run| run.holds()).min_by_key(cost);
    if chosen.holds() {
        let (name, workers) = (&chosen.name, workers(&chosen.outcome));
        // The best fixed pool is named in any case.
        let is_cheaper = |it: &&Run| {
            it.holds() && it.policy != PolicyName::FixedBest && change(it, chosen) < 0.0
        };
        let cheaper = runs.iter().filter(is_cheaper).min_by_key(cost).map(|best| {
            let (workers, saved) = (self::workers(&best.outcome), -change(best, chosen));
            format!(
                " {} holds it for {saved}% less than {name}, with {workers}.",
                best.name
            )
        });
        let (saving, cheaper) = (saving(chosen, baseline), cheaper.unwrap_or_default());
        return format!("{name} holds the {target} target with {workers}.{saving}{cheaper}");
    }
    // The best fixed pool is the smallest that either holds the target or saturates something.
    let saturated = runs.iter().find_map(Run::saturated);
    let remedy = match (cheapest, saturated, baseline) {
        (Some(best), ..) if best.policy == PolicyName::FixedBest => {
            let workers = workers(&best.outcome);
            format!(" The smallest fixed pool that holds it (fixed-best) has {workers}.")
        }
        (Some(best), ..) => {
            let (workers, saving) = (workers(&best.outcome), saving(best, baseline));
            format!(" {} holds it with {workers}.{saving}", best.name)
        }
        (None, Some((kind, bottleneck)), _) => no_size_helps(kind, bottleneck, source.mix()),
        (None, None, Some(baseline)) => none_holds(baseline),
        (None, None, None) if runs.len() > 1 => " No other policy here holds it.".to_owned(),
        (None, None, None) => String::new(),
    };
    let mut lines =
        vec![miss(chosen, &target, cheapest.is_some() || saturated.is_none()) + &remedy];
    lines.extend(
        findings(chosen)
            .iter()
            .take(FINDINGS_SHOWN)
            .enumerate()
            .map(|(index, it)| {
                let label = if index == 0 {
                    "The diagnosis at the worst moment: "
                } else {
                    ""
                };
                format!("{label}{it}")
            }),
    );
    lines.join("\n")
}

pub fn findings(run: &Run) -> &[Finding] {
    run.first_to_miss().map_or(&[], |kind| &kind.findings)
}

fn miss(run: &Run, target: &str, may_size_help: bool) -> String {
    let (name, first) = (&run.name, run.first_to_miss());
    let waits = |whose: &str, outcome: &Outcome| {
        let (late, p99) = (percent(late_share(outcome)), time(outcome.wait_p99));
        format!("{late} of {whose} wait longer, and the p99 wait is {p99}.")
    };
    let why = |whose, outcome| match first.filter(|it| !it.is_late()).and_then(|it| it.saturated) {
        Some(it) if it.limit == Limit::Cpu => {
            format!("{whose} get a worker, and then queue for a core.")
        }
        Some(_) => format!("{whose} get a worker, and then queue for a dependency."),
        None => waits(whose, outcome),
    };
    // A pool that is too small delays every kind alike.
    let is_too_small = first.is_some_and(|kind| kind.root().0 == Cause::Maximum);
    let is_shared = is_too_small && run.kinds.iter().all(KindRun::misses);
    let miss = match first.filter(|_| run.kinds.len() > 1 && !is_shared) {
        _ if !run.is_complete => {
            format!("{name} never finishes some tasks, so it misses the {target} target.")
        }
        None => format!(
            "{name} misses the {target} target: {}",
            why("tasks", &run.outcome)
        ),
        Some(kind) => {
            let others = match run.kinds.iter().filter(|it| it.misses()).count() - 1 {
                0 => "Every other kind holds it.".to_owned(),
                1 => "One other kind misses it too.".to_owned(),
                others => format!("{others} other kinds miss it too."),
            };
            let why = why("its tasks", &kind.outcome);
            format!(
                "`{}` misses the {target} target under {name}: {why} {others}",
                kind.name
            )
        }
    };
    let peak = count(run.outcome.peak_workers as u64);
    match is_too_small && may_size_help {
        true => format!("{miss} The cause is the pool's size, which is at most {peak}."),
        false => miss,
    }
}

fn no_size_helps(kind: &KindRun, bottleneck: Bottleneck, mix: Option<&Mix>) -> String {
    let need = |unit: &str, busy: Option<f64>| {
        let busy = busy.filter(|&busy| busy.is_finite());
        busy.map_or(String::new(), |it| {
            format!(", and this load needs {} {unit} on average", number(it))
        })
    };
    let (name, size) = (&kind.name, bottleneck.size);
    if bottleneck.limit == Limit::Cpu {
        let need = need("cores", mix.map(Mix::busy_cores));
        return format!(
            " No pool size helps: the CPU is saturated{need}. More cores, less computation or less load would; \
             --cores tries that."
        );
    }
    let need = need("slots", mix.map(|mix| mix.busy_slots(kind.id)));
    let flags = mix.map_or("", |_| "; --slots and --length try that");
    format!(
        " No pool size helps: the dependency of `{name}` serves only {size} at once{need}. \
         A larger dependency, shorter calls or less load would{flags}."
    )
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

/// In whole percent.
fn change(run: &Run, other: &Run) -> f64 {
    (100.0 * (run.outcome.worker_seconds / other.outcome.worker_seconds - 1.0)).round()
}

fn saving(run: &Run, baseline: Option<&Run>) -> String {
    let Some(baseline) = baseline else {
        return String::new();
    };
    let comparison = match change(run, baseline) {
        _ if run.policy == PolicyName::FixedBest => {
            return " No smaller fixed pool holds it.".to_owned();
        }
        _ if !baseline.holds() => return none_holds(baseline),
        change @ ..0.0 => format!("{}% fewer worker-seconds than", -change),
        change @ 1.0.. => format!("{}% more worker-seconds than", short(change)),
        _ => "as many worker-seconds as".to_owned(),
    };
    let workers = workers(&baseline.outcome);
    format!(
        " That is {comparison} the smallest fixed pool that holds it (fixed-best), which has {workers}."
    )
}

fn none_holds(baseline: &Run) -> String {
    let most = count(baseline.outcome.peak_workers as u64);
    format!(" No fixed pool of up to {most} workers holds it.")
}
