//! Panels above one another, on one time axis, as SVG.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use crate::figures;

/// The sizes of a plot, in pixels.
#[derive(Clone, Copy)]
pub struct Layout {
    width: u32,
    plot_height: u32,
    axis_width: u32,
    font_size: u32,
    time_labels: usize,
}

pub const WIDE: Layout = Layout {
    width: 1000,
    plot_height: 162,
    axis_width: 70,
    font_size: 15,
    time_labels: 11,
};
pub const NARROW: Layout = Layout {
    width: 340,
    plot_height: 140,
    axis_width: 44,
    font_size: 14,
    time_labels: 4,
};

const LEGEND_ROW_HEIGHT: i32 = 20;
const TITLE_WIDTH: i32 = 130;
const INK: RGBColor = RGBColor(0x33, 0x33, 0x33);
const GRID: RGBColor = RGBColor(0xe8, 0xe8, 0xe8);

/// For what was asked of the pool: load, need and target.
pub const REFERENCE: RGBColor = RGBColor(0x77, 0x77, 0x77);
/// Okabe and Ito's colours, which colour-blind readers can tell apart, and two more.
pub const PALETTE: [RGBColor; 9] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x00, 0x00, 0x00),
    RGBColor(0x8a, 0x63, 0xd2),
    RGBColor(0x99, 0x99, 0x33),
];

pub struct Figure {
    pub panels: Vec<Panel>,
    /// The length of the time axis.
    pub seconds: f64,
}

pub struct Panel {
    pub title: &'static str,
    pub scale: Scale,
    /// The value that the axis must reach.
    pub highest: f64,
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

#[derive(Clone)]
pub struct Line {
    pub label: String,
    pub color: RGBColor,
    /// Seconds, and a value.
    pub points: Vec<(f64, f64)>,
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

impl Figure {
    pub fn draw(&self, layout: Layout) -> Result<String> {
        let mut svg = String::new();
        let heights = self
            .panels
            .iter()
            .map(|panel| panel.heading_height(layout) + layout.plot_height);
        {
            let mut rest = SVGBackend::with_string(&mut svg, (layout.width, heights.sum()))
                .into_drawing_area();
            rest.fill(&WHITE)?;
            for panel in &self.panels {
                let (heading, below) = rest.split_vertically(panel.heading_height(layout));
                let (plot, below) = below.split_vertically(layout.plot_height);
                panel.draw_heading(&heading, layout)?;
                panel.draw_plot(&plot, self.seconds.max(1e-3), layout)?;
                rest = below;
            }
            rest.present()?;
        }
        Ok(svg)
    }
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
    /// Where each line's legend starts. It follows the title, where it hides no data.
    fn legend_places(&self, layout: Layout) -> impl Iterator<Item = (i32, i32)> {
        let (mut x, mut y) = (TITLE_WIDTH, 10);
        self.lines.iter().map(move |line| {
            let text: i32 = line.label.chars().map(letter_width).sum();
            let width = 31 + text * layout.font_size as i32 / 15;
            if x + width > layout.width as i32 {
                (x, y) = (0, y + LEGEND_ROW_HEIGHT);
            }
            x += width;
            (x - width, y)
        })
    }

    fn heading_height(&self, layout: Layout) -> u32 {
        let (_, y) = self.legend_places(layout).last().unwrap_or_default();
        (y + LEGEND_ROW_HEIGHT) as u32
    }

    fn draw_heading(&self, area: &Area, layout: Layout) -> Result<()> {
        area.draw_text(self.title, &font(layout.font_size + 3), (0, 8))?;
        for (line, (x, y)) in self.lines.iter().zip(self.legend_places(layout)) {
            area.draw(&PathElement::new(
                [(x, y + 5), (x + 16, y + 5)],
                line.color.stroke_width(3),
            ))?;
            area.draw_text(&line.label, &font(layout.font_size), (x + 21, y))?;
        }
        Ok(())
    }

    fn draw_plot(&self, area: &Area, seconds: f64, layout: Layout) -> Result<()> {
        let highest = self.scale.place(self.highest);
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
            .margin_right(24)
            .x_label_area_size(30)
            .y_label_area_size(layout.axis_width)
            .build_cartesian_2d(0.0..seconds / unit, range)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(REFERENCE)
            .label_style(font(layout.font_size))
            .x_labels(layout.time_labels)
            .y_labels(ticks)
            .x_label_formatter(&|&time| format!("{} {unit_name}", figures::short(time)))
            .y_label_formatter(&|&place| tick_label(self.scale.value_at(place)))
            .draw()?;
        for line in self.lines.iter().rev() {
            // Points less than a pixel or two apart would only make a smear.
            let groups = line
                .points
                .chunks(line.points.len().div_ceil(layout.width as usize / 2).max(1));
            let width = if groups.len() > 100 { 1 } else { 2 };
            let points = groups
                .map(mean)
                .map(|(at, value)| (at / unit, self.scale.place(value)));
            chart.draw_series(LineSeries::new(points, line.color.stroke_width(width)))?;
        }
        Ok(())
    }
}

fn mean(points: &[(f64, f64)]) -> (f64, f64) {
    let (at, value) = points
        .iter()
        .fold((0.0, 0.0), |sum, point| (sum.0 + point.0, sum.1 + point.1));
    (at / points.len() as f64, value / points.len() as f64)
}

/// Short enough for a phone's axis.
fn tick_label(value: f64) -> String {
    let (unit, suffix) = match value.round() {
        1e9.. => (1e9, "G"),
        1e6.. => (1e6, "M"),
        1e4.. => (1e3, "k"),
        _ => (1.0, ""),
    };
    figures::short(value / unit) + suffix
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
