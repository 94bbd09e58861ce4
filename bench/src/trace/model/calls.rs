//! The calls that some kinds made to one dependency. Times are seconds.
//!
//! A call's time includes its wait for a slot, which the simulator adds itself. No call waits while
//! no more are in progress than there are slots, so those times show the true length.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::time::Duration;

use super::history::History;
use crate::trace::data::Trace;

/// A pool holds a saturated dependency at about this many times its slots.
const HELD_PER_SLOT: f64 = 1.3;
/// Fewer calls say nothing of their own spread.
const FEWEST_CALLS: f64 = 8.0;
/// A count of this many random events is within about 10%.
const FEWEST_ENDS: f64 = 100.0;

pub(super) struct Calls(Vec<Call>);

struct Call {
    row: usize,
    kind: u16,
    span: Range<f64>,
    /// Those in progress as it began.
    ahead: usize,
    /// Its time in a slot, as far as that is known.
    length: f64,
    on_core: f64,
}

/// A time with so many calls in progress, until this one begins or ends.
struct Step {
    time: f64,
    in_progress: usize,
    call: usize,
    is_end: bool,
}

struct Mean {
    value: f64,
    standard_error: f64,
}

impl Calls {
    /// A task computes first, and then calls. Rows with coarse times do not show what overlapped.
    pub fn of(trace: &Trace, history: &History, kinds: &[u16]) -> Self {
        let mut calls = Vec::new();
        for (index, row) in trace.rows.iter().enumerate() {
            let is_exact = row.length.is_zero() && trace.resolution.is_zero();
            if is_exact && row.duration.is_some() && kinds.contains(&row.kind) {
                let end =
                    row.at.as_secs_f64() + history.waits.get(index).unwrap_or(&0.0) + row.seconds();
                let length = row.seconds() * f64::from(1.0 - row.cpu_share);
                calls.push(Call {
                    row: index,
                    kind: row.kind,
                    span: end - length..end,
                    ahead: 0,
                    length,
                    on_core: row.seconds() - length,
                });
            }
        }
        calls.sort_by(|a, b| a.span.start.total_cmp(&b.span.start));
        let (mut ends, nanos) = (BinaryHeap::new(), |time: f64| (time * 1e9) as u64);
        for call in &mut calls {
            while ends
                .peek()
                .is_some_and(|&Reverse(end)| end <= nanos(call.span.start))
            {
                ends.pop();
            }
            call.ahead = ends.len();
            ends.push(Reverse(nanos(call.span.end)));
        }
        Self(calls)
    }

    /// The slots, and the calls served a second, from the times when the dependency was saturated.
    ///
    /// The rate is what a prediction depends on, so the lengths are set to give exactly that.
    pub fn measure(&mut self, saturated: Vec<Range<f64>>) -> Option<(usize, f64)> {
        let saturated = merged(saturated);
        let is_saturated = |call: &Call| {
            let later = saturated.partition_point(|span| span.end <= call.span.end);
            saturated
                .get(later)
                .is_some_and(|span| span.contains(&call.span.end))
        };
        let served = self.0.iter().filter(|call| is_saturated(call));
        let mut held: Vec<_> = served.map(|call| call.ahead + 1).collect();
        held.sort_unstable();
        let rate = held.len() as f64
            / saturated
                .iter()
                .map(|span| span.end - span.start)
                .sum::<f64>();
        let usual = *held.get(held.len() / 2)?;

        // By Little's law the slots are the rate times the true length, if enough calls show that.
        let steps = self.steps();
        let whole = |slots: f64| (slots.round() as usize).clamp(1, usual);
        let refine = |&slots: &usize| {
            let calm = || steps.iter().filter(|step| step.in_progress <= slots);
            let time: f64 = calm().map(|it| it.time * it.in_progress as f64).sum();
            let ends = calm().filter(|step| step.is_end).count() as f64;
            let better = whole(rate * time / ends);
            (ends >= FEWEST_ENDS && better != slots).then_some(better)
        };
        let guesses = std::iter::successors(Some(whole(usual as f64 / HELD_PER_SLOT)), refine);
        let slots = guesses.take(16).last()?;

        self.remove_waits(slots);
        let length = self.mean(is_saturated).filter(|mean| mean.value > 0.0)?;
        let factor = slots as f64 / rate / length.value;
        self.0.iter_mut().for_each(|call| call.length *= factor);
        self.average_queued(slots);
        Some((slots, rate))
    }

