//! The global recorder of each supported version of `metrics`. One version cannot see another's.

/// A series of a given pool.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Id {
    pub name: &'static str,
    /// Empty, but for the parts of a histogram.
    pub suffix: &'static str,
    /// Its kind or lane.
    pub part: Option<(&'static str, String)>,
    pub label: Option<(&'static str, String)>,
}

/// A value for a series that the recorder may or may not know yet.
#[derive(Clone, Copy)]
pub(super) enum Update {
    Counter(u64),
    Gauge(f64),
}

/// Gives an update to a series of the pool with this label.
pub(super) type Record = fn(pool: &str, &Id, help: &'static str, Update);

/// Describes and registers each time: a handle made before the recorder was installed, or whose
/// series it has since expired, would be dead.
macro_rules! record_through {
    ($metrics:ident) => {
        |pool, id, help, update| {
            use $metrics::{Key, KeyName, Label, Level, Metadata, Unit};
            static METADATA: Metadata<'static> = Metadata::new(TARGET, Level::INFO, Some(TARGET));

            let mut labels = vec![Label::new("pool", pool.to_owned())];
            for (key, text) in id.part.iter().chain(&id.label) {
                labels.push(Label::new(*key, text.clone()));
            }
            let (name, unit) = match id.suffix {
                "" => (
                    id.name.into(),
                    id.name.contains("_seconds").then_some(Unit::Seconds),
                ),
                suffix => (KeyName::from([id.name, suffix].concat()), None),
            };
            let key = Key::from_parts(name.clone(), labels);
            $metrics::with_recorder(|recorder| match update {
                Update::Counter(count) => {
                    recorder.describe_counter(name, unit, help.into());
                    recorder.register_counter(&key, &METADATA).absolute(count);
                }
                Update::Gauge(value) => {
                    recorder.describe_gauge(name, unit, help.into());
                    recorder.register_gauge(&key, &METADATA).set(value);
                }
            });
        }
    };
}

/// What a recorder can filter these series by.
const TARGET: &str = "littlepool_metrics::facade";

pub(super) const V0_25: Record = record_through!(metrics);
pub(super) const V0_24: Record = record_through!(metrics_024);
