//! CSV and its relatives.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io::BufRead;

use anyhow::{Context, Result, bail, ensure};
use csv::{ByteRecord, ReaderBuilder};

use super::layout::Layout;
use super::table::Table;
use super::text::HEAD_LINES;
use super::{FORMATS, Options, header, quoted};
use crate::figures;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// Appended to the text. Only a quote that is never closed takes it into a cell.
const END: &[u8] = b"\n\n\n\n";

pub(super) struct Header {
    pub line: u64,
    separator: u8,
    pub names: Vec<String>,
}

/// Takes the records below a header into a table.
struct Rows<'a> {
    header: &'a Header,
    /// Where the time, count, duration and kind are, and the column of each filter.
    places: [Option<usize>; 4],
    filter_places: Vec<usize>,
    table: Table,
    /// The first record whose quotes hold lines that look like rows, and how many such lines all hold.
    quoted_rows: Option<(u64, u64)>,
}

pub(super) fn read(head: &str, text: impl BufRead, options: &Options) -> Result<Table> {
    let header = find_header(head, options).context("the file has no header")?;
    let layout = Layout::of(&header.names(), head, options);
    let mut rows = match Rows::new(&header, &layout) {
        Err(_) if !header.is_plausible() => {
            let first = head.trim_start().lines().next().unwrap_or_default();
            bail!(
                "the file starts with {} and has no header; {FORMATS}",
                quoted(first)
            )
        }
        rows => rows.with_context(|| format!("line {}", header.line))?,
    };
    for_each_record(&header, text, |line, record, is_closed| {
        rows.add(line, record, is_closed)
    })?;
    Ok(rows.finish())
}

/// Gives each record below the header, with its line and whether its quotes are closed.
pub(super) fn for_each_record(
    header: &Header,
    mut text: impl BufRead,
    mut visit: impl FnMut(u64, &ByteRecord, bool) -> Result<()>,
) -> Result<()> {
    for _ in 0..header.line {
        text.skip_until(b'\n')?;
    }
    let mut reader = reader(header.separator).from_reader(text.chain(END));
    let mut record = ByteRecord::new();
    while reader.read_byte_record(&mut record)? {
        // The reader's own position for a record is that of the blank lines before it.
        let inner_lines = record
            .as_slice()
            .iter()
            .filter(|&&byte| byte == b'\n')
            .count() as u64;
        let is_closed = !record
            .iter()
            .next_back()
            .is_some_and(|cell| cell.ends_with(END));
        let line = header.line + reader.position().line() - inner_lines - u64::from(is_closed);
        visit(line, &record, is_closed)?;
    }
    Ok(())
}

impl<'a> Rows<'a> {
    fn new(header: &'a Header, layout: &Layout) -> Result<Self> {
        let (names, options) = (header.names(), &layout.options);
        ensure!(options.time.is_some(), header::time_is_not_named(&names));
        let find = |name: &str| header::find(&names, name);
        let [time, count, duration, kind] =
            options.columns().map(|name| name.map(find).transpose());
        let filter_places = options.filters.iter().map(|filter| find(&filter.column));
        Ok(Self {
            header,
            places: [time?, count?, duration?, kind?],
            filter_places: filter_places.collect::<Result<_>>()?,
            // Semicolons are what spreadsheets write where the comma is the decimal mark.
            table: Table::new(layout, header.separator == b';'),
            quoted_rows: None,
        })
    }

    /// Most TSV has no quoting, so there a cell may just happen to start with a quote.
    fn add(&mut self, line: u64, record: &ByteRecord, is_closed: bool) -> Result<()> {
        let (bytes, is_tsv) = (record.as_slice(), self.header.separator == b'\t');
        if bytes.contains(&b'\n') || is_tsv && bytes.contains(&b'\t') {
            let text = record
                .iter()
                .collect::<Vec<_>>()
                .join(&self.header.separator);
            let rows = self
                .split(&text)
                .filter(|row| self.looks_like_a_row(row))
                .count() as u64;
            let is_cut_short =
                !is_closed || record.len() < self.header.names.len() && !bytes.contains(&b'\n');
            if is_tsv && (rows > 1 || rows == 1 && is_cut_short) {
                return (line..)
                    .zip(self.split(&text))
                    .try_for_each(|(line, row)| self.add_row(line, &row));
            }
            ensure!(is_closed, "line {line}: a quote is never closed");
            if rows > 1 {
                self.quoted_rows.get_or_insert((line, 0)).1 += rows - 1;
            }
        }
        self.add_row(line, record)
    }

