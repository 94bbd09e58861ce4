//! The reference test: a program on the pool, and on a plain pool with the same maximum.

use std::time::Duration;

use littlepool::sizing::Limit;
use littlepool::unstable::Settings;

use super::Program;
use super::program::Stream;
use crate::outcome::Outcome;
use crate::sim::{self, Contender, Machine, MixOutcome};

/// How a [`Program`] does beside a plain pool, which has a thread for each task and serves in order.
#[derive(Clone, Copy, Debug)]
pub struct ReferenceScore {
    /// Whether the user set a maximum.
    pub has_maximum: bool,
    /// Whether tasks that wait for each other stalled under that maximum. They look like a hung
    /// dependency, so they may not take what is kept for other kinds. The guarantees state that.
    pub lacks_room: bool,
    /// Whether a task that ends on the plain pool does not end here.
    pub hangs: bool,
    /// How much longer its worst kind that only blocks waits at p99, in targets. `None` if the plain
    /// pool itself takes over half the target.
    pub extra_wait: Option<f64>,
    /// The same for its kinds that compute, from submission to finish, since a plain pool's tasks
    /// wait for a core after they have started. `None` also if any task spins.
    pub extra_delay: Option<f64>,
    /// The pool's worker time, over the plain pool's.
    pub workers_to_plain: f64,
}

impl Program {
    /// Plays it on the plain pool and on littlepool, in that order.
    pub fn play(&self) -> [MixOutcome; 2] {
        let machine = Machine::new(self.cores);
        let play = |contender, settings| sim::run_mix(self.members(), contender, settings, machine);
        let mut settings = Settings {
            wait_target: self.target,
            ..Settings::DEFAULT
        };
        let mut plain = play(Contender::OnDemand, settings);
        if let Some(room) = self.room {
            let max = (room * plain.whole.peak_workers as f64).ceil() as usize;
            settings = settings.with_workers(1, max);
            plain = play(Contender::OnDemand, settings);
        }
        [plain, play(Contender::Sized(None), settings)]
    }

    /// Plays it on both, and compares.
    pub fn score(&self) -> ReferenceScore {
        let [plain, own] = self.play();
        let target = self.target.unwrap_or(Settings::DEFAULT.target());
        let pairs = || plain.by_kind().iter().zip(own.by_kind());
        let has_room =
            plain.whole.unfinished == 0 && pairs().all(|(plain, _)| plain.wait_p99 <= target / 2);
        let worst = |computes: bool, figure: fn(&Outcome) -> Duration| {
            let chosen = pairs()
                .zip(&self.kinds)
                .filter(|(_, it)| it.computes() == computes);
            let extra = chosen.map(|((plain, own), _)| figure(own).saturating_sub(figure(plain)));
            Some(extra.max()?.div_duration_f64(target)).filter(|_| has_room)
        };
        let spins = self.kinds.iter().any(Stream::spins);
        let has_stalled = |(kind, run): (&Stream, &Outcome)| {
            kind.waits_for_tasks() && run.limits.contains(&Limit::Stalled)
        };
        ReferenceScore {
            has_maximum: self.room.is_some(),
            lacks_room: self.room.is_some()
                && self.kinds.iter().zip(own.by_kind()).any(has_stalled),
            hangs: plain.whole.unfinished == 0 && own.whole.unfinished > 0,
            extra_wait: worst(false, |kind| kind.wait_p99),
            extra_delay: worst(true, |kind| kind.delay_p99).filter(|_| !spins),
            workers_to_plain: own.whole.worker_seconds / plain.whole.worker_seconds,
        }
    }
}
