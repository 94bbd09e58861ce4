//! Panels above one another, on one time axis, as SVG.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use crate::figures;

const WIDTH: u32 = 1000;
const PANEL_HEIGHT: u32 = 190;
const HEADING_HEIGHT: u32 = 28;
const AXIS_WIDTH: u32 = 70;
const INK: RGBColor = RGBColor(0x33, 0x33, 0x33);
const GRID: RGBColor = RGBColor(0xe8, 0xe8, 0xe8);

/// For what was asked of the pool: load, need and target.
pub const REFERENCE: RGBColor = RGBColor(0x77, 0x77, 0x77);
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
pub const PALETTE: [RGBColor; 7] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x00, 0x00, 0x00),
];

pub struct Panel {
    pub title: &'static str,
    pub scale: Scale,
    /// The first is drawn on top.
    pub lines: Vec<Line>,
}

#[derive(Clone, Copy)]
pub enum Scale {
    Linear,
    /// Powers of ten, with lower values drawn at `floor`.
    Log {
        floor: f64,
    },
}

pub struct Line {
    pub label: String,
    pub color: RGBColor,
    /// Seconds, and a value.
    pub points: Vec<(f64, f64)>,
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// Draws `panels` over the first `seconds`.
pub fn draw(panels: &[Panel], seconds: f64) -> Result<String> {
    let mut svg = String::new();
    let size = (WIDTH, PANEL_HEIGHT * panels.len() as u32);
    {
        let root = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        root.fill(&WHITE)?;
        for (panel, area) in panels.iter().zip(root.split_evenly((panels.len(), 1))) {
            let (heading, plot) = area.split_vertically(HEADING_HEIGHT);
            panel.draw_heading(&heading)?;
            panel.draw_plot(&plot, seconds.max(1e-3))?;
        }
        root.present()?;
    }
    Ok(svg)
}

fn font(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK)
}

/// In pixels, roughly: the font is the viewer's, so text cannot be measured here.
fn letter_width(letter: char) -> i32 {
    match letter {
        'f' | 'i' | 'l' | 'r' | 't' | '-' | ' ' => 4,
        'm' | 'w' => 11,
        _ => 8,
    }
}

impl Panel {
    /// The legend goes beside the title, where it hides no data.
    fn draw_heading(&self, area: &Area) -> Result<()> {
        let mut x = AXIS_WIDTH as i32;
        area.draw_text(self.title, &font(18), (x, 8))?;
        x += 130;
        for line in &self.lines {
            area.draw(&PathElement::new(
                [(x, 15), (x + 16, 15)],
                line.color.stroke_width(3),
            ))?;
            area.draw_text(&line.label, &font(15), (x + 21, 10))?;
            x += 33 + line.label.chars().map(letter_width).sum::<i32>();
        }
        Ok(())
    }

    fn draw_plot(&self, area: &Area, seconds: f64) -> Result<()> {
        let values = self
            .lines
            .iter()
            .flat_map(|line| &line.points)
            .map(|&(_, value)| value);
        let highest = self.scale.place(values.fold(0.0, f64::max));
        let (range, ticks) = match self.scale {
            Scale::Linear => (0.0..if highest > 0.0 { highest * 1.05 } else { 1.0 }, 6),
            Scale::Log { floor } => {
                let (low, high) = (floor.log10().floor(), highest.floor() + 1.0);
                (low..high, ((high - low) as usize + 1).min(7))
            }
        };
        let (unit, unit_name) = figures::unit_for(seconds);
        let mut chart = ChartBuilder::on(area)
            .margin_top(4)
            .margin_right(30)
            .x_label_area_size(30)
            .y_label_area_size(AXIS_WIDTH)
            .build_cartesian_2d(0.0..seconds / unit, range)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(REFERENCE)
            .label_style(font(15))
            .y_labels(ticks)
            .x_label_formatter(&|&time| format!("{} {unit_name}", figures::short(time)))
            .y_label_formatter(&|&place| figures::short(self.scale.value_at(place)))
            .draw()?;
        for line in self.lines.iter().rev() {
            let points = line
                .points
                .iter()
                .map(|&(at, value)| (at / unit, self.scale.place(value)));
            let width = if line.points.len() > 400 { 1 } else { 2 };
            chart.draw_series(LineSeries::new(points, line.color.stroke_width(width)))?;
        }
        Ok(())
    }
}

impl Scale {
    fn place(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Log { floor } => value.log10().max(floor.log10().floor()),
        }
    }

    fn value_at(self, place: f64) -> f64 {
        match self {
            Self::Linear => place,
            Self::Log { .. } => 10_f64.powf(place),
        }
    }
}
