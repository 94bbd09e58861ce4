//! Running one policy on virtual time, within the limit on queued tasks.

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Result, bail};
use littlepool::sizing::{Little, Predictive, WaitProbability};
use littlepool::unstable::Settings;

use super::fixed_pool::{self, MAX_QUEUED, MAX_WORKERS};
use super::policy::PolicyName;
use super::results::Run;
use super::source::Source;
use crate::figures;
use crate::load::Load;
use crate::sim::{self, Contender, FixedSizes, Machine};

/// A load, a pool's settings and a machine, on which policies are tried.
pub struct Simulation<'a> {
    source: &'a Source,
    settings: Settings,
    machine: Machine,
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
            let policy = PolicyName::Fixed(workers);
            self.prepare(policy)
                .is_ok_and(|contender| self.run(policy, contender, source.load()).holds())
        };
        fixed_pool::smallest(most, holds).unwrap_or(most)
    }

    /// The policy's contender, unless its queue would pass the limit.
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
            bail!(
                "with {} workers, the load passes the limit of {} queued tasks after {}",
                figures::count(most as u64),
                figures::count(MAX_QUEUED),
                figures::time(at)
            );
        }
        Ok(contender)
    }

    /// `load` is the source's, which the caller may be watching.
    pub fn run(&self, policy: PolicyName, contender: Contender, load: Load) -> Run {
        let outcome = sim::run(load, contender, self.settings, self.machine);
        Run::new(policy, outcome, self.source)
    }
}
