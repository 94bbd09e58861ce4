//! Registering a pool.

use littlepool::Pool;

use crate::options::Options;
use crate::registry;

/// Exports a pool: to the app's [`metrics`] recorder, to `serve` and to [`render`](crate::render).
///
/// The last two export the global pool without this call, once it is in use.
/// The recorder may be of `metrics` 0.24 or 0.25, and be installed before or after this.
///
/// The pool is not kept alive, and is exported until its last handle is dropped. Its `pool` label is
/// its name; while another registered pool has that label, it is `name#2`, `name#3` and so on. A
/// label is at most 256 bytes long. Registering a pool again only replaces its [`Options`].
///
/// ```
/// let pool = littlepool::Pool::builder().name("db").build()?;
/// littlepool_metrics::register(&pool);
/// assert!(littlepool_metrics::render().contains(r#"littlepool_workers{pool="db"} 1"#));
/// # Ok::<(), littlepool::SetupError>(())
/// ```
///
/// # Panics
///
/// If the system cannot start the one thread that samples all registered pools.
pub fn register(pool: &Pool) {
    Options::new().register(pool);
}

impl Options {
    /// [`register`] with these options.
    ///
    /// # Panics
    ///
    /// As for [`register`].
    pub fn register(&self, pool: &Pool) {
        registry::add(pool, self.clone());
    }
}
