//! Writing to the terminal. Unlike `println!`, none of this panics when a pipe closes.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};
use serde::Serialize;

/// Writes results to standard output.
pub fn line(text: impl Display) -> Result<()> {
    writeln!(io::stdout(), "{text}").context("cannot write to standard output")
}

/// Writes results to standard output as one JSON value.
pub fn json(value: &impl Serialize) -> Result<()> {
    line(serde_json::to_string_pretty(value)?)
}

/// Writes anything else to standard error, where a failure has nowhere to be reported.
pub fn aside(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}
