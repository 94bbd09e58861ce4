//! The series as JSON. A key is a series' name without its prefix, so the two cannot drift apart.

use serde_json::{Map, Value, json};

use crate::histogram::{Bound, Times};
use crate::registry;
use crate::series::{self, Family, Label, Sink};

/// Keys may be added within a version. None is removed or changes its meaning.
const VERSION: u32 = 1;

pub(super) fn render() -> String {
    let mut pools = Vec::new();
    for (watch, pool) in registry::live() {
        let view = watch.view(&pool);
        let mut keys = object(&view.label, "littlepool_", |out| {
            series::of_pool(out, &view)
        });
        let kinds = view.kinds.labelled.iter();
        keys["by_kind"] = kinds
            .map(|it| {
                object(&it.label, "littlepool_kind_", |out| {
                    series::of_kind(out, it)
                })
            })
            .collect();
        keys["by_lane"] = (view.lanes.labelled.iter())
            .map(|it| {
                object(&it.label, "littlepool_lane_", |out| {
                    series::of_lane(out, it)
                })
            })
            .collect();
        pools.push(keys);
    }
    format!("{:#}\n", json!({ "version": VERSION, "pools": pools }))
}

fn object(name: &str, prefix: &'static str, write: impl FnOnce(&mut Object)) -> Value {
    let keys = Map::from_iter([("name".to_owned(), name.into())]);
    let mut object = Object { prefix, keys };
    write(&mut object);
    object.keys.into()
}

struct Object {
    prefix: &'static str,
    keys: Map<String, Value>,
}

impl Object {
    fn entry(&mut self, name: &str) -> &mut Value {
        let key = name.strip_prefix(self.prefix).unwrap_or(name);
        self.keys.entry(key).or_insert(Value::Null)
    }
}

impl Sink for Object {
    fn sample(&mut self, family: Family, label: Label<'_>, value: f64) {
        // A count has no ".0", so that it reads as an integer.
        let whole = value as u64;
        let value = if whole as f64 == value {
            whole.into()
        } else {
            value.into()
        };
        match label {
            Some((_, text)) => self.entry(family.name)[text] = value,
            None => *self.entry(family.name) = value,
        }
    }

    fn histogram(&mut self, family: Family, _: &[Bound], times: &dyn Times) {
        *self.entry(family.name) =
            json!({ "count": times.count(), "sum": times.sum().as_secs_f64() });
    }
}
