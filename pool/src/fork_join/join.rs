//! Running two closures, in parallel if a worker is free.

use std::cell::Cell;
use std::panic::{Location, resume_unwind};
use std::rc::Rc;
use std::sync::Arc;

use super::forks::{Forks, Job, Stolen};
use crate::clock::Nanos;
use crate::kind::KindId;
use crate::scheduler::{Context, Route};
use crate::task::Origin;
use crate::unwind::{self, Payload};
use crate::{Pool, TaskBuilder};

thread_local!(static CURRENT: Cell<Option<Rc<RunForks>>> = const { Cell::new(None) });

/// The forks that a thread's joins use. They are kept for a whole run, so that a loop of joins
/// has one helper queued and not one for each.
struct RunForks {
    /// The address of the thread's context, and when the run began.
    run: (usize, Nanos),
    forks: Arc<Forks>,
}

impl Pool {
    /// Runs both closures on the pool, in parallel if a worker is free, and gives both results.
    ///
    /// The closures may borrow, and may call [`join`] in turn. Inside one of the pool's tasks, that
    /// task runs `left`, and then `right` unless another worker of its lane has taken it. So joins
    /// nest, and finish even on one worker. While it waits, it runs only parts of its own `right`.
    /// So the caller may hold a lock that other tasks want.
    ///
    /// Outside the pool, the caller blocks while workers run the closures. If the pool rejects the
    /// work, or is [stalled](Self::scope), the caller runs it.
    ///
    /// The closures may run one after the other, so neither may wait for the other. Stop splitting at
    /// a few microseconds of work. The statistics count one task for the outermost call, and one for
    /// each attempt of another worker to take a `right`.
    ///
    /// ```
    /// let numbers = [1, 2, 3, 4];
    /// let (low, high) = numbers.split_at(2);
    /// let sums = littlepool::Pool::new().join(|| low.iter().sum(), || high.iter().sum());
    /// assert_eq!(sums, (3, 7));
    /// ```
    ///
    /// # Panics
    ///
    /// Both closures always run. Then it resumes the panic of `left`, or else that of `right`.
    #[track_caller]
    pub fn join<A, B, RA, RB>(&self, left: A, right: B) -> (RA, RB)
    where
        A: FnOnce() -> RA + Send,
        B: FnOnce() -> RB + Send,
        RA: Send,
        RB: Send,
    {
        let location = Location::caller();
        match in_task().filter(|context| Arc::ptr_eq(&context.shared, self.shared())) {
            Some(context) => join_in_task(&context, location, left, right),
            None => self.join_as_task(location, left, right),
        }
    }

    #[inline(never)]
    fn join_as_task<A, B, RA, RB>(&self, location: Place, left: A, right: B) -> (RA, RB)
    where
        A: FnOnce() -> RA + Send,
        B: FnOnce() -> RB + Send,
        RA: Send,
        RB: Send,
    {
        let both = || match in_task().filter(|it| Arc::ptr_eq(&it.shared, self.shared())) {
            Some(context) => join_in_task(&context, location, left, right),
            // This is the caller, and the joins inside the closures belong to the same pool.
            None => Context::visit(self.shared(), || {
                resume_either(unwind::catch(left), unwind::catch(right))
            }),
        };
        // Otherwise each join of a recursion would leave a task in the stalled pool's queue.
        if self.is_stalled() {
            return both();
        }
        let joined =
            self.scope(|scope| scope.spawn_as::<B, _, _>(Origin::at(location), both).join());
        joined.unwrap_or_else(|error| resume_unwind(error.into_panic()))
    }
}

/// [`Pool::join`] on the [current](Pool::current) pool.
///
/// ```
/// fn sum(numbers: &[u64]) -> u64 {
///     if numbers.len() <= 1_000 {
///         return numbers.iter().sum();
///     }
///     let (low, high) = numbers.split_at(numbers.len() / 2);
///     let (low, high) = littlepool::join(|| sum(low), || sum(high));
///     low + high
/// }
///
/// assert_eq!(sum(&[1; 10_000]), 10_000);
/// ```
///
/// # Panics
///
/// If a closure does.
#[track_caller]
pub fn join<A, B, RA, RB>(left: A, right: B) -> (RA, RB)
where
    A: FnOnce() -> RA + Send,
    B: FnOnce() -> RB + Send,
    RA: Send,
    RB: Send,
{
    match in_task() {
        Some(context) => join_in_task(&context, Location::caller(), left, right),
        None => Pool::current().join_as_task(Location::caller(), left, right),
    }
}

type Place = &'static Location<'static>;

