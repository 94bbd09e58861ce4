//! Turns readings into decisions: each kind's demand, cut by each guard's caps in turn.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::adviser::Adviser;
use super::cap::{Claim, Plan, total};
use super::cores::Cores;
use super::demand::{self, RecentPeak};
use super::kind::{History, Kind};
use super::knee::Knees;
use super::moment::{Moment, duration};
use super::pace::Pace;
use super::reading::{CpuProbe, Decision, KindId, Reading, Settings};
use super::scales::{LONGEST_PAUSE, RECENT};
use super::share::Shares;
use super::{Limit, Policy, Resize, ResizeReason};

/// The sizing of one pool.
#[derive(Debug, Default)]
pub struct Sizer {
    histories: BTreeMap<KindId, History>,
    adviser: Adviser,
    cores: Cores,
    knees: Knees,
    shares: Shares,
    needed: RecentPeak,
    pace: Pace,
    /// The kind that last had runs, and when any other had.
    latest: (Option<KindId>, Option<f64>),
    /// Until when the policy's advice is passed over.
    guarded_until: f64,
    size: usize,
    wanted: usize,
    limit: Option<Limit>,
}

impl Sizer {
    /// Sizing by `policy`, or by the default one.
    pub fn new(policy: Option<Box<dyn Policy>>) -> Self {
        Self {
            adviser: Adviser::new(policy),
            ..Self::default()
        }
    }

    /// Decides what to do now.
    pub fn look(
        &mut self,
        settings: &Settings,
        pool: &Reading,
        cpu: &mut dyn CpuProbe,
    ) -> Decision {
        let now = &Moment::new(settings, pool, self.size);
        let kinds = Vec::from_iter(pool.kinds.iter().map(|reading| {
            let history = self.histories.entry(reading.id).or_default();
            history.update(now, reading)
        }));
        self.adviser.update(now);
        let plan = self.plan(now, &kinds, cpu);
        let kind_limits = self.report_limits(now, &kinds, &plan);
        let (size, reason) = self.choose_size(now, &kinds, &plan);
        self.size = size.min(settings.max).max(settings.min);

        // The limit that more workers would lift comes first.
        let rank = |limit: &Limit| matches!(limit, Limit::Cpu | Limit::Downstream);
        let limit = kind_limits.iter().map(|(_, limit)| *limit).min_by_key(rank);
        let is_new_limit = std::mem::replace(&mut self.limit, limit) != limit;
        let is_resized = self.size != now.size;
        let resize = (is_resized || is_new_limit).then(|| Resize {
            at: pool.now,
            from: now.size,
            to: self.size,
            reason: if is_resized {
                reason
            } else {
                ResizeReason::Limit
            },
            limit,
            arrival_rate: self.adviser.load.rate,
            mean_run_time: duration(self.adviser.load.run_time),
            queued: pool.backlog,
            oldest_ready: pool.oldest_ready,
        });
        self.wanted = self.wanted(now, &plan);
        let is_cpu_full = plan.caps.iter().any(|cap| cap.limit == Some(Limit::Cpu));
        let (alarm, pause) = self.pace.next(now, self.size, is_cpu_full);
        let is_resting = alarm && self.size == settings.min && self.adviser.is_resting(now);
        Decision {
            workers: self.size,
            wanted: self.wanted,
            limit,
            holds: plan.caps.iter().filter_map(|it| it.hold(&kinds)).collect(),
            kind_limits,
            resize,
            look_again: (!is_resting).then(|| duration(pause)),
            alarm,
            forecast: self.adviser.forecast,
        }
    }

    fn plan(&mut self, now: &Moment, kinds: &[Kind], cpu: &mut dyn CpuProbe) -> Plan {
        let is_fixed = now.settings.min == now.settings.max;
        let is_alone = self.is_alone(now, kinds);
        let mut plan = Plan::default();
        let for_cores = if is_fixed {
            Vec::new()
        } else {
            self.cores.caps(now, kinds, is_alone, cpu)
        };
        plan.claims.extend(kinds.iter().map(|kind| Claim {
            // An idle core is no saving, so computation does not spend the target.
            workers: if self.cores.computes(now, kind) && !now.slow_start() {
                kind.runs()
            } else {
                demand::need(now, kind)
            },
            is_cut: false,
            limit: None,
        }));
        if is_fixed {
            plan.unbounded = total(&plan.claims);
            return plan;
        }
        plan.apply(kinds, for_cores);

        let for_knees = self.knees.caps(now, kinds, cpu);
        plan.is_testing = for_knees.iter().any(|cap| cap.limit.is_none());
        plan.apply(kinds, for_knees);

        plan.unbounded = total(&plan.claims);
        let for_shares = self.shares.caps(now, kinds, &plan.claims);
        plan.apply(kinds, for_shares);
        plan
    }

