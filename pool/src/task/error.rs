//! How a caller learns that a task returned no value.

use std::any::Any;
use std::error::Error;
use std::time::Duration;
use std::{fmt, io};

use parking_lot::Mutex;

use super::{Reason, TaskId};
use crate::unwind::{self, Contained, Payload};

/// Why a task was refused on submission.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Refusal {
    pub reason: Reason,
    pub retry_after: Option<Duration>,
}

impl From<Reason> for Refusal {
    fn from(reason: Reason) -> Self {
        Self {
            reason,
            retry_after: None,
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task rejected: {}", self.reason)?;
        match self.retry_after {
            Some(delay) => write!(f, "; retry after {delay:.1?}"),
            None => Ok(()),
        }
    }
}

/// A task returned no value: it panicked, was cancelled, or was rejected.
///
/// ```
/// let error = littlepool::spawn_blocking(|| panic!("no disk")).join().unwrap_err();
/// assert!(error.is_panic());
/// assert_eq!(error.to_string(), "task panicked: no disk");
/// ```
pub struct JoinError(Kind, TaskId);

enum Kind {
    // The mutex makes the error `Sync`.
    Panicked(Mutex<Payload>),
    Cancelled(Reason),
    Rejected(Refusal),
}

impl JoinError {
    pub(crate) fn panicked(payload: Payload) -> Self {
        Self(Kind::Panicked(Mutex::new(payload)), TaskId::next())
    }

    pub(crate) fn cancelled(reason: Reason) -> Self {
        Self(Kind::Cancelled(reason), TaskId::next())
    }

    pub(crate) fn rejected(refusal: Refusal) -> Self {
        Self(Kind::Rejected(refusal), TaskId::next())
    }

    pub(crate) fn of_task(self, id: TaskId) -> Self {
        Self(self.0, id)
    }

    /// The id that the task's [handle](crate::JoinHandle::id) gives. A task with no such handle has
    /// an id of its own.
    pub fn id(&self) -> TaskId {
        self.1
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        matches!(self.0, Kind::Panicked(_))
    }

    /// Whether the task was stopped or never started. As in tokio, it is that or a panic.
    pub fn is_cancelled(&self) -> bool {
        !self.is_panic()
    }

    /// Whether the task was rejected or shed, so that a server should answer 503 or 429.
    pub fn is_overload(&self) -> bool {
        self.is_rejected() || self.reason().is_shedding()
    }

    /// Whether the task was refused on submission, and so counts as rejected, not as accepted.
    pub fn is_rejected(&self) -> bool {
        matches!(self.0, Kind::Rejected(_))
    }

    /// Why there is no value.
    pub fn reason(&self) -> Reason {
        match self.0 {
            Kind::Panicked(_) => Reason::Panicked,
            Kind::Cancelled(reason) | Kind::Rejected(Refusal { reason, .. }) => reason,
        }
    }

    /// When a retry could pass, if a rate limit or a circuit breaker rejected the task.
    pub fn retry_after(&self) -> Option<Duration> {
        match self.0 {
            Kind::Rejected(refusal) => refusal.retry_after,
            _ => None,
        }
    }

    /// The panic's payload, for [`std::panic::resume_unwind`].
    ///
    /// # Panics
    ///
    /// If the task did not panic.
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        self.try_into_panic().expect("the task did not panic")
    }

    /// The panic's payload.
    ///
    /// # Errors
    ///
    /// Gives the error back if the task did not panic.
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        match self.0 {
            Kind::Panicked(payload) => Ok(payload.into_inner()),
            _ => Err(self),
        }
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Panicked(payload) => match unwind::message(&payload.lock()) {
                Some(message) => write!(f, "task panicked: {message}"),
                None => f.write_str("task panicked"),
            },
            Kind::Cancelled(reason) => write!(f, "task cancelled: {reason}"),
            Kind::Rejected(refusal) => refusal.fmt(f),
        }
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JoinError")
            .field(&format_args!("{self}"))
            .finish()
    }
}

impl Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        Self::other(error)
    }
}

/// A task that was refused on submission, handed back with the reason.
///
/// ```
/// let pool = littlepool::Pool::new();
/// pool.shutdown();
/// let rejected = pool.try_spawn_blocking(|| 2 + 2).unwrap_err();
/// assert_eq!(rejected.into_inner()(), 4);
/// ```
pub struct Rejected<F> {
    // The mutex makes the error `Sync` whatever the task captured.
    task: Mutex<Contained<Box<F>>>,
    refusal: Refusal,
}

impl<F> Rejected<F> {
    #[cold]
    pub(crate) fn new(task: F, refusal: Refusal) -> Self {
        Self {
            task: Mutex::new(Contained::new(Box::new(task))),
            refusal,
        }
    }

    /// Drops the task.
    pub(crate) fn into_refusal(self) -> Refusal {
        self.refusal
    }

    /// Why the task was rejected.
    pub fn reason(&self) -> Reason {
        self.refusal.reason
    }

    /// When a retry could pass, if a rate limit or a circuit breaker rejected the task.
    pub fn retry_after(&self) -> Option<Duration> {
        self.refusal.retry_after
    }

    /// The closure or future, which has not run.
    pub fn into_inner(self) -> F {
        *self.task.into_inner().into_inner()
    }
}

impl<F> fmt::Display for Rejected<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.refusal.fmt(f)
    }
}

impl<F> fmt::Debug for Rejected<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rejected")
            .field("reason", &self.reason())
            .field("retry_after", &self.retry_after())
            .finish_non_exhaustive()
    }
}

impl<F> Error for Rejected<F> {}

impl<F> From<Rejected<F>> for JoinError {
    fn from(rejected: Rejected<F>) -> Self {
        Self::rejected(rejected.refusal)
    }
}
