//! Publishing to the app's own `metrics` recorder.

mod versions;

use std::collections::{HashMap, VecDeque};

use self::versions::{Labels, Record, Update, V0_24, V0_25};
use crate::histogram::Times;
use crate::series::{self, Family, Label, Sink, Type};
use crate::watch::PoolView;

/// How many dropped pools' counts are kept for a successor with the same label.
const REMEMBERED: usize = 64;

/// A series of a given pool.
type Id = (&'static str, Labels);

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
            self.current[index].update(recorders, |out| {
                series::of_pool(out, view);
                for kind in &view.kinds.labelled {
                    out.kind = Some(kind.label.clone());
                    series::of_kind(out, kind);
                }
            });
        }
        self.dropped.truncate(REMEMBERED);
    }

    fn adopt(&mut self, view: &PoolView) -> usize {
        let earlier = self
            .dropped
            .iter()
            .position(|gone| gone.label == view.label)
            .and_then(|index| self.dropped.remove(index));
        let earlier = earlier.unwrap_or_default();
        let inherited = if earlier.pool == view.id {
            earlier.inherited
        } else {
            earlier.counters.clone()
        };
        self.current.push(Published {
            pool: view.id,
            label: view.label.clone(),
            inherited,
            // This pool may not meet all the kinds that the next will.
            counters: earlier.counters,
            gauges: HashMap::new(),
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
            kind: None,
        };
        write(&mut publisher);
        for (id, family) in before {
            if !publisher.published.gauges.contains_key(&id) {
                publisher.record(family, &id.1, Update::Gauge(0.0));
            }
        }
    }
}

struct Publisher<'a> {
    published: &'a mut Published,
    recorders: &'a [Record],
    /// The label of the kind whose series these are.
    kind: Option<String>,
}

impl Publisher<'_> {
    fn record(&self, family: Family, labels: &Labels, update: Update) {
        for record in self.recorders {
            record(&self.published.label, family, labels, update);
        }
    }
}

impl Sink for Publisher<'_> {
    fn sample(&mut self, family: Family, label: Label<'_>, value: f64) {
        let kind = self.kind.as_deref().map(|kind| ("kind", kind));
        let labels = kind.into_iter().chain(label);
        let labels: Labels = labels.map(|(key, text)| (key, text.to_owned())).collect();
        let (id, published) = ((family.name, labels.clone()), &mut *self.published);
        let update = match family.of_type {
            Type::Counter => {
                let count = published.inherited.get(&id).unwrap_or(&0) + value as u64;
                published.counters.insert(id, count);
                Update::Counter(count)
            }
            Type::Gauge => {
                published.gauges.insert(id, family);
                Update::Gauge(value)
            }
        };
        self.record(family, &labels, update);
    }

    /// The facade takes samples only one by one, at a cost that would grow with the load.
    fn histogram(&mut self, _: &'static str, _: &'static str, _: &dyn Times) {}
}
