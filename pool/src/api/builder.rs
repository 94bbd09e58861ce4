//! Setting up a pool.

use std::error::Error;
use std::fmt;
use std::ops::RangeInclusive;
use std::panic::Location;
use std::time::Duration;

use super::limits::limit_methods;
use super::spawner::Owner;
use super::{Pool, WorkerState};
use crate::controller::ChosenPolicy;
use crate::lane::Limits;
use crate::scheduler::{Hooks, PoolSettings, StateKey, launch};
use crate::sizing::Policy;
use crate::sizing::reading::Settings;
use crate::stats::TaskReport;
use crate::threads::ThreadOptions;
use crate::{SetupError, controller};

/// A pool's settings, from [`Pool::builder`]. Most pools need only a name.
///
/// ```
/// use std::time::Duration;
///
/// let pool = littlepool::Pool::builder().name("db").wait_target(Duration::from_millis(5)).build()?;
/// assert_eq!(pool.stats().worker_range(), 1..=1024);
/// # Ok::<(), littlepool::SetupError>(())
/// ```
#[derive(Default)]
#[must_use = "no pool exists until it is built"]
pub struct Builder {
    name: Option<String>,
    pub(crate) settings: PoolSettings,
    pub(crate) threads: ThreadOptions,
    hooks: Hooks,
    /// Each worker state, and where it was added.
    states: Vec<(StateKey, &'static Location<'static>)>,
    policy: Option<ChosenPolicy>,
}

impl Pool {
    /// A pool with the defaults of [`Builder`].
    ///
    /// # Panics
    ///
    /// If the system cannot start a thread. [`Builder::build`] returns that as an error.
    #[track_caller]
    pub fn new() -> Self {
        Self::builder()
            .build()
            .expect("the default settings are valid, so only a thread can fail")
    }

    /// Starts to set up a pool.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

impl Default for Pool {
    fn default() -> Self {
        Self::new()
    }
}

impl Builder {
    /// Names the pool's threads and labels its metrics. The default is `littlepool`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// The fewest and the most workers. `n..=n` is a fixed pool.
    ///
    /// The default is `1..=1024`, of which kinds that surge get 512 together.
    ///
    /// The minimum may be 0. A maximum above 10,000 counts as 10,000. A worker counts against the
    /// maximum from before its start hook until after its stop hook and its state's destructor.
    pub fn workers(mut self, workers: RangeInclusive<usize>) -> Self {
        self.settings.workers = Some(workers);
        self
    }

    /// The time within which 99% of runs should start. The pool spends it to save threads.
    ///
    /// With none set, a ready task gets a worker at once, and reports count 10 ms as late. A target
    /// under 1 ms is best effort.
    pub fn wait_target(mut self, target: Duration) -> Self {
        self.settings.wait_target = Some(target);
        self
    }

    /// How long a surplus worker is kept. By default, the longer it takes to start, the longer it stays.
    pub fn keep_alive(mut self, time: Duration) -> Self {
        self.settings.keep_alive = Some(time);
        self
    }

    /// Replaces the default sizing policy. Under any policy, the pool adds workers when tasks are about
    /// to miss the wait target, and stops adding them when the CPU or a dependency is saturated.
    pub fn policy(mut self, policy: impl Policy) -> Self {
        self.policy = Some(ChosenPolicy::new(policy));
        self
    }

    /// The stack of each thread that runs your code, in bytes, and at least 256 KiB.
    /// The default is that of [`std::thread`].
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.threads.stack_size = Some(bytes);
        self
    }

    /// How long a run may last before it counts as stuck; 10 s by default. It is not interrupted.
    pub fn stuck_after(mut self, time: Duration) -> Self {
        self.settings.stuck_after = time;
        self
    }

    /// Adds a hook that each worker runs before it takes a task. A panic in it fails the start.
    #[track_caller]
    pub fn on_worker_start(self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.try_on_worker_start(move || {
            hook();
            Ok::<_, std::convert::Infallible>(())
        })
    }

    /// Adds a start hook that can fail, such as one that opens a connection.
    ///
    /// A worker whose hook fails takes no tasks. The failure is counted, and the pool tries again
    /// with a growing pause. Once it has been unable to start any worker for 5 s, it cancels its
    /// queued tasks with [`NoWorker`](crate::Reason::NoWorker).
    ///
    /// ```
    /// let built = littlepool::Pool::builder().try_on_worker_start(|| Err("no database")).build();
    /// assert!(built.unwrap_err().to_string().contains("no database"));
    /// ```
    #[track_caller]
    pub fn try_on_worker_start<E>(
        mut self,
        hook: impl Fn() -> Result<(), E> + Send + Sync + 'static,
    ) -> Self
    where
        E: Into<Box<dyn Error + Send + Sync>>,
    {
        self.hooks.start_location.get_or_insert(Location::caller());
        self.hooks
            .on_worker_start
            .push(Box::new(move || hook().map_err(Into::into)));
        self
    }

