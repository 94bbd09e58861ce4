//! Applying the key's values to a pool.

use std::collections::BTreeSet;
use std::{fmt, mem};

use littlepool::Pool;
use littlepool::config::Config;
use littlepool::unstable::config_keys;

use super::messages::KeyValue;
use crate::Error;

/// A changed value has been applied. It displays as a line for a log.
///
/// ```
/// fn warn_of_drift(reload: &littlepool_cluster::Reload) {
///     for key in reload.deleted_keys() {
///         eprintln!("revision {} lacks {key}", reload.revision());
///     }
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Reload {
    key: String,
    revision: u64,
    deleted_keys: Vec<String>,
}

impl Reload {
    /// The etcd revision that wrote the value.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The dotted keys that the last good value had and this one lacks.
    ///
    /// They keep their values here, but not in a replica that starts later.
    pub fn deleted_keys(&self) -> &[String] {
        &self.deleted_keys
    }
}

impl fmt::Display for Reload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "etcd key {:?}, revision {}: applied",
            self.key, self.revision
        )?;
        if !self.deleted_keys.is_empty() {
            let keys = self.deleted_keys.join(", ");
            write!(
                f,
                "; deleted keys keep their values until a restart: {keys}"
            )?;
        }
        Ok(())
    }
}

/// The last good value.
pub(super) struct Settings {
    pub key: String,
    pub revision: u64,
    dotted_keys: BTreeSet<String>,
}

impl Settings {
    pub(super) fn new(key: &str) -> Self {
        Self {
            key: key.to_owned(),
            revision: 0,
            dotted_keys: BTreeSet::new(),
        }
    }

    /// Changes nothing unless the whole value is good.
    pub(super) fn apply(
        &mut self,
        pool: &Pool,
        stored: Option<&KeyValue>,
    ) -> Result<Reload, Error> {
        let key = self.key.clone();
        let KeyValue {
            mod_revision: revision,
            value,
        } = stored.ok_or_else(|| Error::new(format!("etcd key {key:?} does not exist")))?;
        let bad = |cause: &dyn fmt::Display| {
            Error::new(format!("etcd key {key:?}, revision {revision}: {cause}"))
        };
        let text =
            str::from_utf8(value).map_err(|error| bad(&format!("TOML must be UTF-8: {error}")))?;
        let config: Config = text.parse().map_err(|error| bad(&error))?;
        pool.apply_config(&config);

        self.revision = *revision;
        let before = mem::replace(&mut self.dotted_keys, config_keys(config));
        let deleted_keys = before.difference(&self.dotted_keys).cloned().collect();
        Ok(Reload {
            key,
            revision: *revision,
            deleted_keys,
        })
    }
}
