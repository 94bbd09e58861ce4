//! CSV and its relatives.

use std::borrow::Cow;
use std::io::BufRead;

use anyhow::{Result, ensure};
use csv::ByteRecord;

use super::header::{Header, cell, reader};
use super::text::HEAD_LINES;
use crate::trace::fields::{Record, Visit};

/// Appended to the text. Only a quote that is never closed takes it into a cell.
const END: &[u8] = b"\n\n\n\n";

/// Gives each row, and returns a note if quotes may have hidden some.
pub fn read(header: &Header, text: impl BufRead, visit: Visit) -> Result<Option<String>> {
    let mut add = |line, row: &ByteRecord| {
        let record = record(header, line, row)?;
        record.map_or(Ok(()), |record| visit(line, record))
    };
    let (mut hidden, is_tsv) = (None, header.separator == b'\t');
    let width = header.names.iter().rposition(|name| !name.is_empty());
    let looks_like_a_row = |row: &&ByteRecord| {
        Some(row.len()) > width && row.as_slice().iter().any(u8::is_ascii_digit)
    };
    for_each_record(header, text, |line, record, is_closed| {
        let bytes = record.as_slice();
        if bytes.contains(&b'\n') || is_tsv && bytes.contains(&b'\t') {
            // The lines as they would be if quotes were ordinary characters.
            let text = Vec::from_iter(record).join(&header.separator);
            let split = |line: &[u8]| line.split(|&byte| byte == header.separator).collect();
            let lines: Vec<ByteRecord> = text.split(|&byte| byte == b'\n').map(split).collect();
            let rows = lines.iter().filter(looks_like_a_row).count();
            let is_cut_short = !is_closed || record.len() < header.names.len() && lines.len() == 1;
            // Most TSV has no quoting, so there a cell may just happen to start with a quote.
            if is_tsv && (rows > 1 || rows == 1 && is_cut_short) {
                return (line..)
                    .zip(&lines)
                    .try_for_each(|(line, row)| add(line, row));
            }
            ensure!(is_closed, "line {line}: a quote is never closed");
            if rows > 1 {
                hidden.get_or_insert((line, 0)).1 += rows - 1;
            }
        }
        add(line, record)
    })?;
    Ok(hidden.map(|(line, rows)| {
        format!(
            "lines that look like rows are inside quoted cells, and are not played: {rows}; \
             if the quote on line {line} is a stray one, remove it"
        )
    }))
}

/// Gives each record below the header, with its line and whether its quotes are closed.
pub fn for_each_record(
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
        let inner_lines = record.as_slice().iter().filter(|&&it| it == b'\n').count() as u64;
        let is_closed = !record[record.len() - 1].ends_with(END);
        let line = header.line + reader.position().line() - inner_lines - u64::from(is_closed);
        visit(line, &record, is_closed)?;
    }
    Ok(())
}

/// `None` for a blank, a comment or the header again.
pub fn record<'a>(
    header: &'a Header,
    line: u64,
    row: &'a ByteRecord,
) -> Result<Option<Record<'a>>> {
    let (names, is_filled) = (&header.names, |cell: &[u8]| !cell.trim_ascii().is_empty());
    if row[0].starts_with(b"#") && (header.is_declared || row.len() < names.len()) {
        let text = Vec::from_iter(row.iter().map(cell)).join(" ");
        ensure!(
            super::header::declared(&text).is_none_or(|now| now == *names),
            "line {line}: the file declares other fields from here on; split it at this line"
        );
        return Ok(None);
    }
    ensure!(
        !row.iter().skip(names.len()).any(is_filled),
        "line {line}: the row has {} cells and the header has {}; quote a cell that holds {:?}",
        row.len(),
        names.len(),
        char::from(header.separator),
    );
    // The first rows show every column, even if they are short.
    let padding = names.len() * usize::from(line <= header.line + HEAD_LINES as u64);
    let cells = row.iter().map(cell).chain(vec![Cow::from(""); padding]);
    let record = Record(names.iter().map(Cow::from).zip(cells).collect());
    // Files that were joined repeat their header.
    let is_header = record.0.iter().all(|(name, cell)| name == cell);
    Ok((row.iter().any(is_filled) && !is_header).then_some(record))
}
