//! Running one policy on virtual time, within the limit on queued tasks.

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use littlepool::diagnosis::unstable::Figures;
use littlepool::sizing::{Little, Predictive, WaitProbability};
use littlepool::unstable::Settings;

use super::diagnosis;
use super::fixed_pool::{self, MAX_WORKERS};
use super::policy::PolicyName;
use super::run::Run;
use super::source::Source;
use crate::figures;
use crate::sim::{self, Contender, FixedSizes, MAX_QUEUED, Machine, Member, Watch};

/// A load, a pool's settings and a machine, on which policies are tried.
pub struct Simulation<'a> {
    pub source: &'a Source,
    pub settings: Settings,
    pub machine: Machine,
    /// These take a pass over the load, so they are worked out only for a pool that needs them.
    sizes: OnceLock<FixedSizes>,
}

impl<'a> Simulation<'a> {
    pub fn new(source: &'a Source, settings: Settings, machine: Machine) -> Self {
        Self {
            source,
            settings,
            machine,
            sizes: OnceLock::new(),
        }
    }

    pub fn contender(&self, policy: PolicyName) -> Contender {
        let sizes = || {
            self.sizes
                .get_or_init(|| FixedSizes::of(self.source.load(), self.settings))
        };
        match policy {
            PolicyName::Erlang => Contender::Sized(None),
            PolicyName::Little => Contender::Sized(Some(Box::new(Little::new()))),
            PolicyName::WaitProbability => Contender::Sized(Some(Box::new(WaitProbability::new()))),
            PolicyName::Predictive => Contender::Sized(Some(Box::new(Predictive::new()))),
            PolicyName::FixedMean => Contender::Fixed(sizes().mean),
            PolicyName::FixedPeak => Contender::Fixed(sizes().peak),
            PolicyName::OnDemand => Contender::OnDemand,
            PolicyName::FixedBest => Contender::Fixed(self.best_fixed_size()),
            PolicyName::Fixed(size) => Contender::Fixed(size),
        }
    }

    /// The smallest size that holds the target or, if none does, past which more workers are no help.
    fn best_fixed_size(&self) -> usize {
        let source = self.source;
        let most = match source.is_trace() {
            true => MAX_WORKERS,
            false => self.settings.max,
        };
        let is_enough = |workers| {
            if source.only_sleeps() {
                return fixed_pool::holds(source.load(), source.tasks, workers, source.target);
            }
            let policy = PolicyName::Fixed(workers);
            self.prepare(policy).is_ok_and(|contender| {
                let (run, watch) = self.watch(policy, contender, source.members());
                let is_complete = source.is_finished_by(&run.outcome);
                let is_never_full = watch.peak_running < workers;
                is_complete && (run.holds() || is_never_full) || run.saturated().is_some()
            })
        };
        fixed_pool::smallest(most, is_enough).unwrap_or(most)
    }

    /// The policy's contender, unless its queue is sure to pass the limit. That is quicker to tell
    /// than to simulate, but sees no queue that the cores or a dependency cause.
    pub fn prepare(&self, policy: PolicyName) -> Result<Contender> {
        let contender = self.contender(policy);
        let (most, warmup) = match contender {
            Contender::Fixed(size) => (size, Duration::ZERO),
            _ if self.settings.min == self.settings.max => (self.settings.max, Duration::ZERO),
            _ => (self.settings.max, self.machine.warmup),
        };
        if self.source.tasks > MAX_QUEUED
            && let Some(at) = fixed_pool::overflow(self.source.load(), most, warmup)
        {
            return Err(overflow(most, at));
        }
        Ok(contender)
    }

    /// `members` are the source's, which the caller may be watching.
    pub fn run(
        &self,
        policy: PolicyName,
        contender: Contender,
        members: Vec<Member>,
    ) -> Result<Run> {
        let (mut run, _) = self.watch(policy, contender, members);
        if let Some(at) = run.outcome.overflowed_at {
            return Err(overflow(run.outcome.peak_workers, at));
        }
        run.is_complete = self.source.is_finished_by(&run.outcome);
        Ok(run)
    }

    /// Runs the source's kinds at any scale, and diagnoses those that miss the target.
    pub fn watch(
        &self,
        policy: PolicyName,
        contender: Contender,
        members: Vec<Member>,
    ) -> (Run, Watch) {
        let Self {
            source,
            settings,
            machine,
            ..
        } = *self;
        let pool = Figures {
            wait_target: source.target,
            max_workers: match contender {
                Contender::Fixed(size) => size,
                Contender::OnDemand => settings.max_surging,
                Contender::Sized(_) => settings.max,
            },
            worker_start_time: machine.warmup,
            ..Figures::default()
        };
        let mut watch = Watch::new(machine.cores, source.target, source.span);
        let outcome = sim::watch_mix(members, contender, settings, machine, Some(&mut watch));
        let kinds = diagnosis::of_kinds(&outcome, &watch, &source.kinds(), &pool);
        let is_complete = outcome.whole.overflowed_at.is_none();
        let run = Run::new(policy, outcome.whole, is_complete);
        (Run { kinds, ..run }, watch)
    }

    /// Prepares and runs a policy.
    pub fn play(&self, policy: PolicyName) -> Result<Run> {
        self.run(policy, self.prepare(policy)?, self.source.members())
    }
}

fn overflow(workers: usize, at: Duration) -> Error {
    anyhow!(
        "with {} workers, the load passes the limit of {} queued tasks after {}",
        figures::count(workers as u64),
        figures::count(MAX_QUEUED),
        figures::time(at)
    )
}
