//! The named loads on which sizing is judged.

use std::iter::{empty, repeat_n};
use std::ops::Range;
use std::time::Duration;

use littlepool::queueing::Mms;
use littlepool::unstable::Settings;

use super::{Arrival, Clients, Dependency, Kind, Load, Work, exponential, poisson};

/// The dependency's slots, until it gains more.
pub(super) const SLOTS: usize = 10;
/// The size of the `cpu` scenario's batch.
const BATCH: usize = 2_000;
/// The tasks in `nested` that each block on a child.
pub(super) const PARENTS: usize = 200;

/// A [`Kind`] of load at some scale.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scenario {
    /// The kind.
    pub kind: Kind,
    /// Multiplies arrival rates. Loads on the dependency ignore it: they offer a fixed multiple of
    /// what it can serve.
    pub rate_scale: f64,
    /// Multiplies task lengths.
    pub length_scale: f64,
    /// The wait target.
    pub target: Duration,
    /// The cores that the pool has.
    pub cores: f64,
    /// Seeds arrival times and task lengths.
    pub seed: u64,
}

impl Scenario {
    /// The load as [`Kind`] describes it, with a 5 ms target.
    pub fn new(kind: Kind, cores: f64, seed: u64) -> Self {
        Self {
            kind,
            rate_scale: 1.0,
            length_scale: 1.0,
            target: Duration::from_millis(5),
            cores,
            seed,
        }
    }

    /// The settings of the pool that is judged.
    pub fn settings(&self) -> Settings {
        let settings = Settings::DEFAULT.with_target(self.target);
        match self.kind {
            Kind::Lock => settings.with_workers(1, 12),
            _ => settings,
        }
    }

    /// How long a worker's start hook takes.
    pub fn start_hook(&self) -> Duration {
        Duration::from_millis(if self.kind == Kind::Bursts { 2 } else { 0 })
    }

    /// The load, which is the same each time.
    pub fn load(&self) -> Load {
        let zero = Duration::ZERO;
        let at_once = |count, at, work| repeat_n(Arrival { at, work }, count);
        let parents = |at| at_once(PARENTS, at, Work::Nested(Duration::from_millis(2)));
        match self.kind {
            Kind::Steady | Kind::Step => Load::open(self.sleeps()),
            Kind::Slowdown => Load {
                scored_from: self.change() + seconds(1.0),
                ..Load::open(self.sleeps())
            },
            Kind::Idle => Load {
                length: self.change() + seconds(7.0),
                ..Load::open(self.sleeps())
            },
            Kind::Cpu => Load::open(at_once(BATCH, zero, Work::Compute(self.millis(3.0)))),
            Kind::Mixed => {
                let (compute, sleep) = (self.millis(1.0), self.millis(9.0));
                let more_than_can_finish = (4_400.0 * self.cores) as usize;
                let work = Work::Both { compute, sleep };
                Load {
                    length: self.millis(4_000.0),
                    cut_off: true,
                    ..Load::open(at_once(more_than_can_finish, zero, work))
                }
            }
            Kind::Bottleneck => {
                let length = self.change() + self.patience(3.0);
                Load {
                    dependency: Dependency {
                        slots: vec![(zero, SLOTS), (self.change(), 4 * SLOTS)],
                        ..Dependency::default()
                    },
                    length,
                    cut_off: true,
                    ..Load::open(self.overload(length))
                }
            }
            Kind::Nested => Load::open(parents(zero)),
            Kind::NestedLimited => Load {
                dependency: Dependency::with_slots(SLOTS),
                scored_from: self.change(),
                ..Load::open(
                    self.overload(self.change())
                        .take(3_000)
                        .chain(parents(self.change())),
                )
            },
            Kind::Hogs => {
                let hogs = at_once(
                    self.cores.ceil() as usize,
                    zero,
                    Work::Compute(seconds(3.0)),
                );
                let (span, short) = (seconds(0.1)..seconds(2.5), Work::Sleep(self.millis(2.0)));
                let trickle = poisson(20.0 * self.rate_scale, span, self.seed, move |_| short);
                Load {
                    scored_from: seconds(0.1),
                    ..Load::open(hogs.chain(trickle))
                }
            }
            Kind::ClosedLoop => Load {
                clients: Some(Clients::sleeping(
                    (1_000.0 * self.rate_scale) as usize,
                    seconds(1.0),
                    self.millis(20.0),
                    self.seed,
                )),
                length: seconds(6.0),
                ..Load::open(empty())
            },
            Kind::Bimodal => self.two_lengths(1_000.0, [2.0, 300.0], 0.05),
            Kind::LongTasks => self.two_lengths(120.0, [10.0, 3_000.0], 0.2),
            Kind::Crowd => {
                let work = Work::Dependency(self.millis(10.0));
                let (think, mut rng) = (self.millis(2.0), fastrand::Rng::with_seed(self.seed));
                let clients = Clients::new(200, think, work.length(), move |_, now| Arrival {
                    at: now + exponential(&mut rng, think),
                    work,
                });
                Load {
                    clients: Some(clients),
                    ..self.calls(SLOTS, 0.0, 10.0)
                }
            }
            Kind::Lock => self.calls(1, 750.0, 2.0),
            Kind::SlowCalls => self.calls(8, 50.0, 250.0),
            Kind::Bursts => {
                let (count, work) = (
                    (30.0 * self.rate_scale) as usize,
                    Work::Sleep(self.millis(20.0)),
                );
                Load::open(
                    (0..20).flat_map(move |burst| at_once(count, burst * seconds(0.5), work)),
                )
            }
        }
    }

