//! How much load a trace's pool can take, which kind misses the target first, and why.

use littlepool::diagnosis::Cause;
use serde::Serialize;

use super::mix::{Mix, Part};
use super::policy::PolicyName;
use super::simulation::Simulation;
use crate::figures;

/// No larger load is tried than has this many tasks, or twice the trace's if that is more.
const MOST_TASKS: f64 = 2e6;
/// The search gives up below this share of the trace's load, or of the capacity if that is less.
const LEAST_SHARE: f64 = 0.1;
/// The answer is within this factor of a load that fails.
const PRECISION: f64 = 1.05;

/// Scales are multiples of the trace's own load, whatever `--scale` is.
#[derive(Debug, Serialize)]
pub struct Headroom {
    /// The most load found at which every kind holds the target. Zero if none was.
    scale: f64,
    /// No larger load was tried. `kind` and `limit` then come from the mean load.
    is_lower_bound: bool,
    /// Where the mean load alone would use up the cores, a dependency or the workers.
    capacity_scale: f64,
    kind: String,
    /// `None` if the kind misses the target with nothing used up.
    limit: Option<&'static str>,
    /// The kinds that mostly block, on something whose limit is unknown.
    unknown_dependencies: Vec<String>,
    #[serde(skip)]
    sentence: String,
}

/// Why the target is missed, and the kind that this is about.
type Failure = (Cause, usize);

/// The cores, a dependency, a kind's cap or the workers.
struct Resource {
    /// With the kind that uses the most of it.
    failure: Failure,
    /// The scale at which the mean load uses it up.
    scale: f64,
    /// How much of it each kind uses.
    uses: Vec<f64>,
}

impl Headroom {
    /// `None` unless the source has kinds, and arrives over some time.
    pub fn of(simulation: &Simulation, policy: PolicyName) -> Option<Self> {
        let Simulation {
            source,
            settings,
            machine,
            ..
        } = *simulation;
        let mix = source.mix_at(1.0).filter(|mix| !mix.span.is_zero())?;
        let most_workers = match policy {
            PolicyName::Fixed(size) => size,
            PolicyName::OnDemand => settings.max_surging,
            _ => settings.max,
        };
        let resources = resources(&mix, machine.cores, most_workers);
        let first = resources
            .iter()
            .min_by(|a, b| a.scale.total_cmp(&b.scale))?;
        let tasks: u64 = mix.parts.iter().map(|part| part.demand.tasks).sum();
        let most = (MOST_TASKS / tasks as f64).max(2.0).min(first.scale);

        let play = |scale| {
            let members = source.mix_at(scale)?.members();
            let (run, _) = simulation.watch(policy, simulation.contender(policy), members);
            let overflowed = (!run.is_complete).then_some(first.failure);
            run.first_to_miss().map(|kind| kind.root()).or(overflowed)
        };
        let (scale, failure) = search(LEAST_SHARE * first.scale.min(1.0), most, play);
        let is_lower_bound = failure.is_none() && most < first.scale;
        let (mut cause, mut part) = failure.unwrap_or(first.failure);
        // Near its capacity, a resource makes the bursts that the pool is too late for.
        let is_busy = |it: &&Resource| it.uses[part] > 0.0 && scale >= it.scale / 2.0;
        let busy = resources.iter().filter(is_busy);
        if let (Cause::Late, Some(nearest)) =
            (cause, busy.min_by(|a, b| a.scale.total_cmp(&b.scale)))
        {
            (cause, part) = nearest.failure;
        }

        let is_unknown =
            |it: &&Part| it.kind.dependency.is_none() && it.demand.blocked > it.demand.on_core;
        let mut headroom = Self {
            scale,
            is_lower_bound,
            capacity_scale: first.scale,
            kind: mix.parts[part].kind.name.clone(),
            limit: (cause != Cause::Late).then(|| cause.as_str()),
            unknown_dependencies: mix
                .parts
                .iter()
                .filter(is_unknown)
                .map(|it| it.kind.name.clone())
                .collect(),
            sentence: String::new(),
        };
        let miss = miss(&mix.parts[part], cause, most_workers, machine.cores);
        headroom.sentence = headroom.describe(&miss, source.recorded().is_some());
        Some(headroom)
    }

    pub fn sentence(&self) -> &str {
        &self.sentence
    }

