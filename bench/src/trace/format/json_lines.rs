//! JSON Lines: one object on each line.

use std::borrow::Cow;
use std::io::BufRead;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Map, Value};

use super::text;
use crate::trace::fields::{Record, Visit};
use crate::trace::message::quoted;

/// Every key of an object repeats the path to it, so a longer path is not followed.
const LONGEST_PATH: usize = 200;

/// Whether a file that starts with `head` is JSON Lines. Other JSON is an error.
pub fn begins(head: &str) -> Result<bool> {
    let mut lines = head.lines().map(str::trim).filter(|line| !line.is_empty());
    let (first, second) = (lines.next().unwrap_or_default(), lines.next());
    let opens_list = |text: &str| text.trim_start().starts_with(['{', '[', ']']);
    let is_document = match second {
        _ if !first.starts_with('{') => head.trim_start().strip_prefix('[').is_some_and(opens_list),
        Some(second) => {
            !first.ends_with('}') && (first.ends_with('[') || !second.starts_with("{\""))
        }
        None => first.split('[').skip(1).any(opens_list),
    };
    ensure!(
        !is_document,
        "the file is one JSON document, and a trace is JSON Lines, with one object on each line. \
         jq converts it, given the path of the list of requests:\n  \
         jq -c '.[]'             if the document is that list\n  \
         jq -c '.log.entries[]'  if it is a HAR file; then add --time startedDateTime --duration time --duration-unit ms"
    );
    // Looking past the first line lets a stray one be reported as such.
    Ok(first.starts_with('{') || second.is_some_and(|second| second.starts_with("{\"")))
}

pub fn read(text: impl BufRead, visit: Visit) -> Result<()> {
    text::for_each_line(text, |line, text| {
        let object: Map<_, _> = serde_json::from_str(text).map_err(|error| {
            let cause = error.to_string().replace(" at line 1 ", " at ");
            anyhow!(
                "line {line}: {} is not a JSON object: {cause}",
                quoted(text)
            )
        })?;
        let mut record = Record::default();
        flatten("", &object, &mut record);
        visit(line, record)
    })
}

/// Names each value by its path, such as `request.start`.
fn flatten<'a>(path: &str, object: &'a Map<String, Value>, record: &mut Record<'a>) {
    for (key, value) in object {
        let name: Cow<str> = match path {
            "" => key.into(),
            _ => format!("{path}.{key}").into(),
        };
        match value {
            Value::String(text) => record.0.push((name, text.trim().into())),
            Value::Object(inner) if name.len() < LONGEST_PATH => flatten(&name, inner, record),
            other => record.0.push((name, other.to_string().into())),
        }
    }
}
