//! Stops growth once the CPU that the process may use is saturated.
//!
//! The best evidence is what the workers themselves are doing, because it is instant and does not
//! depend on who else uses the cores: blocked workers cost nothing however busy the machine is.
//! Where the system does not tell, the process's CPU time is the next best.

use super::moment::Moment;
use super::reading::{Cores, CpuProbe, KindId};
use super::scales::{CALM, RECENT, SHORTEST_MEASUREMENT};

/// The most workers looked at in one sample; each costs about as much as a wake-up.
const SAMPLE: usize = 12;
/// The weight that earlier samples keep when a new one comes. They also fade with time.
const EARLIER_SAMPLES: f64 = 0.7;
/// That weight and the time constant for the count of blocked workers. It does not change with the
/// size of a pool that saturates the CPU, so a long average can smooth out workers that are in step.
const BLOCKED_MEMORY: (f64, f64) = (0.95, 1.0);
/// The growth allowed at one look, for a while after a saturation.
pub(super) const WARY_GROWTH: f64 = 1.25;
/// Evidence that weighs less than this many workers is none.
const LEAST_WEIGHT: f64 = 0.05;
/// CPU time is charged at the scheduler's ticks, so it says nothing about a shorter span.
const SHORTEST_SPAN: f64 = 0.005;
/// The process saturates the CPU if it uses this share of it.
const SATURATED: f64 = 0.8;
/// It leaves the CPU mostly unused if it takes less than this share.
const UNUSED: f64 = 0.25;

/// How many workers the CPU has room for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Room {
    /// Infinite if nothing suggests a bound.
    pub workers: f64,
    /// How many the samples so far vouch for. A few that found workers blocked suggest no bound,
    /// but prove little.
    pub proven: f64,
    /// Whether the samples have lately found no worker in a run, and so say nothing.
    pub is_unseen: bool,
    /// Whether the bound is at or near the workers now running.
    pub saturated: bool,
    /// Whether the workers were seen to be the cause, rather than any thread of the process.
    pub certain: bool,
    pub cores: f64,
}

/// The CPU, as the workers of some kinds see it.
pub(super) struct Cpu<'a> {
    pub probe: &'a mut dyn CpuProbe,
    pub kinds: &'a dyn Fn(KindId) -> bool,
    /// Whether other kinds are known to fill the cores, so that the process's CPU time says nothing.
    pub is_filled_by_others: bool,
}

#[derive(Debug, Default)]
struct FadingMean {
    sum: f64,
    weight: f64,
}

impl FadingMean {
    fn fade(&mut self, kept: f64) {
        (self.sum, self.weight) = (self.sum * kept, self.weight * kept);
    }

    fn add(&mut self, value: f64, weight: f64, kept: f64) {
        self.fade(kept);
        self.sum += value * weight;
        self.weight += weight;
    }

    fn get(&self) -> Option<f64> {
        (self.weight >= LEAST_WEIGHT).then(|| self.sum / self.weight)
    }
}

#[derive(Debug, Default)]
pub(super) struct CpuGuard {
    /// The share of busy workers that are on a core or waiting for one.
    runnable: FadingMean,
    blocked: FadingMean,
    /// The same share as `runnable`, but no sample displaces another, so its weight counts them.
    tally: FadingMean,
    faded: f64,
    sampled: f64,
    blind: bool,
    /// Until when the last saturation calls for small steps.
    wary_until: f64,
    /// A time, and the process's CPU time then.
    usage_mark: Option<(f64, f64)>,
    /// The share of the CPU used up to that mark, and the runs then in progress.
    usage: Option<(f64, usize)>,
}

