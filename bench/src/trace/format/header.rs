//! The line that names a table's columns.

use std::borrow::Cow;

use csv::{ByteRecord, ReaderBuilder};

use super::text::HEAD_LINES;
use crate::trace::fields::is_same_name;

const SEPARATORS: [u8; 5] = *b",;\t| ";

pub struct Header {
    pub line: u64,
    pub separator: u8,
    pub names: Vec<String>,
    /// It is a `#fields` line, so every line that starts with `#` is a comment.
    pub is_declared: bool,
}

impl Header {
    /// How many of these columns it has.
    pub fn count(&self, wanted: &[&str]) -> usize {
        let has =
            |it: &&&str| !it.is_empty() && self.names.iter().any(|name| is_same_name(name, it));
        wanted.iter().filter(has).count()
    }

    /// A line of data has figures where a header has words.
    pub fn is_plausible(&self) -> bool {
        let is_data = |name: &String| name.bytes().filter(u8::is_ascii_digit).count() >= 6;
        let has_word = self.names.concat().contains(char::is_alphabetic);
        self.names.len() > 1 && has_word && !self.names.iter().any(is_data)
    }
}

/// Each line near the top, split in each way. A header may be in a comment.
pub fn candidates(head: &str) -> impl Iterator<Item = Header> {
    let lines = (1..).zip(head.lines().take(HEAD_LINES));
    lines.flat_map(move |(line, text)| {
        let mut below = head.lines().skip(line).take(HEAD_LINES);
        let row = below.find(|row| !row.trim().is_empty() && !row.starts_with('#'));
        SEPARATORS.into_iter().filter_map(move |separator| {
            let is_declared = declared(text).is_some();
            let bare = text.trim_start_matches('#').trim_matches(' ');
            let names = declared(text).unwrap_or_else(|| split(bare, separator));
            // Any line has spaces, and a declaration does not show how its rows are split.
            let fits = || {
                row.is_some_and(|row| split(row.trim_matches(' '), separator).len() == names.len())
            };
            let has_values = names.iter().any(|name| name.contains('='));
            let is_plain = !is_declared && separator != b' ';
            let has_tabs = separator == b'\t' && row.is_some_and(|row| row.contains('\t'));
            let is_possible = is_plain || has_tabs || !has_values && fits();
            is_possible.then_some(Header {
                line: line as u64,
                separator,
                names,
                is_declared,
            })
        })
    })
}

/// The names after `#Fields:` or `#fields`, with which W3C and Zeek logs declare their columns.
pub fn declared(line: &str) -> Option<Vec<String>> {
    let mut words = line
        .split([' ', '\t', ',', ';', '|'])
        .filter(|word| !word.is_empty());
    let label = words.next()?.trim_end_matches(':');
    (label.eq_ignore_ascii_case("#fields")).then(|| words.map(str::to_owned).collect())
}

fn split(line: &str, separator: u8) -> Vec<String> {
    let mut record = ByteRecord::from_iter(line.split(char::from(separator)));
    // A reader is slow to set up, and only quotes need one.
    if line.contains('"') {
        _ = reader(separator)
            .from_reader(line.as_bytes())
            .read_byte_record(&mut record);
    }
    record.iter().map(|name| cell(name).into_owned()).collect()
}

pub fn reader(separator: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(separator)
        .has_headers(false)
        .flexible(true);
    builder
}

/// A cell's text. Quotes are still on it if a space followed the separator.
pub fn cell(bytes: &[u8]) -> Cow<'_, str> {
    match bytes.trim_ascii() {
        [b'"', text @ .., b'"'] | text => String::from_utf8_lossy(text),
    }
}
