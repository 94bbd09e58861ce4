//! One hold: a worker for each run of its kinds, as far as the guards and the maximum allow.

use super::split::Responses;
use crate::sizing::cpu_guard::Cpu;
use crate::sizing::cpu_limit::{Choice, CpuLimit};
use crate::sizing::downstream::Test;
use crate::sizing::group::Group;
use crate::sizing::moment::Moment;
use crate::sizing::{Limit, ResizeReason, pace};

/// Why kinds are held together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// They fill the cores.
    Cpu,
    /// They would take the workers that other kinds need.
    Crowding,
    /// They seem to queue on the same dependency.
    Dependency,
}

#[derive(Debug)]
pub(super) struct Held {
    pub id: u64,
    pub cause: Cause,
    pub group: Group,
    pub test: Option<Test>,
    pub responses: Responses,
    pub cpu_limit: CpuLimit,
    pub reason: ResizeReason,
    pub running: usize,
    pub wanted: usize,
}

impl Held {
    pub fn new(id: u64, cause: Cause, group: Group) -> Self {
        Self {
            id,
            cause,
            running: group.size,
            wanted: group.size,
            group,
            test: None,
            responses: Responses::default(),
            cpu_limit: CpuLimit::default(),
            reason: ResizeReason::Limit,
        }
    }

    /// A worker that is past the cap is of no use to other kinds until its run ends.
    pub fn workers(&self) -> usize {
        self.group.size.max(self.running)
    }

    /// The workers that other holds should leave it. A test goes from half its size to twice that.
    pub fn claim(&self) -> usize {
        if self.test.is_some() {
            4 * self.group.size
        } else {
            self.wanted
        }
    }

    pub fn is_confirmed(&self) -> bool {
        self.test
            .as_ref()
            .is_some_and(|test| test.search.is_confirmed())
    }

    pub fn is_testing(&self) -> bool {
        self.test.is_some() && !self.is_confirmed()
    }

    pub fn resize(&mut self, now: &Moment, cpu: &mut Cpu) {
        self.group.observe(now, false);
        let is_late = now.time - self.group.backlog.oldest_came() >= now.target / 2.0;
        let wish = now.runs().max(now.size);
        let mut choice = Choice {
            workers: wish,
            reason: ResizeReason::Backlog,
            limit: None,
        };
        if let Some(test) = self.test.as_ref().filter(|test| test.most_running() < wish) {
            let is_found = test.search.is_holding();
            let limit = if self.cause == Cause::Cpu {
                Limit::Cpu
            } else {
                Limit::Downstream
            };
            choice = Choice {
                workers: test.most_running(),
                reason: if is_found {
                    ResizeReason::Limit
                } else {
                    ResizeReason::Probe
                },
                limit: self.is_confirmed().then_some(limit),
            };
        }
        // Trials stand in for the CPU guard where that is blind.
        if self.test.is_none() || self.cause != Cause::Cpu {
            choice = self.cpu_limit.apply(now, choice, &self.group, cpu);
        }
        self.group.adopt(now, wish, choice, is_late);
        (self.reason, self.running) = (choice.reason, now.pool.running);
        // A size that is only being tried must not scale the replicas down.
        let before_the_test = if self.is_testing() { self.wanted } else { 0 };
        self.wanted = self.group.wanted(now).max(before_the_test);
    }

    /// The time until it needs another look.
    pub fn pause(&self, now: &Moment) -> f64 {
        let held_for = self.group.held_for(now);
        pace::while_held(now, if held_for > 0.0 { held_for } else { now.target })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::sizing::downstream::Measurement;
    use crate::sizing::group::Runs;
    use crate::sizing::moment::Span;
    use crate::sizing::reading::{Cores, CpuProbe, KindId, Reading, Settings, WorkerSample};

    struct Blind;

    impl CpuProbe for Blind {
        fn cores(&mut self) -> Cores {
            Cores {
                count: 2.0,
                by_quota: false,
            }
        }

        fn process_time(&mut self) -> Option<Duration> {
            None
        }

        fn sample_workers(&mut self, _: usize, _: &dyn Fn(KindId) -> bool) -> Option<WorkerSample> {
            None
        }
    }

    #[test]
    fn a_trial_of_fewer_workers_does_not_lower_the_workers_wanted() {
        let settings = Settings {
            min: 1,
            max: 512,
            wait_target: Duration::from_millis(10),
            keep_alive: None,
        };
        let runs = Runs {
            running: 100,
            backlog: 1_000,
            ..Runs::default()
        };
        let pool = Reading {
            running: runs.running,
            backlog: runs.backlog,
            ..Reading::default()
        };
        let now = &Moment::new(settings, pool, 100);
        let span = Span {
            time: 1.0,
            finished: 1_000.0,
            busy: 100.0,
            ..Span::default()
        };
        let mut held = Held::new(1, Cause::Dependency, Group::taking(&runs, now));
        held.test = Some(Test::downward(now, Measurement { size: 100, span }, true));
        held.resize(
            now,
            &mut Cpu {
                probe: &mut Blind,
                kinds: &|_| true,
                is_filled_by_others: false,
            },
        );
        assert_eq!((held.group.size, held.wanted), (50, 100));
    }
}
