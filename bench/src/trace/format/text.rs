//! A file as text of bounded size, in which every line ends with `\n`.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use anyhow::{Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use eolify::{IoExt, LF};

use crate::trace::data::MAX_BYTES;
use crate::trace::message::FORMATS;

/// How much of the start of a file is searched for its header.
const HEAD_BYTES: u64 = 256 << 10;
const MAX_LINE_BYTES: usize = 4 << 20;
/// How far down the header, or a log's first request, may be.
pub const HEAD_LINES: usize = 100;

pub const TOO_LARGE: &str = "the file is larger than the limit of 1 GiB";

/// The start of the text, and a reader of all of it.
pub fn open(bytes: impl Read) -> Result<(String, impl BufRead)> {
    let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes);
    let mut text = Limited {
        text: LF::wrap_reader(decoded),
        bytes: 0,
        line: 1,
        line_bytes: 0,
    };
    let mut start = Vec::new();
    text.by_ref().take(HEAD_BYTES).read_to_end(&mut start)?;
    let head = String::from_utf8_lossy(&start).into_owned();
    ensure!(!head.trim().is_empty(), "the file is empty");
    ensure!(
        !head.chars().take(512).any(|c| c == '\0'),
        "the file is not text, so it may need unpacking; {FORMATS}"
    );
    Ok((head, BufReader::new(Cursor::new(start).chain(text))))
}

/// Gives each line that is not blank, with its number.
pub fn for_each_line(
    text: impl BufRead,
    mut visit: impl FnMut(u64, &str) -> Result<()>,
) -> Result<()> {
    for (line, bytes) in (1..).zip(text.split(b'\n')) {
        match String::from_utf8_lossy(&bytes?).trim() {
            "" => {}
            text => visit(line, text)?,
        }
    }
    Ok(())
}

/// Fails once the text, or one line of it, is too long. A pipe has no size to check beforehand.
struct Limited<R> {
    text: R,
    bytes: u64,
    line: u64,
    line_bytes: usize,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.text.read(buffer)?;
        let chunk = &buffer[..read];
        self.bytes += read as u64;
        self.line += chunk.iter().filter(|&&byte| byte == b'\n').count() as u64;
        let after_line_end = chunk.iter().rev().position(|&byte| byte == b'\n');
        self.line_bytes = after_line_end.unwrap_or(self.line_bytes + read);
        if self.bytes > MAX_BYTES {
            return Err(io::Error::other(TOO_LARGE));
        }
        if self.line_bytes > MAX_LINE_BYTES {
            let (line, limit) = (self.line, MAX_LINE_BYTES >> 20);
            let message = format!("line {line} is longer than the limit of {limit} MiB");
            return Err(io::Error::other(message));
        }
        Ok(read)
    }
}
