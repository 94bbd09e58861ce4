//! Prometheus, scraping the pods and evaluating `replicas.yml`.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use crate::cluster::{DEPLOYMENT, NAMESPACE};
use crate::http::Client;
use crate::process::{Process, free_addresses};

const SCRAPE_MILLISECONDS: u32 = 15_000;

pub struct Prometheus {
    client: Client,
    folder: PathBuf,
    targets: Vec<SocketAddr>,
    speed: u32,
    _server: Process,
}

impl Prometheus {
    pub fn start(folder: &Path, rules: &Path, speed: u32) -> Result<Self> {
        let text = fs::read_to_string(rules);
        let text = text.with_context(|| format!("cannot read {}", rules.display()))?;
        fs::write(folder.join("replicas.yml"), shorten(&text, speed))?;
        fs::write(folder.join("targets.json"), "[]")?;
        let interval = format!("{}ms", SCRAPE_MILLISECONDS / speed);
        let config = json!({
            "global": { "scrape_interval": interval, "evaluation_interval": interval },
            "rule_files": ["replicas.yml"],
            "scrape_configs": [{ "job_name": DEPLOYMENT, "file_sd_configs": [{ "files": ["targets.json"] }] }],
        });
        fs::write(folder.join("prometheus.yml"), config.to_string())?;
        let [address] = free_addresses()?;
        let arguments = format!(
            "--config.file prometheus.yml --storage.tsdb.path prometheus --web.listen-address {address}"
        );
        let mut server = Process::server(folder, "prometheus", &arguments)?;
        let client = Client::new(address);
        server.wait_until("Prometheus", || client.get("/api/v1/rules", &[]))?;
        Ok(Self {
            client,
            folder: folder.to_owned(),
            targets: Vec::new(),
            speed,
            _server: server,
        })
    }

    pub fn scrape(&mut self, targets: Vec<SocketAddr>) -> Result<()> {
        if targets != self.targets {
            let groups = json!([{ "targets": targets, "labels": { "namespace": NAMESPACE } }]);
            let draft = self.folder.join("targets.draft");
            fs::write(&draft, groups.to_string())?;
            fs::rename(draft, self.folder.join("targets.json"))?;
            self.targets = targets;
        }
        Ok(())
    }

    /// The value of the query's first series.
    pub fn query(&self, query: &str) -> Result<Option<f64>> {
        let query = shorten(query, self.speed);
        let answer = self.client.get("/api/v1/query", &[("query", &query)])?;
        let value = answer["data"]["result"][0]["value"][1].as_str();
        Ok(value.map(str::parse).transpose()?)
    }
}

/// Divides the ranges and offsets that are written in whole minutes.
fn shorten(promql: &str, speed: u32) -> String {
    (1..=60).fold(promql.to_owned(), |promql, minutes| {
        let short = 60 * minutes / speed;
        promql
            .replace(&format!("[{minutes}m]"), &format!("[{short}s]"))
            .replace(&format!("offset {minutes}m"), &format!("offset {short}s"))
    })
}
