//! A pool's configuration from a key in etcd.

mod client;
mod gateway;
mod messages;
mod settings;
mod watch;

use std::fmt;

use littlepool::Pool;
use reqwest::Url;

pub use self::settings::Reload;
pub use self::watch::Watcher;
use crate::{Error, Tls};

/// How to reach an etcd cluster. Nothing connects until [`watch_config`](Self::watch_config).
///
/// It speaks to the JSON gateway, which etcd 3.4 and later serve on their client port. A member that
/// starts from a `--config-file` may need `enable-grpc-gateway: true` in it.
///
/// ```
/// let etcd = littlepool_cluster::Etcd::new(["https://etcd-0:2379", "https://etcd-1:2379"])?
///     .password("shop", "hunter2");
/// assert!(!format!("{etcd:?}").contains("hunter2"));
/// # anyhow::Ok(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Etcd {
    /// Each is a scheme and an authority.
    endpoints: Vec<String>,
    login: Option<(String, String)>,
    tls: Option<Tls>,
}

impl Etcd {
    /// Takes the members' URLs, as `http://host:port` or `https://host:port`. When one fails, the
    /// next is tried.
    ///
    /// # Errors
    ///
    /// If there is none, or one is not such a URL.
    pub fn new(urls: impl IntoIterator<Item: AsRef<str>>) -> Result<Self, Error> {
        // The URL is not quoted, since a password may have been put in it.
        let parse = |(url, number): (_, usize)| {
            endpoint(AsRef::as_ref(&url)).ok_or_else(|| {
                Error::new(format!(
                    "etcd URL {number} must be http://host:port or https://host:port, \
                     with no path, user or password"
                ))
            })
        };
        let endpoints: Vec<_> = urls
            .into_iter()
            .zip(1..)
            .map(parse)
            .collect::<Result<_, _>>()?;
        if endpoints.is_empty() {
            return Err(Error::new("etcd needs at least one URL"));
        }
        Ok(Self {
            endpoints,
            login: None,
            tls: None,
        })
    }

    /// Logs in as this user, who needs only to read the key.
    pub fn password(mut self, user: &str, password: &str) -> Self {
        self.login = Some((user.to_owned(), password.to_owned()));
        self
    }

    /// Sets the certificates for `https://` URLs.
    ///
    /// While etcd has users, its gateway refuses a client certificate that has a common name.
    pub fn tls(mut self, tls: Tls) -> Self {
        self.tls = Some(tls);
        self
    }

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

fn endpoint(url: &str) -> Option<String> {
    let url = Url::parse(url).ok()?;
    let origin = url.origin().ascii_serialization();
    let is_bare = url.as_str() == format!("{origin}/");
    (is_bare && matches!(url.scheme(), "http" | "https")).then_some(origin)
}

impl fmt::Debug for Etcd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Etcd")
            .field("endpoints", &self.endpoints)
            .field("user", &self.login.as_ref().map(|(user, _)| user))
            .field("tls", &self.tls)
            .finish_non_exhaustive()
    }
}
