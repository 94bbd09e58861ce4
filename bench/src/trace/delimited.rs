//! CSV and its relatives.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io::BufRead;

use anyhow::{Context, Result, bail, ensure};
use csv::{ByteRecord, ReaderBuilder};

use super::table::Table;
use super::{Options, header};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How far down the header may be.
const HEADER_LINES: usize = 100;
/// Appended to the text. Only a quote that is never closed takes it into a cell.
const END: &[u8] = b"\n\n\n\n";

struct Header {
    line: u64,
    separator: u8,
    names: Vec<String>,
}

pub(super) fn read(head: &str, mut text: impl BufRead, options: &Options) -> Result<Table> {
    let header = find_header(head, options).context("the file has no header")?;
    let names: Vec<&str> = header.names.iter().map(String::as_str).collect();
    let places = locate(&names, options).with_context(|| format!("line {}", header.line))?;
    for _ in 0..header.line {
        text.skip_until(b'\n')?;
    }

    // Semicolons are what spreadsheets write where the comma is the decimal mark.
    let mut table = Table::new(options, header.separator == b';');
    let mut reader = reader(header.separator).from_reader(text.chain(END));
    let mut record = ByteRecord::new();
    while reader.read_byte_record(&mut record)? {
        // The reader's own position for a record is that of the blank lines before it.
        let inner_lines = record
            .as_slice()
            .iter()
            .filter(|&&byte| byte == b'\n')
            .count() as u64;
        let line = header.line + reader.position().line() - inner_lines - 1;
        if record
            .iter()
            .next_back()
            .is_some_and(|cell| cell.ends_with(END))
        {
            bail!("line {}: a quote is never closed", line + 1);
        }
        let is_filled = |cell: &[u8]| !cell.trim_ascii().is_empty();
        if !record.iter().any(is_filled)
            || record[0].starts_with(b"#") && record.len() < names.len()
        {
            continue;
        }
        ensure!(
            !record.iter().skip(names.len()).any(is_filled),
            "line {line}: the row has {} cells and the header has {}; quote a cell that holds {:?}",
            record.len(),
            names.len(),
            char::from(header.separator),
        );
        let cells = places.map(|place| place.and_then(|at| record.get(at)).map_or("".into(), cell));
        // Files that were joined repeat their header.
        if is_header(&record, &names) {
            continue;
        }
        table.push(line, [&cells[0], &cells[1], &cells[2]])?;
    }
    Ok(table)
}

fn is_header(record: &ByteRecord, names: &[&str]) -> bool {
    record.len() == names.len()
        && record
            .iter()
            .zip(names)
            .all(|(text, name)| cell(text) == *name)
}

fn reader(separator: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(separator)
        .has_headers(false)
        .flexible(true);
    builder
}

/// A cell's text. Quotes are still on it if a space followed the separator.
fn cell(bytes: &[u8]) -> Cow<'_, str> {
    let bytes = bytes.trim_ascii();
    let unquoted = bytes
        .strip_prefix(b"\"")
        .and_then(|rest| rest.strip_suffix(b"\""));
    String::from_utf8_lossy(unquoted.unwrap_or(bytes))
}

/// The line near the top that is most like a header with the wanted columns.
fn find_header(head: &str, options: &Options) -> Option<Header> {
    let lines = (1..).zip(head.lines().take(HEADER_LINES));
    let candidates = lines.flat_map(|(line, text)| {
        SEPARATORS.into_iter().filter_map(move |separator| {
            let record = reader(separator)
                .from_reader(text.as_bytes())
                .into_byte_records()
                .next();
            let names = record?
                .ok()?
                .iter()
                .map(|name| cell(name).into_owned())
                .collect();
            Some(Header {
                line,
                separator,
                names,
            })
        })
    });
    candidates.min_by_key(|Header { names, .. }| {
        let has = |wanted: &&str| names.iter().any(|name| header::is_same_name(name, wanted));
        let found = options.columns().into_iter().flatten().filter(has).count();
        let words = names
            .iter()
            .filter(|name| name.starts_with(char::is_alphabetic))
            .count();
        Reverse((found, words))
    })
}

fn locate(names: &[&str], options: &Options) -> Result<[Option<usize>; 3]> {
    if options.time.is_none() {
        return Err(header::time_is_not_named(names));
    }
    let [time, count, duration] = options
        .columns()
        .map(|wanted| wanted.map(|name| header::find(names, name)).transpose());
    Ok([time?, count?, duration?])
}
