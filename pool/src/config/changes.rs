//! A table of a configuration, as changes to the settings in force.

use std::sync::Arc;

use toml::Spanned;

use super::error::Fault;
use crate::lane::{FileSettings, LaneSettings};
use crate::scheduler::PoolSettings;

/// A key that may be left out, with its place in the text.
pub(super) type Setting<T> = Option<Spanned<T>>;

type Change<S> = Arc<dyn Fn(&mut S) + Send + Sync>;

#[derive(Clone, Default)]
pub(super) struct Changes<S> {
    /// Each with the number of its key within its table.
    given: Vec<(usize, Change<S>)>,
    keys: usize,
}

impl Changes<LaneSettings> {
    pub(super) fn for_lanes(&self) -> FileSettings {
        FileSettings(self.given.clone())
    }
}

impl<S: Settings> Changes<S> {
    /// The change is tried alone on the defaults, so that the builders' own checks name its key.
    pub(super) fn with<T: Clone + Send + Sync + 'static>(
        mut self,
        setting: Setting<T>,
        change: fn(&mut S, T),
    ) -> Result<Self, Fault> {
        if let Some(setting) = setting {
            let (span, mut trial) = (setting.span(), S::default());
            let change = move |settings: &mut S| change(settings, setting.get_ref().clone());
            change(&mut trial);
            trial.check().map_err(|message| Fault::at(span, message))?;
            self.given.push((self.keys, Arc::new(change)));
        }
        self.keys += 1;
        Ok(self)
    }

    pub(super) fn apply(&self, settings: &mut S) {
        self.given.iter().for_each(|(_, change)| change(settings));
    }
}

pub(super) trait Settings: Default + 'static {
    fn check(&self) -> Result<(), String>;
}

impl Settings for PoolSettings {
    fn check(&self) -> Result<(), String> {
        self.validate()
    }
}

impl Settings for LaneSettings {
    fn check(&self) -> Result<(), String> {
        self.validate()
    }
}
