//! One policy's run, and whether it holds the target.

use littlepool::diagnosis::{Cause, Finding};

use super::policy::PolicyName;
use crate::outcome::Outcome;
use crate::sim::Bottleneck;

pub struct Run {
    pub policy: PolicyName,
    pub name: String,
    pub outcome: Outcome,
    /// Each kind's part of a simulated run.
    pub kinds: Vec<KindRun>,
    /// A run that deadlocked would otherwise look like one without waits.
    pub is_complete: bool,
}

pub struct KindRun {
    /// Its place among the run's kinds.
    pub id: usize,
    pub name: String,
    pub outcome: Outcome,
    /// More workers would only move its queue from the pool to this.
    pub saturated: Option<Bottleneck>,
    /// The diagnosis of the pool at this kind's worst moment, if it misses the target.
    pub findings: Vec<Finding>,
}

impl Run {
    pub fn new(policy: PolicyName, outcome: Outcome, is_complete: bool) -> Self {
        Self {
            policy,
            name: policy.to_string(),
            is_complete,
            outcome,
            kinds: Vec::new(),
        }
    }

    /// Whether 99% of the tasks started within the target, and no kind misses it.
    pub fn holds(&self) -> bool {
        self.is_complete && !self.is_late() && self.first_to_miss().is_none()
    }

    pub fn is_late(&self) -> bool {
        self.outcome.missed > self.outcome.tasks / 100
    }

    /// A kind at a limit comes before those that it delays. Of equals, the latest comes first.
    pub fn first_to_miss(&self) -> Option<&KindRun> {
        let rank = |kind: &&KindRun| (kind.cause(), u64::MAX - late_share(&kind.outcome).to_bits());
        self.kinds.iter().filter(|it| it.misses()).min_by_key(rank)
    }

    pub fn saturated(&self) -> Option<(&KindRun, Bottleneck)> {
        self.kinds.iter().find_map(|it| Some((it, it.saturated?)))
    }

    /// "holds", or "misses" and why.
    pub fn verdict(&self) -> String {
        let cause = self.first_to_miss().map(|kind| kind.root().0.as_str());
        match cause.or(self.outcome.limits.last().map(|limit| limit.as_str())) {
            _ if self.holds() => "holds".to_owned(),
            Some(cause) if cause != Cause::Late.as_str() => format!("misses: {cause}"),
            _ => "misses".to_owned(),
        }
    }
}

impl KindRun {
    pub fn misses(&self) -> bool {
        self.is_late() || self.saturated.is_some()
    }

    /// Over 1% by three standard deviations, as in a diagnosis, so that a rare kind does not miss
    /// by chance.
    pub fn is_late(&self) -> bool {
        let allowed = 0.01 * self.outcome.tasks as f64;
        self.outcome.missed as f64 > allowed + 3.0 * allowed.sqrt()
    }

    /// That of its own finding.
    pub fn cause(&self) -> Cause {
        let own = self.findings.iter().find(|it| it.kind() == Some(self.id));
        own.map_or(Cause::Late, Finding::cause)
    }

    /// The cause behind its miss, and the kind that this is about: its own, or else a lack of workers.
    pub fn root(&self) -> (Cause, usize) {
        let is_shortage = |it: &&Finding| matches!(it.cause(), Cause::SlowStart | Cause::Maximum);
        match (self.cause(), self.findings.iter().find(is_shortage)) {
            (Cause::Late, Some(it)) => (it.cause(), it.kind().unwrap_or(self.id)),
            (cause, _) => (cause, self.id),
        }
    }
}

pub fn late_share(outcome: &Outcome) -> f64 {
    outcome.missed as f64 / outcome.tasks.max(1) as f64
}
