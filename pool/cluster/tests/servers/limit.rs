//! A rate limit shared through Redis.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use littlepool::{Pool, Reason};
use littlepool_cluster::{Quota, Redis};

use crate::proxy::Proxy;
use crate::replica::{QUOTA, Replica, Settings, now};
use crate::server::{Server, url};
use crate::{variable, wait_until};

const HOUR: Duration = Duration::from_secs(3_600);

fn on(redis: &str, key: &str) -> Settings {
    Settings {
        redis: Some(redis.to_owned()),
        key: key.to_owned(),
        ..Settings::default()
    }
}

fn with_quota(key: &str, per_second: f64, burst: u64) -> Result<Settings> {
    let mut settings = on(&variable("REDIS_URL")?, key);
    (settings.quota.per_second, settings.quota.burst) = (per_second, burst);
    Ok(settings)
}

/// A process for each load, which is in tasks a second.
fn start(settings: &Settings, loads: &[f64]) -> Result<Vec<Replica>> {
    let offering = |&offered_per_second| {
        Replica::start(&Settings {
            offered_per_second,
            ..settings.clone()
        })
    };
    loads.iter().map(offering).collect()
}

/// Gives the tasks that each accepts a second, from now on. A stall of the machine can spoil one
/// count, but a wrong limit spoils them all.
fn check_rate(what: &str, replicas: &[Replica], expected: f64) -> Result<Vec<f64>> {
    const SPAN: Duration = Duration::from_secs(5);
    for _ in 0..5 {
        let span = now()..now() + SPAN;
        // Their last lines need time to arrive.
        thread::sleep(SPAN + Duration::from_millis(300));
        let rate = |replica: &Replica| replica.count("Accepted", &span) as f64 / SPAN.as_secs_f64();
        let rates = Vec::from_iter(replicas.iter().map(rate));
        let total: f64 = rates.iter().sum();
        println!("{what}: {total:.1}/s of {expected}/s, as {rates:.0?}");
        if (total / expected - 1.0).abs() <= 0.05 {
            return Ok(rates);
        }
    }
    bail!("{what}: not within 5%")
}

/// Lets them spend the tokens that they hold.
fn settle() {
    thread::sleep(Duration::from_secs(1));
}

fn check_sharing(settings: &Settings, loads: &[f64]) -> Result<Vec<f64>> {
    let replicas = start(settings, loads)?;
    settle();
    let expected = settings.quota.per_second / settings.cost as f64;
    check_rate(&settings.key, &replicas, expected)
}

pub fn four_processes_share_the_limit() -> Result<()> {
    let rates = check_sharing(&with_quota("even", 1_000.0, 100)?, &[500.0; 4])?;
    ensure!(rates.iter().all(|&rate| rate > 200.0), "one was starved");
    Ok(())
}

pub fn one_process_has_nine_tenths_of_the_load() -> Result<()> {
    let loads = [67.0, 67.0, 66.0, 1_800.0];
    let rates = check_sharing(&with_quota("skewed", 1_000.0, 100)?, &loads)?;
    ensure!(rates.iter().all(|&rate| rate > 60.0), "one was starved");
    Ok(())
}

pub fn one_process_is_killed() -> Result<()> {
    let mut replicas = start(&with_quota("killed", 1_000.0, 100)?, &[500.0; 4])?;
    settle();
    replicas[0].kill();
    check_rate("killed", &replicas, 1_000.0).map(drop)
}

pub fn eight_processes_share_a_low_rate() -> Result<()> {
    let loads = [2.0, 5.0, 10.0, 20.0, 20.0, 40.0, 80.0, 160.0];
    let rates = check_sharing(&with_quota("low", 60.0, 3)?, &loads)?;
    ensure!(rates.iter().all(|&rate| rate > 1.0), "one was starved");
    Ok(())
}

pub fn one_process_gets_a_high_rate_that_others_leave() -> Result<()> {
    let settings = with_quota("high", 20_000.0, 2_000)?;
    check_sharing(&settings, &[0.1, 30_000.0]).map(drop)
}

pub fn tasks_that_cost_most_of_the_burst_reach_the_rate() -> Result<()> {
    let settings = Settings {
        cost: 80_000,
        ..with_quota("costly", 1e6, 100_000)?
    };
    check_sharing(&settings, &[200.0]).map(drop)
}

pub fn a_distant_redis_gives_the_whole_rate() -> Result<()> {
    let server = Server::redis()?;
    let proxy = Proxy::to(server.port)?;
    proxy.delay(Duration::from_millis(20));
    let settings = on(&url("redis", proxy.port), "distant");
    check_sharing(&settings, &[50.0, 1_500.0]).map(drop)
}

pub fn each_falls_back_while_redis_is_away() -> Result<()> {
    let mut server = Server::redis()?;
    let replicas = start(&on(&url("redis", server.port), "away"), &[500.0; 4])?;
    check_outage("away", &replicas, |is_out| match is_out {
        true => {
            server.kill();
            Ok(())
        }
        false => server.start(),
    })
}

pub fn each_falls_back_while_redis_is_slow() -> Result<()> {
    let server = Server::redis()?;
    let proxy = Proxy::to(server.port)?;
    let settings = Settings {
        timeout: Duration::from_millis(100),
        ..on(&url("redis", proxy.port), "slow")
    };
    let replicas = start(&settings, &[500.0; 4])?;
    check_outage("slow", &replicas, |is_out| {
        proxy.delay(Duration::from_millis(if is_out { 300 } else { 0 }));
        Ok(())
    })
}

