//! Figures written for people.

use std::time::Duration;

/// A number to about three significant digits, never rounded to fewer whole ones.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        ..0.001 => "<0.001".to_owned(),
        ..0.9995 => format!("{value:.3}"),
        ..9.995 => format!("{value:.2}"),
        ..99.95 => format!("{value:.1}"),
        _ => count(value.round() as u64),
    }
}

/// A whole number, with its thousands set off.
pub fn count(value: u64) -> String {
    indicatif::HumanCount(value).to_string()
}

/// A share as a percentage.
pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// A [`number`] without zeros at the end of its fraction.
pub fn short(value: f64) -> String {
    let digits = number(value);
    if digits.contains('.') {
        digits
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned()
    } else {
        digits
    }
}

/// A time in the unit that suits it.
pub fn time(time: Duration) -> String {
    let (unit, name) = unit_for(time.as_secs_f64());
    format!("{} {name}", short(time.as_secs_f64() / unit))
}

/// The length in seconds, and the name, of the unit in which `seconds` reads best.
pub fn unit_for(seconds: f64) -> (f64, &'static str) {
    match seconds {
        0.0 => (1e-3, "ms"),
        ..0.001 => (1e-6, "µs"),
        ..1.0 => (1e-3, "ms"),
        ..120.0 => (1.0, "s"),
        ..7_200.0 => (60.0, "min"),
        ..172_800.0 => (3_600.0, "h"),
        ..63_072_000.0 => (86_400.0, "days"),
        _ => (31_536_000.0, "years"),
    }
}

/// Milliseconds, which is how JSON gives waits.
pub fn millis(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

/// Lays out rows in columns. The first `text_columns` align left, and the rest, of figures, right.
pub fn table(rows: &[Vec<String>], text_columns: usize) -> String {
    let width = |column: usize| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .enumerate()
            .map(|(column, cell)| match width(column) {
                width if column < text_columns => format!("{cell:<width$}"),
                width => format!("{cell:>width$}"),
            });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
