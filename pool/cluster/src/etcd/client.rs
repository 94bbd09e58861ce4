//! Reading and watching one key, at one member at a time.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::Etcd;
use super::gateway::{Failure, Gateway, Reply};
use super::messages::{AuthenticateResponse, RangeResponse, WatchResponse};
use crate::Error;

/// The revision that stands for the newest.
pub(super) const LATEST: u64 = 0;

pub(super) struct Client {
    /// The first endpoint is the one in use.
    etcd: Etcd,
    key: String,
    gateway: Gateway,
    token: Option<String>,
}

impl Client {
    pub(super) fn new(etcd: Etcd, key: &str) -> Result<Self, Error> {
        Ok(Self {
            gateway: Gateway::new(&etcd)?,
            etcd,
            key: BASE64_STANDARD.encode(key),
            token: None,
        })
    }

    /// Tries each member once.
    pub(super) fn read_from_any(&mut self) -> Result<RangeResponse, Error> {
        let mut errors = Vec::new();
        for _ in 0..self.etcd.endpoints.len() {
            match self.read(LATEST) {
                Ok(response) => return Ok(response),
                Err(failure) => errors.push(self.leave_member(failure).to_string()),
            }
        }
        Err(Error::new(errors.join("; ")))
    }

    pub(super) fn read(&mut self, revision: u64) -> Result<RangeResponse, Failure> {
        let request = json!({ "key": self.key, "revision": revision.to_string() });
        // A token expires, and does not outlast a restart or a change of permissions.
        if self.token.is_some() {
            match self.post("kv/range", &request) {
                Err(Failure::Refused(_)) => self.token = None,
                reply => return reply?.json(),
            }
        }
        self.token = self.authenticate()?;
        self.post("kv/range", &request)?.json()
    }

    /// It uses the token of the last [`read`](Self::read).
    pub(super) fn watch(
        &self,
        first_revision: u64,
    ) -> Result<impl Iterator<Item = Result<WatchResponse, Failure>> + use<>, Failure> {
        let create = json!({ "key": self.key, "start_revision": first_revision.to_string() });
        let reply = self.post("watch", &json!({ "create_request": create }))?;
        Ok(reply.watch_responses())
    }

    /// Names the member that failed, and turns to the next.
    pub(super) fn leave_member(&mut self, failure: Failure) -> Error {
        let (Failure::Unavailable(cause) | Failure::Refused(cause)) = failure;
        let error = Error::new(format!("etcd at {}: {cause}", self.etcd.endpoints[0]));
        self.etcd.endpoints.rotate_left(1);
        // A restored etcd hangs on a token from its future, where it refuses other bad ones.
        self.token = None;
        error
    }

    fn authenticate(&self) -> Result<Option<String>, Failure> {
        let Some((name, password)) = &self.etcd.login else {
            return Ok(None);
        };
        let request = json!({ "name": name, "password": password });
        match self.post("auth/authenticate", &request) {
            Ok(reply) => Ok(Some(reply.json::<AuthenticateResponse>()?.token)),
            // So clients can be given their passwords before the cluster asks for them.
            Err(Failure::Refused(cause)) if cause.ends_with("authentication is not enabled") => {
                Ok(None)
            }
            Err(failure) => Err(failure),
        }
    }

    fn post(&self, method: &str, request: &Value) -> Result<Reply, Failure> {
        let url = format!("{}/v3/{method}", self.etcd.endpoints[0]);
        self.gateway.post(&url, self.token.as_deref(), request)
    }
}
