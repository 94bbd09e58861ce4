//! Where the results of `replay` and `simulate` go: the terminal, JSON and the report.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::conclusion;
use super::headroom::Headroom;
use super::kind_summary::KindSummary;
use super::policy::{PolicyName, PoolArgs};
use super::source::Source;
use super::summary::{LEGEND, Summary};
use crate::figures::{self, millis};
use crate::outcome::Outcome;
use crate::output;
use crate::report::{Entry, Report};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Results")]
pub struct ResultArgs {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Write a page with the conclusion, the figures and plots; a name in .svg gets one plot alone
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

/// One policy's run.
pub struct Run {
    pub policy: PolicyName,
    pub name: String,
    pub outcome: Outcome,
    /// Each kind's part of a simulated run.
    pub kinds: Vec<Outcome>,
    /// A run that deadlocked would otherwise look like one without waits.
    pub is_complete: bool,
}

impl Run {
    pub fn new(policy: PolicyName, outcome: Outcome, source: &Source) -> Self {
        Self {
            policy,
            name: policy.to_string(),
            is_complete: source.is_finished_by(&outcome),
            outcome,
            kinds: Vec::new(),
        }
    }

    /// Whether 99% of the tasks started within the target.
    pub fn holds(&self) -> bool {
        self.is_complete && self.outcome.missed <= self.outcome.tasks / 100
    }
}

/// What is particular to a live run or to a simulation.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Detail {
    Live {
        submitted_late_p99_ms: f64,
        #[serde(skip_serializing_if = "Option::is_none")]
        baseline: Option<Summary>,
    },
    Simulated {
        cores: f64,
        policies: Vec<Summary>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        kinds: Vec<KindSummary>,
        /// The mean while tasks arrive, which leaves out the time that a backlog takes to drain.
        #[serde(skip_serializing_if = "Option::is_none")]
        workers_under_load: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        headroom: Option<Headroom>,
    },
}

#[derive(Serialize)]
struct Json<'a> {
    load: &'a str,
    target_ms: f64,
    conclusion: &'a str,
    #[serde(flatten)]
    chosen: &'a Summary,
    #[serde(flatten)]
    detail: &'a Detail,
    notes: &'a [String],
}

impl ResultArgs {
    /// Finds out before the run whether the report can be written, and leaves the path as it is.
    pub fn check(&self, trace: Option<&Path>) -> Result<()> {
        let Some(path) = &self.report else {
            return Ok(());
        };
        let trace = trace.and_then(|trace| trace.canonicalize().ok());
        ensure!(
            trace.is_none() || trace != path.canonicalize().ok(),
            "--report would overwrite the trace"
        );
        let tried = match File::create_new(path) {
            Ok(_) => fs::remove_file(path),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                File::options().append(true).open(path).map(drop)
            }
            Err(error) => Err(error),
        };
        tried.with_context(|| cannot_write(path))
    }

    /// A page's conclusion is measured against the best fixed pool.
    pub fn needs_baseline(&self) -> bool {
        self.report.as_deref().is_some_and(|path| !is_svg(path))
    }

    /// Gives out `runs`, of which the first is the chosen policy's.
    pub fn publish(
        &self,
        source: &Source,
        pool: &PoolArgs,
        runs: &[Run],
        detail: &Detail,
    ) -> Result<()> {
        let summaries = Summary::of_all(runs);
        let rows = Summary::rows("policy", &summaries);
        let how = match detail {
            Detail::Live {
                submitted_late_p99_ms: late,
                ..
            } => {
                format!(
                    "Played live; 99% were submitted within {} ms of their time.",
                    figures::number(*late)
                )
            }
            Detail::Simulated { cores, .. } => {
                format!("Simulated on {} cores.", figures::short(*cores))
            }
        };
        let intro = format!("{} {how}", source.describe());
        let (title, target, notes) = (&source.name, source.target, &source.notes);
        let (mut conclusion, mut kinds) = (conclusion::of(runs, target), Vec::new());
        if let Detail::Simulated {
            kinds: all,
            headroom,
            ..
        } = detail
        {
            kinds = KindSummary::rows(all);
            conclusion.extend(headroom.iter().flat_map(|it| ["\n", it.sentence()]));
        }
        let conclusion = &conclusion;
        let mut settings = vec![("Wait target", figures::time(target))];
        settings.extend(pool.facts(source));
        settings.push(("Run", how));
        let entries = runs.iter().map(|run| Entry {
            name: &run.name,
            outcome: &run.outcome,
            holds: run.holds(),
        });

        // A failure of either destination must not cost the other its results.
        let report = Report {
            title,
            conclusion,
            settings: &settings,
            input: &source.facts(),
            notes,
            rows: &rows,
            kinds: &kinds,
            legend: LEGEND,
            target,
            runs: &entries.collect::<Vec<_>>(),
        };
        let saved = self
            .report
            .as_deref()
            .map_or(Ok(()), |path| save(&report, path));
        let printed = if self.json {
            output::json(&Json {
                load: title,
                target_ms: millis(target),
                conclusion,
                chosen: &summaries[0],
                detail,
                notes,
            })
        } else {
            let kinds = match &kinds[..] {
                [] => String::new(),
                kinds => format!("Under {}:\n{}\n\n", runs[0].name, figures::table(kinds, 1)),
            };
            output::line(format_args!(
                "{title}: {intro}\n\n{}\n\n{LEGEND}\n\n{kinds}{conclusion}",
                figures::table(&rows, 1)
            ))
        };
        saved.and(printed)
    }
}

fn is_svg(path: &Path) -> bool {
    path.extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("svg"))
}

fn save(report: &Report, path: &Path) -> Result<()> {
    let text = if is_svg(path) {
        report.overview()?
    } else {
        report.page()?
    };
    fs::write(path, text).with_context(|| cannot_write(path))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write the report to {}", path.display())
}

/// A bar on standard error, if that is a terminal.
pub fn progress_bar(length: u64) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left  {msg}")?;
    Ok(ProgressBar::new(length)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear))
}