#[inline]
fn in_task() -> Option<Rc<Context>> {
    Context::current().filter(|context| context.lane().is_some())
}

#[inline]
fn join_in_task<A, B, RA, RB>(context: &Context, location: Place, left: A, right: B) -> (RA, RB)
where
    A: FnOnce() -> RA,
    B: FnOnce() -> RB + Send,
    RB: Send,
{
    let current = RunForks::current(context);
    let (mut right, mut second) = (Some(right), None);
    let mut call = || second = right.take().map(unwind::catch);
    // SAFETY: Only the lifetime changes, so what must hold is that nobody has `job` once this
    // function goes on to `second`. It is in the forks until `finish_latest` takes it back and calls
    // it, or a thief does, who ends its own forks only after the call has returned; `finish_latest`
    // waits for that. The latest job is this one, since every join inside `left` has removed its
    // own. Nothing in between unwinds: users' code is caught, and the forks' methods do not panic.
    // The pool's task holds only the forks, so it does not matter whether or when that runs.
    #[allow(unsafe_code)]
    let job = unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(&mut call) };
    if current.forks.push(job) {
        unwind::contain(|| {
            let kind = context.shared.kinds.of_type::<B>(location);
            Helper::spawn(context, &current.forks, location, kind);
        });
    }
    let first = unwind::catch(left);
    finish_latest(context, &current.forks);
    resume_either(first, second.expect("the job has been called"))
}

#[inline]
fn finish_latest(context: &Context, forks: &Forks) {
    match forks.pop() {
        Ok(job) => job(),
        Err(thief) => {
            while let Some(stolen) = thief.wait() {
                run_stolen(context, stolen).end();
            }
            forks.forget_last_thief();
        }
    }
}

#[inline]
fn resume_either<RA, RB>(first: Result<RA, Payload>, second: Result<RB, Payload>) -> (RA, RB) {
    match (first, second) {
        (Ok(first), Ok(second)) => (first, second),
        (Err(payload), other) => {
            unwind::contain(|| drop(other));
            resume_unwind(payload)
        }
        (other, Err(payload)) => {
            unwind::contain(|| drop(other));
            resume_unwind(payload)
        }
    }
}

/// The caller ends the forks, since the borrow in the job lasts for this call.
#[inline(never)]
fn run_stolen(context: &Context, stolen: Stolen) -> Arc<Forks> {
    let outer = RunForks::swap(Some(RunForks::new(context, Arc::clone(&stolen.forks))));
    (stolen.job)();
    RunForks::swap(outer);
    stolen.forks
}

impl RunForks {
    fn new(context: &Context, forks: Arc<Forks>) -> Rc<Self> {
        let run = Self::run_of(context);
        Rc::new(Self { run, forks })
    }

    #[inline]
    fn run_of(context: &Context) -> (usize, Nanos) {
        (std::ptr::from_ref(context).addr(), context.run_began_at())
    }

    #[inline]
    fn current(context: &Context) -> Rc<Self> {
        let kept = Self::swap(None).filter(|it| it.run == Self::run_of(context));
        let current = kept.unwrap_or_else(|| Self::new(context, Arc::default()));
        Self::swap(Some(Rc::clone(&current)));
        current
    }

    /// A thread that is exiting keeps none.
    #[inline]
    fn swap(forks: Option<Rc<Self>>) -> Option<Rc<Self>> {
        CURRENT.try_with(|current| current.replace(forks)).ok()?
    }
}

/// The task that takes one job, after it has spawned its successor if there are more.
struct Helper {
    /// `None` once it has run.
    forks: Option<Arc<Forks>>,
    location: Place,
    kind: KindId,
}

impl Helper {
    #[inline(never)]
    fn spawn(context: &Context, forks: &Arc<Forks>, location: Place, kind: KindId) {
        let helper = Self {
            forks: Some(Arc::clone(forks)),
            location,
            kind,
        };
        let route = context.lane().map_or(Route::Pool, Route::Parent);
        TaskBuilder::at(&context.shared, route, Origin::at(location))
            .of_kind(kind)
            .without_runtime_hold()
            .spawn_blocking(move || helper.run());
    }

    fn run(mut self) {
        let (Some(context), Some(forks)) = (Context::current(), self.forks.take()) else {
            return;
        };
        let (stolen, has_more) = forks.steal_as_helper();
        if has_more {
            unwind::contain(|| Self::spawn(&context, &forks, self.location, self.kind));
        }
        if let Some(stolen) = stolen {
            run_stolen(&context, stolen).end();
        }
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        if let Some(forks) = &self.forks {
            forks.lose_helper();
        }
    }
}
