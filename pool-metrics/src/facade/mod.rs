//! Publishing to the app's own `metrics` recorder.

mod versions;

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use self::versions::{Id, Record, Update, V0_24, V0_25};
use crate::histogram::{Bound, Times};
use crate::series::{self, Family, Label, Owner, OwnerSink, Sink, Type};
use crate::watch::PoolView;

/// How many dropped pools' counts are kept for a successor with the same label.
const REMEMBERED: usize = 64;
/// A recorder never forgets a series. So it gets only this many lanes in all, for each at one time.
const LANES_PER_LABEL: usize = 10;

pub(crate) struct Facade {
    current: Vec<Published>,
    dropped: VecDeque<Published>,
}

/// What the recorder has been told under one `pool` label.
#[derive(Default)]
struct Published {
    pool: u64,
    label: String,
    totals: HashMap<Id, Total>,
    gauges: HashMap<Id, Family>,
    /// By label: the pool's age when it was last published.
    lanes: HashMap<String, Duration>,
}

/// A recorder's counter cannot go back, so a pool or a lane adds to what its namesakes counted.
#[derive(Default)]
struct Total {
    inherited: f64,
    own: f64,
}

impl Total {
    fn pass_on(&mut self) {
        self.inherited += std::mem::take(&mut self.own);
    }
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
            gone.update(recorders, None);
            self.dropped.push_front(gone);
        }
        for view in views() {
            let known = self
                .current
                .iter()
                .position(|published| published.pool == view.id);
            let index = known.unwrap_or_else(|| self.adopt(view));
            self.current[index].update(recorders, Some(view));
        }
        self.dropped.truncate(REMEMBERED);
    }

    fn adopt(&mut self, view: &PoolView) -> usize {
        let earlier = self
            .dropped
            .iter()
            .position(|gone| gone.label == view.label)
            .and_then(|index| self.dropped.remove(index));
        let mut published = earlier.unwrap_or_default();
        if published.pool != view.id {
            published.totals.values_mut().for_each(Total::pass_on);
        }
        (published.pool, published.label) = (view.id, view.label.clone());
        self.current.push(published);
        self.current.len() - 1
    }
}

impl Published {
    /// A gauge cannot be withdrawn, so one that `view` no longer has is set to zero.
    fn update(&mut self, recorders: &[Record], view: Option<&PoolView>) {
        let before = std::mem::take(&mut self.gauges);
        let labels = view.map_or(0, |view| view.options.max_lane_labels);
        let mut publisher = Publisher {
            published: self,
            recorders,
            most_lanes: labels.saturating_mul(LANES_PER_LABEL),
            now: view.map_or(Duration::ZERO, |view| view.stats.age()),
            part: None,
        };
        if let Some(view) = view {
            series::of_view(&mut publisher, view);
        }
        for (id, family) in before {
            if !publisher.published.gauges.contains_key(&id) {
                publisher.record(family, &id, Update::Gauge(0.0));
            }
        }
    }
}

struct Publisher<'a> {
    published: &'a mut Published,
    recorders: &'a [Record],
    most_lanes: usize,
    /// The pool's age.
    now: Duration,
    /// The kind or the lane whose series these are.
    part: Option<(&'static str, String)>,
}

impl Publisher<'_> {
    fn id(&self, family: Family, suffix: &'static str, label: Label<'_>) -> Id {
        Id {
            name: family.name,
            suffix,
            part: self.part.clone(),
            label: label.map(|(key, text)| (key, text.to_owned())),
        }
    }

    fn count(&mut self, family: Family, id: Id, value: f64) {
        let total = self.published.totals.entry(id.clone()).or_default();
        total.own = total.own.max(value);
        let sum = total.inherited + total.own;
        // A counter is whole, which would spoil the mean of short times.
        let update = match id.suffix {
            "_sum" => Update::Gauge(sum),
            _ => Update::Counter(sum as u64),
        };
        self.record(family, &id, update);
    }

    fn record(&self, family: Family, id: &Id, update: Update) {
        for record in self.recorders {
            record(&self.published.label, id, family.help, update);
        }
    }
}

impl OwnerSink for Publisher<'_> {
    fn begin(&mut self, owner: &Owner<'_>) -> bool {
        self.part = owner.part.map(|(key, text)| (key, text.to_owned()));
        let (Some((_, lane)), Some(age)) = (owner.part, owner.age) else {
            return true;
        };
        let (known, totals) = (&mut self.published.lanes, &mut self.published.totals);
        if !known.contains_key(lane) && known.len() >= self.most_lanes {
            return false;
        }
        if known
            .insert(lane.to_owned(), self.now)
            .is_some_and(|seen| seen + age < self.now)
        {
            let own = totals.iter_mut().filter(|(id, _)| id.part == self.part);
            own.for_each(|(_, total)| total.pass_on());
        }
        true
    }
}

impl Sink for Publisher<'_> {
    fn sample(&mut self, family: Family, label: Label<'_>, value: f64) {
        let id = self.id(family, "", label);
        if family.of_type == Type::Gauge {
            self.record(family, &id, Update::Gauge(value));
            self.published.gauges.insert(id, family);
        } else {
            self.count(family, id, value);
        }
    }

    /// A recorder's own histograms take samples only one by one, at a cost that grows with the load.
    fn histogram(&mut self, family: Family, buckets: &[Bound], times: &dyn Times) {
        for (suffix, label, value) in series::parts(buckets, times) {
            self.count(family, self.id(family, suffix, label), value);
        }
    }
}
