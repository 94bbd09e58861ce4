//! Which kinds have series of their own, and what each series has counted.
//!
//! A series adds up what its kinds did between two readings. So a kind can move to another label, or
//! to `(other)`, and no counter falls or jumps.

mod counts;
mod names;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use littlepool::diagnosis::{Cause, Finding};
use littlepool::sizing::Limit;
use littlepool::stats::KindStats;

use self::counts::Counts;
use crate::lanes::QUIET;
use crate::recent::Recent;

/// Also the pool's own name for the kinds that it cannot tell apart.
const OTHER: &str = "(other)";

pub(crate) struct Kinds {
    /// The busiest first, and `(other)` last.
    pub labelled: Vec<KindView>,
    pub unlabelled: usize,
}

/// One kind, or all those that have no label.
#[derive(Default)]
pub(crate) struct KindView {
    /// `None` for `(other)`.
    #[cfg_attr(not(feature = "server"), expect(dead_code))]
    pub id: Option<usize>,
    pub label: String,
    /// `file:line`, except for `(other)`.
    pub location: Option<String>,
    pub limits: Vec<Limit>,
    /// Those of the findings about it.
    pub causes: Vec<Cause>,
    pub queued: usize,
    pub running: usize,
    /// `None` for `(other)`.
    pub cpu_share: Option<f64>,
    pub totals: Counts,
    pub recent: Counts,
    pub recent_seconds: f64,
}

#[derive(Default)]
pub(crate) struct KindLabels {
    /// By the kind's id.
    known: BTreeMap<usize, Known>,
    /// The ids of the kinds that have series.
    holders: BTreeSet<usize>,
    /// By label. They are kept when a kind loses its label, since a recorder's counter cannot go back.
    series: BTreeMap<String, Series>,
    /// The pool's age at the last reading.
    read_at: Duration,
}

#[derive(Default)]
struct Known {
    label: String,
    counted: Counts,
    /// The pool's age when the kind was last seen to have work.
    active_at: Duration,
    is_troubled: bool,
}

struct Series {
    totals: Counts,
    recent: Recent<Counts>,
    /// The pool's age when its counts began.
    since: Duration,
}

impl KindLabels {
    /// `kinds` are all of a pool's, the busiest first, and `now` is its age.
    pub(crate) fn read(
        &mut self,
        kinds: &[KindStats],
        findings: &[Finding],
        most: usize,
        now: Duration,
    ) -> Kinds {
        if kinds.len() != self.known.len() {
            for (id, label) in names::labels(kinds) {
                self.known.entry(id).or_default().label = label;
            }
        }
        let mut causes = BTreeMap::<_, Vec<_>>::new();
        for finding in findings {
            causes
                .entry(finding.kind())
                .or_default()
                .push(finding.cause());
        }
        let causes = |kind: &KindStats| causes.get(&Some(kind.id())).into_iter().flatten();
        // Late kinds are victims, and may be many.
        let is_troubled =
            |kind: &KindStats| kind.limit().is_some() || causes(kind).any(|&it| it != Cause::Late);
        self.choose_holders(kinds, is_troubled, most, now);

        let mut labelled = Vec::new();
        // Once there, it stays, so that its counters do not come and go.
        let mut other = self.series.contains_key(OTHER).then(other_view);
        for kind in kinds {
            let known = self.known.entry(kind.id()).or_default();
            let view = if self.holders.contains(&kind.id()) {
                labelled.push_mut(own_view(kind, &known.label))
            } else {
                other.get_or_insert_with(other_view)
            };
            view.queued += kind.queued();
            view.running += kind.running();
            view.limits
                .extend(kind.limit().filter(|limit| !view.limits.contains(limit)));
            for cause in causes(kind) {
                view.causes
                    .extend(Some(*cause).filter(|it| !view.causes.contains(it)));
            }
            let series = (self.series.entry(view.label.clone())).or_insert_with(|| Series {
                totals: Counts::default(),
                recent: Recent::default(),
                since: self.read_at,
            });
            let before = known.counted;
            known.counted.advance(kind);
            series.totals.add_change(&before, &known.counted);
        }
        let unlabelled = kinds.len() - labelled.len();
        labelled.extend(other);
        for view in &mut labelled {
            if let Some(series) = self.series.get_mut(&view.label) {
                series.fill(view, now);
            }
        }
        self.read_at = now;
        Kinds {
            labelled,
            unlabelled,
        }
    }

