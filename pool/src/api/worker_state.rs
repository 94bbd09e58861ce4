//! State that a worker builds at its start, lends to its tasks and drops at its end.

use std::any::type_name;
use std::cell::RefCell;
use std::error::Error;
use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::rc::Rc;
use std::sync::atomic::AtomicU8;

use crate::scheduler::{Context, State, StateKey};

/// Names a value that each worker has its own of, such as a connection.
///
/// Declare it as a `static`, and give it to [`Builder::worker_state`](crate::Builder::worker_state)
/// or [`try_worker_state`](crate::Builder::try_worker_state). A value never leaves its worker's
/// thread, so `T` need not be `Send`.
///
/// ```
/// use littlepool::{Pool, WorkerState};
///
/// static BUFFER: WorkerState<String> = WorkerState::new();
///
/// let pool = Pool::builder().worker_state(&BUFFER, || String::with_capacity(4096)).build()?;
/// let capacity = pool.spawn_blocking(|| BUFFER.with(|buffer| buffer.capacity()));
/// assert!(capacity.join()?? >= 4096);
/// # anyhow::Ok(())
/// ```
///
/// Several pools may use one `static`, and each builds its own values. But if a pool refuses a closure
/// of `join`, `par_map` or `scope`, the caller runs it with the caller's state. So give pools
/// that connect to different servers different `static`s.
///
/// A `const` would be a new name at each use, so it does not compile:
///
/// ```compile_fail,E0716
/// const COUNT: littlepool::WorkerState<u64> = littlepool::WorkerState::new();
///
/// littlepool::Pool::builder().worker_state(&COUNT, || 0);
/// ```
pub struct WorkerState<T> {
    /// Gives each `static` its own address. A `const` would have none, and with an atomic in it the
    /// compiler refuses to borrow one for `'static`.
    _identity: AtomicU8,
    value: PhantomData<fn(T) -> T>,
}

impl<T: 'static> WorkerState<T> {
    /// A name that differs from every other, also from those of the same type.
    #[expect(clippy::new_without_default, reason = "only a `static` is of use")]
    pub const fn new() -> Self {
        Self {
            _identity: AtomicU8::new(0),
            value: PhantomData,
        }
    }

    /// Lends the calling worker's value to `borrower`.
    ///
    /// The pool's tasks and hooks may call it. So may the builder and the destructor of a state that
    /// was added after this one.
    ///
    /// If `borrower` panics, the worker keeps the value as it was left. To replace a value that is
    /// broken, call [`retire_worker`](crate::retire_worker).
    ///
    /// ```
    /// use std::io::{self, Write};
    /// use std::net::TcpStream;
    ///
    /// static SERVER: littlepool::WorkerState<TcpStream> = littlepool::WorkerState::new();
    ///
    /// fn send(line: &str) -> io::Result<()> {
    ///     let sent = SERVER.with(|server| writeln!(server, "{line}")).map_err(io::Error::other)?;
    ///     sent.inspect_err(|_| _ = littlepool::retire_worker())
    /// }
    ///
    /// let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    /// let address = listener.local_addr()?;
    /// let pool = littlepool::Pool::builder().try_worker_state(&SERVER, move || TcpStream::connect(address));
    /// pool.build()?.spawn_blocking(|| send("hello")).join()??;
    /// # anyhow::Ok(())
    /// ```
    ///
    /// A future may be on another worker after each `.await`, so the borrow cannot outlast the call:
    ///
    /// ```compile_fail
    /// static BUFFER: littlepool::WorkerState<String> = littlepool::WorkerState::new();
    ///
    /// littlepool::spawn(async {
    ///     let buffer = BUFFER.with(|buffer| buffer).unwrap();
    ///     littlepool::yield_now().await;
    ///     buffer.clear();
    /// });
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no value to lend. `borrower` is then not called.
    pub fn with<R>(
        &'static self,
        borrower: impl FnOnce(&mut T) -> R,
    ) -> Result<R, WorkerStateError> {
        let context = Context::current();
        let states = context.as_deref().and_then(Context::worker_states);
        let states = states.ok_or(WorkerStateError::NotOnWorker)?;
        let value = states.get(self.key()).ok_or(WorkerStateError::NotBuilt)?;
        let mut value = (value.try_borrow_mut()).map_err(|_| WorkerStateError::InUse)?;
        Ok(borrower(value.downcast_mut().expect("a key has one type")))
    }

    pub(super) fn key(&'static self) -> StateKey {
        std::ptr::from_ref(self).addr()
    }

    /// Gives `value` to the worker whose start hook is calling.
    pub(super) fn set(&'static self, value: T, location: &'static Location<'static>) {
        let context = Context::current();
        let states = context.as_deref().and_then(Context::worker_states);
        states.expect("start hooks run on a worker").push(State {
            key: self.key(),
            location,
            value: Rc::new(RefCell::new(value)),
        });
    }
}

impl<T> fmt::Debug for WorkerState<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WorkerState<{}>", type_name::<T>())
    }
}

/// Why [`WorkerState::with`] had no value to lend.
///
/// ```
/// use littlepool::{WorkerState, WorkerStateError};
///
/// static COUNT: WorkerState<u64> = WorkerState::new();
///
/// assert_eq!(COUNT.with(|count| *count), Err(WorkerStateError::NotOnWorker));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WorkerStateError {
    /// The thread is not a worker of the pool whose task it runs. It may be the submitter of a task
    /// under [`CallerRuns`](crate::Overflow::CallerRuns), or in no task at all.
    NotOnWorker,
    /// The worker's pool was not given this state. Or the worker is starting and has yet to build
    /// it, or is stopping and has dropped it.
    NotBuilt,
    /// A call further up the stack has the value. A worker that waits in `join`, `par_map` or
    /// `scope` runs some of their closures itself, so call those outside `with`.
    InUse,
}

impl fmt::Display for WorkerStateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotOnWorker => "worker state is available only on the pool's own workers",
            Self::NotBuilt => "this worker has no such state: add it with `Builder::worker_state`",
            Self::InUse => "the worker's state is already borrowed by a call further up the stack",
        })
    }
}

impl Error for WorkerStateError {}
