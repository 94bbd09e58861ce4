//! How to reach the members of an etcd cluster.

use std::fmt;

use reqwest::Url;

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
    pub(super) endpoints: Vec<String>,
    pub(super) login: Option<(String, String)>,
    pub(super) tls: Option<Tls>,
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
