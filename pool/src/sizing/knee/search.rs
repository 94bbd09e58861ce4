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
/// The finishes between two measurements below the knee, which then cost about 1% of throughput.
const REMEASURE_AFTER: f64 = 64.0 * FINISHES;

#[derive(Clone, Copy, Debug)]
enum Stage {
    /// Measuring the throughput at the cap.
    Baseline,
    /// The cap gives this throughput. It waits for the other kinds, and then tries fewer runs.
    Ready(f64),
    /// Measuring whether the cap still gives this throughput.
    Descending(f64),
    /// Above the knee since so many finishes, and at this throughput in the last round.
    Holding { since: f64, throughput: f64 },
}

/// Why a search has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    /// Every worker is of use.
    NoLimit,
    /// The cap keeps nothing back any more.
    Unneeded,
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
        let finished = self.round.map_or(0.0, |(began, _)| began.finished);
        matches!(self.stage, Stage::Holding { since, .. } if finished - since >= REMEASURE_AFTER)
    }

    /// Has a settled search measure below the knee again.
    pub fn reopen(&mut self) {
        if let Stage::Holding { throughput, .. } = self.stage {
            self.stage = Stage::Ready(throughput);
        }
    }

    pub fn step_down(&mut self, kind: &Kind) {
        let Stage::Ready(throughput) = self.stage else {
            return;
        };
        // Once the limit is certain, the quickest runs so far say roughly where the knee is.
        let is_first_descent = self.limit.is_some() && self.unqueued.is_none();
        let knee = kind.quickest.filter(|_| is_first_descent);
        let below = knee.map_or(usize::MAX, |time| (throughput * time / HEADROOM) as usize);
        self.cap = below.clamp(self.cap / 8, self.cap / 2).max(1);
        (self.stage, self.round) = (Stage::Descending(throughput), None);
    }

    /// `own_cores` is the CPU that the pool's workers use themselves.
    pub fn advance(
        &mut self,
        now: &Moment,
        kind: &Kind,
        own_cores: f64,
        probe: &mut dyn CpuProbe,
    ) -> Option<End> {
        if kind.runs() >= self.cap {
            self.needed_at = now.time;
        } else if now.time - self.needed_at > RECENT.max(kind.mean_length.unwrap_or(0.0)) {
            return Some(End::Unneeded);
        }
        if kind.escape.is_some() || kind.running > self.cap {
            self.round = None;
            return (kind.escape.is_some() && self.limit.is_none()).then_some(End::NoLimit);
        }
        // A round begins and ends at a finish, so that it holds whole waves of equal runs.
        if !kind.has_finished || matches!(self.stage, Stage::Ready(_)) {
            return None;
        }
        let mut cpu_time = || probe.process_time().unwrap_or_default().as_secs_f64();
        let (began, cpu_then) = *self.round.get_or_insert_with(|| (kind.mark, cpu_time()));
        let round = kind.mark - began;
        if !self.is_complete(round) {
            return None;
        }
        // Work that tasks hand to another pool or to a child process fills the cores unseen.
        let cpu_now = cpu_time();
        let is_computed =
            (cpu_now - cpu_then) / round.time - own_cores >= SATURATED * probe.cores();
        self.round = Some((kind.mark, cpu_now));
        let cause = if is_computed {
            Limit::Cpu
        } else {
            Limit::Downstream
        };
        self.conclude(now, kind, round, cause)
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

    fn conclude(&mut self, now: &Moment, kind: &Kind, round: Span, cause: Limit) -> Option<End> {
        let throughput = round.throughput();
        let is_full = round.mean_running() >= FALLEN * self.cap as f64;
        match self.stage {
            Stage::Baseline => {
                self.cap = round.mean_running().ceil() as usize;
                self.stage = Stage::Ready(throughput);
            }
            Stage::Descending(above) if throughput >= FALLEN * above && self.cap > 1 => {
                self.limit = Some(cause);
                self.stage = Stage::Ready(throughput.max(above));
            }
            Stage::Descending(_) if self.limit.is_none() => return Some(End::NoLimit),
            Stage::Descending(throughput) => {
                self.unqueued = Some(round.run_time());
                self.cap = self.cap_for(throughput);
                let since = kind.mark.finished;
                (self.stage, self.round) = (Stage::Holding { since, throughput }, None);
            }
            // If the knee has risen, so has throughput, and the cap climbs by the headroom each round.
            Stage::Holding { since, .. } if is_full => {
                self.limit = Some(cause);
                self.cap = self.cap.max(self.cap_for(throughput));
                self.stage = Stage::Holding { since, throughput };
            }
            Stage::Holding { .. } | Stage::Ready(_) => {}
        }
        (self.cap > now.settings.max_surging).then_some(End::NoLimit)
    }

    fn cap_for(&self, throughput: f64) -> usize {
        let knee = throughput * self.unqueued.unwrap_or(0.0);
        (HEADROOM * knee).max(knee + 1.0).round() as usize
    }
}
