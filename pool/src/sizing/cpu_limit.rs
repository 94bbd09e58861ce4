//! Keeps a wanted size within the room that the CPU guard finds.

use super::cpu_guard::{Cpu, CpuGuard, Room, WARY_GROWTH};
use super::group::Group;
use super::moment::Moment;
use super::scales::SHORTEST_MEASUREMENT;
use super::{Limit, ResizeReason};

/// The pool shrinks once it is this many times the size that the CPU has room for.
const OVERSIZE: f64 = 1.25;
/// Workers added for a stall are safe from the CPU guard for this long.
const STALL_GRACE: f64 = 1.0;

/// A size, and why.
#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    pub workers: usize,
    pub reason: ResizeReason,
    /// What keeps it from being more.
    pub limit: Option<Limit>,
}

#[derive(Debug, Default)]
pub(super) struct CpuLimit {
    guard: CpuGuard,
    saturated_since: Option<f64>,
    stall_grace_until: f64,
    /// Whether the CPU has long been saturated, and the system does not tell by what.
    pub needs_trials: bool,
}

impl CpuLimit {
    pub fn is_saturated(&self) -> bool {
        self.saturated_since.is_some()
    }

    /// Whether the CPU has been saturated for long enough to shrink for it, or to search.
    pub fn has_lasted(&self, now: &Moment) -> bool {
        self.saturated_since
            .is_some_and(|since| now.time - since >= SHORTEST_MEASUREMENT)
    }

    pub fn apply(&mut self, now: &Moment, choice: Choice, group: &Group, cpu: &mut Cpu) -> Choice {
        self.needs_trials = false;
        if choice.workers <= now.size {
            self.saturated_since = self.saturated_since.filter(|_| now.pool.backlog > 0);
            return choice;
        }
        let room = self.guard.room(now, group.held_for(now), cpu);
        self.saturated_since = room
            .saturated
            .then(|| self.saturated_since.unwrap_or(now.time));
        let (lasting, stalled) = (self.has_lasted(now), group.progress.nothing_starts(now));
        self.needs_trials = !room.certain && lasting && !stalled;
        self.within(now, choice, room, lasting, stalled)
    }

    fn within(
        &mut self,
        now: &Moment,
        choice: Choice,
        room: Room,
        lasting: bool,
        stalled: bool,
    ) -> Choice {
        let (mut most, mut reason) = (room.workers as usize, choice.reason);
        let trusted = trusted(now, room);
        // Workers with no run to take cost no CPU, so they may come in any number.
        if reason == ResizeReason::Backlog || now.runs() > trusted {
            most = most.min(trusted);
        }
        if stalled {
            // A short run must not wait for long ones, even if it has to share a core with them.
            most = most.max((2.0 * room.cores.max(1.0)) as usize);
            reason = ResizeReason::Stall;
            self.stall_grace_until = now.time + STALL_GRACE;
        }
        if most >= choice.workers {
            return Choice { reason, ..choice };
        }
        let limit = room.saturated.then_some(Limit::Cpu).or(choice.limit);
        let oversize = now.size as f64 > OVERSIZE * room.workers;
        if room.certain && lasting && oversize && now.time >= self.stall_grace_until {
            let workers = room.workers.ceil() as usize;
            return Choice {
                workers: workers.min(choice.workers),
                reason: ResizeReason::Limit,
                limit,
            };
        }
        Choice {
            workers: most.max(now.size).min(choice.workers),
            reason,
            limit,
        }
    }
}

/// How many runs to let start before seeing what they do, which may be nothing like those so far.
fn trusted(now: &Moment, room: Room) -> usize {
    let running = now.pool.running as f64;
    let trusted = if now.slow_start() {
        // Each step takes a start-up time, so it goes as far as the evidence does.
        room.proven.max(WARY_GROWTH * running)
    } else if room.is_unseen {
        // The runs have ended since the reading, and nothing says what they did.
        running
    } else if room.certain && room.workers.is_infinite() {
        // No worker has lately been seen on a core, which is worth two doublings while the pool is
        // small. A lone worker that computes may only have been caught in a page fault.
        let small = if running < 2.0 {
            2.0 * room.cores
        } else {
            now.settings.max as f64 / 4.0
        };
        (4.0 * running).min(small).max(2.0 * running)
    } else {
        2.0 * running
    };
    trusted.max(room.cores).ceil() as usize
}
