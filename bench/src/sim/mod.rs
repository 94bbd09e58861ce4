//! A discrete-event simulator that drives the pool's real sizing code on virtual time.
//!
//! It has no randomness of its own: the same [`Load`] gives the same [`Outcome`].

mod cores;
mod engine;
mod fixed_sizes;
mod manager;
mod setup;
mod watch;

use littlepool::unstable::{Settings, Sizer};

use crate::load::Load;
use crate::outcome::Outcome;
pub use fixed_sizes::FixedSizes;
use manager::Manager;
pub use setup::{Contender, MAX_QUEUED, Machine, Member, MixOutcome};
pub use watch::{Bottleneck, KindState, KindWatch, Moment, Watch};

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
