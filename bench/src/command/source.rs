//! The load that `replay` and `simulate` play: a trace or a scenario.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, ValueEnum};

use super::mix::Mix;
use super::scenario::Scaling;
use crate::flags::MAX_SPAN;
use crate::load::{Kind, Load, Scenario};
use crate::outcome::Outcome;
use crate::report::Fact;
use crate::sim::{Machine, Member};
use crate::trace::{self, MAX_TASKS, Playback, RecordedPool, Schedule, Trace};
use crate::{figures, flags, output};

const DEFAULT_TARGET: Duration = Duration::from_millis(10);
const DEFAULT_SERVICE: Duration = Duration::from_millis(20);
const LONGEST_TASK: Duration = Duration::from_secs(7 * 86_400);

#[derive(Debug, clap::Args)]
#[command(group(ArgGroup::new("load").required(true).args(["file", "scenario"])))]
pub struct SourceArgs {
    /// A trace (a pool's recording, CSV, TSV, JSON Lines or a log), or the name of a scenario
    pub file: Option<PathBuf>,
    /// A built-in load, in place of a trace
    #[arg(long, value_name = "NAME")]
    scenario: Option<Kind>,
    /// The time within which 99% of tasks should start [default: 10ms; 5ms in a scenario; or as recorded]
    #[arg(long, value_name = "TIME", value_parser = flags::positive_time)]
    target: Option<Duration>,
    #[command(flatten)]
    scaling: Scaling,
    #[command(flatten)]
    options: trace::Options,
    #[command(flatten)]
    pace: Pace,
}

#[derive(Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Playing a trace")]
struct Pace {
    /// The mean of exponential sleeps, in place of --duration [default: 20ms]
    #[arg(long, value_name = "TIME", conflicts_with = "duration", value_parser = flags::time)]
    service: Option<Duration>,
    /// Divides the trace's own times and durations, but not --service [default: 1]
    #[arg(long, value_name = "N", value_parser = flags::positive_number)]
    speed: Option<f64>,
    /// Skip the rows of this much of the trace's own time, such as 2d
    #[arg(long, value_name = "TIME", value_parser = flags::time)]
    from: Option<Duration>,
    /// Stop this long after the trace's first row, in its own time
    #[arg(long, value_name = "TIME", value_parser = flags::positive_time)]
    until: Option<Duration>,
    /// Count only this last share of the time in the figures, such as 30%
    #[arg(long, value_name = "SHARE", value_parser = flags::share)]
    score_last: Option<f64>,
}

/// A load that can be played any number of times.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub target: Duration,
    /// Whether no target was set, so that the pool starts workers at once.
    pub is_eager: bool,
    /// The open-loop tasks.
    pub tasks: u64,
    /// The time over which tasks arrive.
    pub span: Duration,
    pub notes: Vec<String>,
    /// The flags that shaped the load.
    shaping: Vec<Fact>,
    origin: Origin,
    pool: Option<RecordedPool>,
    kinds: Option<Box<Kinds>>,
}

/// A trace that says what its tasks do, with what it takes to play it at another scale.
#[derive(Debug)]
struct Kinds {
    mix: Mix,
    trace: Trace,
    playback: Playback,
    scored: f64,
}

#[derive(Debug)]
enum Origin {
    Scenario(Scenario),
    Trace {
        schedule: Schedule,
        scored_from: Duration,
    },
}

impl SourceArgs {
    /// Reads the load, and tells the user what there is to know about it.
    pub fn open(&self, cores: f64) -> Result<Source> {
        let path = self.file.clone().unwrap_or_default();
        let named = || {
            Kind::from_str(path.to_str()?, true)
                .ok()
                .filter(|_| !path.is_file())
        };
        let source = match self.scenario.or_else(named) {
            Some(kind) => self.scenario(kind, cores)?,
            None => {
                let name = path
                    .file_name()
                    .unwrap_or(path.as_os_str())
                    .to_string_lossy();
                let options = trace::Options {
                    skip_durations: self.pace.service.is_some(),
                    ..self.options.clone()
                };
                self.trace(Trace::open(&path, &options)?, name.into_owned())?
            }
        };
        for note in &source.notes {
            output::aside(format_args!("note: {note}"));
        }
        Ok(source)
    }

