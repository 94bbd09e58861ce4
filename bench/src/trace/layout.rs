//! Which columns to read, and in which units: by the flags, the format, and then the file itself.

use anyhow::{Result, bail, ensure};

use super::fields::is_same_name;
use super::filter::Filter;
use super::format::Format;
use super::message::{quoted, typed};
use super::options::{Options, Stamp};
use super::sample::Sample;
use super::stated::Evidence;
use super::tools::{Convention, JMETER};
use super::value::{Notation, Unit};

pub struct Layout {
    /// The columns are spelled as in the file, and every unit that is needed is set.
    pub options: Options,
    /// The columns that make up the time.
    pub time: Vec<String>,
    pub notation: Notation,
    pub has_sub_results: bool,
    /// What was decided for the user.
    pub note: Option<String>,
}

impl Layout {
    pub fn of(format: &Format, head: &str, sample: &Sample, flags: &Options) -> Result<Self> {
        ensure!(!sample.rows.is_empty(), "the file has a header and no rows");
        let notation = Notation {
            decimal: flags.decimal,
            // Semicolons are what spreadsheets write where the comma is the decimal mark.
            points_may_group: matches!(format, Format::Delimited(it) if it.separator == b';'),
        };
        let file = Evidence {
            format,
            sample,
            notation,
        };
        let known = Convention::of(format, head, sample).unwrap_or_default();
        let is_known = |own: &str| known.time.split(',').any(|name| is_same_name(name, own));
        let time = match flags.time.as_deref().filter(|own| !is_known(own)) {
            Some(own) if sample.has(own) => vec![own],
            None if known.time.is_empty() => return Err(file.ask_for_time()),
            own => own.unwrap_or(known.time).split(',').collect(),
        };
        let time = Result::<Vec<_>>::from_iter(time.iter().map(|name| sample.find(name)))?;
        let has_known_time = time.iter().all(|name| is_known(name));

        let mut options = flags.clone();
        for [filter, column] in known.filters {
            let is_replaced = flags.filters.iter().any(|own| own.picks(column));
            let filter = filter
                .parse()
                .ok()
                .filter(|it: &Filter| sample.has(&it.column));
            options.filters.extend(filter.filter(|_| !is_replaced));
        }
        for name in options.columns_mut() {
            *name = sample.find(name)?;
        }
        if let Some(name) = options.count.as_deref() {
            ensure!(
                Unit::of_rate(name).is_none(),
                "{} is named as a rate, and --count reads a whole interval's requests; pass --rate {}",
                quoted(name),
                typed(name)
            );
        }

        let time_unit = match (flags.time_unit, &flags.time_format, &time[..]) {
            (None, None, [name]) => file.time_unit(name, has_known_time),
            (unit, ..) => Ok(unit),
        };
        match (
            time_unit,
            choose_lengths(&mut options, &known, &file, &time),
        ) {
            (Err(times), Err(lengths)) => bail!("{times}\nAlso, {lengths}"),
            (unit, lengths) => options.time_unit = lengths.and(unit)?,
        }
        if let (true, None, Some(name)) = (has_known_time, flags.amount(), &options.duration) {
            // nginx, which logs fractions, reads the clock at the end. Apache logs the start.
            let by_server = sample.has_fractions(name).then_some(Stamp::End);
            options.stamp = flags.stamp.or(known.stamp).or(by_server);
        }
        let tool = has_known_time.then_some(known.tool);
        Ok(Self {
            note: (options != *flags || tool.is_some()).then(|| describe(tool, &time, &options)),
            has_sub_results: tool == Some(JMETER),
            options,
            time,
            notation,
        })
    }
}

fn choose_lengths(
    options: &mut Options,
    known: &Convention,
    file: &Evidence,
    time: &[String],
) -> Result<()> {
    if options.duration.is_none() && options.amount().is_none() && !options.skip_durations {
        let mut names = known.durations.iter();
        options.duration = match names.find_map(|name| file.sample.find(name).ok()) {
            None => file.lengths(time)?,
            name => name,
        };
    }
    let Some(name) = &options.duration else {
        ensure!(
            options.duration_unit.is_none() && options.stamp != Some(Stamp::End),
            "--duration-unit and --stamp end need the tasks' lengths; name their column with --duration"
        );
        return Ok(());
    };
    let is_known = known.durations.iter().any(|it| is_same_name(it, name));
    options.duration_unit = match options
        .duration_unit
        .or(known.duration_unit.filter(|_| is_known))
    {
        None => file.length_unit(name)?,
        unit => unit,
    };
    Ok(())
}

fn describe(tool: Option<&str>, time: &[String], options: &Options) -> String {
    let column = |name: &str, unit: Option<Unit>| {
        quoted(name) + &unit.map_or(String::new(), |unit| format!(" in {}", unit.flag()))
    };
    let tool = tool.map_or(String::new(), |tool| format!("read as {tool}: "));
    let verb = match options.stamp {
        Some(Stamp::End) => "end",
        _ => "arrive",
    };
    let length = match &options.duration {
        Some(name) => format!("last {}", column(name, options.duration_unit)),
        None => "--service gives their length".to_owned(),
    };
    let time = column(&time.join(" "), options.time_unit);
    format!("{tool}tasks {verb} at {time}, and {length}")
}
