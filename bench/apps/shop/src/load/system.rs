//! The shop's three processes, and a view of its servers from outside.

use std::env;
use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command};

use anyhow::{Context, Result, ensure};

use super::http::{Http, get};
use super::wait_until;
use crate::stores::Stores;
use crate::variable;
use crate::web::SETTINGS_KEY;

pub const PRODUCTS: i64 = 2_000;
pub const SETTINGS: &str = include_str!("../../pool.toml");

pub struct System {
    pub stores: Stores,
    pub shop: Http,
    /// Where `.ci/servers` keeps the servers' logs and process ids.
    pub folder: PathBuf,
    pub parts: Vec<Part>,
    metrics: Http,
}

/// It is killed when dropped.
pub struct Part {
    pub name: &'static str,
    command: Command,
    child: Child,
}

impl System {
    pub fn start() -> Result<Self> {
        let folder = PathBuf::from(variable("SERVERS_DIR")?);
        let stores = Stores::connect(4)?;
        stores.postgres()?.batch_execute(&format!(
            "{} CREATE EXTENSION pg_stat_statements;
             INSERT INTO products SELECT id, 100 + id % 50, 1000000 FROM generate_series(1, {PRODUCTS}) id",
            include_str!("../../schema.sql"),
        ))?;
        put_settings(SETTINGS)?;

        let port: u16 = variable("FIRST_FREE_PORT")?.parse()?;
        let [shop, metrics] = [port, port + 1].map(|port| format!("127.0.0.1:{port}"));
        let mut parts = Vec::new();
        for name in ["web", "relay", "points"] {
            let mut command = Command::new(env::current_exe()?);
            command
                .arg(name)
                .env("SHOP_ADDRESS", &shop)
                .env("METRICS_ADDRESS", &metrics);
            command.stderr(File::create(folder.join(format!("{name}.log")))?);
            parts.push(Part {
                name,
                child: command.spawn()?,
                command,
            });
        }
        let system = Self {
            stores,
            shop: Http::new(shop)?,
            folder,
            parts,
            metrics: Http::new(metrics)?,
        };
        wait_until("the shop is open", || system.is_open())?;
        Ok(system)
    }

    pub fn is_open(&self) -> Result<bool> {
        Ok(self.shop.send(get("/buyers/0/address"))?.status == 404)
    }

    pub fn execute(&self, sql: &str) -> Result<()> {
        Ok(self.stores.postgres()?.batch_execute(sql)?)
    }

    pub fn number(&self, sql: &str) -> Result<usize> {
        Ok(self
            .stores
            .postgres()?
            .query_one(sql, &[])?
            .try_get::<_, i64>(0)?
            .try_into()?)
    }

    /// How many statements that start so PostgreSQL has run, by its own count.
    pub fn queries(&self, start: &str) -> Result<usize> {
        self.number(&format!("SELECT coalesce(sum(calls), 0)::bigint FROM pg_stat_statements WHERE starts_with(query, '{start}')"))
    }

    /// Runs `during` while every query of the table hangs.
    pub fn with_table_locked<T>(
        &self,
        table: &str,
        during: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let mut database = self.stores.postgres()?;
        let mut transaction = database.transaction()?;
        transaction.batch_execute(&format!("LOCK TABLE {table}"))?;
        during()
    }

    pub fn stream_length(&self, stream: &str) -> Result<usize> {
        Ok(redis::cmd("XLEN")
            .arg(stream)
            .query(&mut *self.stores.redis()?)?)
    }

    /// The series `littlepool_lane_{name}`. `labels` are those after the lane's.
    pub fn lane_metric(&self, lane: &str, name: &str, labels: &str) -> Result<f64> {
        let series = format!("littlepool_lane_{name}{{pool=\"shop\",lane=\"{lane}\"{labels}}} ");
        let text = self.metrics.send(get("/metrics"))?.body;
        let value = text.lines().find_map(|line| line.strip_prefix(&series));
        Ok(value
            .with_context(|| format!("there is no {series}"))?
            .parse()?)
    }
}

pub fn put_settings(toml: &str) -> Result<()> {
    let mut etcdctl = Command::new("etcdctl");
    let output = etcdctl
        .args([
            "--endpoints",
            &variable("ETCD_URL")?,
            "put",
            SETTINGS_KEY,
            toml,
        ])
        .output();
    let output = output.context("cannot run etcdctl")?;
    ensure!(
        output.status.success(),
        "etcdctl: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

impl Part {
    /// As `kill -9` does.
    pub fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }

    pub fn restart_if_dead(&mut self) -> Result<()> {
        if self.child.try_wait()?.is_some() {
            self.child = self.command.spawn()?;
        }
        Ok(())
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        self.kill();
    }
}