impl CpuGuard {
    /// `held_for` is how long the guard has been holding the pool back.
    pub fn room(&mut self, now: &Moment, held_for: f64, cpu: &mut Cpu) -> Room {
        let probe = &mut *cpu.probe;
        let cores = probe.cores();
        let elapsed = (now.time - std::mem::replace(&mut self.faded, now.time)).abs();
        self.runnable.fade((-elapsed / RECENT).exp());
        // It must outlast a start, for the next order to be larger than the last.
        self.tally
            .fade((-elapsed / RECENT.max(4.0 * now.startup)).exp());
        self.blocked.fade((-elapsed / BLOCKED_MEMORY.1).exp());
        if !self.blind
            && (now.time - self.sampled).abs() >= (held_for / 4.0).min(SHORTEST_MEASUREMENT)
        {
            self.sampled = now.time;
            match probe.sample_workers(SAMPLE, cpu.kinds) {
                Some(sample) if sample.seen > 0 => {
                    let seen = sample.seen as f64;
                    let share = sample.runnable as f64 / seen;
                    self.runnable.add(share, seen, EARLIER_SAMPLES);
                    self.tally.add(share, seen, 1.0);
                    let running = now.pool.running as f64;
                    self.blocked
                        .add((1.0 - share) * running, running, BLOCKED_MEMORY.0);
                }
                Some(_) => {}
                None => self.blind = true,
            }
        }
        let (workers, saturated) = if self.blind && cpu.is_filled_by_others {
            (f64::INFINITY, false)
        } else if self.blind {
            self.by_usage(now, cores, probe)
        } else {
            let (workers, saturated) = self.by_states(now, cores);
            let is_fluke = self.are_only_waking(now, cores, probe);
            (workers, saturated && !is_fluke)
        };
        Room {
            workers: workers.max(cores.count.ceil()),
            proven: if self.blind {
                workers
            } else {
                self.proven(cores)
            },
            is_unseen: !self.blind && self.runnable.get().is_none(),
            saturated,
            certain: !self.blind,
            cores: cores.count,
        }
    }

    fn proven(&self, cores: Cores) -> f64 {
        // The next worker looked at might be runnable.
        let per_core = (self.tally.weight + 1.0) / (self.tally.sum + 1.0);
        // In doublings, or each sample would make a resize.
        cores.count * per_core.log2().floor().exp2()
    }

    fn by_states(&mut self, now: &Moment, cores: Cores) -> (f64, bool) {
        let (Some(share), Some(blocked)) = (self.runnable.get(), self.blocked.get()) else {
            return (f64::INFINITY, false);
        };
        let running = now.pool.running.max(1) as f64;
        let runnable = share * running;
        // Workers that also block come to the cores at random, so it takes a queue to fill them.
        let queue = if cores.by_quota {
            cores.count / 2.0
        } else {
            cores.count + 4.0
        };
        let wanted = cores.count + (1.0 - share) * queue;
        let saturated = 2.0 * runnable >= wanted;
        if runnable >= wanted || saturated && now.time < self.wary_until {
            self.wary_until = now.time + CALM;
        }
        let workers = if now.time >= self.wary_until {
            // Only half of the way, since the sample is small and queueing sets in suddenly.
            running * (wanted / runnable).sqrt()
        } else if 4.0 * runnable < cores.count {
            // The work may have changed, or workers that compute in step are all blocked at once.
            (blocked + wanted).max(WARY_GROWTH * running)
        } else {
            blocked + wanted
        };
        (workers, saturated)
    }

    /// Workers that wake in step all want a core for a moment, and samples can keep landing on it.
    /// Cores that others have taken also leave the process little CPU, but then most workers queue.
    fn are_only_waking(&mut self, now: &Moment, cores: Cores, probe: &mut dyn CpuProbe) -> bool {
        let usage = self.usage(now, SHORTEST_MEASUREMENT, cores, probe);
        // A sample that expects less than one runnable worker says little either way.
        let is_sparse = self.tally.get() < Some(1.0 / SAMPLE as f64);
        let most = if is_sparse { SATURATED } else { UNUSED };
        usage.is_some_and(|(share, _)| share < most) && self.runnable.get() < Some(0.5)
    }

