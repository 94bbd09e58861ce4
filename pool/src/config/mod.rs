//! The settings of a pool, its lanes and its kinds in TOML, to build from, to apply, or to follow.
//!
//! ```
//! use littlepool::{Pool, config::Config};
//!
//! let config: Config = r#"
//!     [pool]
//!     workers = { min = 1, max = 64 }
//!     wait_target = "5ms"
//!
//!     [lanes.reports]
//!     max_running = 8
//! "#.parse()?;
//!
//! let pool = Pool::builder().name("app").build_from(&config)?;
//! assert_eq!(pool.stats().worker_range(), 1..=64);
//! # anyhow::Ok(())
//! ```
//!
//! The keys are the methods of [`Builder`] and [`LaneBuilder`](crate::LaneBuilder), and
//! `docs/configuration.md` lists them. As with a lane's builder, the settings given are applied and
//! the others are kept. So deleting a key or a lane changes nothing in a running pool, and neither
//! does the missing end of a half-written file. To lift a limit, set it to `"none"`.
//!
//! A lane's own table wins over its builder, which wins over the defaults in `[lanes."*"]`.

mod changes;
mod embedded;
mod error;
mod file;
mod format;
mod keys;
mod watch;

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use self::changes::Changes;
pub use self::error::ConfigError;
pub use self::watch::{Reload, Watcher};
use crate::lane::LaneSettings;
use crate::scheduler::{PoolSettings, launch, observe};
use crate::{Builder, Pool, SetupError, clock};

/// Settings that have been read and checked. Get them from [`load`](Self::load) or [`str::parse`].
///
/// It can also be a field of your own serde type. That field's table holds the pool's keys,
/// `lanes` and `kinds`, or else what a whole file would.
///
/// ```
/// #[derive(serde::Deserialize)]
/// struct Settings {
///     port: u16,
///     #[serde(default)]
///     pool: littlepool::config::Config,
/// }
///
/// let settings: Settings = toml::from_str(r#"
///     port = 8080
///
///     [pool]
///     workers = { min = 1, max = 64 }
///     lanes.reports.max_running = 8
/// "#)?;
/// let pool = littlepool::Pool::builder().build_from(&settings.pool)?;
/// assert_eq!(pool.stats().worker_range(), 1..=64);
/// # anyhow::Ok(())
/// ```
#[derive(Clone, Default)]
pub struct Config {
    pool: Changes<PoolSettings>,
    lanes: Vec<(String, Changes<LaneSettings>)>,
    lane_defaults: Option<Changes<LaneSettings>>,
    /// Each kind's `max_running`.
    kinds: Vec<(String, Option<usize>)>,
    /// The dotted names of all that it sets.
    pub(crate) keys: BTreeSet<String>,
}

impl Config {
    /// Reads a file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is over 1 MiB, is empty or is not valid.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        file::read(path)
            .and_then(|text| text.parse())
            .map_err(|error| error.in_file(path))
    }

    fn apply_to_lanes_and_kinds(&self, pool: &Pool) {
        let (shared, now) = (pool.shared(), clock::now());
        let mut lanes = shared.lanes();
        for (name, changes) in &self.lanes {
            let key = lanes.find_or_create(name, || observe::worker_time(shared, now), now);
            lanes.configure_from_file(key.id, &changes.for_lanes(), now);
        }
        // Last, so that no lane has a default for a moment that its own table overrides.
        if let Some(defaults) = &self.lane_defaults {
            lanes.configure_defaults(&defaults.for_lanes(), now);
        }
        drop(lanes);
        for (name, max_running) in &self.kinds {
            pool.limit_kind(name, *max_running);
        }
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("keys", &self.keys)
            .finish_non_exhaustive()
    }
}

impl Builder {
    /// Like [`build`](Self::build), but `config` overrides these settings and adds its lanes.
    ///
    /// # Errors
    ///
    /// As for [`build`](Self::build).
    pub fn build_from(mut self, config: &Config) -> Result<Pool, SetupError> {
        config.pool.apply(&mut self.settings);
        self.build()
            .inspect(|pool| config.apply_to_lanes_and_kinds(pool))
    }
}

impl Pool {
    /// Applies the settings that `config` gives, and keeps the others.
    ///
    /// Its lanes are created if need be, and are not forgotten when unused. A setting that stays the
    /// same keeps its state, so applying a configuration again refills no rate limit.
    ///
    /// ```
    /// let pool = littlepool::Pool::new();
    /// pool.apply_config(&"lanes.advice.switched_off = true".parse()?);
    /// assert!(pool.lane("advice").build()?.is_switched_off());
    /// # anyhow::Ok(())
    /// ```
    pub fn apply_config(&self, config: &Config) {
        let applied = launch::configure(self.shared(), |settings| config.pool.apply(settings));
        applied.expect("each setting was checked when it was read, and none depends on another");
        config.apply_to_lanes_and_kinds(self);
    }
}
