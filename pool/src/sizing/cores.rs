//! Keeps the runs that compute to about as many as there are cores.
//!
//! The evidence is whether workers are runnable or blocked. It is instant, and blocked workers
//! cost nothing however busy the machine is.

use std::collections::BTreeMap;

use super::Limit;
use super::cap::{Cap, Means};
use super::demand::RecentPeak;
use super::kind::Kind;
use super::moment::Moment;
use super::reading::{CpuProbe, CpuUse, KindId};
use super::scales::{RECENT, SATURATED, level};

/// The most workers of a kind in one sample. Each costs about as much as a wake-up.
const SAMPLE: usize = 8;
/// The weight that earlier samples keep when a new one comes: a change shows within two samples.
const EARLIER_SAMPLES: f64 = 0.7;
/// Setting shorter runs aside would cost about as much as running them.
const SHORTEST_HELD_RUN: f64 = 10e-6;
/// A slice is this many of a kind's typical runs, so few of its runs last that long.
const RUNS_PER_SLICE: f64 = 5.0;
/// And no shorter than a turn that the system gives a thread on a busy core.
const SHORTEST_SLICE: f64 = 0.005;

#[derive(Debug, Default)]
pub(super) struct Cores {
    states: BTreeMap<KindId, States>,
    /// A time, the process's CPU time then, and whether it had been filling the cores.
    usage: (f64, f64, bool),
}

/// What samples have shown of one kind's workers.
#[derive(Debug, Default)]
struct States {
    /// Fading counts of the workers looked at, and of those that were runnable.
    seen: f64,
    runnable: f64,
    sampled_at: f64,
    /// How many of its runs samples have lately taken to be blocked.
    blocked: RecentPeak,
    /// Since when samples have found every worker blocked, with runs waiting.
    blocked_since: Option<f64>,
    /// The runs that may be in progress before the next sample.
    trusted: usize,
}

/// Kinds that share a cap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    /// Nothing is known of them yet.
    Untried,
    /// They compute, in runs too short to hold.
    Tiny,
    /// They compute for most of their time.
    Computing,
    /// It mostly blocks, so sharing a count of runs with those would starve it.
    Own(usize),
}

impl Cores {
    /// The caps that have runs to keep back. `is_alone` says that only one kind has work.
    pub fn caps(
        &mut self,
        now: &Moment,
        kinds: &[Kind],
        is_alone: bool,
        probe: &mut dyn CpuProbe,
    ) -> Vec<Cap> {
        let cores = probe.cores().ceil();
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (place, kind) in kinds.iter().enumerate().filter(|(_, it)| it.runs() > 0) {
            self.sample(now, kind, cores, probe);
            // A chance queue is no flood. Its runs take turns on the cores, as on a plain pool.
            let is_by_chance = kind.runs() as f64 <= level(cores) && kind.limit.is_none();
            if is_by_chance && (kind.is_late || kind.running as f64 > cores) {
                continue;
            }
            let is_tiny = |cpu: CpuUse| cpu.per_run.as_secs_f64() < SHORTEST_HELD_RUN;
            let group = match self.runnable_share(now, kind) {
                None => Group::Untried,
                Some(share) if share < 0.5 || kind.escape.is_some() => Group::Own(place),
                Some(_) if kind.reading.cpu.is_some_and(is_tiny) => Group::Tiny,
                Some(_) => Group::Computing,
            };
            groups.entry(group).or_default().push(place);
        }
        let cap = |(group, members): (Group, Vec<usize>)| {
            let own = Vec::from_iter(members.iter().map(|&place| &kinds[place]));
            let (most_running, is_full) = self.room(now, group, &own, cores);
            let runs = own
                .iter()
                .map(|it| it.runs())
                .fold(0, usize::saturating_add);
            let is_held = is_full && !is_alone && group != Group::Tiny;
            (runs > most_running).then_some(Cap {
                members,
                most_running,
                limit: is_full.then_some(Limit::Cpu),
                means: if is_held { Means::Hold } else { Means::Size },
            })
        };
        groups.into_iter().filter_map(cap).collect()
    }

    /// Whether a kind's runs are on a core, or wait for one, for most of their time.
    pub fn computes(&self, now: &Moment, kind: &Kind) -> bool {
        self.runnable_share(now, kind) >= Some(0.5)
    }

    /// The runs that a group may have in progress, and whether it fills the cores.
    fn room(&self, now: &Moment, group: Group, kinds: &[&Kind], cores: f64) -> (usize, bool) {
        let running: f64 = kinds.iter().map(|kind| kind.running as f64).sum();
        let of_kind = |kind: &&Kind| Some(kind.running as f64 * self.runnable_share(now, kind)?);
        let runnable: f64 = kinds.iter().filter_map(of_kind).sum();
        // A cap that followed each sample down would stop threads, and soon start them again.
        let lately = |kind: &&Kind| Some(self.fresh_states(now, kind)?.blocked.peak() as f64);
        let blocked_lately: f64 = kinds.iter().filter_map(lately).sum();
        let blocked = (running - runnable).max(blocked_lately.min(running));
        // Workers that also block come to the cores at random, so it takes a queue to fill them.
        let queue = blocked / running.max(1.0) * (cores + 4.0);
        let long = long_runs(now, kinds, cores).min(runnable.round());
        let room = (blocked + cores + queue + long) as usize;
        match (group, kinds) {
            (Group::Untried, _) => ((running + cores) as usize, false),
            (Group::Own(_), [kind]) => {
                // Workers that wake in step all want a core for a moment, but use little of it.
                let is_light = kind.cores_used().is_some_and(|used| used < cores / 4.0);
                let is_full = runnable >= cores && (!is_light || 2.0 * runnable >= running);
                let trusted = self.states.get(&kind.reading.id).map_or(0, |it| it.trusted);
                let room = if is_full { room } else { room.max(trusted) };
                (room.max(kind.escape.unwrap_or(0)), is_full)
            }
            _ => (room, true),
        }
    }

