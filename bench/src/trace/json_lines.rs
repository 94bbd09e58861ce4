//! JSON Lines: one object on each line.

use std::borrow::Cow;
use std::io::BufRead;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Map, Value};

use super::table::Table;
use super::{Options, header, quoted};

/// Whether a file that starts with `head` is JSON Lines.
pub(super) fn begins(head: &str) -> Result<bool> {
    let in_array = head.trim_start().strip_prefix('[').map(str::trim_start);
    ensure!(
        !in_array.is_some_and(|rest| rest.starts_with(['{', ']'])),
        "the file is one JSON array, and a trace has one object on each line; `jq -c '.[]'` converts it"
    );
    // Looking past the first line lets a stray one be reported as such.
    let mut lines = head.lines().map(str::trim).filter(|line| !line.is_empty());
    Ok(lines.next().is_some_and(|first| {
        first.starts_with('{') || lines.next().is_some_and(|second| second.starts_with("{\""))
    }))
}

pub(super) fn read(text: impl BufRead, options: &Options) -> Result<Table> {
    let mut table = Table::new(options, false);
    for (line, bytes) in (1..).zip(text.split(b'\n')) {
        let bytes = bytes?;
        let text = String::from_utf8_lossy(&bytes);
        if text.trim().is_empty() {
            continue;
        }
        let object = parse(&text).with_context(|| format!("line {line}"))?;
        let cells = cells(&object, options).with_context(|| format!("line {line}"))?;
        table.push(line, [&cells[0], &cells[1], &cells[2]])?;
    }
    Ok(table)
}

fn parse(text: &str) -> Result<Map<String, Value>> {
    match serde_json::from_str(text) {
        Ok(Value::Object(object)) => Ok(object),
        Ok(_) => bail!("{} is not a JSON object", quoted(text.trim())),
        Err(error) if error.is_eof() => bail!("the JSON object does not end on its line"),
        Err(error) => {
            let cause = error
                .to_string()
                .replace(" at line 1 column ", " at column ");
            Err(anyhow!("{} is not JSON: {cause}", quoted(text.trim())))
        }
    }
}

fn cells<'a>(object: &'a Map<String, Value>, options: &Options) -> Result<[Cow<'a, str>; 3]> {
    if options.time.is_none() {
        return Err(header::time_is_not_named(&keys(object)));
    }
    let [time, count, duration] = options.columns().map(|wanted| -> Result<_> {
        Ok(match wanted.map(|name| field(object, name)).transpose()? {
            None => Cow::Borrowed(""),
            Some(Value::String(text)) => Cow::Borrowed(text.trim()),
            Some(other) => Cow::Owned(other.to_string()),
        })
    });
    Ok([time?, count?, duration?])
}

/// The value at `name`, which may be a path such as `request.start`.
fn field<'a>(object: &'a Map<String, Value>, name: &str) -> Result<&'a Value> {
    if let Some(value) = object.get(name) {
        return Ok(value);
    }
    if let Some((outer, rest)) = name.split_once('.')
        && let Some(Value::Object(inner)) = object.get(outer)
    {
        return field(inner, rest);
    }
    let keys = keys(object);
    Ok(&object[keys[header::find(&keys, name)?]])
}

fn keys(object: &Map<String, Value>) -> Vec<&str> {
    object.keys().map(String::as_str).collect()
}
