//! Prometheus's text format.
//!
//! The exporter cannot write this part: it takes no ready-made histogram, cannot withdraw a series,
//! and gives `a\b` and `a\\b` the same label.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::histogram::{Buckets, COARSE_BUCKETS, POOL_BUCKETS, Times};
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
        let pool_label = format!("pool=\"{}\"", escape(&view.label));
        let mut out = Text {
            families: &mut families,
            owner: pool_label.clone(),
            buckets: &POOL_BUCKETS,
        };
        series::of_pool(&mut out, &view);
        series::of_lanes(&mut out, &lanes);
        out.buckets = &COARSE_BUCKETS;
        for kind in &view.kinds.labelled {
            out.owner = format!("{pool_label},kind=\"{}\"", escape(&kind.label));
            series::of_kind(&mut out, kind);
        }
        for lane in &lanes.labelled {
            out.owner = format!("{pool_label},lane=\"{}\"", escape(&lane.label));
            series::of_lane(&mut out, lane);
        }
    }
    let mut text = registry::recorder()
        .map(|recorder| recorder.render())
        .unwrap_or_default();
    text.extend(families.into_values());
    text
}

fn escape(label: &str) -> String {
    label
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('\n', r"\n")
}

/// Writes the series of one pool, kind or lane. The format wants each family's lines together.
struct Text<'a> {
    families: &'a mut BTreeMap<&'static str, String>,
    owner: String,
    buckets: &'a Buckets,
}

impl Text<'_> {
    /// The family's lines so far, and the labels that all of this owner's have.
    fn lines(&mut self, name: &'static str, help: &str, of_type: &str) -> (&mut String, &str) {
        let head = || format!("# HELP {name} {help}\n# TYPE {name} {of_type}\n");
        (self.families.entry(name).or_insert_with(head), &self.owner)
    }
}

// Writing to a `String` cannot fail.
impl Sink for Text<'_> {
    fn sample(&mut self, family: Family, label: Label<'_>, value: f64) {
        let of_type = match family.of_type {
            Type::Counter => "counter",
            Type::Gauge => "gauge",
        };
        let (name, (lines, owner)) = (family.name, self.lines(family.name, family.help, of_type));
        let _ = match label {
            Some((key, text)) => writeln!(
                lines,
                "{name}{{{owner},{key}=\"{}\"}} {value}",
                escape(text)
            ),
            None => writeln!(lines, "{name}{{{owner}}} {value}"),
        };
    }

    fn histogram(&mut self, name: &'static str, help: &'static str, times: &dyn Times) {
        let buckets = self.buckets;
        let (lines, owner) = self.lines(name, help, "histogram");
        for (bound, le) in buckets {
            let _ = writeln!(
                lines,
                "{name}_bucket{{{owner},le=\"{le}\"}} {}",
                times.count_at_most(*bound)
            );
        }
        let _ = writeln!(
            lines,
            "{name}_bucket{{{owner},le=\"+Inf\"}} {}",
            times.count()
        );
        let _ = writeln!(lines, "{name}_sum{{{owner}}} {}", times.sum().as_secs_f64());
        let _ = writeln!(lines, "{name}_count{{{owner}}} {}", times.count());
    }
}
