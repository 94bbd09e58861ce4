//! Spawning one task. Every way to spawn ends here.

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use super::JoinHandle;
use crate::clock;
use crate::kind::KindId;
use crate::lane::Patience;
use crate::scheduler::{Blocking, Denial, Permit, Route, Shared, submit};
use crate::task::{Ambient, Options, Origin, Refusal, Rejected};

/// A larger closure or future is boxed at once, or its copies on the way could overflow the stack.
const LARGEST_UNBOXED: usize = 2_048;

/// One task's options, from [`Pool::task`](crate::Pool::task).
///
/// ```
/// use std::time::{Duration, Instant};
///
/// let pool = littlepool::Pool::new();
/// let deadline = Instant::now() + Duration::from_secs(60);
/// let thumbnail = pool.task().name("resize").deadline(deadline).spawn_blocking(|| [0_u8; 64]);
/// assert_eq!(thumbnail.join()?.len(), 64);
/// # Ok::<(), littlepool::JoinError>(())
/// ```
#[derive(Clone)]
#[must_use = "nothing is spawned until a closure or a future is given"]
pub struct TaskBuilder<'a> {
    shared: &'a Arc<Shared>,
    route: Route<'a>,
    origin: Origin,
    /// `None` leaves it to the type of the closure or the future.
    kind: Option<KindId>,
    holds_runtime: bool,
    /// One of the pool's own features spawns it, and deals with a rejection.
    is_wrapped: bool,
}

impl<'a> TaskBuilder<'a> {
    #[inline]
    #[track_caller]
    pub(crate) fn new(shared: &'a Arc<Shared>, route: Route<'a>) -> Self {
        Self::at(shared, route, Origin::here())
    }

    #[inline]
    pub(crate) fn at(shared: &'a Arc<Shared>, route: Route<'a>, origin: Origin) -> Self {
        Self {
            shared,
            route,
            origin,
            kind: None,
            holds_runtime: true,
            is_wrapped: matches!(route, Route::Unlimited),
        }
    }

    /// Names the task in the list of running tasks, in its report and in events.
    pub fn name(mut self, name: impl AsRef<str>) -> Self {
        self.options().name = Some(name.as_ref().into());
        self
    }

    /// Sets the task's [kind](crate::stats::KindStats), in place of the one that its code gives it.
    ///
    /// Use it where one piece of code spawns different sorts of work, such as boxed closures. Tasks
    /// with the same `kind` are measured and sized together, wherever they are spawned. Use a small
    /// fixed set of names, because a pool tells only 2,047 kinds apart.
    ///
    /// ```
    /// let pool = littlepool::Pool::new();
    /// let jobs: [(&str, Box<dyn FnOnce() + Send>); 2] = [("db", Box::new(|| ())), ("pdf", Box::new(|| ()))];
    /// for (kind, job) in jobs {
    ///     pool.task().kind(kind).spawn_blocking(job).join()?;
    /// }
    /// assert_eq!(pool.kinds().len(), 2);
    /// # Ok::<(), littlepool::JoinError>(())
    /// ```
    pub fn kind(mut self, kind: impl AsRef<str>) -> Self {
        self.kind = Some(self.shared.kinds.named(kind.as_ref(), self.origin.location));
        self
    }

    /// For a wrapper: the kind is that of the user's closure or future, of type `W`.
    #[inline]
    pub(crate) fn wrapping<W>(self) -> Self {
        let kind = self.kind_of::<W>();
        self.of_kind(kind)
    }

    pub(crate) fn of_kind(mut self, kind: KindId) -> Self {
        (self.kind, self.is_wrapped) = (Some(kind), true);
        self
    }

    /// The submitter's tokio runtime does not wait for this closure.
    pub(crate) fn without_runtime_hold(mut self) -> Self {
        self.holds_runtime = false;
        self
    }

    /// The task is not started after this moment. Once it has started, it is left to finish.
    ///
    /// If the queue ahead of it is already too long, it is rejected at once. Otherwise it is
    /// cancelled at this moment if it is still queued, even if every worker is busy. A caller that
    /// waits for room is released then too. The reason is [`Deadline`](crate::Reason::Deadline).
    ///
    /// The queue is judged at the recent mean run time, with all the workers that the pool could
    /// have. Run times from before an idle period of 100 ms are not used.
    pub fn deadline(mut self, deadline: Instant) -> Self {
        self.options().deadline = Some(clock::at(deadline));
        self
    }

