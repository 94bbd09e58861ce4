//! One self-contained page: the conclusion, what it rests on, and plots over time.

mod chart;
mod plots;

use std::time::Duration;

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::figures::{number, percent};
use chart::{Figure, NARROW, WIDE};
pub use plots::Entry;
use plots::Plots;

/// A name and its value.
pub type Fact = (&'static str, String);

/// What goes on the page. All of its text is escaped.
pub struct Report<'a> {
    pub title: &'a str,
    pub conclusion: &'a str,
    pub settings: &'a [Fact],
    pub input: &'a [Fact],
    pub notes: &'a [String],
    /// A table, header first.
    pub rows: &'a [Vec<String>],
    /// The first run's figures by kind, likewise; or nothing.
    pub kinds: &'a [Vec<String>],
    /// The terms of each table, and what they mean.
    pub legend: &'a [(String, String)],
    pub kinds_legend: &'a [(String, String)],
    pub target: Duration,
    pub runs: &'a [Entry<'a>],
}

impl Report<'_> {
    /// The page, as HTML.
    pub fn page(&self) -> Result<String> {
        let plots = Plots::new(self.runs, self.target);
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { "littlepool: " (self.title) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { (self.title) }
                    @for (index, line) in self.conclusion.lines().enumerate() {
                        p.conclusion[index == 0] { (line) }
                    }
                    .facts { (facts("Settings", self.settings)) (facts("Input", self.input)) }
                    @for note in self.notes { p.aside { "Note: " (note) "." } }
                    @if !self.kinds.is_empty() { h2 { "Kinds under " (self.runs[0].name) } (table(self.kinds, self.kinds_legend)) }
                    h2 { "Mean workers" }
                    (self.bars())
                    h2 { "Figures" }
                    (table(self.rows, self.legend))
                    h2 { "Over time" }
                    p.aside {
                        "All plots have the same axes. A wait line follows the worst p99 of the short steps around "
                        "each point, so it runs above the p99 of the whole run. Its scale is logarithmic. "
                        "The other lines are averages, so a brief peak may not show."
                    }
                    (figure(&plots.overview())?)
                    @for (index, run) in self.runs.iter().enumerate() {
                        h2 { (run.name) " " (verdict(run)) }
                        (figure(&plots.of_run(index))?)
                    }
                }
            }
        };
        Ok(page.into_string())
    }

    /// Every run in one plot, as SVG.
    pub fn overview(&self) -> Result<String> {
        Plots::new(self.runs, self.target).overview().draw(WIDE)
    }

    fn bars(&self) -> Markup {
        let most = self
            .runs
            .iter()
            .map(|run| run.outcome.mean_workers)
            .fold(1.0, f64::max);
        html! {
            .bars {
                @for run in self.runs {
                    span { (run.name) }
                    (verdict(run))
                    .bar {
                        i.holds[run.holds] style={ "width: " (percent(0.85 * run.outcome.mean_workers / most)) } {}
                        (number(run.outcome.mean_workers))
                    }
                }
            }
        }
    }
}

fn table(rows: &[Vec<String>], legend: &[(String, String)]) -> Markup {
    html! {
        p.aside.narrow { "Scroll sideways for more columns." }
        .scroll tabindex="0" { table {
            @for (index, row) in rows.iter().enumerate() {
                tr { @for cell in row { @if index == 0 { th { (cell) } } @else { td { (cell) } } } }
            }
        } }
        dl.aside { @for (term, meaning) in legend { dt { (term) } dd { (meaning) } } }
    }
}

fn facts(title: &str, facts: &[Fact]) -> Markup {
    html! { section { h2 { (title) } dl { @for (name, value) in facts { dt { (name) } dd { (value) } } } } }
}

fn verdict(run: &Entry) -> Markup {
    html! { span.verdict.holds[run.holds] { (run.verdict) } }
}

/// Shrinking a wide plot would shrink its text too, so a phone gets one of its own.
fn figure(figure: &Figure) -> Result<Markup> {
    Ok(html! {
        .wide { (PreEscaped(figure.draw(WIDE)?)) }
        .narrow { (PreEscaped(figure.draw(NARROW)?)) }
    })
}
