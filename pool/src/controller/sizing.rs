//! Giving sizing a reading of the live pool, and applying its decision.

use std::sync::Arc;

use super::cpu::SystemCpu;
use super::policy::{ChosenPolicy, Link};
use crate::clock::{self, Nanos};
use crate::events;
use crate::scheduler::observe::{self, KindReader};
use crate::scheduler::{Shared, Wakeups, holds};
use crate::sizing::reading::{CpuProbe, Decision, Hold};
use crate::sizing::sizer::Sizer;
use crate::threads::UserCode;

/// How soon to look again if work is still waiting, so that the backlog flag could not be lowered.
const RECHECK: Nanos = 200_000;

pub(super) struct Sizing {
    sizer: Sizer,
    policy: Arc<Link>,
    kinds: KindReader,
    holds: Vec<Hold>,
    cpu: SystemCpu,
}

impl Sizing {
    pub(super) fn new(policy: Option<ChosenPolicy>) -> Self {
        let link = Arc::<Link>::default();
        Self {
            sizer: Sizer::new(policy.map(|policy| policy.for_controller(&link))),
            policy: link,
            kinds: KindReader::default(),
            holds: Vec::new(),
            cpu: SystemCpu::new(),
        }
    }

    /// Call on the controller's thread. The thread that built the pool may have had other CPUs.
    pub(super) fn attach(&mut self, shared: &Arc<Shared>) {
        self.policy.attach(shared);
        self.cpu.read_cores();
    }

    /// Sets the workers' target and the holds. Returns when to look again.
    pub(super) fn look(&mut self, shared: &Arc<Shared>, now: Nanos) -> Option<Nanos> {
        let settings = shared.settings.get().for_sizing();
        let reading = observe::reading(shared, &mut self.kinds);
        let decision = self.sizer.look(&settings, &reading, &mut self.cpu);
        let look_at = (decision.look_again).map(|delay| now.saturating_add(clock::nanos(delay)));
        let wants_alarm = decision.alarm || look_at.is_none();
        self.apply(shared, decision, settings.max);

        // While the flag is up nobody calls, so sizing chooses between the alarm and its timer.
        let backlog = &shared.signals.backlog;
        let stays_up = wants_alarm && backlog.is_up() && backlog.lower(|| shared.has_work());
        let recheck_at = stays_up.then(|| clock::now() + RECHECK);
        look_at.into_iter().chain(recheck_at).min()
    }

    fn apply(&mut self, shared: &Arc<Shared>, decision: Decision, most_workers: usize) {
        if self.holds != decision.holds {
            self.holds.clone_from(&decision.holds);
            holds::set(shared, decision.holds.clone());
        }
        shared.signals.workers.set_target(decision.workers);
        // A limit that needs no hold is on the pool as a whole.
        let is_limited = decision.limit.is_some() && decision.holds.is_empty();
        shared.lanes().attainable_workers = if is_limited {
            decision.workers
        } else {
            most_workers
        };
        let cores = self.cpu.cores().ceil() as usize;
        shared.status.conclude(|status| {
            (status.wanted, status.limit) = (decision.wanted, decision.limit);
            (status.kind_limits, status.holds) = (decision.kind_limits, decision.holds);
            (status.forecast, status.cores) = (decision.forecast, cores);
        });
        if let Some(resize) = decision.resize {
            shared.status.log(resize.clone());
            if events::are_resizes_wanted() {
                shared.offload(UserCode::Subscriber, move |it| {
                    events::resized(&it.name, &resize)
                });
            }
        }
    }
}
