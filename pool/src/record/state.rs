//! The rows about a pool's settings and state. Each is written when its value changes.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::format;
use crate::clock::Nanos;
use crate::controller::cpu::SystemCpu;
use crate::kind::KindId;
use crate::scheduler::{Shared, observe};
use crate::sizing::reading::CpuProbe;

/// What is left of the earlier samples' weight in a kind's share of CPU after each new one.
const CPU_MEMORY: f64 = 15.0 / 16.0;

#[derive(Default)]
pub(super) struct State {
    cpu: SystemCpu,
    /// By id.
    kinds: Vec<Kind>,
    names: HashSet<String>,
    /// The latest value of each event, for the pool or for a kind.
    values: BTreeMap<(&'static str, Option<KindId>), String>,
    /// The kinds whose last count of unfinished runs was not zero.
    with_runs: HashSet<KindId>,
    /// The tasks that were refused before the recording began.
    rejected_before: Option<u64>,
}

pub(super) struct Kind {
    pub cell: String,
    /// Its recent sampled runs' time on a core, and their whole time.
    sampled: (f64, f64),
    /// The pool's figure, for a kind that has had no sample during the recording.
    cpu_share: Option<f64>,
}

impl Kind {
    /// A task's time on a core: what was measured, or else its part at the kind's recent share.
    pub(super) fn on_core(&mut self, sampled: (Nanos, Nanos), service: Nanos) -> Option<Nanos> {
        let (on_core, time) = &mut self.sampled;
        if sampled.1 > 0 {
            *on_core = CPU_MEMORY * *on_core + sampled.0 as f64;
            *time = CPU_MEMORY * *time + sampled.1 as f64;
        }
        if sampled.1 == service {
            return Some(sampled.0);
        }
        let share = (*time > 0.0).then(|| *on_core / *time).or(self.cpu_share);
        share.map(|share| (share * service as f64) as Nanos)
    }
}

impl State {
    /// Gives a kind a row and a name of its own, if it has none yet.
    pub(super) fn kind(
        &mut self,
        shared: &Shared,
        id: KindId,
        out: &mut Vec<u8>,
        at: Nanos,
    ) -> &mut Kind {
        while self.kinds.len() <= usize::from(id) {
            let identity = shared.kinds.identity(self.kinds.len() as KindId);
            let (name, place) = (format::plain(&identity.name), identity.location);
            let numbered = (2..).map(|number| format!("{name}#{number}"));
            let mut names = std::iter::once(name.clone()).chain(numbered);
            let name = names.find(|name| self.names.insert(name.trim().to_owned()));
            let cell = format::cell(&name.unwrap_or_default());
            let location = format::plain(&format!("{}:{}", place.file(), place.line()));
            format::event(out, "kind", at, &cell, format::cell(&location));
            self.kinds.push(Kind {
                cell,
                sampled: (0.0, 0.0),
                cpu_share: None,
            });
        }
        &mut self.kinds[usize::from(id)]
    }

    /// The settings, and the figures that take a full reading of the pool.
    pub(super) fn write_figures(&mut self, shared: &Arc<Shared>, out: &mut Vec<u8>, at: Nanos) {
        let (stats, settings) = (observe::stats(shared), shared.settings.get());
        let cores = self.cpu.cores();
        let micros = |time: Duration| u64::try_from(time.as_micros()).unwrap_or(u64::MAX);
        let rejected = stats.rejected() - *self.rejected_before.get_or_insert(stats.rejected());
        for (event, value) in [
            ("millicores", Some((cores * 1e3).round() as u64)),
            ("min_workers", Some(*stats.worker_range().start() as u64)),
            ("max_workers", Some(*stats.worker_range().end() as u64)),
            ("wait_target_us", Some(micros(stats.wait_target()))),
            ("eager", Some(settings.wait_target.is_none().into())),
            ("keep_alive_us", settings.keep_alive.map(micros)),
            ("worker_start_us", Some(micros(stats.worker_start_time()))),
            ("workers", Some(stats.workers() as u64)),
            ("rejected", Some(rejected).filter(|&tasks| tasks > 0)),
        ] {
            self.set(
                shared,
                (event, None),
                value.map(|it| it.to_string()),
                out,
                at,
            );
        }
        for kind in observe::busiest_kinds(shared, usize::MAX) {
            let (id, runs) = (kind.id() as KindId, kind.queued() + kind.running());
            if let Some(known) = self.kinds.get_mut(kind.id()) {
                known.cpu_share = kind.cpu_share();
            }
            let cap = shared.lanes().users_cap(id).map(|cap| cap.to_string());
            self.set(shared, ("max_running", Some(id)), cap, out, at);
            let had_runs = self.with_runs.remove(&id);
            if runs > 0 {
                self.with_runs.insert(id);
            }
            // Even if it has not changed: a reader needs the time of the last count.
            if runs > 0 || had_runs {
                let cell = &self.kind(shared, id, out, at).cell;
                format::event(out, "unfinished", at, cell, runs);
            }
        }
    }

    /// Each kind's limit, and which kinds at a limit are held together.
    pub(super) fn write_limits(&mut self, shared: &Shared, out: &mut Vec<u8>, at: Nanos) {
        let status = shared.status.conclusions();
        let limits = BTreeMap::from_iter(status.kind_limits);
        let earlier = self.values.keys().filter(|(event, _)| *event == "limit");
        let mut ids: Vec<_> = earlier.filter_map(|(_, kind)| *kind).collect();
        ids.extend(limits.keys());
        for id in ids {
            let limit = limits.get(&id).map(|limit| limit.as_str().to_owned());
            let holds = status.holds.iter().filter(|hold| hold.kinds.contains(&id));
            let hold = holds.min_by_key(|hold| hold.most_running);
            let first = hold.and_then(|hold| hold.kinds.first());
            let first = first.filter(|&&first| first != id && limit.is_some());
            let first = first.map(|&first| self.kind(shared, first, out, at).cell.clone());
            self.set(shared, ("limit", Some(id)), limit, out, at);
            self.set(shared, ("held_with", Some(id)), first, out, at);
        }
    }

    /// A value that ends is written as `none`.
    fn set(
        &mut self,
        shared: &Shared,
        key @ (event, kind): (&'static str, Option<KindId>),
        value: Option<String>,
        out: &mut Vec<u8>,
        at: Nanos,
    ) {
        if self.values.get(&key) == value.as_ref() {
            return;
        }
        let cell = kind.map_or("", |id| &self.kind(shared, id, out, at).cell);
        format::event(out, event, at, cell, value.as_deref().unwrap_or("none"));
        match value {
            Some(value) => self.values.insert(key, value),
            None => self.values.remove(&key),
        };
    }
}
