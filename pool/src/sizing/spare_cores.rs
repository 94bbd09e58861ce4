//! Gives a standing backlog of computation the unused cores, even while its waits are short.

use super::cpu_guard::Cpu;
use super::moment::Moment;
use super::pace::TICK;

#[derive(Debug, Default)]
pub(super) struct SpareCores {
    /// Whether the last look found runs queued behind a worker that computes.
    pub saw_backlog: bool,
    /// A sample costs a system call, so one that finds a worker blocked is believed for a while.
    blocked_until: f64,
}

impl SpareCores {
    /// The size that fills the cores, if two looks in a row have found work for them.
    pub fn demand(&mut self, now: &Moment, cpu: &mut Cpu) -> Option<usize> {
        let saw_before = std::mem::take(&mut self.saw_backlog);
        if now.pool.backlog == 0 || now.pool.running < now.size || now.time < self.blocked_until {
            return None;
        }
        let cores = (cpu.probe.cores().count as usize).min(now.settings.max);
        // A slow starter would come after a backlog that is not late has gone.
        if now.size >= cores || cpu.is_filled_by_others || now.slow_start() {
            return None;
        }
        let sample = cpu.probe.sample_workers(now.size.min(2), cpu.kinds);
        self.saw_backlog = sample.is_some_and(|sample| sample.runnable == sample.seen);
        if !self.saw_backlog {
            self.blocked_until = now.time + TICK;
        }
        (saw_before && self.saw_backlog).then(|| cores.min(now.runs()))
    }
}
