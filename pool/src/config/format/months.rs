//! Warning of times in `M`, which is months though it looks like minutes or milliseconds.
//!
//! It cannot be an error: files that have it must keep loading.

use toml::de::DeValue;

use crate::config::entry::Entry;
use crate::config::error::Fault;

/// One warning for each such time in `entry`, whose value is `value`.
pub(super) fn warnings(entry: &Entry<'_>, value: &DeValue<'_>) -> Vec<Fault> {
    if let (Some(text), Ok(time)) = (value.as_str(), entry.duration())
        && text
            .split(|c: char| !c.is_alphabetic())
            .any(|unit| unit == "M")
    {
        let days = time.as_secs_f64() / 86_400.0;
        return vec![entry.fault(format!(
            "{text:?} is {days:.0} days, because the unit M is months; \
             write m for minutes, ms for milliseconds, or months if that is meant"
        ))];
    }
    let children = entry.entries().unwrap_or_default();
    children
        .iter()
        .filter_map(|child| Some(warnings(child, value.get(child.name)?.get_ref())))
        .flatten()
        .collect()
}
