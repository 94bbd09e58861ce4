//! Random mixes of healthy and troubled kinds in one pool. Times are seconds.

use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use littlepool::sizing::Limit;
use littlepool::unstable::Settings;

use super::lengths::{Lengths, log_uniform, uniform};
use super::{MAX_WORKERS, draw_target};
use crate::load::{Dependency, Load, Order, Work, poisson};
use crate::outcome::Outcome;
use crate::sim::{self, Contender, Machine, Member, MixOutcome};

const LENGTH: Duration = Duration::from_secs(45);
/// The troubled kinds are judged from this time on.
const SETTLED: Range<Duration> = Duration::from_secs(30)..LENGTH;
const HANG: Range<Duration> = Duration::from_secs(15)..Duration::from_secs(20);

/// What the tasks of one kind do. `load` is the workers, cores or slots that they would keep busy.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the fields are described above")]
pub enum Role {
    /// They sleep.
    Healthy { length: f64, load: f64 },
    /// They compute, on a small part of a core.
    Light { length: f64, load: f64 },
    /// They compute, and with the others that do so they ask for more than the cores.
    Computing { length: f64, load: f64 },
    /// They overload the dependency of the member at `shares`, which has `slots`.
    Saturated {
        length: f64,
        load: f64,
        slots: usize,
        shares: usize,
    },
    /// They call a dependency that has ample slots, but serves nobody for five seconds.
    Hanging { length: f64, load: f64 },
}

/// Two to eight kinds, of which at least one is healthy and one in trouble.
#[derive(Clone, Debug, PartialEq)]
pub struct Mix {
    /// Seeds arrival times, the distributions of lengths, and when each trouble begins.
    pub seed: u64,
    /// The kinds.
    pub roles: Vec<Role>,
    /// The machine's cores.
    pub cores: f64,
    /// The wait target, if one is set.
    pub target: Option<Duration>,
    /// The maximum, if one is set, as a multiple of the workers that the kinds can usually use.
    pub room: Option<f64>,
}

/// The figures of a [`Mix`].
#[derive(Clone, Debug)]
pub struct MixScore {
    /// Whether the user set a maximum.
    pub has_maximum: bool,
    /// Each healthy kind's p99 wait, in targets.
    pub healthy_waits: Vec<f64>,
    /// Whether `Downstream` was ever reported for one of them.
    pub healthy_reported_downstream: bool,
    /// What the cores or a dependency served, over what they did for those kinds alone; the worst.
    pub throughput: f64,
    /// Whether each trouble was reported for one of its kinds.
    pub is_reported: bool,
    /// The settled workers, over those of a pool for each trouble and each healthy kind.
    pub workers_to_pool_each: f64,
}

impl MixScore {
    /// Whether the troubled kinds were named, and did nearly what they could alone.
    pub fn has_settled(&self) -> bool {
        self.throughput >= 0.9 && self.is_reported
    }
}

