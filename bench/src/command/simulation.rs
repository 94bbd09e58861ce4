//! Running one policy on virtual time, within the limit on queued tasks.

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use littlepool::sizing::{Little, Predictive, WaitProbability};
use littlepool::unstable::Settings;

use super::fixed_pool::{self, MAX_WORKERS};
use super::policy::PolicyName;
use super::results::Run;
use super::source::Source;
use crate::figures;
use crate::sim::{self, Contender, FixedSizes, MAX_QUEUED, Machine, Member};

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

    /// The largest size that is tried, if none holds.
    fn best_fixed_size(&self) -> usize {
        let source = self.source;
        let most = if source.only_sleeps() {
            MAX_WORKERS
        } else {
            self.settings.max
        };
        let holds = |workers| {
            if source.only_sleeps() {
                return fixed_pool::holds(source.load(), source.tasks, workers, source.target);
            }
            self.play(PolicyName::Fixed(workers))
                .is_ok_and(|run| run.holds())
        };
        fixed_pool::smallest(most, holds).unwrap_or(most)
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
        let outcome = sim::run_mix(members, contender, self.settings, self.machine);
        if let Some(at) = outcome.whole.overflowed_at {
            return Err(overflow(outcome.whole.peak_workers, at));
        }
        Ok(Run {
            kinds: outcome.by_kind().to_vec(),
            ..Run::new(policy, outcome.whole, self.source)
        })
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
