//! How much load a trace's pool can take, which kind misses the target first, and why.

use littlepool::sizing::Limit;
use littlepool::unstable::Settings;
use serde::Serialize;

use super::mix::{Mix, Part};
use super::policy::PolicyName;
use super::simulation::Simulation;
use super::source::Source;
use crate::figures;
use crate::outcome::Outcome;
use crate::sim::{self, Contender, Machine};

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

/// The part that misses the target, and the limit that it is at.
type Failure = (usize, Option<Limit>);

/// The cores, a dependency or the workers.
struct Resource {
    limit: Limit,
    /// The scale at which the mean load uses it up.
    scale: f64,
    /// How much of it each part uses.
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
            _ => settings.max,
        };
        let resources = resources(&mix, machine, most_workers);
        let first = resources
            .iter()
            .min_by(|a, b| a.scale.total_cmp(&b.scale))?;
        let tasks: u64 = mix.parts.iter().map(|part| part.demand.tasks).sum();
        let most = (MOST_TASKS / tasks as f64).max(2.0).min(first.scale);

        let play = |scale| {
            trial(
                source,
                scale,
                simulation.contender(policy),
                settings,
                machine,
            )
        };
        let (scale, failure) = search(LEAST_SHARE * first.scale.min(1.0), most, play);
        let is_lower_bound = failure.is_none() && most < first.scale;
        let heaviest =
            (0..mix.parts.len()).max_by(|&a, &b| first.uses[a].total_cmp(&first.uses[b]))?;
        let (part, limit) = failure.unwrap_or((heaviest, Some(first.limit)));
        // A fixed pool reports no limit, and a brief overload may end before one is reported.
        let is_busy = |it: &&Resource| it.uses[part] > 0.0 && scale >= it.scale / 2.0;
        let nearest = resources
            .iter()
            .filter(is_busy)
            .min_by(|a, b| a.scale.total_cmp(&b.scale));
        let limit = limit.or(nearest.map(|it| it.limit));

        let is_unknown =
            |it: &&Part| it.kind.dependency.is_none() && it.demand.blocked > it.demand.on_core;
        let mut headroom = Self {
            scale,
            is_lower_bound,
            capacity_scale: first.scale,
            kind: mix.parts[part].kind.name.clone(),
            limit: limit.map(Limit::as_str),
            unknown_dependencies: mix
                .parts
                .iter()
                .filter(is_unknown)
                .map(|it| it.kind.name.clone())
                .collect(),
            sentence: String::new(),
        };
        headroom.sentence = headroom.describe(&mix.parts[part], limit, source.recorded().is_some());
        Some(headroom)
    }

    pub fn sentence(&self) -> &str {
        &self.sentence
    }

    fn describe(&self, part: &Part, limit: Option<Limit>, is_recorded: bool) -> String {
        let place = part
            .kind
            .location
            .as_ref()
            .map(|place| format!(" ({place})"));
        let kind = format!("`{}`{}", self.kind, place.unwrap_or_default());
        let cause = match (limit, part.kind.dependency) {
            (Some(Limit::Cpu), _) => "because the CPU is saturated".to_owned(),
            (Some(Limit::Downstream), Some(it)) => {
                format!("because its dependency serves only {} at once", it.slots)
            }
            (Some(Limit::Downstream), None) => {
                "because the pool takes it to be limited by a dependency".to_owned()
            }
            (Some(_), _) => "because the pool is at its maximum of workers".to_owned(),
            (None, _) => "because bursts come faster than the pool grows".to_owned(),
        };
        let (what, scale) = (
            if is_recorded { "recording" } else { "trace" },
            times(self.scale),
        );
        let answer = match self.scale {
            0.0 => format!(
                "Even a small part of the {what}'s load is too much: {kind} misses the target, {cause}."
            ),
            _ if self.is_lower_bound => format!(
                "Every kind holds the target at {scale} the {what}'s load, the most that was tried. By {}, {kind} misses the target, {cause}.",
                times(self.capacity_scale)
            ),
            _ => format!(
                "Every kind holds the target up to {scale} the {what}'s load. Then {kind} is the first to miss it, {cause}."
            ),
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

/// Two significant digits, which is what the search finds.
fn times(scale: f64) -> String {
    let rounded = format!("{scale:.1e}").parse().unwrap_or(scale);
    format!("{} ×", figures::short(rounded))
}

fn resources(mix: &Mix, machine: Machine, workers: usize) -> Vec<Resource> {
    let resource = |limit, capacity: f64, used: &dyn Fn(&Part) -> f64| {
        let uses: Vec<_> = mix.parts.iter().map(used).collect();
        Resource {
            limit,
            scale: capacity * mix.span.as_secs_f64() / uses.iter().sum::<f64>().max(1e-9),
            uses,
        }
    };
    let mut all = vec![
        resource(Limit::Cpu, machine.cores, &|it| it.demand.on_core),
        resource(Limit::Maximum, workers as f64, &|it| {
            it.demand.on_core + it.demand.blocked
        }),
    ];
    for dependency in mix.parts.iter().filter_map(|part| part.kind.dependency) {
        let used =
            |it: &Part| it.demand.blocked * f64::from(it.kind.dependency == Some(dependency));
        all.push(resource(Limit::Downstream, dependency.slots as f64, &used));
    }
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

/// The kind that misses the target by most at this scale, if any does.
fn trial(
    source: &Source,
    scale: f64,
    contender: Contender,
    settings: Settings,
    machine: Machine,
) -> Option<Failure> {
    let outcome = sim::run_mix(
        source.mix_at(scale)?.members(),
        contender,
        settings,
        machine,
    );
    let late = |kind: &Outcome| kind.missed as f64 / kind.tasks.max(1) as f64;
    let kinds = outcome.by_kind().iter().enumerate();
    let missing = kinds.filter(|(_, kind)| is_late(kind) || outcome.whole.overflowed_at.is_some());
    let (part, worst) = missing.max_by(|a, b| late(a.1).total_cmp(&late(b.1)))?;
    Some((part, worst.limits.first().copied()))
}

/// Over 1% by three standard deviations, so that a rare kind does not fail by chance.
fn is_late(kind: &Outcome) -> bool {
    let allowed = 0.01 * kind.tasks as f64;
    kind.missed as f64 > allowed + 3.0 * allowed.sqrt()
}