    /// Whether only one kind has had runs lately, so that the pool's size is cap enough.
    fn is_alone(&mut self, now: &Moment, kinds: &[Kind]) -> bool {
        let (latest, other_at) = &mut self.latest;
        for kind in kinds.iter().filter(|it| it.runs() > 0 || it.has_finished) {
            if latest
                .replace(kind.reading.id)
                .is_some_and(|id| id != kind.reading.id)
            {
                *other_at = Some(now.time);
            }
        }
        other_at.is_none_or(|at| now.time - at > LONGEST_PAUSE)
    }

    fn report_limits(&mut self, now: &Moment, kinds: &[Kind], plan: &Plan) -> Vec<(KindId, Limit)> {
        let is_at_maximum = total(&plan.claims) > now.settings.max;
        let mut limits = Vec::new();
        for (kind, claim) in kinds.iter().zip(&plan.claims) {
            let met = if now.pool.starts_failing {
                Some(Limit::StartFailure)
            } else {
                claim.limit.or(is_at_maximum.then_some(Limit::Maximum))
            };
            let history = self.histories.entry(kind.reading.id).or_default();
            history.report(now, kind, met.filter(|_| kind.is_late));
            limits.extend(history.limit.map(|limit| (kind.reading.id, limit)));
        }
        limits
    }

    fn choose_size(&mut self, now: &Moment, kinds: &[Kind], plan: &Plan) -> (usize, ResizeReason) {
        let (pool, is_cut, claimed) = (now.pool, plan.is_cut(), plan.workers(now));
        // A policy would extrapolate from run times that a saturated CPU or dependency inflates.
        if plan.is_testing || plan.claims.iter().any(|claim| claim.limit.is_some()) {
            self.guarded_until = now.time + RECENT;
        }
        let is_guarded = now.time < self.guarded_until;
        let advice = match self.adviser.workers {
            _ if is_guarded => 0,
            advice if pool.backlog == 0 || now.slow_start() && !is_cut => advice,
            // A backlog gets its workers by demand, which the guards have seen.
            advice => advice.min(now.size),
        };

        // With a target, chance peaks above the policy's size are no reason to keep workers.
        let needed = if is_cut || claimed > pool.running {
            claimed
        } else if now.settings.wait_target.is_none() || now.slow_start() {
            claimed.max(pool.peak_running.min(now.size))
        } else {
            usize::from(is_guarded) * claimed
        };
        let keep = if plan.has_surplus(kinds) {
            0.0
        } else {
            demand::keep_time(now, self.adviser.forecast.is_some())
        };
        let kept = self.needed.add(now.time, needed.max(advice), keep);

        let size = kept.min(now.size).max(claimed).max(advice);
        let is_stalled = || kinds.iter().any(|kind| kind.escape.is_some());
        let reason = match size.cmp(&now.size) {
            Ordering::Greater if size > advice && is_stalled() => ResizeReason::Stall,
            Ordering::Greater if size > advice => ResizeReason::Backlog,
            Ordering::Less if plan.is_testing => ResizeReason::Probe,
            Ordering::Less if is_cut => ResizeReason::Limit,
            _ if advice == 0 && now.runs() == 0 => ResizeReason::Idle,
            _ => ResizeReason::Policy,
        };
        (size, reason)
    }

    /// The size that the pool would have with no maximum.
    fn wanted(&self, now: &Moment, plan: &Plan) -> usize {
        let advice = self.adviser.workers;
        let wanted = match self.limit {
            // A size that is only being tried must not scale the replicas down.
            _ if plan.is_testing => self.wanted,
            Some(Limit::Maximum) if advice > now.settings.max_surging => advice,
            Some(Limit::Maximum | Limit::Stalled | Limit::StartFailure) => plan.unbounded,
            None if self.size == now.settings.max => advice,
            Some(Limit::Cpu | Limit::Downstream) | None => 0,
        };
        wanted.max(self.size)
    }
}
