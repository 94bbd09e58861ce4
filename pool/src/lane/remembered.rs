//! The settings of lanes that have expired, so that a limit is there when its lane is next used.
//!
//! Memory must stay bounded when a program names a new lane for each client. So each line of code
//! that configures lanes has a bound of its own. A line that configures endless lanes does so at
//! each use, and it cannot push out the few lanes that another line configured at start-up.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::panic::Location;
use std::sync::Arc;

use super::settings::CodeSettings;

type Place = &'static Location<'static>;

/// A line's latest lanes that are surely remembered. They fit a table of 2¹⁷ entries, or 2.2 MB.
const LANES_PER_LINE: usize = 110_000;

#[derive(Default)]
pub(super) struct Remembered {
    hasher: RandomState,
    lines: HashMap<Place, Line>,
}

/// Lanes by a keyed hash of their names, which is a fraction of a name's size.
#[derive(Default)]
struct Line {
    newer: HashMap<u64, Arc<CodeSettings>>,
    older: HashMap<u64, Arc<CodeSettings>>,
    /// Most lanes of one line have equal settings, and so share this.
    latest: Arc<CodeSettings>,
}

impl Remembered {
    pub(super) fn insert(&mut self, name: &str, (settings, place): (Arc<CodeSettings>, Place)) {
        let line = self.lines.entry(place).or_default();
        if line.latest != settings {
            line.latest = settings;
        }
        if line.newer.len() == LANES_PER_LINE {
            std::mem::swap(&mut line.newer, &mut line.older);
            line.newer.clear();
        }
        (line.newer).insert(self.hasher.hash_one(name), Arc::clone(&line.latest));
    }

    pub(super) fn take(&mut self, name: &str) -> Option<(Arc<CodeSettings>, Place)> {
        let hash = self.hasher.hash_one(name);
        self.lines.iter_mut().find_map(|(&place, line)| {
            let settings = (line.newer.remove(&hash)).or_else(|| line.older.remove(&hash))?;
            Some((settings, place))
        })
    }
}
