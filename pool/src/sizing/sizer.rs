//! Turns readings into decisions.

use std::time::Duration;

use super::reading::{CpuProbe, Decision, Reading, Settings};
use super::{Erlang, Limit, Observation, Policy, Resize, ResizeReason};

/// The sizing of one pool.
#[derive(Debug)]
pub struct Sizer {
    policy: Box<dyn Policy>,
    size: usize,
    asked: Reading,
    waiting_since: Option<Duration>,
}

impl Sizer {
    /// Sizing by `policy`, or by the default one.
    pub fn new(policy: Option<Box<dyn Policy>>) -> Self {
        Self {
            policy: policy.unwrap_or_else(|| Box::new(Erlang)),
            size: 0,
            asked: Reading::default(),
            waiting_since: None,
        }
    }

    /// Decides what to do now.
    pub fn look(&mut self, settings: &Settings, now: &Reading, cpu: &mut dyn CpuProbe) -> Decision {
        let from = self.size.clamp(settings.min, settings.max);
        self.waiting_since = (now.backlog > 0).then(|| self.waiting_since.unwrap_or(now.now));
        let oldest_ready = now
            .now
            .saturating_sub(self.waiting_since.unwrap_or(now.now));
        let (mut wanted, mut reason) = (from, ResizeReason::Policy);
        let span = now.now.saturating_sub(self.asked.now);
        if now.backlog > 0 && (from == 0 || oldest_ready >= settings.wait_target / 2) {
            let cores = cpu.cores().count.ceil() as usize;
            let computing = cpu.sample_workers(16).is_some_and(|s| s.runnable > cores);
            if !computing {
                wanted = from.max((now.running + now.backlog).min(2 * now.running + 1));
                reason = ResizeReason::Backlog;
            }
        } else if span >= Duration::from_millis(500) {
            let runs = now.runs_finished - self.asked.runs_finished;
            let time = now.finished_time.saturating_sub(self.asked.finished_time);
            let seen = Observation {
                arrival_rate: runs as f64 / span.as_secs_f64(),
                mean_run_time: time.div_f64(runs.max(1) as f64),
                wait_target: settings.wait_target,
                ..Observation::default()
            };
            wanted = self
                .policy
                .workers(&seen)
                .max(now.running + now.backlog.min(1));
            self.asked = *now;
        }
        self.size = wanted.clamp(settings.min, settings.max);
        let pause = if now.backlog > 0 { 1 } else { 100 };
        Decision {
            workers: self.size,
            wanted,
            limit: (wanted > settings.max).then_some(Limit::Maximum),
            oldest_ready,
            resize: (from != self.size).then(|| Resize {
                reason,
                ..Resize::by_hand(now.now, from, self.size)
            }),
            look_again: (now.backlog > 0 || self.size > settings.min)
                .then_some(Duration::from_millis(pause)),
            forecast: self.policy.forecast(),
        }
    }
}
