//! One self-contained page that plots load, workers and wait over time.

mod chart;

use std::fmt::Write;
use std::time::Duration;

use anyhow::Result;
use html_escape::encode_text;
use plotters::style::RGBColor;

use crate::figures::millis;
use crate::outcome::{Outcome, Point};
use chart::{Line, PALETTE, Panel, REFERENCE, Scale};

const STYLE: &str = include_str!("style.css");
const WAIT_NOTE: &str = "<p class=\"aside\">A wait line follows the worst p99 of the short steps \
around each point, so it runs above the p99 of the whole run. Its scale is logarithmic.</p>\n";

/// What goes on the page. All of its text is escaped.
pub struct Report<'a> {
    pub title: &'a str,
    pub intro: &'a str,
    pub notes: &'a [String],
    /// A table, header first.
    pub rows: &'a [Vec<String>],
    pub legend: &'a str,
    pub target: Duration,
    /// Each policy's name and outcome.
    pub runs: &'a [(String, Outcome)],
}

type Run<'a> = (&'a (String, Outcome), RGBColor);

impl Report<'_> {
    /// The page, as HTML.
    pub fn page(&self) -> Result<String> {
        let (title, intro) = (encode_text(self.title), encode_text(self.intro));
        let mut page = format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>littlepool: {title}</title>\n<style>\n{STYLE}</style>\n\
             <h1>{title}</h1>\n<p>{intro}</p>\n"
        );
        for note in self.notes {
            writeln!(page, "<p class=\"aside\">Note: {}.</p>", encode_text(note))?;
        }
        page.push_str("<table>\n");
        for (index, row) in self.rows.iter().enumerate() {
            let tag = if index == 0 { "th" } else { "td" };
            let cells = row
                .iter()
                .map(|cell| format!("<{tag}>{}</{tag}>", encode_text(cell)));
            writeln!(page, "<tr>{}</tr>", cells.collect::<String>())?;
        }
        writeln!(
            page,
            "</table>\n<p class=\"aside\">{}</p>",
            encode_text(self.legend)
        )?;

        if self.runs.len() > 1 {
            writeln!(page, "<h2>Side by side</h2>\n{}", self.overview()?)?;
        }
        for run @ ((name, _), _) in self.colored_runs() {
            let name = encode_text(name);
            writeln!(page, "<h2>{name}</h2>\n{}", self.plot(&[run])?)?;
        }
        Ok(page + WAIT_NOTE + "</html>\n")
    }

    /// Every run in one plot, as SVG.
    pub fn overview(&self) -> Result<String> {
        self.plot(&self.colored_runs().collect::<Vec<_>>())
    }

    fn colored_runs(&self) -> impl Iterator<Item = Run<'_>> {
        self.runs.iter().zip(PALETTE.into_iter().cycle())
    }

    fn plot(&self, runs: &[Run]) -> Result<String> {
        let ends = runs
            .iter()
            .filter_map(|((_, run), _)| Some(run.timeline.last()?.at + run.step));
        let seconds = ends.max().unwrap_or_default().as_secs_f64();
        let each = |figure: fn(&Point) -> Option<f64>| -> Vec<Line> {
            runs.iter()
                .map(|((name, run), color)| line(name, *color, run, figure))
                .collect()
        };
        let reference = |label, figure: fn(&Point) -> Option<f64>| {
            runs.first()
                .map(|((_, run), _)| line(label, REFERENCE, run, figure))
        };

        let mut load = each(|point| point.forecast);
        load.retain(|forecast| !forecast.points.is_empty());
        load.iter_mut()
            .for_each(|line| line.label = "forecast".to_owned());
        load.extend(reference("arrivals", |point| Some(point.arrival_rate)));

        let mut workers = each(|point| Some(point.workers));
        // A batch is offered in an instant, so its load would dwarf every size.
        let most = runs
            .iter()
            .map(|((_, run), _)| run.peak_in(Duration::ZERO..Duration::MAX))
            .max();
        let fits = |line: &Line| {
            line.points
                .iter()
                .all(|&(_, load)| load <= 3.0 * most.unwrap_or(0) as f64)
        };
        workers.extend(reference("offered load", |point| Some(point.offered_load)).filter(fits));

        let target = millis(self.target);
        let mut waits = each(|point| Some(millis(point.wait_p99)));
        waits.iter_mut().for_each(keep_peaks);
        let points = vec![(0.0, target), (seconds, target)];
        waits.push(Line {
            label: "target".to_owned(),
            color: REFERENCE,
            points,
        });

        let floor = (target / 100.0).max(0.001);
        let panels = [
            Panel {
                title: "Tasks a second",
                scale: Scale::Linear,
                lines: load,
            },
            Panel {
                title: "Workers",
                scale: Scale::Linear,
                lines: workers,
            },
            Panel {
                title: "p99 wait, ms",
                scale: Scale::Log { floor },
                lines: waits,
            },
        ];
        chart::draw(&panels, seconds)
    }
}

fn line(label: &str, color: RGBColor, run: &Outcome, figure: fn(&Point) -> Option<f64>) -> Line {
    // The last step is cut short, which makes its rates erratic.
    let whole_steps = &run.timeline[..run.timeline.len() - usize::from(run.timeline.len() > 10)];
    let point = |point: &Point| Some(((point.at + run.step / 2).as_secs_f64(), figure(point)?));
    let mut points: Vec<_> = whole_steps.iter().filter_map(point).collect();
    if let [(middle, value)] = points[..] {
        points = vec![(0.0, value), (2.0 * middle, value)];
    }
    Line {
        label: label.to_owned(),
        color,
        points,
    }
}

/// Waits are spiky. Thinning them to their local peaks makes them legible, and hides no miss.
fn keep_peaks(line: &mut Line) {
    const MOST_POINTS: usize = 80;
    let groups = line
        .points
        .chunks(line.points.len().div_ceil(MOST_POINTS).max(1));
    let peak = |group: &[(f64, f64)]| {
        let middle = group[0].0.midpoint(group[group.len() - 1].0);
        (
            middle,
            group.iter().map(|&(_, wait)| wait).fold(0.0, f64::max),
        )
    };
    line.points = groups.map(peak).collect();
}