    fn describe(&self, miss: &str, is_recorded: bool) -> String {
        let (what, scale) = (
            if is_recorded { "recording" } else { "trace" },
            times(self.scale),
        );
        let answer = match self.scale {
            0.0 => format!("Even a small part of the {what}'s load is too much: {miss}."),
            _ if self.is_lower_bound => format!(
                "Every kind holds the target at {scale} the {what}'s load, the most that was tried. By {}, {miss}.",
                times(self.capacity_scale)
            ),
            _ => {
                format!("Every kind holds the target up to {scale} the {what}'s load. Then {miss}.")
            }
        };
        const NAMED: usize = 3;
        let unknown = &self.unknown_dependencies;
        let mut names: Vec<_> = unknown
            .iter()
            .take(NAMED)
            .map(|name| format!("`{name}`"))
            .collect();
        names.extend((unknown.len() > NAMED).then(|| format!("{} more", unknown.len() - NAMED)));
        if names.is_empty() {
            return answer;
        }
        format!(
            "{answer}\nThe {what} cannot tell when a dependency of {} would be saturated, since it shows none that is. \
             This assumes never; --slots KIND=N sets a limit.",
            names.join(" or ")
        )
    }
}

fn miss(Part { kind, .. }: &Part, cause: Cause, workers: usize, cores: f64) -> String {
    let place = kind.location.as_ref().map(|place| format!(" ({place})"));
    let name = format!("`{}`{}", kind.name, place.unwrap_or_default());
    let because = match (cause, kind.dependency, kind.max_running) {
        (Cause::Maximum, ..) => {
            let workers = figures::count(workers as u64);
            return format!(
                "the pool is too small: its maximum is {workers} workers, and {name} needs the most of them"
            );
        }
        (Cause::Cpu, ..) => format!("the CPU is saturated at {} cores", figures::short(cores)),
        (Cause::Downstream, Some(it), _) => {
            format!("its dependency serves only {} at once", it.slots)
        }
        (Cause::Downstream, None, _) => {
            "the pool takes it to be limited by a dependency".to_owned()
        }
        (Cause::KindLimit, _, Some(cap)) => format!("the program caps it at {cap} runs"),
        (Cause::SlowStart, ..) => "workers are slow to start".to_owned(),
        _ => "bursts come faster than the pool grows".to_owned(),
    };
    format!("{name} is the first to miss it, because {because}")
}

/// Two significant digits, which is what the search finds.
fn times(scale: f64) -> String {
    let rounded = format!("{scale:.1e}").parse().unwrap_or(scale);
    format!("{} ×", figures::short(rounded))
}

fn resources(mix: &Mix, cores: f64, workers: usize) -> Vec<Resource> {
    let resource = |cause, capacity: f64, used: &dyn Fn(&Part) -> f64| {
        let uses = Vec::from_iter(mix.parts.iter().map(used));
        let heaviest = (0..uses.len()).max_by(|&a, &b| uses[a].total_cmp(&uses[b]));
        Resource {
            failure: (cause, heaviest.unwrap_or(0)),
            scale: capacity / mix.busy(used).max(1e-9),
            uses,
        }
    };
    let length = |it: &Part| it.demand.on_core + it.demand.blocked;
    let mut all = vec![resource(Cause::Cpu, cores, &|it| it.demand.on_core)];
    for Part { kind, .. } in &mix.parts {
        let calls =
            |it: &Part| it.demand.blocked * f64::from(it.kind.dependency == kind.dependency);
        let runs = |it: &Part| length(it) * f64::from(it.kind == *kind);
        all.extend(
            (kind.dependency).map(|it| resource(Cause::Downstream, it.slots as f64, &calls)),
        );
        all.extend(
            (kind.max_running).map(|cap| resource(Cause::KindLimit, cap.max(1) as f64, &runs)),
        );
    }
    all.push(resource(Cause::Maximum, workers as f64, &length));
    all
}

/// The most load up to `most` that holds, and how the least load above it failed.
fn search(least: f64, most: f64, play: impl Fn(f64) -> Option<Failure>) -> (f64, Option<Failure>) {
    let (mut low, mut high, mut failure) = (most, most, None);
    while let Some(failed) = play(low) {
        if low < least {
            return (0.0, Some(failed));
        }
        (low, high, failure) = (low / 2.0, low, Some(failed));
    }
    while high > PRECISION * low {
        let middle = (low * high).sqrt();
        match play(middle) {
            Some(failed) => (high, failure) = (middle, Some(failed)),
            None => low = middle,
        }
    }
    (low, failure)
}
