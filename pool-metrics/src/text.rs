//! The series in Prometheus's text format.
//!
//! The exporter of the app's own metrics cannot write them. It takes no ready-made histogram,
//! cannot withdraw a series, and gives `a\b` and `a\\b` the same label.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::histogram::{Bound, Times};
use crate::registry;
use crate::series::{self, Family, Label, Owner, OwnerSink, Sink, Type};

/// The `Content-Type` to send with [`render`].
pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// The text of `/metrics`, for an app's own HTTP server. It needs no recorder.
///
/// It has every series of the global pool and the registered ones and, if `serve` has installed its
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
    let mut out = Families::default();
    for (watch, pool) in registry::live() {
        series::of_view(&mut out, &watch.view(&pool));
    }
    let mut text = registry::recorder().map_or_else(String::new, |recorder| recorder.render());
    text.extend(out.families.into_values());
    text
}

/// The format wants each family's series together.
#[derive(Default)]
struct Families {
    families: BTreeMap<&'static str, String>,
    /// The labels of the present pool, kind or lane.
    owner: String,
}

impl Families {
    fn add(&mut self, family: Family, suffix: &str, label: Label<'_>, value: f64) {
        let Family { name, help, .. } = family;
        let of_type = match family.of_type {
            Type::Counter => "counter",
            Type::Gauge => "gauge",
            Type::Histogram => "histogram",
        };
        let text = (self.families.entry(name))
            .or_insert_with(|| format!("# HELP {name} {help}\n# TYPE {name} {of_type}\n"));
        text.extend([name, suffix, "{", &self.owner]);
        push_label(text, label);
        let _ = writeln!(text, "}} {value}");
    }
}

fn push_label(text: &mut String, label: Label<'_>) {
    let Some((name, value)) = label else { return };
    let separator = if text.is_empty() { "" } else { "," };
    text.extend([separator, name, "=\""]);
    for letter in value.chars() {
        match letter {
            '\n' => text.push_str("\\n"),
            '\\' | '"' => text.extend(['\\', letter]),
            _ => text.push(letter),
        }
    }
    text.push('"');
}

impl OwnerSink for Families {
    fn begin(&mut self, owner: &Owner<'_>) -> bool {
        self.owner.clear();
        push_label(&mut self.owner, Some(("pool", owner.pool)));
        push_label(&mut self.owner, owner.part);
        true
    }
}

impl Sink for Families {
    fn sample(&mut self, family: Family, label: Label<'_>, value: f64) {
        self.add(family, "", label, value);
    }

    fn histogram(&mut self, family: Family, buckets: &[Bound], times: &dyn Times) {
        for (suffix, label, value) in series::parts(buckets, times) {
            self.add(family, suffix, label, value);
        }
    }
}
