//! Which lines each plot has. All plots of a report share their axes.

use std::time::Duration;

use plotters::style::RGBColor;

use super::chart::{Figure, Line, PALETTE, Panel, REFERENCE, Scale};
use crate::figures::millis;
use crate::outcome::{Outcome, Point};

/// One policy's run.
pub struct Entry<'a> {
    pub name: &'a str,
    pub outcome: &'a Outcome,
    pub holds: bool,
    /// That in words.
    pub verdict: String,
}

/// The lines of every run, in the runs' order, and those that runs are compared with.
pub struct Plots {
    seconds: f64,
    target: f64,
    arrivals: Line,
    forecasts: Vec<Line>,
    workers: Vec<Line>,
    offered_load: Line,
    waits: Vec<Line>,
}

impl Plots {
    pub fn new(runs: &[Entry], target: Duration) -> Self {
        let ends = runs
            .iter()
            .filter_map(|run| Some(run.outcome.timeline.last()?.at + run.outcome.step));
        let each = |figure: fn(&Point) -> Option<f64>| -> Vec<Line> {
            let colored = runs.iter().zip(PALETTE.into_iter().cycle());
            colored
                .map(|(run, color)| line(run.name, color, run.outcome, figure))
                .collect()
        };
        // A pool that falls behind runs for longer, so its steps are coarser.
        let finest = runs
            .iter()
            .map(|run| run.outcome)
            .min_by_key(|run| run.step)
            .unwrap_or(runs[0].outcome);
        let mut forecasts = each(|point| point.forecast);
        forecasts
            .iter_mut()
            .for_each(|line| line.label = "forecast".to_owned());
        let mut waits = each(|point| Some(millis(point.wait_p99)));
        for (line, run) in waits.iter_mut().zip(runs) {
            // Waits are plotted where their tasks arrived, so there are none while a backlog drains.
            let last = run
                .outcome
                .timeline
                .iter()
                .rposition(|point| point.arrival_rate > 0.0);
            line.points.truncate(last.unwrap_or(0) + 2);
            keep_peaks(line);
        }
        Self {
            seconds: ends.max().unwrap_or_default().as_secs_f64(),
            target: millis(target),
            arrivals: line("arrivals", REFERENCE, finest, |point| {
                Some(point.arrival_rate)
            }),
            forecasts,
            workers: each(|point| Some(point.workers)),
            offered_load: line("offered load", REFERENCE, finest, |point| {
                Some(point.offered_load)
            }),
            waits,
        }
    }

    pub fn overview(&self) -> Figure {
        let panels = vec![
            self.load(&self.forecasts),
            self.workers(&self.workers),
            self.waits(&self.waits),
        ];
        Figure {
            panels,
            seconds: self.seconds,
        }
    }

    pub fn of_run(&self, run: usize) -> Figure {
        let has_forecast = !self.forecasts[run].points.is_empty();
        let mut panels =
            Vec::from_iter(has_forecast.then(|| self.load(&self.forecasts[run..=run])));
        panels.extend([
            self.workers(&self.workers[run..=run]),
            self.waits(&self.waits[run..=run]),
        ]);
        Figure {
            panels,
            seconds: self.seconds,
        }
    }

    fn load(&self, forecasts: &[Line]) -> Panel {
        let forecasts = forecasts.iter().filter(|line| !line.points.is_empty());
        Panel {
            title: "Tasks a second",
            scale: Scale::Linear,
            highest: highest(self.forecasts.iter().chain([&self.arrivals])),
            lines: forecasts.chain([&self.arrivals]).cloned().collect(),
        }
    }

    fn workers(&self, lines: &[Line]) -> Panel {
        // A batch is offered in an instant, so its load would dwarf every size.
        let offered = Some(&self.offered_load)
            .filter(|&line| highest([line]) <= 3.0 * highest(&self.workers));
        Panel {
            title: "Workers",
            scale: Scale::Linear,
            highest: highest(self.workers.iter().chain(offered)),
            lines: lines.iter().chain(offered).cloned().collect(),
        }
    }

    fn waits(&self, lines: &[Line]) -> Panel {
        let target = Line {
            label: "target".to_owned(),
            color: REFERENCE,
            points: vec![(0.0, self.target), (self.seconds, self.target)],
        };
        Panel {
            title: "p99 wait, ms",
            scale: Scale::Log {
                floor: (self.target / 100.0).max(0.001),
            },
            highest: highest(&self.waits).max(self.target),
            lines: lines.iter().cloned().chain([target]).collect(),
        }
    }
}

fn highest<'a>(lines: impl IntoIterator<Item = &'a Line>) -> f64 {
    let points = lines.into_iter().flat_map(|line| &line.points);
    points.map(|&(_, value)| value).fold(0.0, f64::max)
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
