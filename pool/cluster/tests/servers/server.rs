//! Servers of a test's own, on loopback.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};
use std::thread::{self, ScopedJoinHandle};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::blocking::Client;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{variable, wait_until};

/// It is killed when dropped.
pub struct Server {
    pub port: u16,
    command: Command,
    /// What it logs once it serves.
    ready: &'static str,
    child: Option<Child>,
    folder: TempDir,
}

impl Server {
    pub fn redis() -> Result<Self> {
        Self::redis_with(|port| format!("--port {port}"))
    }

    pub fn redis_with(flags: impl Fn(u16) -> String) -> Result<Self> {
        let port = free_port()?;
        Self::launch(
            port,
            &format!("redis-server --bind 127.0.0.1 {}", flags(port)),
            "Ready to accept",
        )
    }

    pub fn etcd() -> Result<Self> {
        Self::etcd_with("http", "")
    }

    pub fn etcd_with(scheme: &str, flags: &str) -> Result<Self> {
        Ok(Self::etcd_cluster(1, scheme, flags)?.remove(0))
    }

    pub fn etcd_cluster(members: usize, scheme: &str, flags: &str) -> Result<Vec<Self>> {
        let peer = |number| Ok((format!("m{number}"), url("http", free_port()?)));
        let peers: Vec<_> = (0..members).map(peer).collect::<Result<_>>()?;
        let all = Vec::from_iter(peers.iter().map(|(name, url)| format!("{name}={url}"))).join(",");
        let member = |(name, peer): &(String, String)| {
            let port = free_port()?;
            let client = url(scheme, port);
            let line = format!(
                "etcd --name {name} --data-dir data --initial-cluster {all} \
                 --listen-client-urls {client} --advertise-client-urls {client} \
                 --listen-peer-urls {peer} --initial-advertise-peer-urls {peer} \
                 --heartbeat-interval 50 --election-timeout 500 --bcrypt-cost 4 --logger zap {flags}"
            );
            Self::launch(port, &line, "serving client traffic")
        };
        // None is ready until most of them run.
        thread::scope(|scope| {
            let starts = Vec::from_iter(peers.iter().map(|peer| scope.spawn(|| member(peer))));
            let join = |start: ScopedJoinHandle<_>| start.join().expect("it does not panic");
            starts.into_iter().map(join).collect()
        })
    }

    fn launch(port: u16, line: &str, ready: &'static str) -> Result<Self> {
        let folder = TempDir::new()?;
        let mut server = Self {
            port,
            command: command(line, folder.path()),
            ready,
            child: None,
            folder,
        };
        server.start()?;
        Ok(server)
    }

    pub fn start(&mut self) -> Result<()> {
        let path = self.folder.path().join("log");
        let log = File::create(&path)?;
        let child = self.command.stdout(log.try_clone()?).stderr(log).spawn();
        self.child =
            Some(child.with_context(|| format!("cannot run {:?}", self.command.get_program()))?);
        let text = || fs::read_to_string(&path).unwrap_or_default();
        wait_until("the server is ready", || text().contains(self.ready)).with_context(text)
    }

    /// As `kill -9` does.
    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            _ = child.kill();
            _ = child.wait();
        }
    }

    pub fn erase_data(&self) -> Result<()> {
        Ok(fs::remove_dir_all(self.folder.path().join("data"))?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

/// From a range that the system does not assign, so no client takes a stopped server's port.
pub fn free_port() -> Result<u16> {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    Ok(variable("FIRST_FREE_PORT")?.parse::<u16>()? + TAKEN.fetch_add(1, Relaxed))
}

fn command(line: &str, folder: &Path) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().expect("a program"));
    command.args(words).current_dir(folder);
    command
}

/// Runs a program whose arguments have no spaces.
pub fn run(line: &str, folder: &Path) -> Result<()> {
    let output = command(line, folder)
        .output()
        .with_context(|| format!("cannot run {line}"))?;
    ensure!(
        output.status.success(),
        "{line}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

pub fn url(scheme: &str, port: u16) -> String {
    format!("{scheme}://127.0.0.1:{port}")
}

pub static HTTP: LazyLock<Client> = LazyLock::new(|| {
    #[allow(deprecated, reason = "the crate uses ring")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = rustls::ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .expect("ring has them")
        .with_root_certificates(rustls::RootCertStore::empty())
        .with_no_client_auth();
    let client = Client::builder().tls_backend_preconfigured(tls).no_proxy();
    client.pool_max_idle_per_host(0).build().expect("a client")
});

/// Returns etcd's revision after the request.
pub fn etcd_call(url: &str, method: &str, request: &Value) -> Result<u64> {
    let call = HTTP.post(format!("{url}/v3/kv/{method}"));
    let response = call.body(request.to_string()).send()?;
    let reply: Value = response.error_for_status()?.text()?.parse()?;
    Ok(reply["header"]["revision"]
        .as_str()
        .context("no revision")?
        .parse()?)
}

pub fn put(url: &str, key: &str, value: impl AsRef<[u8]>) -> Result<u64> {
    etcd_call(
        url,
        "put",
        &json!({ "key": BASE64_STANDARD.encode(key), "value": BASE64_STANDARD.encode(value) }),
    )
}
