//! Publishing to the app's own `metrics` recorder.

mod versions;

use std::collections::{HashMap, VecDeque};

use littlepool::stats::Distribution;

use self::versions::{Record, Update, V0_24, V0_25};
use crate::series::{self, Family, Kind, Label, Sink};
use crate::watch::PoolView;

/// How many dropped pools' counts are kept for a successor with the same label.
const REMEMBERED: usize = 64;

/// A series of a given pool.
type Id = (&'static str, Label);

pub(crate) struct Facade {
    current: Vec<Published>,
    dropped: VecDeque<Published>,
}

/// What the recorder has been told under one `pool` label.
#[derive(Default)]
struct Published {
    pool: u64,
    label: String,
    /// What earlier pools counted. A recorder's counter cannot go back, so this one adds to it.
    inherited: HashMap<Id, u64>,
    counters: HashMap<Id, u64>,
    gauges: HashMap<Id, Family>,
}

impl Facade {
    pub(crate) const fn new() -> Self {
        Self {
            current: Vec::new(),
            dropped: VecDeque::new(),
        }
    }

    /// This crate's own recorder is left out. It needs no pool's series: those are rendered beside
    /// its text, where they can also be withdrawn.
    pub(crate) fn publish(&mut self, views: &[PoolView], has_own_recorder: bool) {
        let recorders: &[Record] = if has_own_recorder {
            &[V0_24]
        } else {
            &[V0_25, V0_24]
        };
        let views = || views.iter().filter(|view| view.options.recorder);
        for mut gone in self.current.extract_if(.., |published| {
            views().all(|view| view.id != published.pool)
        }) {
            gone.update(recorders, |_| ());
            self.dropped.push_front(gone);
        }
        for view in views() {
            let known = self
                .current
                .iter()
                .position(|published| published.pool == view.id);
            let index = known.unwrap_or_else(|| self.adopt(view));
            self.current[index].update(recorders, |out| series::of_pool(out, view));
        }
        self.dropped.truncate(REMEMBERED);
    }

    fn adopt(&mut self, view: &PoolView) -> usize {
        let earlier = self
            .dropped
            .iter()
            .position(|gone| gone.label == view.label)
            .and_then(|index| self.dropped.remove(index));
        let inherited = earlier
            .map(|gone| {
                if gone.pool == view.id {
                    gone.inherited
                } else {
                    gone.counters
                }
            })
            .unwrap_or_default();
        self.current.push(Published {
            pool: view.id,
            label: view.label.clone(),
            inherited,
            ..Published::default()
        });
        self.current.len() - 1
    }
}

impl Published {
    /// A gauge cannot be withdrawn, so one that `write` no longer gives is set to zero.
    fn update(&mut self, recorders: &[Record], write: impl FnOnce(&mut Publisher<'_>)) {
        let before = std::mem::take(&mut self.gauges);
        let mut publisher = Publisher {
            published: self,
            recorders,
        };
        write(&mut publisher);
        for (id @ (_, label), family) in before {
            if !publisher.published.gauges.contains_key(&id) {
                publisher.record(family, label, Update::Gauge(0.0));
            }
        }
    }
}

struct Publisher<'a> {
    published: &'a mut Published,
    recorders: &'a [Record],
}

impl Publisher<'_> {
    fn record(&self, family: Family, label: Label, update: Update) {
        for record in self.recorders {
            record(&self.published.label, family, label, update);
        }
    }
}

impl Sink for Publisher<'_> {
    fn sample(&mut self, family: Family, label: Label, value: f64) {
        let (id, published) = ((family.name, label), &mut *self.published);
        let update = match family.kind {
            Kind::Counter => {
                let count = published.inherited.get(&id).unwrap_or(&0) + value as u64;
                published.counters.insert(id, count);
                Update::Counter(count)
            }
            Kind::Gauge => {
                published.gauges.insert(id, family);
                Update::Gauge(value)
            }
        };
        self.record(family, label, update);
    }

    /// The facade takes samples only one by one, at a cost that would grow with the load.
    fn histogram(&mut self, _: &'static str, _: &'static str, _: &Distribution) {}
}
