//! The rows of a trace. The format is kept compatible: the parent module says what may change.
//!
//! Every number is whole, so that no spreadsheet's decimal mark can change one.

use std::fmt::Display;
use std::io::Write;

use crate::clock::Nanos;

pub(super) const HEADER: &str = "event,time_us,kind,lane,wait_us,service_ns,cpu_ns,value\n";
pub(super) const VERSION: u32 = 1;

/// In characters. It bounds the length of a row.
const LONGEST_NAME: usize = 256;
const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];

/// One task. Its names are [`cell`]s.
pub(super) struct TaskRow<'a> {
    /// Negative if it came before the recording began.
    pub arrival_us: i64,
    pub kind: &'a str,
    pub lane: &'a str,
    pub wait: Nanos,
    pub service: Option<Nanos>,
    pub cpu: Option<Nanos>,
    pub outcome: &'a str,
}

impl TaskRow<'_> {
    /// Without `write!`, which would cost several times as much for each task.
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(if self.arrival_us < 0 {
            b"task,-"
        } else {
            b"task,"
        });
        number(out, Some(self.arrival_us.unsigned_abs()));
        for name in [self.kind, self.lane] {
            out.extend_from_slice(name.as_bytes());
            out.push(b',');
        }
        for time in [Some(self.wait / 1_000), self.service, self.cpu] {
            number(out, time);
        }
        out.extend_from_slice(self.outcome.as_bytes());
        out.push(b'\n');
    }
}

/// A cell and its comma.
#[inline]
fn number(out: &mut Vec<u8>, number: Option<u64>) {
    if let Some(number) = number {
        out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    }
    out.push(b',');
}

/// Any other row. `kind` is a [`cell`], or empty.
pub(super) fn event(out: &mut Vec<u8>, event: &str, at: Nanos, kind: &str, value: impl Display) {
    // Writing to a `Vec` cannot fail.
    _ = writeln!(out, "{event},{},{kind},,,,,{value}", at / 1_000);
}

/// A name of bounded length on one line.
///
/// Semicolons are escaped too: some spreadsheets split a line there, even inside quotes.
pub(super) fn plain(name: &str) -> String {
    let mut text = String::new();
    for letter in name.chars().take(LONGEST_NAME) {
        if letter.is_control() || letter == ';' {
            text.extend(letter.escape_unicode());
        } else {
            text.push(letter);
        }
    }
    text
}

/// A [`plain`] name as a cell. An apostrophe leads if it could be taken for anything but text.
pub(super) fn cell(name: &str) -> String {
    let lower = name.to_lowercase();
    let is_date = MONTHS.iter().any(|month| lower.starts_with(month))
        && name.contains(|letter: char| letter.is_ascii_digit());
    let is_text = name.starts_with(|letter: char| letter.is_alphabetic() || letter == '_')
        && !matches!(lower.trim_end(), "true" | "false")
        && !is_date;
    let mark = if is_text { "" } else { "'" };
    if name.contains([',', '"']) {
        format!("\"{mark}{}\"", name.replace('"', "\"\""))
    } else {
        format!("{mark}{name}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text_in_a_spreadsheet() {
        for (name, written) in [
            ("load_user", "load_user"),
            ("池", "池"),
            ("march_on", "march_on"),
            ("=1+1", "'=1+1"),
            ("@SUM(A1)", "'@SUM(A1)"),
            ("-2", "'-2"),
            ("007", "'007"),
            ("MARCH1", "'MARCH1"),
            ("True", "'True"),
            ("'quoted", "''quoted"),
            ("", "'"),
            ("+a,\"b\"", "\"'+a,\"\"b\"\"\""),
            ("a;=1\n", r"a\u{3b}=1\u{a}"),
        ] {
            assert_eq!(cell(&plain(name)), written);
        }
        assert_eq!(plain(&"é".repeat(1_000)).chars().count(), LONGEST_NAME);
    }
}
