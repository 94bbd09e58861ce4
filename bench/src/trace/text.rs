//! A file as text of bounded size, in which every line ends with `\n`.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use anyhow::{Result, ensure};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::MAX_BYTES;

/// How much of the start of a file is searched for its header.
const HEAD_BYTES: u64 = 256 << 10;
const MAX_LINE_BYTES: usize = 4 << 20;

pub(super) fn too_large() -> String {
    format!(
        "the file is larger than the limit of {} MiB",
        MAX_BYTES >> 20
    )
}

pub(super) struct Text<R> {
    decoded: DecodeReaderBytes<R, Vec<u8>>,
    bytes: u64,
    line: u64,
    line_bytes: usize,
    after_return: bool,
}

impl<R: Read> Text<R> {
    pub(super) fn new(bytes: R) -> Self {
        let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes);
        Self {
            decoded,
            bytes: 0,
            line: 1,
            line_bytes: 0,
            after_return: false,
        }
    }

    /// The start of the text, and a reader of all of it.
    pub(super) fn peek(mut self) -> Result<(String, impl BufRead)> {
        let mut start = Vec::new();
        self.by_ref().take(HEAD_BYTES).read_to_end(&mut start)?;
        let head = String::from_utf8_lossy(&start).into_owned();
        ensure!(!head.trim().is_empty(), "the file is empty");
        ensure!(
            !head.chars().take(512).any(|c| c == '\0'),
            "the file is not text; unpack it, or save it as CSV, TSV or JSON Lines"
        );
        Ok((head, BufReader::new(Cursor::new(start).chain(self))))
    }

    /// Turns `\r\n` and `\r` into `\n` in place, and returns the new length.
    fn unify_line_ends(&mut self, chunk: &mut [u8]) -> io::Result<usize> {
        let mut kept = 0;
        for index in 0..chunk.len() {
            let byte = chunk[index];
            if std::mem::replace(&mut self.after_return, byte == b'\r') && byte == b'\n' {
                continue;
            }
            if matches!(byte, b'\r' | b'\n') {
                chunk[kept] = b'\n';
                self.line += 1;
                self.line_bytes = 0;
            } else {
                chunk[kept] = byte;
                self.line_bytes += 1;
            }
            kept += 1;
        }
        if self.line_bytes > MAX_LINE_BYTES {
            let (line, limit) = (self.line, MAX_LINE_BYTES >> 20);
            let message = format!("line {line} is longer than the limit of {limit} MiB");
            return Err(io::Error::other(message));
        }
        Ok(kept)
    }
}

impl<R: Read> Read for Text<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.decoded.read(buffer)?;
            self.bytes += read as u64;
            if self.bytes > MAX_BYTES {
                return Err(io::Error::other(too_large()));
            }
            let kept = self.unify_line_ends(&mut buffer[..read])?;
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}
