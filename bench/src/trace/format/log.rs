//! Logs: lines of fields with spaces between them.

use std::borrow::Cow;
use std::io::BufRead;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use super::text::{self, HEAD_LINES};
use crate::trace::fields::{Record, Visit};
use crate::trace::message::quoted;

/// The time and the request of the common log format.
static REQUEST: LazyLock<Regex> = LazyLock::new(|| regex(r#"\[[0-9][^\[\]]{9,40}\] +""#));
/// Quotes and brackets hold a field together. Apache escapes a quote as `\"`.
static FIELD: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?:"(?:[^"\\]|\\.)*"|\[[^\[\]"]*\]|[^ \t])+"#));
/// A unit that stands apart from its number, as in `59.766 ms`.
static UNIT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:[nuµμm]?s|[num]?secs?|(?:nano|micro|milli)?seconds)[,;)]*$"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// The columns of the common log format.
const COMMON: [&str; 6] = ["time", "method", "path", "protocol", "status", "size"];

pub struct Log {
    /// The line of the first row. Those above it are titles.
    first_line: u64,
    /// Whether the lines have the common log format.
    pub is_common: bool,
}

impl Log {
    pub fn of(head: &str) -> Self {
        let lines = (1..).zip(head.lines().take(HEAD_LINES));
        let mut lines = lines.filter(|(_, text)| !text.starts_with('#'));
        let common = lines.clone().find(|(_, text)| request(text).is_some());
        let first = common.or_else(|| lines.find(|(_, text)| text.contains(char::is_numeric)));
        Self {
            first_line: first.map_or(0, |(line, _)| line),
            is_common: common.is_some(),
        }
    }

    /// Gives each row, and returns a note if a title was passed over.
    pub fn read(&self, text: impl BufRead, visit: Visit) -> Result<Option<String>> {
        let mut title = None;
        text::for_each_line(text, |line, text| {
            if text.starts_with('#') {
            } else if line < self.first_line {
                title = Some(line);
            } else if !self.is_common {
                visit(line, numbered("field", &fields(text), Record::default()))?;
            } else if let Some(record) = request(text) {
                visit(line, record)?;
            } else {
                bail!(
                    "line {line}: {} is not a request in the common log format",
                    quoted(text)
                );
            }
            Ok(())
        })?;
        Ok(title.map(|line| format!("the text up to line {line} is taken as a title")))
    }
}

/// Whether a column has a number for a name.
pub fn is_numbered(name: &str) -> bool {
    let number = name.strip_prefix("field").or(name.strip_prefix("extra"));
    number.is_some_and(|number| number.starts_with(char::is_numeric))
}

/// Whether a column of a common log is one that the format explains, or comes before those.
pub fn is_before_extras(name: &str) -> bool {
    COMMON.contains(&name) || name.starts_with("field")
}

fn unwrapped(field: &str) -> &str {
    field.trim_matches(['"', '[', ']', '(', ')', ',', ';'])
}

/// The fields, each number together with its unit.
fn fields(text: &str) -> Vec<&str> {
    let (mut found, mut fields) = (FIELD.find_iter(text).peekable(), Vec::new());
    while let Some(field) = found.next() {
        let is_number = field.as_str().ends_with(|c: char| c.is_ascii_digit());
        let unit = found.next_if(|next| is_number && UNIT.is_match(next.as_str()));
        fields.push(&text[field.start()..unit.unwrap_or(field).end()]);
    }
    fields
}

/// A line that has the common log format, with anything before its time and after its size.
fn request(text: &str) -> Option<Record<'_>> {
    let (before, rest) = text.split_at(REQUEST.find(text)?.start());
    let [time, request, status, size, extras @ ..] = &fields(rest)[..] else {
        return None;
    };
    let mut words = request.trim_matches('"').split(' ');
    let [method, target, protocol] = [(); 3].map(|()| words.next().unwrap_or_default());
    let path = target.split('?').next()?;
    let cells = [unwrapped(time), method, path, protocol, status, size].map(Cow::from);
    let record = Record(COMMON.map(Cow::from).into_iter().zip(cells).collect());
    let record = numbered("extra", extras, record);
    let is_status = status.parse::<u16>().is_ok() || *status == "-";
    is_status.then(|| numbered("field", &fields(before), record))
}

/// Adds `key=value` under its key, and other fields under their number. Each of the numbers in a
/// field such as `0/41000` is a column too.
fn numbered<'a>(prefix: &str, fields: &[&'a str], mut record: Record<'a>) -> Record<'a> {
    for (number, field) in (1..).zip(fields) {
        let is_key = |key: &str| {
            let is_plain = |c: char| c.is_alphanumeric() || "_-.@".contains(c);
            (1..100).contains(&key.len()) && key.chars().all(is_plain)
        };
        let (key, value) = field.split_once('=').filter(|(key, _)| is_key(key)).unzip();
        // The common format's own columns would hide a key that repeats one.
        let key = key.filter(|key| prefix == "field" || !COMMON.contains(key));
        let name: Cow<str> = key.map_or_else(|| format!("{prefix}{number}").into(), Cow::from);
        let cell = unwrapped(value.unwrap_or(field));
        record.0.push((name.clone(), cell.into()));
        if cell.contains('/') && cell.split('/').all(|part| part.parse::<i64>().is_ok()) {
            let parts = (1..).zip(cell.split('/'));
            let parts =
                parts.map(|(number, part)| (format!("{name}.{number}").into(), part.into()));
            record.0.extend(parts);
        }
    }
    record
}