    /// What the task takes from a [rate limit](crate::admission::RateLimit), such as its bytes. The default is 1.
    pub fn cost(mut self, cost: u64) -> Self {
        self.options().cost = Some(cost);
        self
    }

    /// Runs a closure with no handle, which is the cheapest way.
    ///
    /// # Errors
    ///
    /// Hands the closure back if it is rejected.
    #[inline]
    pub fn execute<F>(self, closure: F) -> Result<(), Rejected<F>>
    where
        F: FnOnce() + Send + 'static,
    {
        let task = self.calling(&closure);
        let (kind, ambient) = (task.kind_of::<F>(), task.ambient(false));
        if !ambient.is_empty() || size_of::<F>() > LARGEST_UNBOXED {
            return task.execute_as_task(closure, kind, ambient);
        }
        match task.admit(kind, Patience::Policy) {
            Ok(permit) => permit.execute(closure, task.origin),
            Err(refusal) => return Err(Rejected::new(closure, refusal)),
        }
        Ok(())
    }

    #[inline(never)]
    fn execute_as_task<F>(
        self,
        closure: F,
        kind: KindId,
        ambient: Ambient,
    ) -> Result<(), Rejected<F>>
    where
        F: FnOnce() + Send + 'static,
    {
        let closure = Box::new(closure);
        match self.admit(kind, Patience::Policy) {
            Ok(permit) => drop(permit.spawn(Blocking::new(closure), false, self.origin, ambient)),
            Err(refusal) => return Err(Rejected::new(*closure, refusal)),
        }
        Ok(())
    }

