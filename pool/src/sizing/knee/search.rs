//! Finds and follows the knee: the fewest runs in progress that hold throughput.
//!
//! By Little's law the knee is the throughput above it, times the run time below it, where nothing
//! queues. BBR finds a network path's capacity in the same way.

use crate::sizing::Limit;
use crate::sizing::kind::Kind;
use crate::sizing::moment::{Moment, Span};
use crate::sizing::reading::CpuProbe;
use crate::sizing::scales::{RECENT, SATURATED, SHORTEST_MEASUREMENT};

/// The finishes in a round. They tell half the throughput from all of it 99 times in 100.
const FINISHES: f64 = 128.0;
/// Throughput has fallen if it is under this share: midway between all and half.
const FALLEN: f64 = 0.75;
/// The cap, in knees. An estimate then has room to be a quarter too low, or a half too high.
const HEADROOM: f64 = 1.3;
/// The rounds between two measurements below the knee, which then cost about 1% of throughput.
const REMEASURE_AFTER: u32 = 48;

#[derive(Clone, Copy, Debug)]
enum Stage {
    /// Measuring the throughput at the cap.
    Baseline,
    /// The cap gives this throughput. It waits for the other kinds, and then tries fewer runs.
    Ready(f64),
    /// Measuring whether the cap still gives this throughput.
    Descending(f64),
    /// Above the knee for so many rounds, and at this throughput in the last.
    Holding { rounds: u32, throughput: f64 },
}

/// Why a search has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    /// Every worker is of use.
    NoLimit,
    /// Nothing finishes, so nothing can be measured.
    Stalled,
    /// The cap keeps nothing back any more.
    Unneeded,
}

/// What a search needs to know of the rest of the pool.
#[derive(Clone, Copy, Debug)]
pub(super) struct Others {
    /// Whether another kind is capped too, and so may call the same dependency.
    pub may_share: bool,
    /// The CPU that all workers use themselves.
    pub cores_used: f64,
}

#[derive(Debug)]
pub(super) struct Search {
    pub cap: usize,
    pub first_cap: usize,
    /// What the kind queues on, once fewer workers have proved to be enough.
    pub limit: Option<Limit>,
    stage: Stage,
    /// The kind's mark and the process's CPU time when the runs in progress came within the cap.
    round: Option<(Span, f64)>,
    /// The run time below the knee.
    unqueued: Option<f64>,
    /// The mean length of the runs that finished in the last round.
    length: f64,
    needed_at: f64,
}

impl Search {
    pub fn new(now: &Moment, kind: &Kind) -> Self {
        Self {
            cap: kind.running,
            first_cap: kind.running,
            limit: None,
            stage: Stage::Baseline,
            round: None,
            unqueued: None,
            length: 0.0,
            needed_at: now.time,
        }
    }

    pub fn is_measuring(&self) -> bool {
        matches!(self.stage, Stage::Baseline | Stage::Descending(_))
    }

    /// Whether throughput has fallen. Fewer slots and longer calls look alike from above the knee.
    pub fn has_changed(&self) -> bool {
        let is_low =
            |throughput| (self.cap_for(throughput) as f64) < FALLEN * self.cap as f64 - 1.0;
        matches!(self.stage, Stage::Holding { throughput, .. } if is_low(throughput))
    }

    pub fn is_stale(&self) -> bool {
        matches!(self.stage, Stage::Holding { rounds, .. } if rounds >= REMEASURE_AFTER)
    }

    /// Has a settled search measure below the knee again.
    pub fn reopen(&mut self) {
        if let Stage::Holding { throughput, .. } = self.stage {
            self.stage = Stage::Ready(throughput);
        }
    }

    pub fn step_down(&mut self, kind: &Kind, others: Others) {
        let Stage::Ready(throughput) = self.stage else {
            return;
        };
        // Once the limit is certain, the quickest runs so far say roughly where the knee is.
        let is_first_descent = self.limit.is_some() && self.unqueued.is_none() && !others.may_share;
        let knee = kind.quickest.filter(|_| is_first_descent);
        let below = knee.map_or(usize::MAX, |time| (throughput * time / HEADROOM) as usize);
        self.cap = below.clamp(self.cap / 8, self.cap / 2).max(1);
        (self.stage, self.round) = (Stage::Descending(throughput), None);
    }

