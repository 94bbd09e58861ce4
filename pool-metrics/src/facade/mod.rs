//! Publishing to the app's own `metrics` recorder.

use std::collections::{HashMap, HashSet, VecDeque};

use littlepool::stats::Distribution;
use metrics::{Key, Level, Metadata, Unit};

use crate::series::{self, Family, Kind, Label, Sink};
use crate::watch::PoolView;

/// How many dropped pools' counts are kept for a successor with the same label.
const REMEMBERED: usize = 64;

static METADATA: Metadata<'static> =
    Metadata::new(module_path!(), Level::INFO, Some(module_path!()));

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
    gauges: HashSet<Id>,
}

impl Facade {
    pub(crate) const fn new() -> Self {
        Self {
            current: Vec::new(),
            dropped: VecDeque::new(),
        }
    }

    pub(crate) fn publish(&mut self, views: &[PoolView]) {
        let views = || views.iter().filter(|view| view.options.recorder);
        for mut gone in self.current.extract_if(.., |published| {
            views().all(|view| view.id != published.pool)
        }) {
            gone.update(|_| ());
            self.dropped.push_front(gone);
        }
        for view in views() {
            let known = self
                .current
                .iter()
                .position(|published| published.pool == view.id);
            let index = known.unwrap_or_else(|| self.adopt(view));
            self.current[index].update(|out| series::of_pool(out, view));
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
    fn update(&mut self, write: impl FnOnce(&mut Self)) {
        let before = std::mem::take(&mut self.gauges);
        write(self);
        for &id in before.difference(&self.gauges) {
            metrics::with_recorder(|recorder| {
                recorder.register_gauge(&self.key(id), &METADATA).set(0.0)
            });
        }
    }

    fn key(&self, (name, label): Id) -> Key {
        let mut labels = vec![metrics::Label::new("pool", self.label.clone())];
        labels.extend(label.map(|(key, text)| metrics::Label::from_static_parts(key, text)));
        Key::from_parts(name, labels)
    }
}

impl Sink for Published {
    /// Describes and registers each time: a handle made before the recorder was installed, or
    /// whose series it has since expired, would be dead.
    fn sample(&mut self, Family { kind, name, help }: Family, label: Label, value: f64) {
        let (id, unit) = (
            (name, label),
            name.contains("_seconds").then_some(Unit::Seconds),
        );
        let key = self.key(id);
        metrics::with_recorder(|recorder| match kind {
            Kind::Counter => {
                let count = self.inherited.get(&id).unwrap_or(&0) + value as u64;
                self.counters.insert(id, count);
                recorder.describe_counter(name.into(), unit, help.into());
                recorder.register_counter(&key, &METADATA).absolute(count);
            }
            Kind::Gauge => {
                self.gauges.insert(id);
                recorder.describe_gauge(name.into(), unit, help.into());
                recorder.register_gauge(&key, &METADATA).set(value);
            }
        });
    }

    /// The facade takes samples only one by one, at a cost that would grow with the load.
    fn histogram(&mut self, _: &'static str, _: &'static str, _: &Distribution) {}
}