    fn shaping(&self) -> Vec<Fact> {
        let Self { pace, scaling, .. } = self;
        let factor = |factor: f64| (factor != 1.0).then(|| format!("× {factor}"));
        let facts = [
            ("From", pace.from.map(figures::time)),
            ("Until", pace.until.map(figures::time)),
            ("Speed", pace.speed.and_then(factor)),
            ("Scale", factor(scaling.scale)),
            ("Length scale", factor(scaling.length_scale)),
            (
                "Scored",
                pace.score_last
                    .map(|share| format!("the last {}", figures::percent(share))),
            ),
            (
                "Kinds",
                Some(self.options.model.describe().join("; ")).filter(|all| !all.is_empty()),
            ),
            ("Seed", Some(scaling.seed.to_string())),
        ];
        facts
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect()
    }

    fn scenario(&self, kind: Kind, cores: f64) -> Result<Source> {
        ensure!(
            self.options == trace::Options::default() && self.pace == Pace::default(),
            "the flags for reading and playing a trace do not apply to a scenario; \
             vary it with --scale and --length-scale"
        );
        let scenario = self.scaling.scenario(kind, cores, self.target)?;
        let load = scenario.load();
        let (tasks, span) = load.arrivals.fold((0, load.length), |(tasks, span), next| {
            (tasks + 1, span.max(next.at))
        });
        let hook = Some(scenario.start_hook()).filter(|time| !time.is_zero());
        let pool = RecordedPool {
            max_workers: Some(scenario.settings().max),
            worker_start: hook.map(|time| time + Machine::new(cores).warmup),
            ..RecordedPool::default()
        };
        Ok(Source {
            pool: Some(pool),
            is_eager: false,
            name: kind.name(),
            target: scenario.target,
            tasks,
            span,
            notes: Vec::new(),
            shaping: self.shaping(),
            origin: Origin::Scenario(scenario),
            kinds: None,
        })
    }

    fn trace(&self, mut trace: Trace, name: String) -> Result<Source> {
        let Self { pace, scaling, .. } = self;
        let (notes, whole) = (
            std::mem::take(&mut trace.notes),
            figures::time(trace.span()),
        );
        let window = pace.from.unwrap_or_default()..pace.until.unwrap_or(Duration::MAX);
        let within = trace.rows.iter().find(|row| window.contains(&row.at));
        within.with_context(|| {
            format!("no row lies between --from and --until; the trace lasts {whole}")
        })?;
        let playback = Playback {
            window,
            speed: pace.speed.unwrap_or(1.0),
            scale: scaling.scale,
            length_scale: scaling.length_scale,
            service: pace.service.unwrap_or(DEFAULT_SERVICE),
            seed: scaling.seed,
        };
        let with_kinds = (!trace.kinds.is_empty()).then(|| trace.clone());
        let pool = trace.pool.clone();
        let recorded_target = pool.as_ref().and_then(|pool| pool.target);
        let schedule = trace.schedule(&playback);
        let (tasks, span) = (schedule.tasks(), schedule.span());
        ensure!(
            tasks > 0,
            "no task is left to play; raise --scale, or choose other rows"
        );
        ensure!(
            tasks <= MAX_TASKS,
            "the limit is {} tasks; lower --scale",
            figures::count(MAX_TASKS)
        );
        ensure!(
            span <= MAX_SPAN,
            "the longest run is {}; raise --speed",
            figures::time(MAX_SPAN)
        );
        ensure!(
            schedule.task_length() <= LONGEST_TASK,
            "tasks would last up to {}, and the limit is {}; check --service or --duration-unit",
            figures::time(schedule.task_length()),
            figures::time(LONGEST_TASK)
        );
        let scored = pace.score_last.unwrap_or(1.0);
        let scored_from = span.mul_f64(1.0 - scored);
        let target = self.target.or(recorded_target).unwrap_or(DEFAULT_TARGET);
        let kinds = with_kinds.map(|trace| Kinds {
            mix: Mix::new(&schedule, scored),
            trace,
            playback,
            scored,
        });
        Ok(Source {
            kinds: kinds.map(Box::new),
            is_eager: self.target.is_none() && pool.as_ref().is_none_or(|pool| pool.is_eager),
            pool,
            name,
            target,
            tasks,
            span,
            notes,
            shaping: self.shaping(),
            origin: Origin::Trace {
                schedule,
                scored_from,
            },
        })
    }
}