fn check_outage(
    what: &str,
    replicas: &[Replica],
    mut set_outage: impl FnMut(bool) -> Result<()>,
) -> Result<()> {
    let all_show = |value| {
        let start = Instant::now();
        replicas
            .iter()
            .try_for_each(|replica| replica.wait_for_metric("limit_fallback", value))?;
        println!(
            "Redis {what}: all showed fallback = {value} after {:.0?}",
            start.elapsed()
        );
        anyhow::Ok(())
    };
    all_show(0.0)?;
    set_outage(true)?;
    all_show(1.0)?;
    settle();
    let fallback = 4.0 * QUOTA.fallback_per_second;
    check_rate(&format!("Redis {what}"), replicas, fallback)?;
    set_outage(false)?;
    all_show(0.0)?;
    settle();
    check_rate("Redis back", replicas, 1_000.0)?;
    for replica in replicas {
        ensure!(replica.metric("limit_fallbacks_total") >= Some(1.0));
        let log = replica.output();
        ensure!(log.contains("uses its local fallback") && log.contains("uses Redis again"));
    }
    Ok(())
}

/// The timeout is an hour, so a spawn that waited for Redis would hang.
pub fn spawning_does_not_wait_for_a_silent_redis() -> Result<()> {
    let server = Server::redis()?;
    let proxy = Proxy::to(server.port)?;
    let limit = Redis::new(&url("redis", proxy.port))?
        .timeout(HOUR)
        .rate_limit("silent", QUOTA)?;
    let pool = Pool::builder().rate_limit(limit).build()?;
    proxy.delay(HOUR);
    wait_until("a reply is held", || proxy.is_holding())?;
    let spawning =
        thread::spawn(move || (0..1_000).filter(|_| pool.execute(|| ()).is_ok()).count());
    wait_until("every spawn has returned", || spawning.is_finished())?;
    ensure!(
        spawning.join().ok() == Some(QUOTA.burst as usize),
        "it accepts just what it leased"
    );
    Ok(())
}

/// Two pools stand for two processes. The rate is too low for any token to be added meanwhile.
pub fn a_pool_shares_a_limit_on_cost() -> Result<()> {
    let redis = Redis::new(&variable("REDIS_URL")?)?.timeout(HOUR);
    let quota = Quota {
        per_second: 1e-3,
        burst: 1_000_000,
        fallback_per_second: 1e9,
    };
    let pool = || {
        anyhow::Ok(
            Pool::builder()
                .rate_limit(redis.rate_limit("bytes", quota)?)
                .build()?,
        )
    };
    let (first, second) = (pool()?, pool()?);
    first.task().cost(1_000_000).spawn_blocking(|| ()).join()?;
    for pool in [first, second] {
        let refusal = pool
            .task()
            .cost(10)
            .spawn_blocking(|| ())
            .join()
            .unwrap_err();
        ensure!(
            refusal.reason() == Reason::RateLimited && refusal.retry_after() > Some(2 * HOUR),
            "{refusal}"
        );
    }

    let mut connection = redis::Client::open(variable("REDIS_URL")?)?.get_connection()?;
    redis::cmd("SET")
        .arg(("text", "kept"))
        .exec(&mut connection)?;
    let error = redis.rate_limit("text", quota).unwrap_err().to_string();
    ensure!(error.contains("wrong kind of value"), "{error}");
    ensure!(
        redis::cmd("GET")
            .arg("text")
            .query::<String>(&mut connection)?
            == "kept"
    );
    Ok(())
}

pub fn a_server_clock_that_steps_back_stops_nothing() -> Result<()> {
    let url = variable("REDIS_URL")?;
    let mut connection = redis::Client::open(url.as_str())?.get_connection()?;
    let in_an_hour = (now() + HOUR).as_micros().to_string();
    redis::cmd("HSET")
        .arg(("clock", "tokens", 0, "at", in_an_hour))
        .exec(&mut connection)?;
    let limit = Redis::new(&url)?.rate_limit(
        "clock",
        Quota {
            fallback_per_second: 0.0,
            ..QUOTA
        },
    )?;
    let pool = Pool::builder().rate_limit(limit).build()?;
    wait_until("300 tasks are accepted", || {
        while pool.execute(|| ()).is_ok() {}
        pool.stats().accepted() >= 300
    })
}

pub fn the_last_clone_closes_the_connection() -> Result<()> {
    let server = Server::redis()?;
    let url = url("redis", server.port);
    let mut connection = redis::Client::open(url.as_str())?.get_connection()?;
    let mut clients = || {
        redis::cmd("CLIENT")
            .arg("LIST")
            .query::<String>(&mut connection)
            .map_or(0, |list| list.lines().count())
    };
    let pool = Pool::builder()
        .rate_limit(
            Redis::new(&url)?
                .timeout(HOUR)
                .rate_limit("dropped", QUOTA)?,
        )
        .build()?;
    pool.spawn_blocking(|| ()).join()?;
    ensure!(clients() == 2);
    drop(pool);
    wait_until("only the test is connected", || clients() == 1)
}
