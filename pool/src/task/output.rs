//! A task's result, until somebody joins it.

use super::{Ambient, JoinError};
use crate::unwind;

/// If nobody does, it is dropped as the task was: in its runtime, and unable to unwind.
pub(crate) struct Output<T> {
    /// The error is boxed, because its room would be in every task.
    result: Option<Result<T, Box<JoinError>>>,
    ambient: Ambient,
}

impl<T> Output<T> {
    #[inline]
    pub(crate) fn new(result: Result<T, JoinError>, ambient: Ambient) -> Self {
        Self {
            result: Some(result.map_err(Box::new)),
            ambient,
        }
    }

    pub(crate) fn into_result(mut self) -> Result<T, JoinError> {
        let result = self.result.take().expect("the result is taken only here");
        result.map_err(|error| *error)
    }
}

impl<T> Drop for Output<T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(result) = self.result.take() {
            unwind::contain(|| self.ambient.enter(|| drop(result)));
        }
    }
}