impl Source {
    /// All the tasks as one kind, without any trace's dependencies.
    pub fn load(&self) -> Load {
        match &self.origin {
            Origin::Scenario(scenario) => scenario.load(),
            Origin::Trace {
                schedule,
                scored_from,
            } => Load {
                scored_from: *scored_from,
                ..schedule.load()
            },
        }
    }

    /// The kinds, each with its dependency.
    pub fn members(&self) -> Vec<Member> {
        let alone = || {
            vec![Member {
                load: self.load(),
                dependency: 0,
                max_running: None,
            }]
        };
        self.mix().map_or_else(alone, Mix::members)
    }

    /// In the order of the members.
    pub fn kinds(&self) -> Vec<trace::Kind> {
        let all = trace::Kind {
            name: self.name.clone(),
            ..trace::Kind::default()
        };
        (self.kinds.as_ref()).map_or(vec![all], |kinds| kinds.trace.kinds.clone())
    }

    pub fn mix(&self) -> Option<&Mix> {
        Some(&self.kinds.as_ref()?.mix)
    }

    /// The mix as it would be with this `--scale`.
    pub fn mix_at(&self, scale: f64) -> Option<Mix> {
        let kinds = self.kinds.as_ref()?;
        let playback = Playback {
            scale,
            ..kinds.playback.clone()
        };
        Some(Mix::new(
            &kinds.trace.clone().schedule(&playback),
            kinds.scored,
        ))
    }

    /// The pool that wrote the trace, or that the scenario describes.
    pub fn recorded(&self) -> Option<&RecordedPool> {
        self.pool.as_ref()
    }

    pub fn is_trace(&self) -> bool {
        matches!(self.origin, Origin::Trace { .. })
    }

    /// Whether every task blocks for a time that nothing else affects.
    pub fn only_sleeps(&self) -> bool {
        self.is_trace() && self.kinds.is_none()
    }

    /// Whether the run finished every task that it should have.
    pub fn is_finished_by(&self, outcome: &Outcome) -> bool {
        let load = self.load();
        let counts_all = !load.cut_off && load.scored_from.is_zero();
        !outcome.has_deadlocked && (!counts_all || outcome.tasks >= self.tasks)
    }

    pub fn note(&mut self, note: String) {
        output::aside(format_args!("note: {note}"));
        self.notes.push(note);
    }

    pub fn facts(&self) -> Vec<Fact> {
        let mut facts = vec![match self.load().clients {
            Some(clients) => ("Clients", figures::count(clients.count as u64)),
            None => ("Tasks", figures::count(self.tasks)),
        }];
        if !self.span.is_zero() {
            facts.push(("Time", figures::time(self.span)));
        }
        if let Origin::Trace { schedule, .. } = &self.origin {
            facts.push((
                "Task length",
                match schedule.mean_duration() {
                    Some(mean) => format!("from the trace, mean {}", figures::time(mean)),
                    None if self.kinds.is_some() => "by kind".to_owned(),
                    None => format!(
                        "exponential, mean {}",
                        figures::time(schedule.task_length())
                    ),
                },
            ));
        }
        facts.extend(self.shaping.iter().cloned());
        facts
    }

    /// One sentence about the load.
    pub fn describe(&self) -> String {
        let load = self.load();
        let what = match &load.clients {
            Some(clients) => format!("{} clients", figures::count(clients.count as u64)),
            None => format!("{} tasks", figures::count(self.tasks)),
        };
        let when = if self.span.is_zero() {
            "at once".to_owned()
        } else {
            format!(
                "{} {}",
                if load.cut_off {
                    "cut off after"
                } else {
                    "over"
                },
                figures::time(self.span)
            )
        };
        let scored = match load.scored_from {
            Duration::ZERO => String::new(),
            from => format!(" The figures count from {} on.", figures::time(from)),
        };
        let target = figures::time(self.target);
        match self.is_eager {
            true => format!(
                "{what} {when}. No target is set, so workers start at once, and a wait over {target} is late.{scored}"
            ),
            false => format!("{what} {when}, with a wait target of {target}.{scored}"),
        }
    }
}