    /// Only the mean length of a kind's queued calls is known. Their differences come from the order
    /// of service, and from how much the crowd of the moment slowed the dependency.
    fn average_queued(&mut self, slots: usize) {
        let mut queued = Vec::from_iter(self.0.iter_mut().filter(|call| call.ahead >= slots));
        queued.sort_by_key(|call| call.kind);
        for calls in queued.chunk_by_mut(|a, b| a.kind == b.kind) {
            let mean = calls.iter().map(|call| call.length).sum::<f64>() / calls.len() as f64;
            calls.iter_mut().for_each(|call| call.length = mean);
        }
    }

    /// Takes the waits out if the calls show that there were any, given this many slots.
    pub fn assume(&mut self, slots: usize) {
        let has_queued = |call: &Call| call.ahead >= slots;
        let Some((free, queued)) = self
            .mean(|call| !has_queued(call))
            .zip(self.mean(has_queued))
        else {
            return;
        };
        if queued.value - free.value > 3.0 * free.standard_error.hypot(queued.standard_error) {
            self.remove_waits(slots);
        }
    }

    /// While n are in progress, each has a slot for `slots / n` of the time. That keeps the work
    /// of each moment, in whatever order the dependency served.
    fn remove_waits(&mut self, slots: usize) {
        let mut slot_time = 0.0;
        for step in self.steps() {
            slot_time += step.time * slots as f64 / step.in_progress.max(slots) as f64;
            let length = &mut self.0[step.call].length;
            *length = slot_time - if step.is_end { *length } else { 0.0 };
        }

        // A pool estimates most tasks' computation from their whole time, waits included.
        let mut times = Vec::from_iter(self.0.iter().map(|call| call.on_core));
        let rank = times.len() * 99 / 100;
        let most = *times.select_nth_unstable_by(rank, f64::total_cmp).1;
        (self.0.iter_mut()).for_each(|call| call.on_core = call.on_core.min(most));
    }

    fn steps(&self) -> Vec<Step> {
        let edges = |(index, call): (_, &Call)| {
            [
                (call.span.start, index, false),
                (call.span.end, index, true),
            ]
        };
        let mut edges = Vec::from_iter(self.0.iter().enumerate().flat_map(edges));
        edges.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut in_progress, mut last) = (0, 0.0);
        let step = |(at, call, is_end): (f64, _, _)| {
            let step = Step {
                time: at - std::mem::replace(&mut last, at),
                in_progress,
                call,
                is_end,
            };
            in_progress = in_progress + 1 - 2 * usize::from(is_end);
            step
        };
        edges.into_iter().map(step).collect()
    }

    fn mean(&self, of: impl Fn(&Call) -> bool) -> Option<Mean> {
        let lengths = || {
            self.0
                .iter()
                .filter(|call| of(call))
                .map(|call| call.length)
        };
        let count = lengths().count() as f64;
        let value = lengths().sum::<f64>() / count;
        let variance = lengths()
            .map(|length| (length - value).powi(2))
            .sum::<f64>()
            / (count - 1.0);
        (count >= FEWEST_CALLS).then(|| Mean {
            value,
            standard_error: (variance / count).sqrt(),
        })
    }

    /// Gives each row its computation plus its time in a slot.
    pub fn write(self, trace: &mut Trace) {
        for call in self.0 {
            let row = &mut trace.rows[call.row];
            row.duration = Duration::try_from_secs_f64(call.on_core + call.length).ok();
            row.cpu_share = (call.on_core / row.seconds().max(1e-9)).min(1.0) as f32;
        }
    }
}

/// In order, and without overlaps.
fn merged(mut spans: Vec<Range<f64>>) -> Vec<Range<f64>> {
    spans.sort_by(|a, b| a.start.total_cmp(&b.start));
    spans.dedup_by(|later, earlier| {
        let overlaps = later.start <= earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    spans
}
