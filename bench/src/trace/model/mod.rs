//! What each kind of task in a trace does: how much it computes, and which dependency it calls.

mod calls;
mod flags;
mod history;
mod names;

use std::collections::BTreeMap;

use anyhow::Result;
use fastrand::Rng;

use self::calls::Calls;
pub use self::flags::ModelFlags;
pub(super) use self::history::{Episode, History, Restraint};
pub(super) use self::names::Names;
use self::names::OTHER;
use super::data::{Dependency, Kind, Row, Trace};
use super::message;
use crate::figures;

/// Each step of the simulator visits every kind.
const MOST_KINDS: usize = 32;

/// Takes out of each task's length what the recorded load added to it, and applies the flags.
pub(super) fn fit(trace: &mut Trace, history: &History, flags: &ModelFlags) -> Result<()> {
    if trace.kinds.is_empty() {
        if *flags == ModelFlags::default() {
            return Ok(());
        }
        let name = "all".to_owned();
        trace.kinds.push(Kind {
            name,
            ..Kind::default()
        });
    }
    if trace.pool.is_some() {
        remove_waits_for_a_core(trace, history);
    }
    flags.set_cpu(trace)?;
    find_dependencies(trace, history);
    flags.set_slots(trace, history)?;
    fill_missing_lengths(trace);
    flags.set_lengths(trace)?;

    trace
        .rows
        .retain(|row| row.count > 0 || !row.length.is_zero());
    let first = trace.rows[0].at;
    trace.rows.iter_mut().for_each(|row| row.at -= first);
    keep_the_busiest(trace);
    Ok(())
}

/// Time off a core is either blocking or a wait for a core, and the simulator adds the latter itself.
///
/// A kind is taken never to block if a good part of its time went to tasks that had a core throughout,
/// and the rest may be explained by sharing one.
fn remove_waits_for_a_core(trace: &mut Trace, history: &History) {
    let mut blurred = Vec::new();
    for (kind, rows) in (0..=u16::MAX).zip(trace.rows_by_kind()) {
        let sum = |part: fn(&Row) -> f64| {
            rows.iter()
                .map(|row| row.seconds() * part(row))
                .sum::<f64>()
        };
        let (all, on_core) = (sum(|_| 1.0), sum(|row| row.cpu_share.into()));
        let undisturbed = sum(|row| (row.cpu_share >= 0.9).into());
        let is_at_cpu = |it: &Episode| it.kind == kind && it.restraint == Restraint::Cpu;
        let was_at_cpu = history.limits.iter().any(is_at_cpu);
        if on_core >= all / 2.0 && (was_at_cpu || undisturbed >= all / 10.0) {
            for row in rows {
                row.duration = row.duration.map(|time| time.mul_f64(row.cpu_share.into()));
                row.cpu_share = 1.0;
            }
        } else if was_at_cpu {
            blurred.push(kind);
        }
    }
    if !blurred.is_empty() {
        trace.notes.push(format!(
            "the CPU was saturated, so the recording cannot tell how long {} blocked and how long it waited for a core; \
             all counts as blocking, which overstates the workers",
            list(trace, &blurred)
        ));
    }
}