    /// Runs a closure, which may block or compute. A rejection arrives through the handle.
    #[inline]
    pub fn spawn_blocking<F, T>(self, closure: F) -> JoinHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let on_rejection = self.rejected_handle();
        (self.submit_closure(closure, Patience::Policy)).unwrap_or_else(on_rejection)
    }

    /// Runs a future. A rejection arrives through the handle.
    #[inline]
    pub fn spawn<F>(self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        let on_rejection = self.rejected_handle();
        (self.submit_future(future, Patience::Policy)).unwrap_or_else(on_rejection)
    }

    /// Like [`spawn_blocking`](Self::spawn_blocking), but never blocks or runs the closure itself.
    ///
    /// # Errors
    ///
    /// Hands the closure back if it is rejected.
    pub fn try_spawn_blocking<F, T>(self, closure: F) -> Result<JoinHandle<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_closure(closure, Patience::None)
    }

    /// Like [`spawn`](Self::spawn), but never blocks or polls the future itself.
    ///
    /// # Errors
    ///
    /// Hands the future back if it is rejected.
    pub fn try_spawn<F>(self, future: F) -> Result<JoinHandle<F::Output>, Rejected<F>>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.submit_future(future, Patience::None)
    }

    /// Awaits room under the bounds, whatever their overflow policy, and then spawns the closure.
    ///
    /// This is back-pressure for async callers. If the returned future is dropped, nothing was
    /// spawned. At its deadline it stops waiting, and is rejected.
    ///
    /// ```
    /// use littlepool::{Overflow, Pool};
    ///
    /// let pool = Pool::builder().queue_capacity(1, Overflow::Reject).build()?;
    /// littlepool::block_on(async {
    ///     for number in 0..100 {
    ///         pool.task().spawn_blocking_when_room(move || number * 2).await?;
    ///     }
    ///     anyhow::Ok(())
    /// })?;
    /// assert_eq!(pool.stats().accepted(), 100);
    /// # anyhow::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// Hands the closure back if it is rejected for anything but lack of room.
    pub async fn spawn_blocking_when_room<F, T>(
        self,
        closure: F,
    ) -> Result<JoinHandle<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.calling(&closure)
            .submit_when_room(closure, Blocking::new, false, Patience::Await)
            .await
    }

    /// Like [`spawn_blocking_when_room`](Self::spawn_blocking_when_room), for a future.
    ///
    /// # Errors
    ///
    /// Hands the future back if it is rejected for anything but lack of room.
    pub async fn spawn_when_room<F>(self, future: F) -> Result<JoinHandle<F::Output>, Rejected<F>>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.submit_when_room(future, |future| future, true, Patience::Await)
            .await
    }

    /// Awaits room where the overflow policy is to block, and is otherwise like `try_spawn`.
    #[cfg(feature = "tower")]
    pub(crate) async fn spawn_without_blocking<F>(
        self,
        future: F,
    ) -> Result<JoinHandle<F::Output>, Rejected<F>>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let patience = Patience::AwaitIfBlocking;
        self.submit_when_room(future, |future| future, true, patience)
            .await
    }

    fn options(&mut self) -> &mut Options {
        self.origin.options.get_or_insert_default()
    }

    /// Gives a function pointer the kind of its function. For a closure this compiles to nothing.
    #[inline]
    fn calling<F: FnOnce() -> T + 'static, T: 'static>(mut self, closure: &F) -> Self {
        if let Some(&function) = (closure as &dyn Any).downcast_ref::<fn() -> T>()
            && self.kind.is_none()
        {
            let (address, place) = (function as usize, self.origin.location);
            self.kind = Some(self.shared.kinds.of_function::<F>(address, place));
        }
        self
    }

    #[inline]
    fn kind_of<W>(&self) -> KindId {
        (self.kind).unwrap_or_else(|| self.shared.kinds.of_type::<W>(self.origin.location))
    }

    #[inline]
    fn ambient(&self, is_future: bool) -> Ambient {
        match self.route {
            // hyper's tasks serve a connection, which outlives the request that opened it.
            Route::Unlimited => Ambient::capture_runtime(),
            _ if self.holds_runtime && !is_future => Ambient::capture_for_closure(),
            _ => Ambient::capture(),
        }
    }

    #[inline(always)]
    fn admit(&self, kind: KindId, patience: Patience) -> Result<Permit<'a>, Refusal> {
        let admitted = submit::admit(self.shared, self.route, &self.origin, kind, patience);
        admitted.map_err(|denial| match denial {
            Denial::Refused(refusal) => refusal,
            Denial::NoRoom(_) => unreachable!("only a submitter that awaits is told to"),
        })
    }

    #[inline]
    fn rejected_handle<W, T>(&self) -> impl FnOnce(Rejected<W>) -> JoinHandle<T> + use<W, T> {
        let place = (!self.is_wrapped).then_some(self.origin.location);
        move |rejected| JoinHandle::rejected(rejected.into_refusal(), place)
    }

    #[inline]
    fn submit_closure<F, T>(
        self,
        closure: F,
        patience: Patience,
    ) -> Result<JoinHandle<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let task = self.calling(&closure);
        if const { size_of::<F>() > LARGEST_UNBOXED } {
            task.submit(closure, |it| Blocking::new(Box::new(it)), false, patience)
        } else {
            task.submit(closure, Blocking::new, false, patience)
        }
    }

    #[inline]
    fn submit_future<F>(
        self,
        future: F,
        patience: Patience,
    ) -> Result<JoinHandle<F::Output>, Rejected<F>>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        if const { size_of::<F>() > LARGEST_UNBOXED } {
            self.submit(future, Box::pin, true, patience)
        } else {
            self.submit(future, |future| future, true, patience)
        }
    }

    #[inline]
    fn submit<W, F>(
        self,
        work: W,
        body: impl FnOnce(W) -> F,
        is_future: bool,
        patience: Patience,
    ) -> Result<JoinHandle<F::Output>, Rejected<W>>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let (kind, ambient) = (self.kind_of::<W>(), self.ambient(is_future));
        match self.admit(kind, patience) {
            Ok(permit) => Ok(JoinHandle::new(permit.spawn(
                body(work),
                is_future,
                self.origin,
                ambient,
            ))),
            Err(refusal) => Err(Rejected::new(work, refusal)),
        }
    }

    async fn submit_when_room<W, F>(
        self,
        work: W,
        body: impl FnOnce(W) -> F,
        is_future: bool,
        patience: Patience,
    ) -> Result<JoinHandle<F::Output>, Rejected<W>>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let kind = self.kind_of::<W>();
        loop {
            // The ambient ends before the wait, or a runtime would wait for a task that does not exist.
            let room = match (
                self.ambient(is_future),
                submit::admit(self.shared, self.route, &self.origin, kind, patience),
            ) {
                (ambient, Ok(permit)) => {
                    return Ok(JoinHandle::new(permit.spawn(
                        body(work),
                        is_future,
                        self.origin,
                        ambient,
                    )));
                }
                (_, Err(Denial::Refused(refusal))) => return Err(Rejected::new(work, refusal)),
                (_, Err(Denial::NoRoom(room))) => room,
            };
            room.await;
        }
    }
}

impl fmt::Debug for TaskBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskBuilder")
            .field("options", &self.origin.options)
            .finish_non_exhaustive()
    }
}
