//! Reading a configuration from inside another document, in any of serde's formats.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Table;

use super::{Config, format};

/// The tables that may stand beside the pool's own keys.
const SIBLINGS: [&str; 2] = ["lanes", "kinds"];

impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut document = Table::deserialize(deserializer)?;
        let is_bare = !document.contains_key("pool");
        if is_bare {
            let siblings = SIBLINGS.map(|name| document.remove_entry(name));
            let pool = ("pool".to_owned(), document.into());
            document = siblings.into_iter().flatten().chain([pool]).collect();
        }
        // As text it passes the same checks as a file, whose faults are found by their place.
        let text = toml::to_string(&document).map_err(Error::custom)?;
        format::parse(&text).map_err(|fault| match fault.key.as_deref() {
            Some(key) => {
                let as_written = key.strip_prefix("pool.").filter(|_| is_bare).unwrap_or(key);
                Error::custom(format!("{as_written}: {}", fault.message))
            }
            None => Error::custom(fault.message),
        })
    }
}