    fn fresh_states(&self, now: &Moment, kind: &Kind) -> Option<&States> {
        let states = self.states.get(&kind.reading.id);
        states.filter(|it| now.time - it.sampled_at < RECENT)
    }

    fn runnable_share(&self, now: &Moment, kind: &Kind) -> Option<f64> {
        let sampled = (self.fresh_states(now, kind)).map(|it| it.runnable / it.seen);
        sampled.or(kind.reading.cpu.map(|cpu| cpu.share))
    }

    fn sample(&mut self, now: &Moment, kind: &Kind, cores: f64, probe: &mut dyn CpuProbe) {
        let may_crowd =
            kind.running as f64 > cores && kind.cores_used().is_none_or(|used| used >= cores / 4.0);
        let known = self.states.get_mut(&kind.reading.id);
        if kind.running == 0 || kind.waiting == 0 && !may_crowd {
            return known.into_iter().for_each(|it| it.blocked_since = None);
        }
        if known
            .is_some_and(|it| kind.runs() <= it.trusted && now.time - it.sampled_at < now.target)
        {
            return;
        }
        // Spread over the list, since neighbours started together and tend to be in step.
        let seen = kind.running.min(SAMPLE);
        let first = now.pool.now.subsec_micros() as usize;
        let (mut runnable, mut is_guess) = (0, false);
        for nth in 0..seen {
            let run = kind.reading.running[(first + nth * kind.running / seen) % kind.running];
            let state = probe.is_runnable(run.thread, now.pool.now.saturating_sub(run.started));
            is_guess |= state.is_none();
            runnable += usize::from(state.unwrap_or_else(|| self.guess(now, kind, probe)));
        }

        let states = self.states.entry(kind.reading.id).or_default();
        let elapsed = now.time - std::mem::replace(&mut states.sampled_at, now.time);
        let kept = EARLIER_SAMPLES * (-elapsed.abs() / RECENT).exp();
        states.seen = kept * states.seen + seen as f64;
        states.runnable = kept * states.runnable + runnable as f64;
        // A guess is the same for every worker, so it gives no count.
        let blocked = kind.running as f64 * (1.0 - states.runnable / states.seen);
        let counted = if is_guess { 0 } else { blocked as usize };
        states.blocked.add(now.time, counted, RECENT);
        let since = states.blocked_since.unwrap_or(now.time);
        states.blocked_since = (runnable == 0).then_some(since);
        // The runs to come may be nothing like those so far, so the pool doubles between samples.
        // Slow starts leave time for more evidence: each slice spent blocked vouches for a run a core.
        let proven = cores * (now.time - since) / SHORTEST_SLICE;
        states.trusted = (2 * kind.running).max(proven as usize);
    }

    /// Where the system does not tell a thread's state, a kind that uses the cores at all is taken
    /// to be runnable while the process fills them.
    fn guess(&mut self, now: &Moment, kind: &Kind, probe: &mut dyn CpuProbe) -> bool {
        let (at, used_then, _) = self.usage;
        let (span, cores) = (now.time - at, probe.cores());
        if span >= SHORTEST_SLICE / 4.0
            && let Some(used) = probe.process_time().map(|time| time.as_secs_f64())
        {
            self.usage = (now.time, used, used - used_then >= SATURATED * cores * span);
        }
        self.usage.2 && kind.cores_used().is_none_or(|used| used >= cores / 4.0)
    }
}

/// The runs in progress that have lasted so long that they must not keep others out.
///
/// A core's worth of runs may be older than one slice, two cores' worth older than two, three
/// older than four, and so on. A flood of long runs therefore gains threads only logarithmically.
fn long_runs(now: &Moment, kinds: &[&Kind], cores: f64) -> f64 {
    let mut ages = Vec::new();
    for kind in kinds {
        let slice = (RUNS_PER_SLICE * kind.typical_length.unwrap_or(0.0)).max(SHORTEST_SLICE);
        let in_slices = kind.reading.running.iter().map(|run| now.age(run) / slice);
        ages.extend(in_slices.filter(|&age| age >= 1.0));
    }
    ages.sort_unstable_by(|a, b| b.total_cmp(a));
    let is_long = |(rank, age): &(usize, &f64)| **age >= (*rank as f64 / cores).floor().exp2();
    ages.iter().enumerate().take_while(is_long).count() as f64
}
