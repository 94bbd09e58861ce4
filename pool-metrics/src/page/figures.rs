//! Numbers, times and sentences as people read them.

use std::time::Duration;

use maud::{Markup, html};

/// A sentence in which backticks mark names.
pub(super) fn prose(text: &str) -> Markup {
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { bdi { (part) } } } @else { (part) }
        }
    }
}

/// About three significant digits, with no trailing zeros.
pub(super) fn number(value: f64) -> String {
    let (value, suffix) = match value {
        1e6.. => (value / 1e6, "M"),
        1e4.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    let scale = match value {
        100.0.. => 1.0,
        10.0.. => 10.0,
        _ => 100.0,
    };
    format!("{}{suffix}", (value * scale).round() / scale)
}

pub(super) fn seconds(seconds: f64) -> String {
    let (unit, name) = match seconds {
        0.0 => return "0".to_owned(),
        7200.0.. => (3600.0, "h"),
        120.0.. => (60.0, "min"),
        1.0.. => (1.0, "s"),
        1e-3.. => (1e-3, "ms"),
        _ => (1e-6, "µs"),
    };
    format!("{} {name}", number(seconds / unit))
}

pub(super) fn time(time: Duration) -> String {
    seconds(time.as_secs_f64())
}

pub(super) fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_short_and_carry_their_unit() {
        assert_eq!(
            [0.0, 0.256, 12.34, 999.7, 12_345.0, 2.5e6].map(number),
            ["0", "0.26", "12.3", "1000", "12.3k", "2.5M"]
        );
        assert_eq!(
            [0.0, 4.2e-5, 0.01, 1.5, 600.0, 36e3].map(seconds),
            ["0", "42 µs", "10 ms", "1.5 s", "10 min", "10 h"]
        );
    }
}
