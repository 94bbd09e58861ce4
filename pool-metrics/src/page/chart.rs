//! A small line chart of a pool's history.

use maud::{Markup, html};

use super::history::{LENGTH, Point};

/// How a line is drawn; the style sheet has a class for each.
#[derive(Clone, Copy)]
pub(super) enum Stroke {
    Main,
    Second,
    Alarm,
    Bar,
}

pub(super) struct Line {
    pub name: &'static str,
    pub stroke: Stroke,
    pub value: fn(&Point) -> f64,
}

impl Line {
    fn class(&self) -> &'static str {
        match self.stroke {
            Stroke::Main => "main",
            Stroke::Second => "second",
            Stroke::Alarm => "alarm",
            Stroke::Bar => "bar",
        }
    }

    /// Its points in a square of 100, with the time `newest` at the right edge.
    fn points(&self, history: &[Point], newest: f64, top: f64) -> String {
        let place = |point: &Point| {
            format!(
                "{:.1},{:.1} ",
                100.0 * (1.0 - (newest - point.at) / LENGTH),
                100.0 * (1.0 - (self.value)(point) / top)
            )
        };
        history.iter().map(place).collect()
    }
}

/// The legend gives each line's latest value.
pub(super) fn chart(
    title: &str,
    note: &str,
    lines: &[Line],
    history: &[Point],
    format: fn(f64) -> String,
) -> Markup {
    let top = round_above(
        lines
            .iter()
            .flat_map(|line| history.iter().map(line.value))
            .fold(0.0, f64::max),
    );
    let newest = history.last().map_or(0.0, |point| point.at);
    html! {
        figure {
            figcaption { h2 { (title) } span.note { (note) } }
            .legend {
                @for line in lines {
                    div {
                        b { @if let Some(point) = history.last() { (format((line.value)(point))) } }
                        span { i.(line.class()) {} (line.name) }
                    }
                }
            }
            .plot {
                .scale { span { (format(top)) } span { (format(top / 2.0)) } span { "0" } }
                svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label=(title) {
                    path.grid d="M0,0H100M0,50H100M0,100H100" {}
                    @for stretch in history.chunk_by(|_, next| !next.follows_gap) {
                        @for line in lines { polyline.(line.class()) points=(line.points(stretch, newest, top)) {} }
                    }
                }
                .span { span { (LENGTH) " s ago" } span { "now" } }
            }
        }
    }
}

/// A round number a little above `value`, whose half is round too.
fn round_above(value: f64) -> f64 {
    if value <= 0.0 {
        return 1.0;
    }
    let decade = 10_f64.powf(value.log10().floor());
    [1.2, 1.6, 2.0, 3.0, 4.0, 6.0, 8.0, 10.0]
        .into_iter()
        .map(|step| step * decade)
        .find(|&top| top > value)
        .unwrap_or(value)
}
