//! The series in Prometheus's text format.
//!
//! They go to the `prometheus` crate's encoder. The exporter of the app's own metrics takes no
//! ready-made histogram, cannot withdraw a series, and gives `a\b` and `a\\b` the same label.

use std::collections::BTreeMap;
use std::time::Duration;

use prometheus::TextEncoder;
use prometheus::proto::{self, LabelPair, Metric, MetricFamily, MetricType};

use crate::histogram::{COARSE_BUCKETS, POOL_BUCKETS, Times};
use crate::registry;
use crate::series::{self, Family, Label, Sink, Type};

/// The `Content-Type` to send with [`render`].
pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// The text of `/metrics`, for an app's own HTTP server. It needs no recorder.
///
/// It has every series of every registered pool and, if [`serve`](crate::serve) has installed its
/// recorder, the app's own. It may be appended to another exporter's text: see
/// [`Options::recorder`](crate::Options::recorder).
///
/// ```
/// let pool = littlepool::Pool::builder().name("db").build()?;
/// littlepool_metrics::register(&pool);
/// pool.spawn_blocking(|| ()).join()?;
///
/// let body = littlepool_metrics::render();
/// assert!(body.contains(r#"littlepool_sojourn_seconds_count{pool="db"} 1"#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub fn render() -> String {
    let mut families = BTreeMap::new();
    for (watch, pool) in registry::live() {
        let view = watch.view(&pool);
        let lanes = watch.lanes(&pool, &view);
        let pool_label = pair(("pool", &view.label));
        let mut out = Families {
            families: &mut families,
            owner: vec![pool_label.clone()],
            buckets: &POOL_BUCKETS,
        };
        series::of_pool(&mut out, &view);
        series::of_lanes(&mut out, &lanes);
        out.buckets = &COARSE_BUCKETS;
        for kind in &view.kinds.labelled {
            out.owner = vec![pool_label.clone(), pair(("kind", &kind.label))];
            series::of_kind(&mut out, kind);
        }
        for lane in &lanes.labelled {
            out.owner = vec![pool_label.clone(), pair(("lane", &lane.label))];
            series::of_lane(&mut out, lane);
        }
    }
    let mut text = registry::recorder()
        .map(|recorder| recorder.render())
        .unwrap_or_default();
    TextEncoder
        .encode_utf8(&Vec::from_iter(families.into_values()), &mut text)
        .expect("each family has a name and a series");
    text
}

fn pair((name, value): (&str, &str)) -> LabelPair {
    let mut pair = LabelPair::default();
    pair.set_name(name.to_owned());
    pair.set_value(value.to_owned());
    pair
}

/// Adds the series of one pool, kind or lane to their families.
struct Families<'a> {
    families: &'a mut BTreeMap<&'static str, MetricFamily>,
    owner: Vec<LabelPair>,
    buckets: &'a [Duration],
}

impl Families<'_> {
    fn add(&mut self, name: &'static str, help: &str, of_type: MetricType, metric: Metric) {
        let family = self.families.entry(name).or_insert_with(|| {
            let mut family = MetricFamily::default();
            family.set_name(name.to_owned());
            family.set_help(help.to_owned());
            family.set_field_type(of_type);
            family
        });
        family.mut_metric().push(metric);
    }
}

impl Sink for Families<'_> {
    fn sample(&mut self, family: Family, label: Label<'_>, value: f64) {
        let labels = self.owner.iter().cloned().chain(label.map(pair));
        let mut metric = Metric::from_label(labels.collect());
        let of_type = match family.of_type {
            Type::Counter => {
                let mut counter = proto::Counter::default();
                counter.set_value(value);
                metric.set_counter(counter);
                MetricType::COUNTER
            }
            Type::Gauge => {
                let mut gauge = proto::Gauge::default();
                gauge.set_value(value);
                metric.set_gauge(gauge);
                MetricType::GAUGE
            }
        };
        self.add(family.name, family.help, of_type, metric);
    }

    fn histogram(&mut self, name: &'static str, help: &'static str, times: &dyn Times) {
        let bucket = |&bound: &Duration| {
            let mut bucket = proto::Bucket::default();
            bucket.set_upper_bound(bound.as_secs_f64());
            bucket.set_cumulative_count(times.count_at_most(bound));
            bucket
        };
        let mut histogram = proto::Histogram::default();
        histogram.set_bucket(self.buckets.iter().map(bucket).collect());
        histogram.set_sample_count(times.count());
        histogram.set_sample_sum(times.sum().as_secs_f64());
        let mut metric = Metric::from_label(self.owner.clone());
        metric.set_histogram(histogram);
        self.add(name, help, MetricType::HISTOGRAM, metric);
    }
}
