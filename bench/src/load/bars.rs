//! What must hold in each scenario, for simulated and live runs alike.

use std::fmt;
use std::time::Duration;

use littlepool::sizing::Limit;

use super::scenario::{PARENTS, seconds};
use super::{Kind, Scenario};
use crate::outcome::{Outcome, Point};
use crate::sim::{self, Machine};

/// One measured figure beside its bar.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Verdict {
    /// What was measured, with its unit.
    pub what: &'static str,
    /// The figure.
    pub measured: f64,
    /// The bar.
    pub bar: f64,
    /// Whether the bar is the most allowed, rather than the least.
    pub at_most: bool,
}

impl Verdict {
    /// A figure that may not be above its bar.
    pub fn at_most(what: &'static str, measured: f64, bar: f64) -> Self {
        Self {
            what,
            measured,
            bar,
            at_most: true,
        }
    }

    /// A figure that may not be below its bar.
    pub fn at_least(what: &'static str, measured: f64, bar: f64) -> Self {
        Self {
            at_most: false,
            ..Self::at_most(what, measured, bar)
        }
    }

    /// An indented line that begins with whether it holds.
    pub fn marked(&self) -> String {
        format!(
            "  {:6}  {self}",
            if self.holds() { "holds" } else { "MISSED" }
        )
    }