    pub fn advance(
        &mut self,
        now: &Moment,
        kind: &Kind,
        others: Others,
        probe: &mut dyn CpuProbe,
    ) -> Option<End> {
        if now.time - self.needed_at > RECENT.max(kind.mean_length.unwrap_or(0.0)) {
            return Some(End::Unneeded);
        } else if kind.runs() >= self.cap {
            self.needed_at = now.time;
        }
        if kind.escape.is_some() || kind.running > self.cap {
            self.round = None;
            return (kind.escape.is_some() && self.limit.is_none()).then_some(End::Stalled);
        }
        // A round begins and ends at a finish, so that it holds whole waves of equal runs.
        if !kind.has_finished || matches!(self.stage, Stage::Ready(_)) {
            return None;
        }
        let mut cpu_time = || probe.process_time().unwrap_or_default().as_secs_f64();
        let (began, cpu_then) = *self.round.get_or_insert_with(|| (kind.mark, cpu_time()));
        let round = kind.mark - began;
        if !self.is_complete(round) || others.may_share && round.finished < 2.0 * self.cap as f64 {
            return None;
        }
        // Work that tasks hand to another pool or to a child process fills the cores unseen.
        let cpu_now = cpu_time();
        let is_computed =
            (cpu_now - cpu_then) / round.time - others.cores_used >= SATURATED * probe.cores();
        self.round = Some((kind.mark, cpu_now));
        let cause = if is_computed {
            Limit::Cpu
        } else {
            Limit::Downstream
        };
        // Callers of one dependency take turns from each other, but its queue is the same for all.
        let before = std::mem::replace(&mut self.length, round.finished_time / round.finished);
        let is_quicker = others.may_share && self.length < FALLEN * before;
        self.conclude(round, cause, is_quicker);
        let is_empty = self.limit.is_none() && self.unqueued.is_some();
        (is_empty || self.cap > now.settings.max_surging).then_some(End::NoLimit)
    }

    fn is_complete(&self, round: Span) -> bool {
        let is_enough = match self.stage {
            Stage::Holding { .. } => round.finished >= 2.0 * FINISHES,
            // Far below the knee, a fall is clear sooner and each finish costs more.
            Stage::Descending(above) if round.throughput() < FALLEN * FALLEN * above => {
                round.finished >= FINISHES / 2.0
            }
            _ => round.finished >= FINISHES,
        };
        is_enough && round.time >= SHORTEST_MEASUREMENT
    }

    fn conclude(&mut self, round: Span, cause: Limit, is_quicker: bool) {
        let throughput = round.throughput();
        let is_full = round.mean_running() >= FALLEN * self.cap as f64;
        match self.stage {
            Stage::Baseline => {
                self.cap = self.cap.min(round.mean_running().ceil() as usize);
                self.stage = Stage::Ready(throughput);
            }
            Stage::Descending(above)
                if (throughput >= FALLEN * above || is_quicker) && self.cap > 1 =>
            {
                self.limit = Some(cause);
                self.stage = Stage::Ready(throughput.max(above));
            }
            Stage::Descending(throughput) => {
                self.unqueued = Some(round.run_time());
                self.cap = self.cap_for(throughput);
                (self.stage, self.round) = (
                    Stage::Holding {
                        rounds: 0,
                        throughput,
                    },
                    None,
                );
            }
            // If the knee has risen, so has throughput, and the cap climbs by the headroom each round.
            Stage::Holding { rounds, .. } if is_full => {
                self.limit = Some(cause);
                self.cap = self.cap.max(self.cap_for(throughput));
                self.stage = Stage::Holding {
                    rounds: rounds.saturating_add(1),
                    throughput,
                };
            }
            Stage::Holding { .. } | Stage::Ready(_) => {}
        }
    }

    fn cap_for(&self, throughput: f64) -> usize {
        let knee = throughput * self.unqueued.unwrap_or(0.0);
        (HEADROOM * knee).max(knee + 1.0).round() as usize
    }
}
