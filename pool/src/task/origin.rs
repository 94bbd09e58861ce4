//! Where a task was spawned, and with which options.

use std::panic::Location;
use std::sync::Arc;

use crate::clock::Nanos;

#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub name: Option<Arc<str>>,
    pub deadline: Option<Nanos>,
    pub cost: Option<u64>,
}

/// Two words, because every queued task carries one and few have options.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub location: &'static Location<'static>,
    pub options: Option<Box<Options>>,
}

impl Origin {
    #[inline]
    #[track_caller]
    pub(crate) fn here() -> Self {
        Self::at(Location::caller())
    }

    #[inline]
    pub(crate) fn at(location: &'static Location<'static>) -> Self {
        Self {
            location,
            options: None,
        }
    }

    #[inline]
    pub(crate) fn name(&self) -> Option<&Arc<str>> {
        self.options.as_ref()?.name.as_ref()
    }

    #[inline]
    pub(crate) fn deadline(&self) -> Option<Nanos> {
        self.options.as_ref()?.deadline
    }

    #[inline]
    pub(crate) fn cost(&self) -> u64 {
        self.options
            .as_ref()
            .and_then(|options| options.cost)
            .unwrap_or(1)
    }
}

/// What tells a person which task this is.
#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub name: Option<Arc<str>>,
    pub lane: Option<Arc<str>>,
    pub location: &'static Location<'static>,
}
