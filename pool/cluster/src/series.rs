//! Publishing to the app's `metrics` recorder, of either supported version.
//!
//! Series are described and registered at every update. A handle would be dead if it were made
//! before the recorder was installed, or if the recorder had since expired its series.

/// Labelled with the key in Redis or etcd.
pub(crate) struct Gauge {
    pub name: &'static str,
    pub help: &'static str,
}

/// Labelled with the key in Redis or etcd.
#[cfg(feature = "redis")]
pub(crate) struct Counter {
    pub name: &'static str,
    pub help: &'static str,
}

impl Gauge {
    pub(crate) fn set(&self, key: &str, value: f64) {
        metrics::describe_gauge!(self.name, self.help);
        metrics::gauge!(self.name, "key" => key.to_owned()).set(value);
        metrics_024::describe_gauge!(self.name, self.help);
        metrics_024::gauge!(self.name, "key" => key.to_owned()).set(value);
    }
}

#[cfg(feature = "redis")]
impl Counter {
    pub(crate) fn add(&self, key: &str, count: u64) {
        metrics::describe_counter!(self.name, self.help);
        metrics::counter!(self.name, "key" => key.to_owned()).increment(count);
        metrics_024::describe_counter!(self.name, self.help);
        metrics_024::counter!(self.name, "key" => key.to_owned()).increment(count);
    }
}