    /// A kind in trouble takes the label of any that is not. One that has work takes that of one that
    /// has long had none.
    fn choose_holders(
        &mut self,
        kinds: &[KindStats],
        is_troubled: impl Fn(&KindStats) -> bool,
        most: usize,
        now: Duration,
    ) {
        let mut seekers = Vec::new();
        for kind in kinds {
            let known = self.known.entry(kind.id()).or_default();
            let is_active = kind.queued() + kind.running() > 0 || kind.runs() != known.counted.runs;
            if is_active {
                known.active_at = now;
            }
            known.is_troubled = is_troubled(kind);
            if !self.holders.contains(&kind.id()) && known.label != OTHER {
                seekers.push((kind.id(), known.is_troubled, is_active));
            }
        }
        seekers.sort_by_key(|&(_, is_troubled, is_active)| Reverse((is_troubled, is_active)));

        while self.holders.len() > most {
            self.holders.pop_last();
        }
        for (id, is_troubled, is_active) in seekers {
            if self.holders.len() == most {
                let holders = self.holders.iter().map(|id| (*id, &self.known[id]));
                let loser = holders
                    .filter(|(_, it)| !it.is_troubled)
                    .min_by_key(|(_, it)| it.active_at)
                    .filter(|(_, it)| {
                        is_troubled || (is_active && now.saturating_sub(it.active_at) >= QUIET)
                    });
                let Some((loser, _)) = loser else { break };
                self.holders.remove(&loser);
            }
            self.holders.insert(id);
        }
    }
}

impl Series {
    fn fill(&mut self, view: &mut KindView, now: Duration) {
        let first = (self.since, Counts::default());
        let (since, earlier) = self.recent.start(now, &self.totals).unwrap_or(&first);
        view.totals = self.totals;
        view.recent.add_change(earlier, &self.totals);
        view.recent_seconds = now.saturating_sub(*since).as_secs_f64().max(1e-9);
    }
}

fn own_view(kind: &KindStats, label: &str) -> KindView {
    let place = kind.location();
    KindView {
        id: Some(kind.id()),
        label: label.to_owned(),
        location: Some(format!("{}:{}", place.file(), place.line())),
        cpu_share: kind.cpu_share(),
        ..KindView::default()
    }
}

fn other_view() -> KindView {
    KindView {
        label: OTHER.to_owned(),
        ..KindView::default()
    }
}

#[cfg(test)]
mod tests {
    use littlepool::Pool;

    use super::*;

    #[test]
    fn a_busy_kind_takes_the_label_of_one_that_has_long_been_quiet_and_no_count_is_lost() {
        let (pool, mut labels) = (Pool::new(), KindLabels::default());
        let mut completed_after = |kinds: &[&str], now| {
            for kind in kinds {
                pool.task().kind(kind).spawn_blocking(|| ()).join().unwrap();
            }
            let views = labels.read(&pool.kinds(), &[], 2, now).labelled;
            let line = |it: &KindView| format!("{} {}", it.label, it.totals.completed);
            let mut lines: Vec<_> = views.iter().map(line).collect();
            lines.sort();
            lines.join(", ")
        };
        assert_eq!(completed_after(&["a", "b"], Duration::ZERO), "a 1, b 1");
        assert_eq!(
            completed_after(&["b", "c"], QUIET / 2),
            "(other) 1, a 1, b 2"
        );
        assert_eq!(completed_after(&["b", "c"], QUIET), "(other) 1, b 3, c 1");
        assert_eq!(
            completed_after(&["a", "c"], 2 * QUIET),
            "(other) 1, a 2, c 2"
        );
    }
}
