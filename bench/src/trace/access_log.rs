//! Access logs of nginx and Apache: the common log format, and whatever follows it on the line.

use std::borrow::Cow;
use std::io::BufRead;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;

use super::layout::{Convention, Layout};
use super::options::Stamp;
use super::table::Table;
use super::text::{self, HEAD_LINES};
use super::unit::Unit;
use super::{Options, header, quoted};

/// What comes before the time varies: a virtual host, a list of proxies, a user's name with spaces.
static TIME: LazyLock<Regex> = LazyLock::new(|| regex(r#"\[[0-9][^\[\]]{9,40}\] +""#));
/// Apache escapes a quote as `\"`, and nginx as `\x22`.
static FIELD: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?:"(?:[^"\\]|\\.)*"|[^ \t"])+"#));
/// `$request_time` always has three decimals.
static NGINX_SECONDS: LazyLock<Regex> = LazyLock::new(|| regex(r"^[0-9]+\.[0-9]{3}$"));
static WHOLE_NUMBER: LazyLock<Regex> = LazyLock::new(|| regex(r"^[0-9]+$"));
/// Apache's `%T/%D`.
static SECONDS_AND_MICROS: LazyLock<Regex> = LazyLock::new(|| regex(r"^[0-9]+/[0-9]+$"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// The columns that every line has. The fields after the response's size follow them.
const COMMON: [&str; 4] = ["time", "method", "path", "status"];

/// One line, as named cells.
struct Request<'a> {
    names: Vec<Cow<'a, str>>,
    cells: Vec<&'a str>,
}

impl<'a> Request<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let found = TIME.find(line)?;
        let (time, _) = found.as_str()[1..].split_once(']')?;
        let mut fields = FIELD
            .find_iter(&line[found.end() - 1..])
            .map(|field| field.as_str());
        let (request, status, _size) = (fields.next()?, fields.next()?, fields.next()?);
        if status.len() != 3 || !WHOLE_NUMBER.is_match(status) {
            return None;
        }
        let mut words = request.trim_matches('"').split([' ', '?']);
        let [method, path] = [(); 2].map(|()| words.next().unwrap_or_default());
        let mut request = Self {
            names: COMMON.map(Cow::from).into(),
            cells: vec![time, method, path, status],
        };
        for (number, field) in (1..).zip(fields) {
            let (name, cell) = match field.split_once('=') {
                Some((key, value)) if !key.contains('"') => (key.into(), value),
                _ => (format!("extra{number}").into(), field),
            };
            let cell = match cell.split_once('/') {
                Some((_, micros)) if SECONDS_AND_MICROS.is_match(cell) => micros,
                _ => cell.trim_matches('"'),
            };
            request.names.push(name);
            request.cells.push(cell);
        }
        Some(request)
    }

    fn place(&self, wanted: &str) -> Result<usize> {
        match self.names.iter().position(|name| name == wanted) {
            Some(place) => Ok(place),
            None => header::find(
                &self.names.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
                wanted,
            ),
        }
    }

    fn cell(&self, wanted: &str) -> Result<&'a str> {
        Ok(self.cells[self.place(wanted)?])
    }

    /// The field that holds the request's length, if only one can.
    fn length_field(&self) -> Option<usize> {
        let unnamed = |pattern: &'static Regex| {
            (COMMON.len()..self.cells.len()).filter(move |&place| {
                self.names[place].starts_with("extra") && pattern.is_match(self.cells[place])
            })
        };
        let named = || {
            ["request_time", "rt"]
                .into_iter()
                .find_map(|name| self.place(name).ok())
        };
        // Two whole numbers are more likely the bytes in and out of Apache's `combinedio`.
        let lone_number = || {
            let mut numbers = unnamed(&WHOLE_NUMBER);
            numbers.next().filter(|_| numbers.next().is_none())
        };
        named()
            .or_else(|| unnamed(&NGINX_SECONDS).next())
            .or_else(lone_number)
    }

    fn layout(&self, options: &Options) -> Result<Layout> {
        let length = match &options.duration {
            Some(name) => Some(self.place(name)?),
            None => self.length_field(),
        };
        let is_nginx = length.is_some_and(|place| NGINX_SECONDS.is_match(self.cells[place]));
        let convention = Convention {
            tool: "an access log",
            time: COMMON[0],
            duration: length.map(|place| &*self.names[place]),
            duration_unit: is_nginx.then_some(Unit::Seconds),
            // nginx reads the clock as it writes the line; Apache's `%t` is when the request came.
            stamp: if is_nginx { Stamp::End } else { Stamp::Start },
        };
        let mut layout = Layout::following(convention, options);
        if length.is_some_and(|place| WHOLE_NUMBER.is_match(self.cells[place])) {
            layout.default_duration_unit = Unit::Microseconds;
        }
        for filter in &options.filters {
            self.place(&filter.column)?;
        }
        Ok(layout)
    }
}

/// The line of the first request and how to read the rest, if the file is an access log.
pub(super) fn recognise(head: &str, options: &Options) -> Option<Result<(u64, Layout)>> {
    // With `--time`, a line further down may be a row of a table that quotes a log.
    let depth = if options.time.is_some() {
        1
    } else {
        HEAD_LINES
    };
    let lines = (1..)
        .zip(head.lines())
        .filter(|(_, text)| !text.trim().is_empty());
    let (line, first) = lines
        .take(depth)
        .find_map(|(line, text)| Some((line, Request::parse(text)?)))?;
    let layout = first
        .layout(options)
        .with_context(|| format!("line {line}"));
    Some(layout.map(|layout| (line, layout)))
}

pub(super) fn read(text: impl BufRead, first_line: u64, layout: &Layout) -> Result<Table> {
    let mut table = Table::new(layout, false);
    text::for_each_line(text, |line, text| {
        if line < first_line {
            table.note(format!(
                "line {line} is not a request, and is taken as a title"
            ));
            return Ok(());
        }
        let Some(request) = Request::parse(text) else {
            anyhow::ensure!(
                text.starts_with('#'),
                "{} is not a request in the common log format",
                quoted(text)
            );
            return Ok(());
        };
        if table
            .selection
            .keeps(|_, name| request.cell(name).unwrap_or_default().into())
        {
            let [time, count, duration, kind] = layout
                .options
                .columns()
                .map(|name| name.map_or(Ok(""), |name| request.cell(name)));
            table.push(line, [time?, count?, duration?, kind?])?;
        }
        Ok(())
    })?;
    Ok(table)
}
