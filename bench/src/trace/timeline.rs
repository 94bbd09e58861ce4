//! Putting rows in order of time, and giving each count its interval.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::data::{MAX_TASKS, Row, Trace};
use super::options::{Options, Stamp};
use super::value::Unit;
use crate::figures;
use crate::flags::MAX_SPAN;

/// A row as the file has it. Times are seconds.
#[derive(Default)]
pub struct Entry {
    pub line: u64,
    pub time: f64,
    /// A count or a rate.
    pub amount: f64,
    pub duration: f64,
    pub kind: u16,
}

/// Gives `trace` its rows. The way that the times are written allows a clock of `coarsest_step`.
pub fn arrange(
    mut trace: Trace,
    mut entries: Vec<Entry>,
    options: &Options,
    coarsest_step: f64,
) -> Result<Trace> {
    entries.sort_by(|a, b| a.time.total_cmp(&b.time));
    let may_spread = options.amount().is_none() && !options.no_spread;
    if let Some(step) = resolution(&entries, coarsest_step).filter(|_| may_spread) {
        trace.resolution = step;
        trace.notes.push(format!(
            "the times are in steps of {}, so each row arrives at a random moment of its step; \
             --no-spread keeps rows with the same time together",
            figures::time(step)
        ));
    }
    if options.stamp == Some(Stamp::End) {
        entries.iter_mut().for_each(|it| it.time -= it.duration);
        entries.sort_by(|a, b| a.time.total_cmp(&b.time));
    }
    let (first, last) = (&entries[0], &entries[entries.len() - 1]);
    ensure!(
        last.time - first.time <= MAX_SPAN.as_secs_f64(),
        "lines {} and {} are further apart than the limit of {}",
        first.line,
        last.line,
        figures::time(MAX_SPAN),
    );
    trace.rows.extend(entries.iter().map(|entry| Row {
        // Seconds since 1970 hold no more than microseconds in an f64.
        at: Duration::from_micros(((entry.time - first.time) * 1e6).round() as u64),
        length: Duration::ZERO,
        count: 1,
        duration: (options.duration.is_some()).then(|| Duration::from_secs_f64(entry.duration)),
        kind: entry.kind,
        cpu_share: 0.0,
    }));
    note_a_lone_gap(&mut trace, &entries);
    if options.amount().is_none() {
        note_even_spacing(&mut trace);
        return Ok(trace);
    }
    give_intervals(&mut trace, options.interval)?;
    let per = |name| Unit::of_rate(name).unwrap_or(Unit::Seconds).seconds();
    // Fractions of a task carry over, so that a low rate keeps its total.
    let (per, mut total) = (options.rate.as_deref().map(per), 0.5);
    for (row, entry) in trace.rows.iter_mut().zip(&entries) {
        let before = total as u64;
        total += entry.amount * per.map_or(1.0, |per| row.length.as_secs_f64() / per);
        row.count = total as u64 - before;
    }
    ensure!(total >= 1.0, "every count is zero");
    ensure!(
        total as u64 <= MAX_TASKS,
        "the counts add up to more than the limit of {MAX_TASKS} tasks"
    );
    add_up_equal_times(&mut trace, &entries);
    Ok(trace)
}

/// The step of a clock so coarse that it gives several requests the same time.
fn resolution(entries: &[Entry], coarsest: f64) -> Option<Duration> {
    let has_ties = entries.windows(2).any(|pair| pair[0].time == pair[1].time);
    let is_batch = entries.iter().all(|it| it.time == 0.0);
    let fits = |step: &f64| *step <= coarsest && entries.iter().all(|it| it.time % step == 0.0);
    let step = [86_400.0, 3_600.0, 60.0, 1.0].into_iter().find(fits)?;
    (has_ties && !is_batch).then(|| Duration::from_secs_f64(step))
}

fn gaps(rows: &[Row]) -> impl Iterator<Item = Duration> {
    rows.windows(2).map(|pair| pair[1].at - pair[0].at)
}

/// One mistyped date leaves a trace that is nearly all silence.
fn note_a_lone_gap(trace: &mut Trace, entries: &[Entry]) {
    let Some((row, gap)) = gaps(&trace.rows).enumerate().max_by_key(|&(_, gap)| gap) else {
        return;
    };
    if trace.rows.len() >= 10 && gap > trace.span().mul_f64(0.9) {
        let (gap, before, after) = (figures::time(gap), entries[row].line, entries[row + 1].line);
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
             if a row counts an interval's requests, name that column with --count or --rate",
            figures::time(first)
        ));
    }
}

fn give_intervals(trace: &mut Trace, interval: Option<Duration>) -> Result<()> {
    let interval = interval.or_else(|| usual_gap(&trace.rows));
    let interval =
        interval.context("one time does not show how long an interval is; pass --interval")?;
    let (mut missing, mut next) = (0.0, None);
    for rows in trace.rows.chunk_by_mut(|a, b| a.at == b.at).rev() {
        let gap = next
            .replace(rows[0].at)
            .map_or(interval, |next| next - rows[0].at);
        // A collector's clock jitters, so only a clearly longer gap is a missing row.
        let length = if gap < interval.mul_f64(1.5) {
            gap
        } else {
            interval
        };
        rows.iter_mut().for_each(|row| row.length = length);
        missing += (gap - length).div_duration_f64(interval).round();
    }
    if missing > 0.0 {
        let interval = figures::time(interval);
        trace.notes.push(format!(
            "intervals of {interval} that have no row are played as idle: {missing}"
        ));
    }
    Ok(())
}

fn add_up_equal_times(trace: &mut Trace, entries: &[Entry]) {
    if let Some(row) = gaps(&trace.rows).position(|gap| gap.is_zero()) {
        let (one, other) = (entries[row].line, entries[row + 1].line);
        trace.notes.push(format!(
            "rows with the same time are added up, such as lines {one} and {other}"
        ));
    }
    trace.rows.dedup_by(|later, row| {
        if later.at == row.at {
            row.count += later.count;
            // The total duration stays the same.
            let share = later.count as f64 / row.count.max(1) as f64;
            let both = row.duration.zip(later.duration);
            row.duration = both.map(|(own, other)| own.mul_f64(1.0 - share) + other.mul_f64(share));
        }
        later.at == row.at
    });
}

fn usual_gap(rows: &[Row]) -> Option<Duration> {
    let mut gaps: Vec<Duration> = gaps(rows).filter(|gap| !gap.is_zero()).collect();
    let lower_median = gaps.len().checked_sub(1)? / 2;
    Some(*gaps.select_nth_unstable(lower_median).1)
}