/// Gives slots to the kinds that the pool found at a dependency's limit.
fn find_dependencies(trace: &mut Trace, history: &History) {
    let mut times: BTreeMap<(u16, Restraint), f64> = BTreeMap::new();
    for episode in &history.limits {
        *times.entry((episode.kind, episode.restraint)).or_default() +=
            episode.span.end - episode.span.start;
    }
    let time_at_limit = |kind| {
        times
            .get(&(kind, Restraint::Dependency))
            .copied()
            .unwrap_or(0.0)
    };
    // The pool may hold unrelated kinds together for a moment, until a test parts them.
    let partner = |kind: u16| {
        let mut partners =
            times.range((kind, Restraint::HeldWith(0))..=(kind, Restraint::HeldWith(u16::MAX)));
        partners.find_map(|(&(_, restraint), &time)| match restraint {
            Restraint::HeldWith(other) if 2.0 * time > time_at_limit(kind) => Some(other),
            _ => None,
        })
    };
    let mut groups: BTreeMap<u16, Vec<u16>> = BTreeMap::new();
    for kind in (0..=u16::MAX)
        .take(trace.kinds.len())
        .filter(|&kind| time_at_limit(kind) > 0.0)
    {
        let chain = std::iter::successors(Some(kind), |&kind| partner(kind));
        groups
            .entry(chain.take(MOST_KINDS).last().unwrap_or(kind))
            .or_default()
            .push(kind);
    }
    for (id, kinds) in groups {
        let is_saturated =
            |it: &&Episode| kinds.contains(&it.kind) && it.restraint == Restraint::Dependency;
        let saturated = history
            .limits
            .iter()
            .filter(is_saturated)
            .map(|it| it.span.clone());
        let mut calls = Calls::of(trace, history, &kinds);
        let Some((slots, rate)) = calls.measure(saturated.collect()) else {
            continue;
        };
        calls.write(trace);
        let id = usize::from(id);
        for &kind in &kinds {
            trace.kinds[usize::from(kind)].dependency = Some(Dependency { id, slots });
        }
        trace.notes.push(format!(
            "the dependency of {} was saturated at {} calls a second, which is about {slots} at once",
            list(trace, &kinds),
            figures::number(rate)
        ));
    }
}

fn list(trace: &Trace, kinds: &[u16]) -> String {
    message::list(kinds.iter().map(|&it| &trace.kinds[usize::from(it)].name))
}

/// A task that never started is given the length of another of its kind.
fn fill_missing_lengths(trace: &mut Trace) {
    if trace.rows.iter().all(|row| row.duration.is_some()) {
        return;
    }
    let copy =
        |rows: Vec<&mut Row>| Vec::from_iter(rows.iter().map(|row| (row.duration, row.cpu_share)));
    let known: Vec<_> = trace.rows_by_kind().into_iter().map(copy).collect();
    let mut rng = Rng::with_seed(0);
    for row in trace.rows.iter_mut().filter(|row| row.duration.is_none()) {
        if let Some(&other) = rng.choice(&known[usize::from(row.kind)]) {
            (row.duration, row.cpu_share) = other;
        }
    }
}

/// Orders the kinds by their work, leaves out those with none, and plays the least as one.
fn keep_the_busiest(trace: &mut Trace) {
    let mut work = vec![(0.0, 0); trace.kinds.len()];
    for row in &trace.rows {
        let (seconds, tasks) = &mut work[usize::from(row.kind)];
        *seconds += row.seconds() * row.count as f64;
        *tasks += row.count;
    }
    let all = std::mem::take(&mut trace.kinds);
    let mut order: Vec<_> = (0..all.len()).filter(|&kind| work[kind].1 > 0).collect();
    let rank = |kind: usize| {
        (
            all[kind].dependency.is_some(),
            all[kind].service.is_some(),
            work[kind],
            &all[kind].name,
        )
    };
    order.sort_by(|&a, &b| rank(b).partial_cmp(&rank(a)).expect("lengths are finite"));
    let kept = if order.len() > MOST_KINDS {
        MOST_KINDS - 1
    } else {
        order.len()
    };
    let mut numbers = vec![kept as u16; all.len()];
    for (number, &kind) in (0..).zip(&order[..kept]) {
        numbers[kind] = number;
        trace.kinds.push(all[kind].clone());
    }
    if kept < order.len() {
        let name = OTHER.to_owned();
        trace.kinds.push(Kind {
            name,
            ..Kind::default()
        });
        let folded = figures::count((order.len() - kept) as u64);
        trace.notes.push(format!(
            "the {folded} kinds with the least work are played as one, {OTHER}"
        ));
    }
    trace
        .rows
        .iter_mut()
        .for_each(|row| row.kind = numbers[usize::from(row.kind)]);
}
