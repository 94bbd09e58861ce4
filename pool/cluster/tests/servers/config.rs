//! A configuration watched in etcd.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use littlepool::Pool;
use littlepool_cluster::{Error, Etcd, Reload, Watcher};
use serde_json::json;

use crate::proxy::Proxy;
use crate::replica::{Replica, Settings, now};
use crate::server::{Server, etcd_call, put, url};
use crate::{PATIENCE, variable, wait_until};

/// A pool that follows a key.
struct Follower {
    pool: Pool,
    news: Receiver<Result<Reload, Error>>,
    _watcher: Watcher,
}

impl Follower {
    fn start(urls: &[&str], key: &str) -> Result<Self> {
        let (pool, (send, news)) = (Pool::new(), mpsc::channel());
        let _watcher =
            Etcd::new(urls)?.watch_config(&pool, key, move |result| _ = send.send(result))?;
        Ok(Self {
            pool,
            news,
            _watcher,
        })
    }

    fn next_error(&self) -> Result<String> {
        let news = self.news.recv_timeout(PATIENCE)?;
        news.map_or_else(
            |error| Ok(error.to_string()),
            |reload| Err(anyhow!("unexpected: {reload}")),
        )
    }

    /// The revisions applied, up to this one.
    fn applied_until(&self, last: u64) -> Result<Vec<u64>> {
        let mut revisions = Vec::new();
        while revisions.last() != Some(&last) {
            revisions.extend(
                self.news
                    .recv_timeout(PATIENCE)?
                    .map(|reload| reload.revision()),
            );
        }
        Ok(revisions)
    }

    fn lanes_off(&self) -> Vec<String> {
        let lanes = self
            .pool
            .lanes()
            .into_iter()
            .filter(|lane| lane.is_switched_off());
        let mut names = Vec::from_iter(lanes.map(|lane| lane.name().to_owned()));
        names.sort();
        names
    }
}

fn off(lane: &str) -> String {
    format!("lanes.{lane}.switched_off = true")
}

/// The time is from etcd's acknowledgement, which waits for its disk, until the slowest process
/// has refused or accepted a task.
pub fn a_switch_reaches_four_processes_within_a_second() -> Result<()> {
    let etcd = variable("ETCD_URL")?;
    put(&etcd, "switch", "[pool]")?;
    let settings = Settings {
        etcd: Some(etcd.clone()),
        key: "switch".to_owned(),
        offered_per_second: 500.0,
        ..Settings::default()
    };
    let replicas: Vec<_> = (0..4)
        .map(|_| Replica::start(&settings))
        .collect::<Result<_>>()?;
    let (mut slowest, mut revision) = (Duration::ZERO, 0);
    for (is_off, outcome) in [(true, "SwitchedOff"), (false, "Accepted")].repeat(10) {
        let start = now();
        revision = put(
            &etcd,
            "switch",
            format!("lanes.work.switched_off = {is_off}"),
        )?;
        let written = now();
        for replica in &replicas {
            let first = || replica.times_of(outcome).find(|&time| time > start);
            wait_until("the switch arrives", || first().is_some())?;
            slowest = slowest.max(first().unwrap_or(Duration::MAX).saturating_sub(written));
        }
    }
    println!("the slowest of 20 switches reached four processes in {slowest:.1?}");
    ensure!(slowest < Duration::from_secs(1));

    put(&etcd, "switch", "[")?;
    for replica in &replicas {
        replica.wait_for_metric("config_rejected", 1.0)?;
        replica.wait_for_metric("config_revision", revision as f64)?;
        replica.wait_for_metric("config_connected", 1.0)?;
    }
    put(&etcd, "switch", "[pool]")?;
    replicas[0].wait_for_metric("config_rejected", 0.0)
}

