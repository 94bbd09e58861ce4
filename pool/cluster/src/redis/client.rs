//! Asking Redis for a lease.

use std::error::Error as StdError;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use redis::{
    ClientTlsConfig, Connection, ConnectionAddr, ErrorKind, RedisError, Script, TlsCertificates,
};

use super::bucket::{Lease, TURN, time_for};
use super::{Quota, Redis};
use crate::Error;

/// Longer than a reply's timeout, since a login takes several round trips and nothing waits for it.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

/// The commands that a lease needs, as an ACL gives them.
const ACL: &str = "+evalsha +script|load +time +hmget +hlen +hset +expire";

/// The codes with which a server says that it cannot serve just now, as in a restart or a failover.
const PASSING_ERRORS: [&str; 8] = [
    "BUSY",
    "LOADING",
    "MASTERDOWN",
    "MISCONF",
    "NOREPLICAS",
    "NOSCRIPT",
    "OOM",
    "READONLY",
];

pub(super) struct Client {
    pub key: String,
    pub quota: Quota,
    server: redis::Client,
    timeout: Duration,
    script: Script,
    connection: Option<Connection>,
}

#[derive(PartialEq)]
pub(super) struct Failure {
    pub error: Error,
    /// Whether trying again cannot help until a setting changes.
    pub is_refusal: bool,
}

impl Client {
    pub(super) fn new(redis: &Redis, key: &str, quota: Quota) -> Result<Self, Error> {
        if redis.timeout.is_zero() {
            return Err(Error::new(
                "Redis's timeout is 0s, but must be longer than that",
            ));
        }
        if matches!(redis.server.addr(), ConnectionAddr::TcpTls { .. }) {
            // The redis crate uses the process's provider, and panics if it cannot choose one.
            _ = crate::tls::provider().install_default();
        }
        let server = match redis.tls.clone() {
            None => redis::Client::open(redis.server.clone()),
            Some(tls) => {
                let identity = |(client_cert, client_key)| ClientTlsConfig {
                    client_cert,
                    client_key,
                };
                let certificates = TlsCertificates {
                    client_tls: tls.client.map(identity),
                    root_cert: tls.roots,
                };
                redis::Client::build_with_tls(redis.server.clone(), certificates)
            }
        };
        Ok(Self {
            key: key.to_owned(),
            quota,
            server: server.map_err(|error| Error::new(error.to_string()))?,
            timeout: redis.timeout,
            script: Script::new(include_str!("lease.lua")),
            connection: None,
        })
    }

    /// Leases up to `wanted` tokens. With 0 it only proves that a lease could be had.
    pub(super) fn lease(&mut self, wanted: u64) -> Result<Lease, Failure> {
        self.invoke(wanted).map_err(|error| self.explain(&error))
    }

    /// The connection is kept only after a success, so a late reply is never read as the next one.
    fn invoke(&mut self, wanted: u64) -> Result<Lease, RedisError> {
        let mut connection = self.connection.take().map_or_else(|| self.connect(), Ok)?;
        let Quota {
            per_second, burst, ..
        } = self.quota;
        let most_on_credit = (per_second * TURN.as_secs_f64()).ceil().max(1.0);
        let (tokens, seconds): (u64, f64) = (self.script.key(&self.key))
            .arg((per_second, burst, wanted, most_on_credit))
            .invoke(&mut connection)?;
        self.connection = Some(connection);
        Ok(Lease {
            tokens,
            wait: time_for(seconds, 1.0),
        })
    }

    fn connect(&self) -> Result<Connection, RedisError> {
        let mut connection = self.server.get_connection_with_timeout(CONNECT_TIMEOUT)?;
        connection.set_read_timeout(Some(self.timeout))?;
        connection.set_write_timeout(Some(self.timeout))?;
        // Otherwise a user who may not load it would be refused only after the server's next restart.
        self.script.load(&mut connection)?;
        Ok(connection)
    }

    fn explain(&self, error: &RedisError) -> Failure {
        let (cause, is_refusal) = match (error.kind(), error.code()) {
            // The server's own words can quote the password.
            (ErrorKind::AuthenticationFailed, _) => {
                ("the user or the password was refused".to_owned(), true)
            }
            (_, Some("NOAUTH")) => ("it requires a password".to_owned(), true),
            (ErrorKind::InvalidClientConfig, _) | (_, Some("WRONGTYPE")) => {
                (error.to_string(), true)
            }
            (_, Some(_)) if is_passing(error) => (error.to_string(), false),
            // Each version words a command that is forbidden inside a script in its own way.
            (_, Some("NOPERM" | "ERR")) => {
                (format!("{error}; the user needs this key and {ACL}"), true)
            }
            (_, Some(_)) => (error.to_string(), true),
            _ if error.is_timeout() => ("it did not answer in time".to_owned(), false),
            _ => (error.to_string(), is_tls_failure(error)),
        };
        let address = self.server.get_connection_info().addr();
        let error = Error::new(format!("Redis at {address}, key {:?}: {cause}", self.key));
        Failure { error, is_refusal }
    }
}

/// Before version 7, Redis gives a script's errors the code `ERR`, and their own in the text.
fn is_passing(error: &RedisError) -> bool {
    let detail = error.detail().unwrap_or_default();
    let inner_codes = detail.split(' ').filter_map(|word| word.strip_prefix('-'));
    let mut codes = error.code().into_iter().chain(inner_codes);
    codes.any(|code| PASSING_ERRORS.contains(&code)) || detail.starts_with("max number of clients")
}

/// The redis crate wraps an I/O error in an `Arc`, and rustls's error is inside that.
fn is_tls_failure(error: &RedisError) -> bool {
    (error.source())
        .and_then(|cause| cause.downcast_ref::<Arc<dyn StdError + Send + Sync>>())
        .and_then(|cause| cause.downcast_ref::<io::Error>()?.get_ref())
        .is_some_and(|cause| cause.is::<rustls::Error>())
}
