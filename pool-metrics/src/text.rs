//! Prometheus's text format.
//!
//! The exporter cannot write this part: it takes no ready-made histogram, cannot withdraw a series,
//! and gives `a\b` and `a\\b` the same label.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::LazyLock;
use std::time::Duration;

use littlepool::stats::Distribution;

use crate::registry;
use crate::series::{self, Family, Kind, Label, Sink};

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
            owner: &pool_label,
            buckets: &POOL_BUCKETS,
        };
        series::of_pool(&mut out, &view);
        series::of_lanes(&mut out, &lanes);
        for lane in &lanes.labelled {
            let owner = format!("{pool_label},lane=\"{}\"", escape(&lane.label));
            series::of_lane(
                &mut Text {
                    families: &mut families,
                    owner: &owner,
                    buckets: &LANE_BUCKETS,
                },
                lane,
            );
        }
    }
    let mut text = registry::recorder()
        .map(|recorder| recorder.render())
        .unwrap_or_default();
    text.extend(families.into_values());
    text
}

/// Upper bounds, each with its `le` label. They never depend on a pool's settings, so that replicas add up.
type Buckets = Vec<(Duration, String)>;

/// Steps through a decade, in hundredths. Round numbers, so that a round target is itself a bound.
const FINE: &[u64] = &[100, 125, 150, 200, 250, 300, 400, 500, 600, 800];
const COARSE: &[u64] = &[100, 200, 500];

/// 1 µs to 500 s, and fine from 100 µs to 10 s.
static POOL_BUCKETS: LazyLock<Buckets> = LazyLock::new(|| {
    buckets(-6..=2, |power| {
        if (-4..=0).contains(&power) {
            FINE
        } else {
            COARSE
        }
    })
});
/// 100 µs to 50 s.
static LANE_BUCKETS: LazyLock<Buckets> = LazyLock::new(|| buckets(-4..=1, |_| COARSE));

fn buckets(
    powers_of_ten: impl Iterator<Item = i32>,
    steps: impl Fn(i32) -> &'static [u64],
) -> Buckets {
    let nanos = powers_of_ten.flat_map(|power| {
        steps(power)
            .iter()
            .map(move |step| step * 10_u64.pow((power + 7).unsigned_abs()))
    });
    nanos
        .map(|nanos| {
            (
                Duration::from_nanos(nanos),
                (nanos as f64 / 1e9).to_string(),
            )
        })
        .collect()
}

fn escape(label: &str) -> String {
    label
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('\n', r"\n")
}

/// Writes the series of one pool or lane. The format wants each family's lines together.
struct Text<'a> {
    families: &'a mut BTreeMap<&'static str, String>,
    owner: &'a str,
    buckets: &'a Buckets,
}

impl Text<'_> {
    fn lines(&mut self, name: &'static str, help: &str, kind: &str) -> &mut String {
        self.families
            .entry(name)
            .or_insert_with(|| format!("# HELP {name} {help}\n# TYPE {name} {kind}\n"))
    }
}

// Writing to a `String` cannot fail.
impl Sink for Text<'_> {
    fn sample(&mut self, Family { kind, name, help }: Family, label: Label, value: f64) {
        let owner = self.owner;
        let lines = self.lines(
            name,
            help,
            if kind == Kind::Counter {
                "counter"
            } else {
                "gauge"
            },
        );
        let _ = match label {
            Some((key, text)) => writeln!(
                lines,
                "{name}{{{owner},{key}=\"{}\"}} {value}",
                escape(text)
            ),
            None => writeln!(lines, "{name}{{{owner}}} {value}"),
        };
    }

    fn histogram(&mut self, name: &'static str, help: &'static str, times: &Distribution) {
        let (owner, buckets) = (self.owner, self.buckets);
        let lines = self.lines(name, help, "histogram");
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_from_100_microseconds_to_10_seconds_are_at_most_a_third_apart() {
        assert!(POOL_BUCKETS.is_sorted() && LANE_BUCKETS.is_sorted());
        let range = Duration::from_micros(100)..=Duration::from_secs(10);
        let fine: Vec<_> = POOL_BUCKETS
            .iter()
            .map(|(bound, _)| *bound)
            .filter(|bound| range.contains(bound))
            .collect();
        assert_eq!(
            (fine.first(), fine.last()),
            (Some(range.start()), Some(range.end()))
        );
        assert!(fine.windows(2).all(|pair| pair[1] * 3 <= pair[0] * 4));
    }

    #[test]
    fn round_targets_are_bounds_with_plain_labels() {
        for le in [
            "0.0005", "0.001", "0.002", "0.005", "0.01", "0.02", "0.025", "0.05", "0.1", "0.25",
            "1",
        ] {
            assert!(POOL_BUCKETS.iter().any(|(_, label)| label == le), "{le}");
        }
    }
}
