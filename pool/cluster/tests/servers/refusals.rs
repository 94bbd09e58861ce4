//! A server that is up, and will not do what is asked.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use littlepool::Pool;
use littlepool_cluster::{Etcd, Redis};
use redis::Connection;

use crate::replica::{QUOTA, Replica, Settings};
use crate::server::{Server, url};
use crate::{PATIENCE, wait_until};

/// A server of the test's own, with its URL and a connection to it.
fn own_redis() -> Result<(Server, String, Connection)> {
    let server = Server::redis()?;
    let url = url("redis", server.port);
    let connection = redis::Client::open(url.as_str())?.get_connection()?;
    Ok((server, url, connection))
}

fn call<T: redis::FromRedisValue>(connection: &mut Connection, line: &str) -> Result<T> {
    let words = Vec::from_iter(line.split(' '));
    Ok(redis::cmd(words[0]).arg(&words[1..]).query(connection)?)
}

pub fn a_key_that_holds_another_hash_is_refused_and_untouched() -> Result<()> {
    let (_server, url, mut admin) = own_redis()?;
    for fields in [
        "name Ada",
        "tokens 5",
        "tokens many at home",
        "tokens 5 at 7 name Ada",
    ] {
        call::<()>(&mut admin, &format!("HSET user {fields}"))?;
        let before: BTreeMap<String, String> = call(&mut admin, "HGETALL user")?;
        let refused = Redis::new(&url)?
            .timeout(PATIENCE)
            .rate_limit("user", QUOTA);
        let error = refused.err().context(fields)?.to_string();
        ensure!(error.contains("a hash that is not a rate limit"), "{error}");
        ensure!(before == call(&mut admin, "HGETALL user")?);
        ensure!(call::<i64>(&mut admin, "TTL user")? == -1);
        call::<()>(&mut admin, "DEL user")?;
    }
    Ok(())
}

pub fn a_user_who_lacks_any_command_is_refused_at_set_up() -> Result<()> {
    let manual = include_str!("../../../../docs/cluster.md");
    let line = manual.lines().find(|line| line.starts_with("ACL SETUSER"));
    let line = line.context("the manual gives no ACL")?;
    let commands = &line[line.find('+').context("the ACL has no command")?..];

    let (_server, url, mut admin) = own_redis()?;
    let redis = Redis::new(&url)?
        .password("shop", "PASSWORD")
        .timeout(PATIENCE);
    call::<()>(&mut admin, line)?;
    redis.rate_limit("limits:mail", QUOTA)?;
    for command in commands.split(' ') {
        call::<()>(&mut admin, &format!("{line} {}", command.replace('+', "-")))?;
        let error = redis.rate_limit("limits:mail", QUOTA).err();
        let error = error.with_context(|| format!("accepted without {command}"))?;
        ensure!(error.to_string().contains(commands), "{error}");
    }

    // A replica that is being promoted refuses writes only for a while.
    call::<()>(&mut admin, line)?;
    call::<()>(&mut admin, "CONFIG SET min-replicas-to-write 1")?;
    redis.rate_limit("limits:mail", QUOTA)?;
    Ok(())
}

pub fn a_later_refusal_shows_until_it_is_repaired() -> Result<()> {
    let (mut server, url, mut admin) = own_redis()?;
    let replica = Replica::start(&Settings {
        redis: Some(url),
        ..Settings::default()
    })?;
    for (fault, repair) in [("-hset", "+hset"), ("resetpass >new", "nopass")] {
        call::<()>(&mut admin, &format!("ACL SETUSER default {fault}"))?;
        call::<()>(&mut admin, "CLIENT KILL TYPE normal")?;
        replica.wait_for_metric("limit_refused", 1.0)?;
        call::<()>(&mut admin, &format!("ACL SETUSER default {repair}"))?;
        replica.wait_for_metric("limit_refused", 0.0)?;
        replica.wait_for_metric("limit_fallback", 0.0)?;
    }
    let is_logged = |line: &str| line.contains("ERROR") && line.contains("requires a password");
    wait_until("it is logged", || replica.output().lines().any(is_logged))?;
    server.kill();
    replica.wait_for_metric("limit_fallback", 1.0)?;
    replica.wait_for_metric("limit_refused", 0.0)
}

pub fn a_member_without_the_gateway_is_told_so() -> Result<()> {
    let server = Server::etcd_with("http", "--enable-grpc-gateway=false")?;
    let watched = Etcd::new([url("http", server.port)])?.watch_config(&Pool::new(), "key", drop);
    let error = watched.err().context("it was accepted")?.to_string();
    ensure!(error.contains("enable-grpc-gateway"), "{error}");
    Ok(())
}
