//! JMeter's rows for the redirects and resources of a request, which has a row of its own.
//!
//! Those of `Login` are `Login-0`, `Login-1` and so on. A request may be named like that too, but
//! then it does not lie within a `Login` of the same thread.

use std::collections::HashMap;

use super::fields::Record;
use super::timeline::Entry;
use super::value::Decimal;

/// JMeter rounds each time and length to a millisecond.
const ROUNDING: f64 = 0.0015;

/// For each thread and label, its rows and their lengths in seconds.
#[derive(Default)]
pub struct SubResults(HashMap<String, Vec<(usize, f64)>>);

impl SubResults {
    pub fn push(&mut self, index: usize, row: &Record) {
        let length = Decimal::either(row.cell("elapsed")).unwrap_or(0.0) / 1e3;
        let sampler = format!("{}\n{}", row.cell("threadName"), row.cell("label"));
        self.0.entry(sampler).or_default().push((index, length));
    }

    /// Takes them out of `entries`, and returns a note if there were any.
    pub fn remove(mut self, entries: &mut Vec<Entry>, are_ends: bool) -> Option<String> {
        let start = |it: &(usize, f64)| entries[it.0].time - f64::from(are_ends) * it.1;
        for rows in self.0.values_mut() {
            rows.sort_by(|a, b| start(a).total_cmp(&start(b)));
        }
        let (before, mut is_part) = (entries.len(), vec![false; entries.len()]);
        for (sampler, rows) in &self.0 {
            let stem = sampler
                .rsplit_once('-')
                .filter(|it| it.1.parse::<u32>().is_ok());
            let parents = stem.and_then(|(stem, _)| self.0.get(stem));
            let parents = parents.map_or(&[][..], Vec::as_slice);
            for row in rows {
                let started = parents.partition_point(|it| start(it) <= start(row) + ROUNDING);
                // The last of them may have started just as this row's own parent ended.
                let mut latest = parents[..started].iter().rev().take(2);
                is_part[row.0] = latest.any(|it| start(row) + row.1 <= start(it) + it.1 + ROUNDING);
            }
        }
        let mut is_part = is_part.into_iter();
        entries.retain(|_| is_part.next() == Some(false));
        let parts = before - entries.len();
        (parts > 0)
            .then(|| format!("sub-results are part of their request, and are left out: {parts}"))
    }
}
