//! A document's keys as they are written, to name the one at fault and those that a reload deletes.

use std::collections::BTreeSet;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::error::Fault;

/// As in `lanes.NAME.circuit_breaker.slow_tasks.share`.
const DEEPEST: usize = 5;

pub(super) struct Keys<'a>(Vec<Key<'a>>);

struct Key<'a> {
    path: Vec<&'a str>,
    offset: usize,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Keys<'a> {
    /// In the order of the file.
    pub(super) fn of(document: &'a DeTable<'a>) -> Self {
        let mut keys = Self(Vec::new());
        keys.add(document, &[]);
        keys.0.sort_by_key(|key| key.offset);
        keys
    }

    fn add(&mut self, table: &'a DeTable<'a>, parents: &[&'a str]) {
        for (name, value) in table {
            let path = [parents, &[name.get_ref()]].concat();
            if let Some(inner) = value.get_ref().as_table().filter(|_| path.len() < DEEPEST) {
                self.add(inner, &path);
            }
            self.0.push(Key {
                path,
                offset: name.span().start,
                value,
            });
        }
    }

    /// The dotted names of the keys directly in `[pool]` and in each lane and kind.
    pub(super) fn settings(&self) -> BTreeSet<String> {
        let is_setting =
            |key: &&Key<'_>| matches!(key.path[..], ["pool", _] | ["lanes" | "kinds", _, _]);
        self.0.iter().filter(is_setting).map(Key::name).collect()
    }

    /// Gives a fault the key whose name or value it points at.
    pub(super) fn name(&self, fault: Fault) -> Fault {
        let is_at_fault = |key: &&Key<'_>| {
            [Some(key.offset), Some(key.value.span().start)].contains(&fault.offset)
        };
        match self.0.iter().find(is_at_fault) {
            Some(key) => key.fault(fault.message),
            None => fault,
        }
    }

    /// No key takes either, but serde would fill a table's fields from an array.
    pub(super) fn refuse_arrays_and_dates(&self) -> Result<(), Fault> {
        for key in &self.0 {
            if let value @ (DeValue::Array(_) | DeValue::Datetime(_)) = key.value.get_ref() {
                return Err(key.fault(format!(
                    "expected a number, a string, a boolean or a table such as \
                     {{ min = 1, max = 64 }}, but found a TOML {}",
                    value.type_str()
                )));
            }
        }
        Ok(())
    }
}

impl Key<'_> {
    fn name(&self) -> String {
        let is_bare = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let part = |&name: &&str| {
            if !name.is_empty() && name.chars().all(is_bare) {
                name.to_owned()
            } else {
                format!("{name:?}")
            }
        };
        Vec::from_iter(self.path.iter().map(part)).join(".")
    }

    fn fault(&self, message: String) -> Fault {
        Fault {
            offset: Some(self.offset),
            key: Some(self.name()),
            message,
        }
    }
}