    /// The records of `text` if quotes are ordinary characters.
    fn split<'t>(&self, text: &'t [u8]) -> impl Iterator<Item = ByteRecord> + use<'t> {
        let separator = self.header.separator;
        let lines = text.split(|&byte| byte == b'\n');
        lines.map(move |line| line.split(|&byte| byte == separator).collect())
    }

    fn looks_like_a_row(&self, row: &ByteRecord) -> bool {
        let named = self.header.names.iter().filter(|name| !name.is_empty());
        row.len() >= named.count() && self.table.is_time(&cell_at(row, self.places[0]))
    }

    fn add_row(&mut self, line: u64, row: &ByteRecord) -> Result<()> {
        let filtered = |filter: usize, _: &str| cell_at(row, Some(self.filter_places[filter]));
        if !self.header.is_data(line, row)? || !self.table.selection.keeps(filtered) {
            return Ok(());
        }
        let cells = self.places.map(|place| cell_at(row, place));
        let pushed = self.table.push(line, cells.each_ref().map(AsRef::as_ref));
        pushed.with_context(|| format!("line {line}"))
    }

    fn finish(mut self) -> Table {
        if let Some((line, rows)) = self.quoted_rows {
            self.table.note(format!(
                "lines that look like rows are inside quoted cells, and are not played: {}; \
                 if the quote on line {line} is a stray one, remove it",
                figures::count(rows)
            ));
        }
        self.table
    }
}

impl Header {
    /// Whether a record below it is more than a blank, a comment or the header again.
    pub(super) fn is_data(&self, line: u64, row: &ByteRecord) -> Result<bool> {
        let Header {
            names, separator, ..
        } = self;
        let is_filled = |cell: &[u8]| !cell.trim_ascii().is_empty();
        if !row.iter().any(is_filled) || row[0].starts_with(b"#") && row.len() < names.len() {
            return Ok(false);
        }
        ensure!(
            !row.iter().skip(names.len()).any(is_filled),
            "line {line}: the row has {} cells and the header has {}; quote a cell that holds {:?}",
            row.len(),
            names.len(),
            char::from(*separator),
        );
        // Files that were joined repeat their header.
        let is_header = row.len() == names.len()
            && row
                .iter()
                .zip(names)
                .all(|(text, name)| cell(text) == **name);
        Ok(!is_header)
    }

    pub(super) fn names(&self) -> Vec<&str> {
        self.names.iter().map(String::as_str).collect()
    }

    /// A line of data has figures where a header has words.
    fn is_plausible(&self) -> bool {
        let is_data = |name: &String| name.bytes().filter(u8::is_ascii_digit).count() > 8;
        let is_word = |name: &String| name.contains(char::is_alphabetic);
        !self.names.iter().any(is_data)
            && self.names.iter().any(is_word)
            && !self.names[0].starts_with('<')
    }
}

pub(super) fn cell_at(row: &ByteRecord, place: Option<usize>) -> Cow<'_, str> {
    place
        .and_then(|place| row.get(place))
        .map_or("".into(), cell)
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

/// Each line near the top, split in each way.
pub(super) fn possible_headers(head: &str) -> impl Iterator<Item = Header> {
    let lines = (1..).zip(head.lines().take(HEAD_LINES));
    lines.flat_map(|(line, text)| {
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
    })
}

/// The line near the top that is most like a header with the wanted columns.
fn find_header(head: &str, options: &Options) -> Option<Header> {
    possible_headers(head).min_by_key(|header| {
        let names = header.names();
        let is_tools = Layout::of(&names, head, options).tool.is_some();
        let has = |wanted: &&str| names.iter().any(|name| header::is_same_name(name, wanted));
        let found = options.columns().into_iter().flatten().filter(has).count();
        let words = names
            .iter()
            .filter(|name| name.starts_with(char::is_alphabetic))
            .count();
        Reverse((found, is_tools, words))
    })
}
