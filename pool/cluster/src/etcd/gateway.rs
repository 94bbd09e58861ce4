//! Calls to etcd's JSON gateway. Its gRPC clients need `protoc` to build.

use std::error::Error as StdError;
use std::io::{self, BufRead, BufReader};
use std::iter;
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::{Client, Response};
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::redirect::Policy;
use serde::de::DeserializeOwned;

use super::Etcd;
use super::messages::{Status, WatchLine, WatchResponse};
use crate::Error;

/// The longest wait for a reply, and for each line of a watch.
const TIMEOUT: Duration = Duration::from_secs(5);

const NO_GATEWAY: &str = "it has no JSON gateway (404 Not Found); use a client URL of etcd 3.4 or \
    later, and set `enable-grpc-gateway: true`, which is off when etcd 3.4 starts from a --config-file";

pub(super) enum Failure {
    Unavailable(String),
    /// etcd understood the request, and said no.
    Refused(String),
}

pub(super) struct Gateway(Client);

impl Gateway {
    pub(super) fn new(etcd: &Etcd) -> Result<Self, Error> {
        let is_secure = |url: &String| url.starts_with("https:");
        if etcd.tls.is_some() && !etcd.endpoints.iter().all(is_secure) {
            return Err(Error::new(
                "etcd was given certificates, so its URLs must be https://",
            ));
        }
        let client = Client::builder()
            .tls_backend_preconfigured(etcd.tls.clone().unwrap_or_default().client_config()?)
            .timeout(TIMEOUT)
            // A password goes only to the members that the user named.
            .no_proxy()
            .redirect(Policy::none())
            .build();
        let failed = |error| format!("could not start etcd's client: {}", causes(&error));
        Ok(Self(client.map_err(|error| Error::new(failed(error)))?))
    }

    pub(super) fn post(
        &self,
        url: &str,
        token: Option<&str>,
        json: &serde_json::Value,
    ) -> Result<Reply, Failure> {
        // A member that is cut off from its cluster then ends a watch, where it would stay silent.
        let mut request = self.0.post(url).header("grpc-metadata-hasleader", "true");
        if let Some(token) = token {
            let mut token = HeaderValue::from_str(token).map_err(|_| not_etcd())?;
            token.set_sensitive(true);
            request = request.header(AUTHORIZATION, token);
        }
        let response = request.body(json.to_string()).send()?;
        let status = response.status();
        if status.is_success() {
            return Ok(Reply(response));
        }
        // Other bodies are left out: a proxy's error page can quote the request.
        let message = Reply(response).json().map_or_else(
            |_| match status {
                StatusCode::NOT_FOUND => NO_GATEWAY.to_owned(),
                _ => format!("its JSON gateway answered {status}"),
            },
            |Status { message }| message,
        );
        // Early releases of etcd 3.4 refuse an outdated token with a 500.
        let is_refusal = status.is_client_error() || status == StatusCode::INTERNAL_SERVER_ERROR;
        Err(match is_refusal {
            true => Failure::Refused(message),
            false => Failure::Unavailable(message),
        })
    }
}

pub(super) struct Reply(Response);

impl Reply {
    pub(super) fn json<T: DeserializeOwned>(self) -> Result<T, Failure> {
        serde_json::from_slice(&self.0.bytes()?).map_err(|_| not_etcd())
    }

    /// It ends at a silence, since a connection that has died looks like a key that is quiet.
    pub(super) fn watch_responses(self) -> impl Iterator<Item = Result<WatchResponse, Failure>> {
        let is_silence = |error: &io::Error| {
            let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
            cause.is_some_and(reqwest::Error::is_timeout)
        };
        let mut lines = BufReader::new(self.0).lines();
        iter::from_fn(move || {
            Some(match lines.next() {
                Some(Ok(line)) => match serde_json::from_str(&line) {
                    Ok(WatchLine::Result(response)) => Ok(response),
                    Ok(WatchLine::Error(status)) => Err(Failure::Unavailable(status.message)),
                    Err(_) => Err(not_etcd()),
                },
                Some(Err(error)) if is_silence(&error) => return None,
                Some(Err(error)) => Err(Failure::Unavailable(causes(&error))),
                None => Err(Failure::Unavailable("it ended the watch".to_owned())),
            })
        })
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::Unavailable(match error.is_timeout() {
            true => format!("it did not answer within {TIMEOUT:?}"),
            false => causes(&error.without_url()),
        })
    }
}

/// The parser's own error is left out, since it can quote a token.
fn not_etcd() -> Failure {
    Failure::Unavailable("its reply is not etcd's JSON".to_owned())
}

fn causes(error: &(dyn StdError + 'static)) -> String {
    let chain = iter::successors(Some(error), |&error| error.source());
    Vec::from_iter(chain.map(ToString::to_string)).join(": ")
}