impl Mix {
    /// The mix that this seed stands for.
    pub fn draw(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed.rotate_left(32));
        let (count, cores) = (rng.usize(2..=8), f64::from(1 << rng.u32(1..=3)));
        let mut roles = Vec::new();
        while roles.len() < count {
            let (first, left) = (roles.len(), count - roles.len());
            let length = log_uniform(rng, 0.005..=0.1);
            let places = if rng.bool() {
                1
            } else {
                rng.usize(1..=left.min(5))
            };
            let overload = uniform(rng, 1.2..=3.0) / places as f64;
            let sort = match first {
                0 => 0,
                1 => rng.usize(4..8),
                _ => rng.usize(..8),
            };
            let slots = (length * log_uniform(rng, 200.0..=1_500.0)).clamp(1.0, 32.0) as usize;
            for _ in 0..if (4..7).contains(&sort) { places } else { 1 } {
                let length = length * log_uniform(rng, 0.5..=2.0);
                roles.push(match sort {
                    0..3 => Role::Healthy {
                        length,
                        load: length * log_uniform(rng, 50.0..=500.0),
                    },
                    3 => Role::Light {
                        length: length / 200.0,
                        load: length / 200.0 * log_uniform(rng, 50.0..=200.0),
                    },
                    4 => Role::Computing {
                        length: length / 2.0,
                        load: overload * cores,
                    },
                    5 | 6 => Role::Saturated {
                        length,
                        load: overload * slots as f64,
                        slots,
                        shares: first,
                    },
                    _ => Role::Hanging {
                        length,
                        load: length * log_uniform(rng, 50.0..=500.0),
                    },
                });
            }
        }
        Self {
            seed: rng.u64(..),
            roles,
            cores,
            target: Some(draw_target(rng).max(Duration::from_millis(5))).filter(|_| rng.bool()),
            room: Some(uniform(rng, 2.0..=4.0)).filter(|_| rng.usize(..4) == 0),
        }
    }

    /// Plays all the kinds on one pool.
    pub fn play(&self) -> MixOutcome {
        self.play_only(&(0..self.roles.len()).collect::<Vec<_>>())
    }

    fn settings(&self) -> Settings {
        let settings = Settings {
            wait_target: self.target,
            ..Settings::DEFAULT
        };
        let usual = |(place, role): (usize, &Role)| match *role {
            Role::Healthy { load, .. } | Role::Hanging { load, .. } => load,
            Role::Saturated { slots, shares, .. } if shares == place => slots as f64,
            _ => 1.0,
        };
        let usual = self.cores + self.roles.iter().enumerate().map(usual).sum::<f64>();
        (self.room).map_or(settings, |room| {
            settings.with_workers(1, (room * usual) as usize)
        })
    }

    fn play_only(&self, places: &[usize]) -> MixOutcome {
        let member = |(&place, index)| Member {
            load: self.load(place),
            dependency: match self.roles[place] {
                Role::Saturated { shares, .. } => index - (place - shares),
                _ => index,
            },
            max_running: None,
        };
        let members = places.iter().zip(0..).map(member).collect();
        sim::run_mix(
            members,
            Contender::Sized(None),
            self.settings(),
            Machine::new(self.cores),
        )
    }

    fn load(&self, place: usize) -> Load {
        let rng = &mut Rng::with_seed(self.seed.wrapping_add(place as u64));
        let lengths = Lengths::light_tailed(rng);
        let onset = |trouble: usize| {
            let mut rng = Rng::with_seed(!self.seed ^ trouble as u64);
            Duration::from_secs(if rng.bool() { 0 } else { rng.u64(1..10) })
        };
        let mut dependency = Dependency::default();
        let (work, length, load, from): (fn(Duration) -> Work, _, _, _) = match self.roles[place] {
            Role::Healthy { length, load } => (Work::Sleep, length, load, Duration::ZERO),
            Role::Light { length, load } => (Work::Compute, length, load, Duration::ZERO),
            Role::Computing { length, load } => (Work::Compute, length, load, onset(0)),
            Role::Saturated {
                length,
                load,
                slots,
                shares,
            } => {
                dependency = Dependency::with_slots(slots);
                dependency.order = if rng.bool() {
                    Order::Arrival
                } else {
                    Order::Random
                };
                (Work::Dependency, length, load, onset(shares))
            }
            Role::Hanging { length, load } => {
                dependency.slots = vec![
                    (Duration::ZERO, MAX_WORKERS),
                    (HANG.start, 0),
                    (HANG.end, MAX_WORKERS),
                ];
                (Work::Dependency, length, load, Duration::ZERO)
            }
        };
        let task = move |rng: &mut Rng| work(lengths.draw(rng, length));
        Load {
            dependency,
            length: LENGTH,
            cut_off: true,
            ..Load::open(poisson(load / length, from..LENGTH, rng.u64(..), task))
        }
    }

    /// The kinds that would share a pool, if someone who knew the bottlenecks gave each its own.
    fn pools(&self) -> Vec<Vec<usize>> {
        let mut pools = std::collections::BTreeMap::<_, Vec<_>>::new();
        for (place, role) in self.roles.iter().enumerate() {
            let pool = match *role {
                Role::Computing { .. } => None,
                Role::Saturated { shares, .. } => Some(shares),
                _ => Some(place),
            };
            pools.entry(pool).or_default().push(place);
        }
        pools.into_values().collect()
    }

    /// Plays the mix, and its parts on a pool each.
    pub fn score(&self) -> MixScore {
        let run = self.play();
        let workers = |run: &Outcome| run.mean_of(SETTLED, |point| point.workers);
        let mut score = MixScore {
            has_maximum: self.room.is_some(),
            healthy_waits: Vec::new(),
            healthy_reported_downstream: false,
            throughput: 1.0,
            is_reported: true,
            workers_to_pool_each: 0.0,
        };
        let mut pool_each = 0.0;
        for places in self.pools() {
            let (alone, first) = (self.play_only(&places), &run.kinds[places[0]]);
            pool_each += workers(&alone.whole);
            let limit = match self.roles[places[0]] {
                Role::Healthy { .. } | Role::Light { .. } => {
                    score
                        .healthy_waits
                        .push(first.wait_p99.div_duration_f64(self.settings().target()));
                    score.healthy_reported_downstream |= first.limits.contains(&Limit::Downstream);
                    continue;
                }
                Role::Computing { .. } => Some(Limit::Cpu),
                Role::Saturated { .. } => Some(Limit::Downstream),
                Role::Hanging { .. } => None,
            };
            let served = |index: usize, run: &Outcome| {
                run.mean_of(SETTLED, |point| point.throughput) * self.roles[places[index]].length()
            };
            let together: f64 = (0..places.len())
                .map(|i| served(i, &run.kinds[places[i]]))
                .sum();
            let apart: f64 = (0..places.len())
                .map(|i| served(i, alone.kinds.get(i).unwrap_or(&alone.whole)))
                .sum();
            score.throughput = score.throughput.min(together / apart);
            let reports = |limit| {
                places
                    .iter()
                    .any(|&place| run.kinds[place].limits.contains(&limit))
            };
            score.is_reported &= limit.is_none_or(reports);
        }
        score.workers_to_pool_each = workers(&run.whole) / pool_each;
        score
    }
}

impl Role {
    fn length(self) -> f64 {
        match self {
            Self::Healthy { length, .. }
            | Self::Light { length, .. }
            | Self::Computing { length, .. }
            | Self::Saturated { length, .. }
            | Self::Hanging { length, .. } => length,
        }
    }
}
