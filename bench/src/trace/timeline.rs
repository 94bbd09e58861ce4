//! Putting rows in order of time, and giving each count its interval.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::options::Stamp;
use super::table::Columns;
use super::{MAX_SPAN, MAX_TASKS, Row, Trace};
use crate::figures;

pub(super) fn arrange(mut columns: Columns) -> Result<Trace> {
    let mut order: Vec<usize> = (0..columns.times.len()).collect();
    order.sort_by(|&a, &b| columns.times[a].total_cmp(&columns.times[b]));
    let mut notes = std::mem::take(&mut columns.notes);
    if let Some(numbers) = columns.numbers {
        let times = order.iter().map(|&index| columns.times[index]);
        notes.extend(numbers.check(times, columns.lines[order[order.len() - 1]])?);
    }
    let resolution = resolution(&columns, &order);
    if let Some(resolution) = resolution {
        notes.push(format!(
            "the times are in steps of {}, so each row arrives at a random moment of its step; \
             --no-spread keeps rows with the same time together",
            figures::time(resolution)
        ));
    }
    if columns.options.stamp == Some(Stamp::End) {
        for (time, duration) in columns.times.iter_mut().zip(&columns.durations) {
            *time -= duration;
        }
        order.sort_by(|&a, &b| columns.times[a].total_cmp(&columns.times[b]));
    }

    let names = std::mem::take(&mut columns.kind_names);
    let Columns {
        options,
        lines,
        times,
        counts,
        durations,
        kinds,
        ..
    } = &columns;
    let (first, last) = (order[0], order[order.len() - 1]);
    ensure!(
        times[last] - times[first] <= MAX_SPAN.as_secs_f64(),
        "lines {} and {} are further apart than the limit of {}",
        lines[first],
        lines[last],
        figures::time(MAX_SPAN),
    );
    ensure!(
        counts.iter().sum::<f64>() <= MAX_TASKS as f64,
        "the counts add up to more than the limit of {MAX_TASKS} tasks"
    );

    let row = |&index: &usize| Row {
        // Seconds since 1970 hold no more than microseconds in an f64.
        at: Duration::from_micros(((times[index] - times[first]) * 1e6).round() as u64),
        length: Duration::ZERO,
        count: counts.get(index).map_or(1, |&count| count as u64),
        duration: durations
            .get(index)
            .map(|&seconds| Duration::from_secs_f64(seconds)),
        kind: kinds.get(index).copied().unwrap_or(0),
        cpu_share: 0.0,
    };
    let mut trace = Trace {
        rows: order.iter().map(row).collect(),
        resolution: resolution.unwrap_or_default(),
        notes,
        kinds: names.into_kinds(),
        pool: None,
    };
    let line_of = |row: usize| lines[order[row]];
    note_a_lone_gap(&mut trace, line_of);
    if options.count.is_some() {
        ensure!(trace.tasks() > 0, "every count is zero");
        give_intervals(&mut trace, options.interval, line_of)?;
    } else {
        note_even_spacing(&mut trace);
    }
    Ok(trace)
}

/// The step of a clock so coarse that it gives several requests the same time.
fn resolution(columns: &Columns, order: &[usize]) -> Option<Duration> {
    let Columns { options, times, .. } = columns;
    let has_ties = order
        .windows(2)
        .any(|pair| times[pair[0]] == times[pair[1]]);
    let is_batch = times.iter().all(|&time| time == 0.0);
    if !has_ties || is_batch || options.count.is_some() || options.no_spread {
        return None;
    }
    let coarsest = match columns.numbers {
        Some(numbers) => numbers.unit.seconds(),
        None if columns.has_seconds => 1.0,
        None => f64::INFINITY,
    };
    let fits = |step: &f64| *step <= coarsest && times.iter().all(|time| time % step == 0.0);
    let step = [86_400.0, 3_600.0, 60.0, 1.0].into_iter().find(fits)?;
    Some(Duration::from_secs_f64(step))
}

fn gaps(rows: &[Row]) -> impl Iterator<Item = Duration> {
    rows.windows(2).map(|pair| pair[1].at - pair[0].at)
}

/// One mistyped date leaves a trace that is nearly all silence.
fn note_a_lone_gap(trace: &mut Trace, line_of: impl Fn(usize) -> u64) {
    let Some((row, gap)) = gaps(&trace.rows).enumerate().max_by_key(|&(_, gap)| gap) else {
        return;
    };
    if trace.rows.len() >= 10 && gap > trace.span().mul_f64(0.9) {
        let (gap, before, after) = (figures::time(gap), line_of(row), line_of(row + 1));
        trace.notes.push(format!(
            "nothing arrives in the {gap} between lines {before} and {after}"
        ));
    }
}

fn note_even_spacing(trace: &mut Trace) {
    let Some(first) = gaps(&trace.rows).next().filter(|gap| gap.as_secs() >= 1) else {
        return;
    };
    let even = gaps(&trace.rows).filter(|&gap| gap == first).count();
    if even >= 10 && even * 10 >= trace.rows.len() * 9 {
        trace.notes.push(format!(
            "each row is taken as one request, but they come every {}; \
             if a row counts an interval's requests, name that column with --count",
            figures::time(first)
        ));
    }
}

fn give_intervals(
    trace: &mut Trace,
    interval: Option<Duration>,
    line_of: impl Fn(usize) -> u64,
) -> Result<()> {
    let interval = interval.or_else(|| usual_gap(&trace.rows));
    let interval =
        interval.context("one time does not show how long an interval is; pass --interval")?;
    if let Some(row) = gaps(&trace.rows).position(|gap| gap.is_zero()) {
        let (one, other) = (line_of(row), line_of(row + 1));
        trace.notes.push(format!(
            "rows with the same time are added up, such as lines {one} and {other}"
        ));
    }

    trace.rows.dedup_by(|later, earlier| {
        let is_same_time = later.at == earlier.at;
        if is_same_time {
            absorb(earlier, later);
        }
        is_same_time
    });

    let mut missing = 0.0;
    let mut next: Option<Duration> = None;
    for row in trace.rows.iter_mut().rev() {
        let gap = next.replace(row.at).map_or(interval, |next| next - row.at);
        // A collector's clock jitters, so only a clearly longer gap is a missing row.
        row.length = if gap < interval.mul_f64(1.5) {
            gap
        } else {
            interval
        };
        missing += (gap - row.length).div_duration_f64(interval).round();
    }
    if missing > 0.0 {
        let interval = figures::time(interval);
        trace.notes.push(format!(
            "intervals of {interval} that have no row are played as idle: {missing}"
        ));
    }
    Ok(())
}

/// Adds `other`'s tasks to `row`, and keeps their total duration.
fn absorb(row: &mut Row, other: &Row) {
    row.count += other.count;
    let share = other.count as f64 / row.count.max(1) as f64;
    let both = row.duration.zip(other.duration);
    row.duration = both.map(|(own, other)| own.mul_f64(1.0 - share) + other.mul_f64(share));
}

fn usual_gap(rows: &[Row]) -> Option<Duration> {
    let mut gaps: Vec<Duration> = gaps(rows).filter(|gap| !gap.is_zero()).collect();
    let lower_median = gaps.len().checked_sub(1)? / 2;
    Some(*gaps.select_nth_unstable(lower_median).1)
}
