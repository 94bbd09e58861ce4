//! A table of a configuration, as changes to lay over the settings in force.

use std::sync::Arc;

use super::entry::Entry;
use super::error::Fault;

pub(super) type Change<S> = Arc<dyn Fn(&mut S) + Send + Sync>;

/// A key, and how to read the change that it makes.
pub(super) type Key<S> = (&'static str, fn(&Entry<'_>) -> Result<Change<S>, Fault>);

/// What one table changes, by dotted key.
#[derive(Clone, Default)]
pub(super) struct Changes<S>(Vec<(String, Change<S>)>);

impl<S: Default> Changes<S> {
    /// Each change is tried alone on the defaults, so that the builders' own checks name its key.
    pub(super) fn read(
        table: &Entry<'_>,
        keys: &[Key<S>],
        validate: fn(&S) -> Result<(), String>,
    ) -> Result<Self, Fault> {
        let changes = table.entries()?.into_iter().map(|entry| {
            let Some((_, read)) = keys.iter().find(|(name, _)| *name == entry.name) else {
                return Err(entry.unknown(&keys.iter().map(|(name, _)| *name).collect::<Vec<_>>()));
            };
            let (change, mut trial) = (read(&entry)?, S::default());
            change(&mut trial);
            validate(&trial).map_err(|message| entry.fault(message))?;
            Ok((entry.key, change))
        });
        changes.collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn apply(&self, settings: &mut S) {
        self.0.iter().for_each(|(_, change)| change(settings));
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| key.as_str())
    }
}

pub(super) fn set<S: 'static, T: Clone + Send + Sync + 'static>(
    value: T,
    field: fn(&mut S) -> &mut T,
) -> Result<Change<S>, Fault> {
    Ok(Arc::new(move |settings| field(settings).clone_from(&value)))
}
