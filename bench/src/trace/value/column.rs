//! A column whose cells may have two meanings, such as 01/02/2024 or 1,234.
//!
//! A column keeps to one convention, so any cell that has a single meaning decides for all.

use anyhow::{Result, bail};

use crate::trace::message::quoted;

/// What a cell means under each of two conventions.
pub type Meanings = [Option<f64>; 2];

#[derive(Debug, Default)]
pub struct Column {
    /// The values under each convention, as long as that fits every cell.
    values: [Vec<f64>; 2],
    /// For each convention, the line that ruled it out.
    ruled_out: [Option<u64>; 2],
    /// The line and text of the first cell with two meanings.
    first_doubt: Option<(u64, String)>,
}

impl Column {
    /// Adds a cell that has at least one meaning.
    pub fn push(&mut self, line: u64, text: &str, meanings: Meanings) -> Result<()> {
        if meanings[0] != meanings[1] && self.first_doubt.is_none() {
            self.first_doubt = Some((line, text.to_owned()));
        }
        for (convention, meaning) in meanings.into_iter().enumerate() {
            match (
                meaning,
                self.ruled_out[convention],
                self.ruled_out[1 - convention],
            ) {
                (Some(value), None, _) => self.values[convention].push(value),
                (None, None, None) => self.ruled_out[convention] = Some(line),
                (None, None, Some(line)) => {
                    bail!("is not written the same way as the one on line {line}")
                }
                (_, Some(_), _) => {}
            }
        }
        Ok(())
    }

    /// The values. If a cell still has two meanings, the error says `doubt` of it.
    pub fn finish(self, doubt: &str) -> Result<Vec<f64>> {
        let [first, second] = self.values;
        match (self.ruled_out, self.first_doubt) {
            ([None, None], Some((line, text))) => bail!("line {line}: {} {doubt}", quoted(&text)),
            ([None, _], _) => Ok(first),
            _ => Ok(second),
        }
    }
}

/// The meanings that are valid, if any is.
pub fn only(meanings: Meanings, is_valid: impl Fn(f64) -> bool) -> Option<Meanings> {
    let valid = meanings.map(|meaning| meaning.filter(|&value| is_valid(value)));
    valid.iter().any(Option::is_some).then_some(valid)
}