    fn two_lengths(&self, rate: f64, millis: [f64; 2], long_share: f64) -> Load {
        let [short, long] = millis.map(|millis| self.millis(millis));
        let span = Duration::ZERO..seconds(10.0);
        Load::open(poisson(
            rate * self.rate_scale,
            span,
            self.seed,
            move |rng| Work::Sleep(if rng.f64() < long_share { long } else { short }),
        ))
    }

    /// Calls of a dependency, which go on for twice as long as the pool has to settle.
    fn calls(&self, slots: usize, rate: f64, millis: f64) -> Load {
        let (work, length) = (Work::Dependency(self.millis(millis)), 2 * self.change());
        let rate = rate / self.length_scale;
        Load {
            dependency: Dependency::with_slots(slots),
            length,
            cut_off: true,
            ..Load::open(poisson(
                rate,
                Duration::ZERO..length,
                self.seed,
                move |_| work,
            ))
        }
    }

    /// The fewest M/M/s servers that meet the target, averaged over the phases. `None` if the load
    /// is not made of Poisson arrivals and exponential sleeps.
    pub fn erlang_size(&self) -> Option<f64> {
        let phases = self.phases();
        let mut worker_seconds = 0.0;
        for (span, rate, sleep) in &phases {
            let (service_rate, wait) = (sleep.as_secs_f64().recip(), self.target.as_secs_f64());
            let servers = Mms::fewest_servers(*rate, service_rate, wait, 0.99).ok()?;
            worker_seconds += servers as f64 * (span.end - span.start).as_secs_f64();
        }
        Some(worker_seconds / phases.last()?.0.end.as_secs_f64())
    }

    /// When the sleeps slow down, the load stops, the dependency gains slots, the parents come, or
    /// the pool must have settled.
    pub(super) fn change(&self) -> Duration {
        match self.kind {
            Kind::Slowdown => seconds(4.0),
            Kind::Idle => seconds(2.0),
            Kind::Bottleneck => self.patience(8.0),
            Kind::Crowd | Kind::Lock => self.patience(5.0),
            Kind::SlowCalls => self.patience(30.0),
            // The dependency is then still working off its backlog.
            Kind::NestedLimited => self.millis(3_000.0) - self.millis(150.0).min(seconds(0.15)),
            _ => Duration::ZERO,
        }
    }

    /// A time allowed to the downstream guard. A slower dependency gets as many completions.
    pub(super) fn patience(&self, time: f64) -> Duration {
        seconds(time * self.length_scale.max(1.0))
    }

    /// The tasks a second that the dependency can serve at first.
    pub(super) fn capacity(&self) -> f64 {
        SLOTS as f64 / self.millis(10.0).as_secs_f64()
    }

    /// The time, arrival rate and mean sleep of each phase.
    fn phases(&self) -> Vec<(Range<Duration>, f64, Duration)> {
        let phase = |from, to, rate: f64, sleep| {
            (
                seconds(from)..seconds(to),
                rate * self.rate_scale,
                self.millis(sleep),
            )
        };
        let change = self.change().as_secs_f64();
        match self.kind {
            Kind::Steady => vec![phase(0.0, 10.0, 1_000.0, 20.0)],
            Kind::Idle => vec![phase(0.0, change, 1_000.0, 20.0)],
            Kind::Step => vec![
                phase(0.0, 4.0, 200.0, 20.0),
                phase(4.0, 8.0, 2_000.0, 20.0),
                phase(8.0, 16.0, 200.0, 20.0),
            ],
            Kind::Slowdown => {
                vec![
                    phase(0.0, change, 800.0, 10.0),
                    phase(change, 10.0, 800.0, 100.0),
                ]
            }
            _ => Vec::new(),
        }
    }

    fn sleeps(&self) -> impl Iterator<Item = Arrival> + Send + use<> {
        let mut seeds = fastrand::Rng::with_seed(self.seed);
        self.phases()
            .into_iter()
            .flat_map(move |(span, rate, mean)| {
                poisson(rate, span, seeds.u64(..), move |rng| {
                    Work::Sleep(exponential(rng, mean))
                })
            })
    }

    fn overload(&self, until: Duration) -> impl Iterator<Item = Arrival> + Send + use<> {
        let work = Work::Dependency(self.millis(10.0));
        poisson(
            1.5 * self.capacity(),
            Duration::ZERO..until,
            self.seed,
            move |_| work,
        )
    }

    pub(super) fn millis(&self, millis: f64) -> Duration {
        seconds(millis * self.length_scale / 1e3)
    }
}

pub(super) fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}
