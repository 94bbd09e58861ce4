//! A value for each kind, and a list of those that have changed, so that no reader visits the rest.

use super::KindId;

#[derive(Default)]
pub(crate) struct ByKind<T> {
    slots: Vec<Option<Box<Slot<T>>>>,
    changed: Vec<KindId>,
}

#[derive(Default)]
struct Slot<T> {
    has_changed: bool,
    value: T,
}

impl<T: Default> ByKind<T> {
    #[inline(always)]
    pub(crate) fn change(&mut self, kind: KindId) -> &mut T {
        let index = usize::from(kind);
        if self.slots.len() <= index {
            self.slots.resize_with(index + 1, || None);
        }
        let slot = self.slots[index].get_or_insert_with(Self::new_slot);
        if !slot.has_changed {
            slot.has_changed = true;
            self.changed.push(kind);
        }
        &mut slot.value
    }

    #[cold]
    fn new_slot() -> Box<Slot<T>> {
        Box::default()
    }

    pub(crate) fn get(&self, kind: KindId) -> Option<&T> {
        Some(&self.slots.get(usize::from(kind))?.as_ref()?.value)
    }

    /// Visits the values that have changed since the last call.
    pub(crate) fn take_changes(&mut self, mut visit: impl FnMut(KindId, &mut T)) {
        for kind in self.changed.drain(..) {
            if let Some(slot) = &mut self.slots[usize::from(kind)] {
                slot.has_changed = false;
                visit(kind, &mut slot.value);
            }
        }
    }
}
