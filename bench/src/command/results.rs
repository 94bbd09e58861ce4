//! Where the results of `replay` and `simulate` go: the terminal, JSON and the report.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::conclusion;
use super::headroom::Headroom;
use super::kind_summary::{self, KindSummary};
use super::policy::{PolicyName, PoolArgs};
use super::run::Run;
use super::source::Source;
use super::summary::{self, Summary};
use crate::figures::{self, millis};
use crate::output;
use crate::report::{Entry, Report};

const NO_BEST: &str = "No fixed pool holds the target, and a larger one than this is no help";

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
    findings: Vec<serde_json::Value>,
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
        let summaries = Vec::from_iter(runs.iter().map(Summary::of));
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
        let (mut conclusion, mut kinds) = (conclusion::of(runs, source), Vec::new());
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
        let policies = runs.iter().map(|run| match run.policy {
            PolicyName::FixedBest if !run.holds() => (run.name.clone(), NO_BEST.to_owned()),
            policy => (run.name.clone(), policy.help()),
        });
        let legend = Vec::from_iter(terms(&summary::LEGEND).into_iter().chain(policies));
        let kinds_legend = terms(&kind_summary::LEGEND);
        let line = if source.is_eager {
            "Late after"
        } else {
            "Wait target"
        };
        let mut settings = vec![(line, figures::time(target))];
        settings.extend(pool.facts(source));
        settings.push(("Run", how));
        let entries = runs.iter().map(|run| Entry {
            name: &run.name,
            outcome: &run.outcome,
            holds: run.holds(),
            verdict: run.verdict(),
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
            legend: &legend,
            kinds_legend: &kinds_legend,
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
                findings: findings(&runs[0]),
                chosen: &summaries[0],
                detail,
                notes,
            })
        } else {
            let mut parts = vec![
                format!("{title}: {intro}"),
                explained(rows.clone(), &legend),
            ];
            if !kinds.is_empty() {
                let table = explained(kinds.clone(), &kinds_legend);
                parts.push(format!("Under {}:\n{table}", runs[0].name));
            }
            output::line(format_args!("{}\n\n{conclusion}", parts.join("\n\n")))
        };
        saved.and(printed)
    }
}

fn terms(legend: &[(&str, &str)]) -> Vec<(String, String)> {
    Vec::from_iter(
        legend
            .iter()
            .map(|&(term, text)| (term.into(), text.into())),
    )
}

/// A table for the terminal, where a long name cannot wrap, and its legend.
fn explained(mut rows: Vec<Vec<String>>, legend: &[(String, String)]) -> String {
    const LONGEST_NAME: usize = 40;
    for name in rows.iter_mut().map(|row| &mut row[0]) {
        if let Some((end, _)) = name.char_indices().nth(LONGEST_NAME) {
            name.replace_range(end.., "...");
        }
    }
    let terms = legend
        .iter()
        .map(|(term, text)| vec![format!("  {term}"), text.clone()]);
    let legend = figures::table(&Vec::from_iter(terms), 2);
    format!("{}\n\n{legend}", figures::table(&rows, 1))
}

fn findings(run: &Run) -> Vec<serde_json::Value> {
    let findings = conclusion::findings(run).iter().map(|finding| {
        serde_json::json!({
            "cause": finding.cause().as_str(),
            "kind": finding.kind().map(|id| &run.kinds[id].name),
            "summary": finding.summary(),
            "remedy": finding.remedy(),
        })
    });
    findings.collect()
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
