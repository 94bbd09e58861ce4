//! The calls that some kinds made to one dependency. Times are seconds.
//!
//! A call's time includes its wait for a slot, which the simulator adds itself. A call that began
//! with fewer in progress than there are slots did not wait, so such calls show the true length.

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

pub(super) struct Calls(Vec<Call>);

struct Call {
    row: usize,
    span: Range<f64>,
    /// Those in progress as it began.
    ahead: usize,
    /// Its time in a slot, as far as that is known.
    length: f64,
    on_core: f64,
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
        let whole = |slots: f64| (slots.round() as usize).clamp(1, usual);
        let refine = |&slots: &usize| {
            let length = self.mean(|call| call.ahead < slots)?;
            let better = whole(rate * length.value);
            (length.standard_error <= length.value / 10.0 && better != slots).then_some(better)
        };
        let guesses = std::iter::successors(Some(whole(usual as f64 / HELD_PER_SLOT)), refine);
        let slots = guesses.take(16).last()?;

        self.remove_waits(slots);
        let length = self.mean(is_saturated).filter(|mean| mean.value > 0.0)?;
        let factor = slots as f64 / rate / length.value;
        self.0.iter_mut().for_each(|call| call.length *= factor);
        Some((slots, rate))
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
        let edges =
            |(index, call): (_, &Call)| [(call.span.start, index, 1), (call.span.end, index, -1)];
        let mut edges = Vec::from_iter(self.0.iter().enumerate().flat_map(edges));
        edges.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut in_progress, mut last, mut slot_time) = (0, 0.0, 0.0);
        for (at, index, change) in edges {
            if in_progress > 0 {
                slot_time += (at - last) * (slots as f64 / f64::from(in_progress)).min(1.0);
            }
            (in_progress, last) = (in_progress + change, at);
            let length = &mut self.0[index].length;
            *length = slot_time - if change > 0 { 0.0 } else { *length };
        }

        // A pool estimates most tasks' computation from their whole time, waits included.
        let mut times = Vec::from_iter(self.0.iter().map(|call| call.on_core));
        let rank = times.len() * 99 / 100;
        let most = *times.select_nth_unstable_by(rank, f64::total_cmp).1;
        (self.0.iter_mut()).for_each(|call| call.on_core = call.on_core.min(most));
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
