//! A pool's configuration from a key in etcd.

mod client;
mod gateway;
mod members;
mod messages;
mod settings;
mod watch;

use littlepool::Pool;

pub use self::members::Etcd;
pub use self::settings::Reload;
pub use self::watch::Watcher;
use crate::Error;

impl Etcd {
    /// [Applies](Pool::apply_config) the key's TOML now, and again at each change.
    ///
    /// `on_reload` is called once for each change, and once for each cause of an outage. A value
    /// that is bad or deleted changes nothing, and the watch continues. After an outage it applies,
    /// in order, every value that etcd still has.
    ///
    /// The call blocks for the first value. The watch does not keep the pool alive.
    ///
    /// ```no_run
    /// let pool = littlepool::Pool::new();
    /// let etcd = littlepool_cluster::Etcd::new(["http://etcd.internal:2379"])?;
    /// let _watcher = etcd.watch_config(&pool, "shop/pool.toml", |result| match result {
    ///     Ok(reload) => eprintln!("{reload}"),
    ///     Err(error) => eprintln!("{error}"),
    /// })?;
    /// # anyhow::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// If no member answers within 5 s, access is refused, or the value is missing or bad. The pool
    /// is then unchanged.
    pub fn watch_config(
        &self,
        pool: &Pool,
        key: &str,
        on_reload: impl FnMut(Result<Reload, Error>) + Send + 'static,
    ) -> Result<Watcher, Error> {
        if key.is_empty() {
            return Err(Error::new("an etcd key must not be empty"));
        }
        watch::start(self.clone(), pool, key, Box::new(on_reload))
    }
}
