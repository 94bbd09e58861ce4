//! The values that one worker has built for its tasks.

use std::any::Any;
use std::cell::RefCell;
use std::panic::Location;
use std::rc::Rc;

/// The address of the `static` that names a state.
pub(crate) type StateKey = usize;

/// In the order of building. No users' code runs while the list is borrowed, so a state's builder,
/// borrower or destructor may use another state.
#[derive(Default)]
pub(crate) struct States(RefCell<Vec<State>>);

pub(crate) struct State {
    pub key: StateKey,
    /// Where it was added to the pool.
    pub location: &'static Location<'static>,
    pub value: Rc<RefCell<dyn Any>>,
}

impl States {
    pub(crate) fn push(&self, state: State) {
        self.0.borrow_mut().push(state);
    }

    pub(crate) fn get(&self, key: StateKey) -> Option<Rc<RefCell<dyn Any>>> {
        let states = self.0.borrow();
        let state = states.iter().find(|state| state.key == key)?;
        Some(Rc::clone(&state.value))
    }

    pub(super) fn pop(&self) -> Option<State> {
        self.0.borrow_mut().pop()
    }
}
