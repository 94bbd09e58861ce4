//! JSON over HTTP, to one server.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;
use ureq::http::Response;
use ureq::{Agent, Body};

pub struct Client {
    agent: Agent,
    address: SocketAddr,
}

impl Client {
    pub fn new(address: SocketAddr) -> Self {
        let config = Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_secs(60)));
        let agent = config.build().into();
        Self { agent, address }
    }

    pub fn get(&self, path: &str, query: &[(&str, &str)]) -> Result<Value> {
        let request = self.agent.get(self.url(path));
        read(path, request.query_pairs(query.iter().copied()).call()?)
    }

    pub fn post(&self, path: &str, body: &Value) -> Result<Value> {
        let request = self.agent.post(self.url(path));
        let request = request.content_type("application/json");
        read(path, request.send(body.to_string())?)
    }

    pub fn merge(&self, path: &str, body: &Value) -> Result<Value> {
        let request = self.agent.patch(self.url(path));
        let request = request.content_type("application/merge-patch+json");
        read(path, request.send(body.to_string())?)
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }
}

fn read(path: &str, mut response: Response<Body>) -> Result<Value> {
    let (status, text) = (response.status(), response.body_mut().read_to_string()?);
    ensure!(status.is_success(), "{path} answered {status}: {text}");
    Ok(text.parse()?)
}
