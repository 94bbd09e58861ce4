//! Stands in for the kubelet and a Service: runs a process for each pod, and shares requests among them.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use serde_json::json;

use crate::cluster::NAMESPACE;
use crate::http::Client;
use crate::process::Process;

/// The standard input of each ready pod, by name.
#[derive(Clone, Default)]
pub struct Service(Arc<Mutex<BTreeMap<String, ChildStdin>>>);

impl Service {
    /// Sends a request to the pod whose turn it is.
    pub fn request(&self, number: usize) {
        let pods = self.0.lock();
        if let Some(mut pod) = pods.values().nth(number % pods.len().max(1)) {
            // `Kubelet::sync` reports a pod that has died.
            _ = pod.write_all(b"\n");
        }
    }
}

struct Pod {
    process: Process,
    metrics: SocketAddr,
}

pub struct Kubelet {
    pub service: Service,
    dependency: SocketAddr,
    pods: BTreeMap<String, Pod>,
}

impl Kubelet {
    pub fn new(dependency: SocketAddr) -> Self {
        Self {
            service: Service::default(),
            dependency,
            pods: BTreeMap::new(),
        }
    }

    /// Where the ready pods serve their metrics.
    pub fn targets(&self) -> Vec<SocketAddr> {
        let ready = self.service.0.lock();
        ready.keys().map(|name| self.pods[name].metrics).collect()
    }

    pub fn sync(&mut self, api: &Client) -> Result<()> {
        let path = format!("/api/v1/namespaces/{NAMESPACE}/pods");
        let listed = api.get(&path, &[])?;
        let listed = listed["items"].as_array().into_iter().flatten();
        let names = Vec::from_iter(listed.filter_map(|pod| pod["metadata"]["name"].as_str()));

        // At the end of its input a pod finishes its queue and exits.
        (self.service.0.lock()).retain(|name, _| names.contains(&name.as_str()));
        let has_ended = |_: &_, pod: &mut Pod| !matches!(pod.process.0.try_wait(), Ok(None));
        for (name, _) in self.pods.extract_if(.., has_ended) {
            if names.contains(&name.as_str()) {
                bail!("pod {name} ended by itself");
            }
        }
        for name in names {
            if !self.pods.contains_key(name) {
                self.start(name)?;
                let ready =
                    json!([{ "type": "Ready", "status": "True", "lastTransitionTime": now() }]);
                let status = json!({ "status": { "phase": "Running", "conditions": ready } });
                api.merge(&format!("{path}/{name}/status"), &status)?;
            }
        }
        Ok(())
    }

    fn start(&mut self, name: &str) -> Result<()> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["--replica", &self.dependency.to_string()]);
        let mut process = Process::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let (input, output) =
            (process.0.stdin.take().zip(process.0.stdout.take())).context("both were piped")?;
        let metrics = BufReader::new(output).lines().next();
        let metrics = metrics.with_context(|| format!("pod {name} did not start"))??;
        let metrics = metrics.parse()?;
        self.pods.insert(name.to_owned(), Pod { process, metrics });
        self.service.0.lock().insert(name.to_owned(), input);
        Ok(())
    }
}

fn now() -> String {
    humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string()
}
