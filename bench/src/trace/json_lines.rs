//! JSON Lines: one object on each line.

use std::borrow::Cow;
use std::io::BufRead;

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::{Map, Value};

use super::layout::Layout;
use super::table::Table;
use super::{Options, header, quoted, text};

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

pub(super) fn read(head: &str, text: impl BufRead, options: &Options) -> Result<Table> {
    let first = head
        .trim_start()
        .lines()
        .next()
        .and_then(|line| parse(line).ok());
    let layout = Layout::of(&keys(&first.unwrap_or_default()), head, options);
    let mut table = Table::new(&layout, false);
    text::for_each_line(text, |line, text| {
        let object = parse(text)?;
        ensure!(
            layout.options.time.is_some(),
            header::time_is_not_named(&keys(&object))
        );
        // Lines of different sorts have different keys, and a filter is how to tell them apart.
        if table
            .selection
            .keeps(|_, name| cell(&object, name).unwrap_or_default())
        {
            let cell = |name: Option<&str>| name.map_or(Ok("".into()), |name| cell(&object, name));
            let [time, count, duration, kind] = layout.options.columns().map(cell);
            table.push(line, [&time?, &count?, &duration?, &kind?])?;
        }
        Ok(())
    })?;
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

fn cell<'a>(object: &'a Map<String, Value>, name: &str) -> Result<Cow<'a, str>> {
    Ok(match field(object, name)? {
        Value::String(text) => text.trim().into(),
        other => other.to_string().into(),
    })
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
