//! Applying holds and the user's caps to a running pool, and recalling the runs in its deques.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::shared::{LanesGuard, Shared};
use super::timers::{AT_ONCE, Duty};
use crate::clock::{self, Nanos};
use crate::kind::KindId;
use crate::sizing::reading::Hold;

/// Replaces sizing's holds.
pub(crate) fn set(shared: &Arc<Shared>, holds: Vec<Hold>) {
    change(shared, |by_sizing, _| *by_sizing = holds);
}

/// Caps the kinds of this name together, those that the pool has yet to meet included.
pub(crate) fn limit_kind(shared: &Arc<Shared>, name: &str, most_running: Option<usize>) {
    change(shared, |_, by_user| match most_running {
        Some(most) => {
            _ = by_user.insert(
                name.into(),
                Hold::by_user(shared.kinds.all_named(name), most),
            )
        }
        None => _ = by_user.remove(name),
    });
    shared.signals.timers.set(Duty::Size, AT_ONCE);
}

/// Puts a new kind under the user's cap for its name, if there is one.
pub(super) fn add_kind(shared: &Arc<Shared>, name: &str) {
    if shared.lanes().is_capped_name(name) {
        change(shared, |_, by_user| {
            if let Some(hold) = by_user.get_mut(name) {
                hold.kinds = shared.kinds.all_named(name);
            }
        });
    }
}

fn change(
    shared: &Arc<Shared>,
    change: impl FnOnce(&mut Vec<Hold>, &mut BTreeMap<Box<str>, Hold>),
) {
    let (mut lanes, now) = (shared.lanes(), clock::now());
    let (new, lifted) = lanes.change_holds(change);
    let set_held = |kinds: &[KindId], is_held| {
        (kinds.iter()).for_each(|&kind| shared.kind_flags.set_held(kind, is_held));
    };
    set_held(&new, true);
    set_held(&lifted, false);
    if !new.is_empty() {
        recall_all(shared, &mut lanes, now);
        for meter in shared.ledger.books().meters() {
            lanes.note_direct_run(meter.worker, meter.run_in_progress().map(|run| run.kind));
        }
    }
    lanes.apply_holds(now);
}

/// Moves every run from the deques to the lanes, and has each worker come back after its run.
pub(super) fn recall_all(shared: &Shared, lanes: &mut LanesGuard<'_>, now: Nanos) {
    shared.notices.recalls.add();
    lanes.put_back(shared.stealers.take_from(|_| true), now);
}

/// Moves the runs of workers that have been in one run since that time, so that they do not wait
/// for as long as the lanes give the other workers no reason to steal.
pub(crate) fn recall_stalled(shared: &Arc<Shared>, since: Nanos) {
    let runs = shared.stealers.take_from(|meter| meter.is_stalled(since));
    if !runs.is_empty() {
        shared.lanes().put_back(runs, clock::now());
    }
}