pub fn a_bad_value_changes_nothing_and_is_reported() -> Result<()> {
    let etcd = variable("ETCD_URL")?;
    let refusal = || {
        Follower::start(&[&etcd], "bad")
            .err()
            .map(|error| error.to_string())
            .unwrap_or_default()
    };
    ensure!(refusal() == r#"etcd key "bad" does not exist"#);
    put(&etcd, "bad", "[")?;
    ensure!(refusal().contains("not TOML"));

    put(
        &etcd,
        "bad",
        format!("\u{feff}pool.wait_target = '5ms'\r\n{}\r\n", off("'a.b'")),
    )?;
    let follower = Follower::start(&[&etcd], "bad")?;
    let half_good = format!("{}\nlanes.c.max_running = 0", off("c"));
    let huge = format!("{}\n#{}", off("c"), "x".repeat(1 << 20));
    for (value, words) in [
        (half_good.as_bytes(), "line 2: lanes.c.max_running: "),
        (b"lanes.c.switched_of = true", "switched_of"),
        (b"", "empty"),
        (b"\xff\xfe", "UTF-8"),
        (huge.as_bytes(), "over the limit"),
    ] {
        let revision = put(&etcd, "bad", value)?;
        let error = follower.next_error()?;
        ensure!(
            error.contains(words) && error.contains(&format!("revision {revision}: ")),
            "{error}"
        );
    }
    etcd_call(
        &etcd,
        "deleterange",
        &json!({ "key": BASE64_STANDARD.encode("bad") }),
    )?;
    ensure!(follower.next_error()?.contains("does not exist"));
    ensure!(follower.lanes_off() == ["a.b"]);

    put(&etcd, "bad", off("d"))?;
    let reload = follower.news.recv_timeout(PATIENCE)??;
    ensure!(
        reload.deleted_keys() == [r#"lanes."a.b".switched_off"#, "pool.wait_target"],
        "{reload}"
    );
    ensure!(follower.lanes_off() == ["a.b", "d"]);
    Ok(())
}

/// A server of the test's own, and a follower that reaches it through a proxy.
fn behind_a_proxy() -> Result<(Server, String, Proxy, Follower)> {
    let server = Server::etcd()?;
    let (etcd, proxy) = (url("http", server.port), Proxy::to(server.port)?);
    put(&etcd, "key", "[pool]")?;
    let follower = Follower::start(&[&url("http", proxy.port)], "key")?;
    Ok((server, etcd, proxy, follower))
}

pub fn a_restart_loses_no_update() -> Result<()> {
    let (mut server, etcd, proxy, follower) = behind_a_proxy()?;
    follower.applied_until(put(&etcd, "key", off("a"))?)?;
    server.kill();
    ensure!(
        follower
            .next_error()?
            .starts_with("etcd at http://127.0.0.1:")
    );
    // So these writes are surely made before the follower is back.
    proxy.cut();
    server.start()?;
    let missed = [put(&etcd, "key", off("b"))?, put(&etcd, "key", off("c"))?];
    proxy.mend();
    ensure!(follower.applied_until(missed[1])? == missed);
    ensure!(follower.lanes_off() == ["a", "b", "c"]);
    Ok(())
}

pub fn a_compaction_loses_nothing_that_etcd_still_has() -> Result<()> {
    let (_server, etcd, proxy, follower) = behind_a_proxy()?;
    let compact = || {
        put(&etcd, "other", "")?;
        let revision = put(&etcd, "other", "")?;
        etcd_call(
            &etcd,
            "compaction",
            &json!({ "revision": revision, "physical": true }),
        )
    };

    proxy.cut();
    let newest = put(&etcd, "key", off("a"))?;
    compact()?;
    proxy.mend();
    ensure!(follower.applied_until(newest)? == [newest]);

    // The value from before the compaction counts too, though a later one has replaced it.
    proxy.cut();
    let before = put(&etcd, "key", off("b"))?;
    compact()?;
    let after = put(&etcd, "key", off("c"))?;
    proxy.mend();
    ensure!(follower.applied_until(after)? == [before, after]);

    // An unchanged value is not applied again.
    proxy.cut();
    compact()?;
    proxy.mend();
    let last = put(&etcd, "key", off("d"))?;
    ensure!(follower.applied_until(last)? == [last]);
    ensure!(follower.lanes_off() == ["a", "b", "c", "d"]);
    Ok(())
}

pub fn a_restore_that_turns_revisions_back_is_followed() -> Result<()> {
    let (mut server, etcd, proxy, follower) = behind_a_proxy()?;
    for _ in 0..10 {
        follower.applied_until(put(&etcd, "key", off("a"))?)?;
    }
    proxy.cut();
    server.kill();
    server.erase_data()?;
    server.start()?;
    let restored = put(&etcd, "key", off("b"))?;
    proxy.mend();
    follower.applied_until(restored)?;
    follower.applied_until(put(&etcd, "key", off("c"))?)?;
    ensure!(follower.lanes_off() == ["a", "b", "c"]);
    Ok(())
}

pub fn a_cluster_that_loses_the_watched_member_is_followed() -> Result<()> {
    let mut members = Server::etcd_cluster(3, "http", "")?;
    let [first, second, third] = [0, 1, 2].map(|member| url("http", members[member].port));
    // A write fails during an election.
    let write = |value: &str| wait_until("etcd has a leader", || put(&third, "key", value).is_ok());
    write("[pool]")?;
    let follower = Follower::start(&[&first, &second, &third], "key")?;
    members[0].kill();
    write(&off("a"))?;
    write(&off("b"))?;
    wait_until("both arrive", || follower.lanes_off() == ["a", "b"])
}

/// Two proxies and the server itself stand for three members.
pub fn a_silent_member_is_left_for_the_next() -> Result<()> {
    let server = Server::etcd()?;
    let (etcd, down, silent) = (
        url("http", server.port),
        Proxy::to(server.port)?,
        Proxy::to(server.port)?,
    );
    put(&etcd, "key", "[pool]")?;
    down.cut();
    let follower = Follower::start(
        &[&url("http", down.port), &url("http", silent.port), &etcd],
        "key",
    )?;
    follower.applied_until(put(&etcd, "key", off("a"))?)?;
    silent.delay(Duration::MAX);
    let missed = put(&etcd, "key", off("b"))?;
    ensure!(follower.next_error()?.contains("did not answer"));
    ensure!(follower.applied_until(missed)? == [missed]);
    Ok(())
}

pub fn the_watch_outlasts_a_panic_and_ends_with_its_watcher_or_pool() -> Result<()> {
    let etcd = variable("ETCD_URL")?;
    put(&etcd, "ends", "[pool]")?;
    let pool = Pool::new();
    // An app calls it from its async `main`.
    let _watcher = tokio::runtime::Builder::new_current_thread()
        .build()?
        .block_on(async {
            Etcd::new([&etcd])?
                .watch_config(&pool, "ends", |_| std::panic::resume_unwind(Box::new(())))
        })?;
    for lane in ["a", "b"] {
        put(&etcd, "ends", off(lane))?;
        let lane = pool.lane(lane).build()?;
        wait_until("the lane is off", || lane.is_switched_off())?;
    }

    let (first, second) = (
        Follower::start(&[&etcd], "ends")?,
        Follower::start(&[&etcd], "ends")?,
    );
    drop((first._watcher, second.pool));
    put(&etcd, "ends", off("c"))?;
    for news in [first.news, second.news] {
        ensure!(news.recv_timeout(PATIENCE).err() == Some(RecvTimeoutError::Disconnected));
    }
    ensure!(!first.pool.lane("c").build()?.is_switched_off());
    Ok(())
}
