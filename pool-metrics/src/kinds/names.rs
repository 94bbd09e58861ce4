//! A label for each kind that survives edits to the source.

use std::collections::HashSet;

use littlepool::stats::KindStats;

use super::OTHER;
use crate::label;

/// Each kind's id and label: its name, or `name#2`, `name#3` and so on in the order of the source.
///
/// Line numbers would change with every edit above them. The order in which kinds were met would
/// differ between replicas.
pub(super) fn labels(kinds: &[KindStats]) -> Vec<(usize, String)> {
    let mut kinds = Vec::from_iter(kinds);
    kinds.sort_by_key(|kind| (kind.name(), kind.location(), kind.id()));
    let names: HashSet<_> = kinds.iter().map(|kind| kind.name()).collect();
    let mut labels = Vec::new();
    for namesakes in kinds.chunk_by(|a, b| a.name() == b.name()) {
        let name = namesakes[0].name();
        let numbered = (2..).map(|number| format!("{name}#{number}"));
        let mut free = std::iter::once(name.to_owned())
            .chain(numbered.filter(|label| !names.contains(label.as_str())));
        for kind in namesakes {
            let label = free.next().filter(|_| name != OTHER);
            labels.push((kind.id(), label::of(label.as_deref().unwrap_or(OTHER))));
        }
    }
    labels
}