    fn by_usage(&mut self, now: &Moment, cores: Cores, probe: &mut dyn CpuProbe) -> (f64, bool) {
        let Some((share, running)) = self.usage(now, SHORTEST_SPAN, cores, probe) else {
            return (f64::INFINITY, false);
        };
        let growth = (SATURATED / share).clamp(1.0, 4.0);
        ((running as f64 * growth).ceil(), share >= SATURATED)
    }

    fn usage(
        &mut self,
        now: &Moment,
        shortest_span: f64,
        cores: Cores,
        probe: &mut dyn CpuProbe,
    ) -> Option<(f64, usize)> {
        let span = self
            .usage_mark
            .map_or(f64::INFINITY, |(time, _)| (now.time - time).abs());
        if span >= shortest_span {
            let used = probe.process_time()?.as_secs_f64();
            let recent = self.usage_mark.filter(|_| span < RECENT);
            let share = recent.map_or(SATURATED / 2.0, |(_, before)| {
                (used - before) / (span * cores.count)
            });
            self.usage = Some((share, now.pool.running.max(1)));
            self.usage_mark = Some((now.time, used));
        }
        self.usage
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::super::ResizeReason;
    use super::super::cpu_limit::{Choice, CpuLimit};
    use super::super::group::Group;
    use super::super::reading::{Reading, Settings, WorkerSample};
    use super::*;

    struct Machine {
        now: Duration,
        share_used: f64,
        sample: WorkerSample,
    }

    impl CpuProbe for Machine {
        fn cores(&mut self) -> Cores {
            Cores {
                count: 2.0,
                by_quota: false,
            }
        }

        fn process_time(&mut self) -> Option<Duration> {
            Some(self.now.mul_f64(2.0 * self.share_used))
        }

        fn sample_workers(&mut self, _: usize, _: &dyn Fn(KindId) -> bool) -> Option<WorkerSample> {
            Some(self.sample)
        }
    }

    impl Machine {
        fn look<T>(mut self, running: usize, with: impl FnOnce(&Moment, &mut Cpu) -> T) -> T {
            let settings = Settings {
                min: 1,
                max: 512,
                wait_target: Duration::from_millis(5),
                keep_alive: None,
            };
            let reading = Reading {
                now: self.now,
                workers: running,
                running,
                ..Reading::default()
            };
            let mut cpu = Cpu {
                probe: &mut self,
                kinds: &|_| true,
                is_filled_by_others: false,
            };
            with(&Moment::new(settings, reading, running), &mut cpu)
        }
    }

    /// The verdict on 80 busy workers after half a second.
    fn is_saturated(share_used: f64, runnable: usize) -> bool {
        let mut guard = CpuGuard::default();
        let look = |tick: u32| {
            let machine = Machine {
                now: tick * Duration::from_millis(10),
                share_used,
                sample: WorkerSample {
                    seen: SAMPLE,
                    runnable,
                },
            };
            machine.look(80, |now, cpu| guard.room(now, now.time, cpu).saturated)
        };
        let verdicts: Vec<_> = (1..=50).map(look).collect();
        verdicts[49]
    }

    #[test]
    fn workers_that_were_not_seen_do_not_count_as_blocked() {
        let grown = |seen| {
            let machine = Machine {
                now: Duration::from_millis(1),
                share_used: 0.0,
                sample: WorkerSample { seen, runnable: 0 },
            };
            let wish = Choice {
                workers: 100,
                reason: ResizeReason::Backlog,
                limit: None,
            };
            machine.look(2, |now, cpu| {
                CpuLimit::default()
                    .apply(now, wish, &Group::default(), cpu)
                    .workers
            })
        };
        assert_eq!([grown(0), grown(2)], [2, 8]);
    }

    #[test]
    fn workers_that_wake_in_step_do_not_saturate_an_unused_cpu() {
        assert!(!is_saturated(0.03, 3));
    }

    #[test]
    fn a_few_runnable_workers_saturate_a_cpu_that_they_use() {
        assert!(is_saturated(0.95, 3));
    }

    #[test]
    fn workers_that_queue_behind_other_processes_saturate_the_cpu() {
        assert!(is_saturated(0.1, SAMPLE));
    }
}