    /// Adds a hook that each worker runs as it retires, if it had started.
    #[track_caller]
    pub fn on_worker_stop(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.hooks.stop_location.get_or_insert(Location::caller());
        self.hooks.on_worker_stop.push(Box::new(hook));
        self
    }

    /// Has each worker build a value before it takes a task. Tasks borrow it with
    /// [`WorkerState::with`].
    ///
    /// `build` is a [start hook](Self::on_worker_start), and runs in order with the others. A worker
    /// drops its values after its stop hooks, the newest first. A pool takes each state once.
    #[track_caller]
    pub fn worker_state<T: 'static>(
        self,
        state: &'static WorkerState<T>,
        build: impl Fn() -> T + Send + Sync + 'static,
    ) -> Self {
        self.try_worker_state(state, move || Ok::<_, std::convert::Infallible>(build()))
    }

    /// Adds [worker state](Self::worker_state) whose building can fail, as a
    /// [start hook](Self::try_on_worker_start) can. The worker then drops the values that it has built.
    ///
    /// ```
    /// use std::io::Write;
    ///
    /// static SPILL: littlepool::WorkerState<std::fs::File> = littlepool::WorkerState::new();
    ///
    /// let pool = littlepool::Pool::builder().try_worker_state(&SPILL, tempfile::tempfile).build()?;
    /// pool.spawn_blocking(|| anyhow::Ok(SPILL.with(|file| file.write_all(b"row"))??)).join()??;
    /// # anyhow::Ok(())
    /// ```
    #[track_caller]
    pub fn try_worker_state<T: 'static, E>(
        mut self,
        state: &'static WorkerState<T>,
        build: impl Fn() -> Result<T, E> + Send + Sync + 'static,
    ) -> Self
    where
        E: Into<Box<dyn Error + Send + Sync>>,
    {
        let location = Location::caller();
        self.states.push((state.key(), location));
        // Such workers are costly to hold, so the pool spends its target to have fewer.
        let target = self.settings.for_sizing().target();
        self.settings.wait_target = Some(target);
        self.try_on_worker_start(move || build().map(|value| state.set(value, location)))
    }

    /// Adds a hook that gets each accepted task's timings, before its handle resolves. Keep it short.
    ///
    /// ```
    /// let pool = littlepool::Pool::builder()
    ///     .on_task_end(|task| println!("{:?} waited {:?}", task.name(), task.queue_wait()))
    ///     .build()?;
    /// # Ok::<(), littlepool::SetupError>(())
    /// ```
    pub fn on_task_end(mut self, hook: impl Fn(&TaskReport) + Send + Sync + 'static) -> Self {
        self.hooks.on_task_end.push(Box::new(hook));
        self
    }

    limit_methods!();

    /// Lets only this many lanes run at a time. Another waits until one empties or has had a second's turn.
    pub fn max_active_lanes(mut self, lanes: usize) -> Self {
        self.settings.sharing.max_active_lanes = Some(lanes);
        self
    }

    /// How long a lane with no handle and no task is remembered; 60 s by default.
    pub fn lane_keep_alive(mut self, time: Duration) -> Self {
        self.settings.sharing.lane_keep_alive = time;
        self
    }

    /// Builds the pool, and waits for its minimum of workers to start.
    ///
    /// # Errors
    ///
    /// If a setting is invalid, or a thread or a start hook fails.
    #[track_caller]
    pub fn build(self) -> Result<Pool, SetupError> {
        let Self {
            name,
            mut settings,
            threads,
            hooks,
            states,
            policy,
        } = self;
        let name = name.unwrap_or_else(|| "littlepool".to_owned());
        if name.is_empty() || name.contains('\0') {
            return Err(SetupError::invalid(format!(
                "the pool's name {name:?} must not be empty or contain a NUL"
            )));
        }
        for (index, (key, again)) in states.iter().enumerate() {
            if let Some((_, first)) = states[..index].iter().find(|(other, _)| other == key) {
                return Err(SetupError::invalid(format!(
                    "one worker state was added twice, at {first} and at {again}"
                )));
            }
        }
        // Workers that hold state, such as connections, are too costly to start for every burst.
        if !states.is_empty() {
            settings
                .wait_target
                .get_or_insert(Settings::DEFAULT.target());
        }
        let control = Box::new(controller::control(policy));
        let shared = launch::launch(name, settings, hooks, threads, control, Location::caller())?;
        let owner = Owner::of(&shared);
        Ok(Pool { owner })
    }

    fn limits(&mut self) -> &mut Limits {
        &mut self.settings.sharing.limits
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("name", &self.name)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
