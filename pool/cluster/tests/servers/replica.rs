//! A process that offers tasks to one lane, and prints each outcome and its whole log.

use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{self, Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, thread};

use anyhow::{Context, Result};
use littlepool::Pool;
use littlepool_cluster::{Etcd, Quota, Redis, Tls};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::server::{HTTP, free_port};
use crate::{PATIENCE, variable, wait_until};

/// The variable that makes the test program a replica.
pub const SETTINGS: &str = "REPLICA_SETTINGS";

/// The fallback of four is far from the shared rate, so that a count tells which was in force.
pub const QUOTA: Quota = Quota {
    per_second: 1_000.0,
    burst: 100,
    fallback_per_second: 100.0,
};

#[derive(Clone, Deserialize, Serialize)]
pub struct Settings {
    #[serde(with = "QuotaFields")]
    pub quota: Quota,
    pub timeout: Duration,
    /// Of each task.
    pub cost: u64,
    pub redis: Option<String>,
    pub etcd: Option<String>,
    pub key: String,
    pub offered_per_second: f64,
    /// That of the user `app`.
    pub password: Option<String>,
    pub certificates: Option<PathBuf>,
}

#[derive(Deserialize, Serialize)]
#[serde(remote = "Quota")]
struct QuotaFields {
    per_second: f64,
    burst: u64,
    fallback_per_second: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            quota: QUOTA,
            // A busy machine must not start the fallback.
            timeout: PATIENCE,
            cost: 1,
            redis: None,
            etcd: None,
            key: "key".to_owned(),
            offered_per_second: 200.0,
            password: None,
            certificates: None,
        }
    }
}

/// Trusts `ca.pem` in this folder, and presents `client.pem`.
pub fn tls_from(folder: &Path) -> Result<Tls> {
    let read = |name| fs::read(folder.join(name));
    Ok(Tls::new()
        .root_certificates(read("ca.pem")?)?
        .client_certificate(read("client.pem")?, read("client.key")?)?)
}

/// The time by a clock that all processes share.
pub fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().expect("it is after 1970")
}

pub fn run(settings: &Settings) -> Result<()> {
    // It must not outlive a test program that is killed.
    thread::spawn(|| {
        _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(0)
    });
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .init();
    let metrics = littlepool_metrics::serve(variable("METRICS_ADDRESS")?.as_str())?;
    let tls = settings.certificates.as_deref().map(tls_from).transpose()?;
    let pool = Pool::new();
    let mut lane = pool.lane("work");
    macro_rules! log_in {
        ($server:expr) => {{
            let mut server = $server;
            if let Some(password) = &settings.password {
                server = server.password("app", password);
            }
            if let Some(tls) = &tls {
                server = server.tls(tls.clone());
            }
            println!("{server:?}");
            server
        }};
    }
    if let Some(url) = &settings.redis {
        let redis = log_in!(Redis::new(url)?).timeout(settings.timeout);
        lane = lane.rate_limit(redis.rate_limit(&settings.key, settings.quota)?);
    }
    let mut _watcher = None;
    if let Some(url) = &settings.etcd {
        _watcher = Some(
            log_in!(Etcd::new([url])?)
                .watch_config(&pool, &settings.key, |news| println!("{news:?}"))?,
        );
    }
    println!("{lane:?} {_watcher:?}");
    let lane = lane.build()?;
    println!("ready http://{}", metrics.local_addr());

    let mut due = Instant::now();
    loop {
        let outcome = lane.task().cost(settings.cost).execute(|| ()).map_or_else(
            |refusal| format!("{:?}", refusal.reason()),
            |()| "Accepted".to_owned(),
        );
        println!("{outcome} {}", now().as_micros());
        due += Duration::from_secs_f64(1.0 / settings.offered_per_second);
        thread::sleep(due.saturating_duration_since(Instant::now()));
    }
}

/// The test's side. It is killed when dropped.
pub struct Replica {
    child: Child,
    lines: Arc<Mutex<Vec<String>>>,
}

impl Replica {
    pub fn start(settings: &Settings) -> Result<Self> {
        let (output, writer) = io::pipe()?;
        let child = Command::new(env::current_exe()?)
            .env(SETTINGS, serde_json::to_string(settings)?)
            .env("METRICS_ADDRESS", format!("127.0.0.1:{}", free_port()?))
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let replica = Self {
            child,
            lines: Arc::default(),
        };
        let lines = Arc::clone(&replica.lines);
        thread::spawn(move || {
            BufReader::new(output)
                .lines()
                .map_while(Result::ok)
                .for_each(|line| lines.lock().push(line))
        });
        wait_until("a replica is ready", || {
            !replica.values_of("ready").is_empty()
        })
        .with_context(|| replica.output())?;
        Ok(replica)
    }

    pub fn output(&self) -> String {
        self.lines.lock().join("\n")
    }

    /// When tasks had this outcome: `Accepted`, or a `Reason`.
    pub fn times_of(&self, outcome: &str) -> impl Iterator<Item = Duration> + use<> {
        self.values_of(outcome)
            .into_iter()
            .filter_map(|micros| micros.parse().ok())
            .map(Duration::from_micros)
    }

    pub fn count(&self, outcome: &str, span: &Range<Duration>) -> usize {
        self.times_of(outcome)
            .filter(|time| span.contains(time))
            .count()
    }

    /// Scrapes the series `littlepool_cluster_{name}`.
    pub fn metric(&self, name: &str) -> Option<f64> {
        let url = format!("{}/metrics", self.values_of("ready")[0]);
        let text = HTTP.get(url).send().ok()?.text().ok()?;
        let line = text
            .lines()
            .find(|line| line.starts_with(&format!("littlepool_cluster_{name}{{key=")))?;
        line.rsplit_once(' ')?.1.parse().ok()
    }

    pub fn wait_for_metric(&self, name: &str, value: f64) -> Result<()> {
        wait_until(&format!("{name} is {value}"), || {
            self.metric(name) == Some(value)
        })
    }

    pub fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }

    fn values_of(&self, word: &str) -> Vec<String> {
        let lines = self.lines.lock();
        lines
            .iter()
            .filter_map(|line| Some(line.strip_prefix(word)?.strip_prefix(' ')?.to_owned()))
            .collect()
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.kill();
    }
}
