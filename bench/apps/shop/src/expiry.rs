//! Cache entries that expire with jitter, so that keys filled together do not expire together.

use std::time::Duration;

use anyhow::Result;
use serde::{Serialize, de::DeserializeOwned};

use crate::stores::Stores;

/// No value is served from the cache for longer than this after the database changed.
pub const MAX_AGE: Duration = Duration::from_secs(3);

pub struct Entry {
    key: String,
    /// In milliseconds, by Redis's clock.
    expires_at: u64,
}

impl Entry {
    /// Call this before going to the database. The expiry counts from here, so a slow task that
    /// stores an old value cannot make it last beyond `MAX_AGE`.
    pub fn look_up<T: DeserializeOwned>(stores: &Stores, key: String) -> Result<(Self, Option<T>)> {
        let ((seconds, micros), json): ((u64, u64), Option<String>) = redis::pipe()
            .cmd("TIME")
            .get(&key)
            .query(&mut *stores.redis()?)?;
        let longest = MAX_AGE.as_millis() as u64;
        let expires_at = seconds * 1_000 + micros / 1_000 + fastrand::u64(longest / 2..longest);
        Ok((
            Self { key, expires_at },
            json.as_deref().map(serde_json::from_str).transpose()?,
        ))
    }

    pub fn store(self, stores: &Stores, value: &impl Serialize) -> Result<()> {
        let arguments = (
            self.key,
            serde_json::to_string(value)?,
            "PXAT",
            self.expires_at,
        );
        Ok(redis::cmd("SET")
            .arg(arguments)
            .exec(&mut *stores.redis()?)?)
    }
}
