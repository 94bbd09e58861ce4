//! What the user says about the kinds of a trace.

use std::time::Duration;

use anyhow::{Context, Result};

use super::calls::Calls;
use super::history::History;
use crate::flags;
use crate::trace::data::{Dependency, Trace};
use crate::trace::message::{list, quoted};

const MOST_SLOTS: usize = 1_000_000;

/// Each may be repeated. Without kinds before it, a value is for all of them.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Kinds of task in a trace")]
pub struct ModelFlags {
    /// The share of a kind's length that is computation, such as resize=90%
    #[arg(long, value_name = "[KIND,...=]SHARE", value_parser = for_kinds(share))]
    cpu: Vec<ForKinds<f64>>,
    /// How many calls the kinds' dependency serves at once, such as load_user,save_user=10
    #[arg(long, value_name = "[KIND,...=]N", value_parser = for_kinds(slots))]
    slots: Vec<ForKinds<usize>>,
    /// A kind's mean length, such as load_user=30ms
    #[arg(long, value_name = "[KIND,...=]TIME", value_parser = for_kinds(flags::positive_time))]
    length: Vec<ForKinds<Duration>>,
}

#[derive(Clone, Debug, PartialEq)]
struct ForKinds<T> {
    names: Option<String>,
    value: T,
}

fn for_kinds<T>(
    parse: fn(&str) -> Result<T, String>,
) -> impl Fn(&str) -> Result<ForKinds<T>, String> + Clone {
    move |text| {
        let (names, value) = text.rsplit_once('=').unzip();
        Ok(ForKinds {
            names: names.map(str::to_owned),
            value: parse(value.unwrap_or(text).trim())?,
        })
    }
}

fn share(text: &str) -> Result<f64, String> {
    match text.trim_end_matches('%').parse() {
        Ok(0.0) => Ok(0.0),
        _ => flags::share(text)
            .map_err(|_| "expected a share from 0 to 1, such as 0.8 or 80%".to_owned()),
    }
}

fn slots(text: &str) -> Result<usize, String> {
    let slots = text
        .parse()
        .ok()
        .filter(|slots| (1..=MOST_SLOTS).contains(slots));
    slots.ok_or(format!("expected a whole number from 1 to {MOST_SLOTS}"))
}

impl ModelFlags {
    pub(super) fn set_cpu(&self, trace: &mut Trace) -> Result<()> {
        for flag in &self.cpu {
            let kinds = flag.kinds("--cpu", trace)?;
            let rows = trace
                .rows
                .iter_mut()
                .filter(|row| kinds.contains(&row.kind));
            rows.for_each(|row| row.cpu_share = flag.value as f32);
        }
        Ok(())
    }

    /// If one of the kinds has a dependency already, that is the one which changes.
    pub(super) fn set_slots(&self, trace: &mut Trace, history: &History) -> Result<()> {
        for (number, flag) in self.slots.iter().enumerate() {
            let (kinds, slots) = (flag.kinds("--slots", trace)?, flag.value);
            let known = |&kind: &u16| trace.kinds[usize::from(kind)].dependency;
            let ids: Vec<_> = kinds.iter().filter_map(known).map(|it| it.id).collect();
            if ids.is_empty() {
                let mut calls = Calls::of(trace, history, &kinds);
                calls.assume(slots);
                calls.write(trace);
            }
            let id = trace.kinds.len() + number;
            for (kind, it) in (0..=u16::MAX).zip(&mut trace.kinds) {
                if kinds.contains(&kind) || it.dependency.is_some_and(|it| ids.contains(&it.id)) {
                    it.dependency = Some(Dependency { id, slots });
                }
            }
        }
        Ok(())
    }

    pub(super) fn set_lengths(&self, trace: &mut Trace) -> Result<()> {
        for flag in &self.length {
            let kinds = flag.kinds("--length", trace)?;
            let mut all = trace.rows_by_kind();
            for &kind in &kinds {
                let rows = &mut all[usize::from(kind)];
                let tasks: f64 = rows.iter().map(|row| row.count as f64).sum();
                let work: f64 = rows
                    .iter()
                    .map(|row| row.seconds() * row.count as f64)
                    .sum();
                for row in rows {
                    let share = if work > 0.0 {
                        row.seconds() * tasks / work
                    } else {
                        1.0
                    };
                    let length = Duration::try_from_secs_f64(flag.value.as_secs_f64() * share);
                    row.duration = Some(length.unwrap_or(Duration::MAX));
                }
            }
            for kind in kinds {
                trace.kinds[usize::from(kind)].service = Some(flag.value);
            }
        }
        Ok(())
    }

    /// The flags as they would be typed.
    pub fn describe(&self) -> Vec<String> {
        let cpu = self
            .cpu
            .iter()
            .map(|it| it.describe("cpu", crate::figures::percent(it.value)));
        let slots = self
            .slots
            .iter()
            .map(|it| it.describe("slots", it.value.to_string()));
        let length = self
            .length
            .iter()
            .map(|it| it.describe("length", crate::figures::time(it.value)));
        cpu.chain(slots).chain(length).collect()
    }
}

impl<T> ForKinds<T> {
    fn describe(&self, what: &str, value: String) -> String {
        format!(
            "{what} of {}: {value}",
            self.names.as_deref().unwrap_or("all")
        )
    }

    /// A name may itself hold commas, so the whole text is tried first.
    fn kinds(&self, flag: &str, trace: &Trace) -> Result<Vec<u16>> {
        let all = || (0..=u16::MAX).zip(trace.kinds.iter().map(|kind| kind.name.as_str()));
        let Some(names) = &self.names else {
            return Ok(all().map(|(kind, _)| kind).collect());
        };
        let find = |wanted: &str| {
            let exact = all().find(|(_, name)| *name == wanted.trim());
            let is_alike = |name: &str| name.to_lowercase() == wanted.trim().to_lowercase();
            Some(exact.or_else(|| all().find(|(_, name)| is_alike(name)))?.0)
        };
        if let Some(kind) = find(names) {
            return Ok(vec![kind]);
        }
        let unknown = |wanted| {
            let (wanted, known) = (quoted(wanted), list(all().map(|(_, name)| name)));
            let advice = (trace.pool.as_ref()).map_or("; --kind names the column of kinds", |_| "");
            format!("{flag} names {wanted}, and the kinds are {known}{advice}")
        };
        let kinds = names.split(',');
        kinds
            .map(|name| find(name).with_context(|| unknown(name)))
            .collect()
    }
}
