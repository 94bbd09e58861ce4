//! A discrete-event simulator that drives the pool's real sizing code on virtual time.
//!
//! It has no randomness of its own: the same [`Load`] gives the same [`Outcome`].

mod cores;
mod engine;
mod manager;
mod watch;

use std::time::Duration;

use littlepool::sizing::Policy;
use littlepool::unstable::{Settings, Sizer};

use crate::load::Load;
use crate::outcome::Outcome;
use manager::Manager;
pub use watch::{Bottleneck, KindState, KindWatch, Moment, Watch};

/// The most tasks that may be queued. A run that passes it is abandoned, to spare the memory.
pub const MAX_QUEUED: u64 = 4_000_000;

/// What decides the number of workers.
#[derive(Debug)]
pub enum Contender {
    /// The pool's own sizing, with this policy or the default one.
    Sized(Option<Box<dyn Policy>>),
    /// This many workers throughout. [`FixedSizes`] has the usual choices.
    Fixed(usize),
    /// A new worker for each task that finds none free, up to the maximum. One that has been idle
    /// for 10 s exits. This is how tokio's `spawn_blocking` works.
    OnDemand,
}

/// What the pool runs on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Machine {
    /// The cores, on which the tasks that are computing take turns.
    pub cores: f64,
    /// How long a worker takes to start. The minimum workers are ready when the load begins.
    pub warmup: Duration,
    /// Whether sizing can see if workers are blocked, as it can on Linux.
    pub thread_signals: bool,
}

impl Machine {
    /// A Linux machine on which a worker starts as fast as a bare thread.
    pub fn new(cores: f64) -> Self {
        Self {
            cores,
            warmup: Duration::from_micros(100),
            thread_signals: true,
        }
    }
}

/// One kind of task in a mix.
#[derive(Debug)]
pub struct Member {
    /// Its tasks.
    pub load: Load,
    /// The place in the mix of the member whose dependency it calls, which may be its own.
    pub dependency: usize,
    /// The cap that the user has set on its kind. [`Contender::OnDemand`] has no such setting.
    pub max_running: Option<usize>,
}

/// What a mix yields.
#[derive(Clone, Debug)]
pub struct MixOutcome {
    /// The figures of the pool.
    pub whole: Outcome,
    /// Each member's tasks and limits, if there are several members. Workers are not counted by kind.
    pub kinds: Vec<Outcome>,
}

impl MixOutcome {
    /// Each member's tasks and limits, even if there is only one.
    pub fn by_kind(&self) -> &[Outcome] {
        if self.kinds.is_empty() {
            std::slice::from_ref(&self.whole)
        } else {
            &self.kinds
        }
    }
}

/// Plays `load` until it ends, or until nothing more can happen.
pub fn run(load: Load, contender: Contender, settings: Settings, machine: Machine) -> Outcome {
    run_mix(
        vec![Member {
            load,
            dependency: 0,
            max_running: None,
        }],
        contender,
        settings,
        machine,
    )
    .whole
}

/// Plays several kinds on one pool, for as long as the first says. There must be at least one.
pub fn run_mix(
    members: Vec<Member>,
    contender: Contender,
    settings: Settings,
    machine: Machine,
) -> MixOutcome {
    watch_mix(members, contender, settings, machine, None)
}

/// As [`run_mix`], and shows the scored part to `watch`.
pub fn watch_mix(
    mut members: Vec<Member>,
    contender: Contender,
    mut settings: Settings,
    machine: Machine,
    watch: Option<&mut Watch>,
) -> MixOutcome {
    let (manager, first) = match contender {
        Contender::Sized(policy) => (Manager::Sized(Box::new(Sizer::new(policy))), settings.min),
        Contender::Fixed(size) => (Manager::Fixed, size),
        Contender::OnDemand => {
            settings.max = settings.max_surging;
            members.iter_mut().for_each(|it| it.max_running = None);
            (Manager::OnDemand, settings.min)
        }
    };
    engine::Engine::new(members, manager, first, settings, machine).run(watch)
}

/// The fewest workers with which a fixed pool starts 99% of the tasks within the target, or the
/// maximum if none does.
pub fn smallest_fixed_pool(load: impl Fn() -> Load, settings: Settings, machine: Machine) -> usize {
    let sizes: Vec<usize> = (1..settings.max).collect();
    1 + sizes.partition_point(|&size| {
        let outcome = run(load(), Contender::Fixed(size), settings, machine);
        // Tasks that never start record no wait.
        let is_unfinished = outcome.has_deadlocked || outcome.overflowed_at.is_some();
        is_unfinished || outcome.wait_p99 > settings.target()
    })
}

/// The sizes that someone who knew the load beforehand would give a fixed pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FixedSizes {
    /// The Erlang size for the mean load.
    pub mean: usize,
    /// The Erlang size for the busiest stretch that holds enough tasks to tell load from chance.
    pub peak: usize,
}

impl FixedSizes {
    /// The sizes for the scored part of `load`, within the worker range of `settings`.
    pub fn of(load: Load, settings: Settings) -> Self {
        manager::fixed_sizes(load, settings)
    }
}