    /// Whether the figure meets the bar.
    pub fn holds(&self) -> bool {
        if self.at_most {
            self.measured <= self.bar
        } else {
            self.measured >= self.bar
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.at_most { "≤" } else { "≥" };
        write!(
            f,
            "{}: {:.2} ({sign} {})",
            self.what, self.measured, self.bar
        )
    }
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

impl Scenario {
    /// Judges a run of this scenario.
    ///
    /// `fixed` plays the scenario, in the same way, on a fixed pool of the given size. It is called
    /// once for `cpu` and `crowd`, twice for `mixed`, and never for the others.
    pub fn judge(&self, run: &Outcome, fixed: &mut dyn FnMut(usize) -> Outcome) -> Vec<Verdict> {
        let (change, end) = (self.change(), Duration::MAX);
        let on_target = Verdict::at_most("p99 wait, ms", millis(run.wait_p99), millis(self.target));
        let lean = |bar| {
            let mean = run.mean_of(Duration::ZERO..self.last_arrival(), |point| point.workers);
            let size = self.erlang_size().unwrap_or(f64::NAN);
            Verdict::at_most("mean workers / Erlang size", mean / size, bar)
        };
        let settled = |bar| {
            let workers = run.peak_in(run.finished / 2..end) as f64;
            Verdict::at_most("settled workers", workers, bar)
        };
        let held_within = |bar| {
            let is_reported = run.limits.contains(&Limit::Downstream);
            vec![
                Verdict::at_most(
                    "settled workers",
                    run.mean_of(change..end, |p| p.workers),
                    bar,
                ),
                Verdict::at_least("reported as downstream", is_reported.into(), 1.0),
            ]
        };
        let whole_cores = self.cores.ceil();
        match self.kind {
            Kind::Steady => {
                let settled = seconds(2.0)..self.last_arrival();
                let starts = run.mean_of(settled, |point| point.start_rate);
                vec![
                    on_target,
                    lean(1.15),
                    Verdict::at_most("thread starts a second", starts, 15.0),
                ]
            }
            Kind::Step => vec![on_target, lean(1.3)],
            Kind::Slowdown => vec![on_target, lean(1.15)],
            Kind::Cpu => {
                let ratio = run
                    .finished
                    .div_duration_f64(fixed(whole_cores as usize).finished);
                vec![
                    settled(2.0 * whole_cores),
                    Verdict::at_most("time / fixed pool's", ratio, 1.05),
                ]
            }
            Kind::Mixed => {
                let sizes = [12.0, 20.0].map(|each| (each * self.cores) as usize);
                let best = sizes.map(|size| fixed(size).tasks).into_iter().max();
                let share = run.tasks as f64 / best.unwrap_or(0) as f64;
                let starts = run.mean_of(run.finished / 2..end, |point| point.start_rate);
                vec![
                    Verdict::at_least("throughput / best fixed pool's", share, 0.9),
                    settled(24.0 * whole_cores),
                    Verdict::at_most("thread starts a second", starts, 50.0 * whole_cores),
                ]
            }
            Kind::Bottleneck => {
                let settled = self.patience(5.0)..change;
                let share = run.mean_of(settled.clone(), |p| p.throughput) / self.capacity();
                let grown = first_time(run, change, |point| point.peak_workers > 20);
                vec![
                    Verdict::at_most("settled workers", run.peak_in(settled) as f64, 20.0),
                    Verdict::at_least("throughput / capacity", share, 0.93),
                    Verdict::at_most(
                        "grows again after, s",
                        grown,
                        self.patience(3.0).as_secs_f64(),
                    ),
                ]
            }
            Kind::Nested | Kind::NestedLimited => {
                let limited = self.kind == Kind::NestedLimited;
                let allowed = if limited {
                    self.patience(1.0)
                } else {
                    seconds(1.0)
                };
                let took = run.finished.saturating_sub(change).as_secs_f64();
                vec![
                    Verdict::at_least("tasks finished", run.tasks as f64, 2.0 * PARENTS as f64),
                    Verdict::at_most("all finished after, s", took, allowed.as_secs_f64()),
                ]
            }
            Kind::Hogs => {
                vec![Verdict::at_most(
                    "longest wait, ms",
                    millis(run.wait_max),
                    millis(10 * self.target),
                )]
            }
            Kind::ClosedLoop | Kind::LongTasks => {
                vec![
                    on_target,
                    Verdict::at_most("limits reported", run.limits.len() as f64, 0.0),
                ]
            }
            Kind::Bimodal => {
                // Simulated workers cost nothing to wake, so a live pool needs no fewer.
                let fixed = sim::smallest_fixed_pool(
                    || self.load(),
                    self.settings(),
                    Machine::new(self.cores),
                );
                let ratio = run.mean_workers / fixed as f64;
                vec![
                    on_target,
                    Verdict::at_most("mean workers / smallest fixed pool", ratio, 1.4),
                ]
            }
            Kind::Crowd => {
                let throughput = |run: &Outcome| run.mean_of(change..end, |point| point.throughput);
                let share = throughput(run) / throughput(&fixed(20));
                let mut bars = held_within(20.0);
                bars.push(Verdict::at_least("throughput / fixed pool's", share, 0.97));
                bars
            }
            Kind::Lock => held_within(4.0),
            Kind::SlowCalls => held_within(18.0),
            Kind::Bursts => {
                let starts = run.mean_of(seconds(3.0)..end, |point| point.start_rate);
                vec![Verdict::at_most("thread starts a second", starts, 5.0)]
            }
            Kind::Idle => {
                let shrunk = first_time(run, change, |point| point.peak_workers <= 1);
                let rest = change + seconds(5.0)..end;
                vec![
                    Verdict::at_most("at the minimum after, s", shrunk, 5.0),
                    Verdict::at_most(
                        "wake-ups a second from 5 s on",
                        run.mean_of(rest, |p| p.wake_rate),
                        0.0,
                    ),
                ]
            }
        }
    }

    fn last_arrival(&self) -> Duration {
        self.load()
            .arrivals
            .last()
            .map_or(Duration::ZERO, |last| last.at)
    }
}

/// The seconds from `from` to the end of the first later point that passes `test`.
fn first_time(run: &Outcome, from: Duration, test: impl Fn(&Point) -> bool) -> f64 {
    let found = run
        .timeline
        .iter()
        .find(|point| point.at >= from && test(point));
    found.map_or(f64::INFINITY, |point| {
        (point.at + run.step - from).as_secs_f64()
    })
}
