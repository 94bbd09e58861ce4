//! Passwords and TLS, with every log at its most verbose.

use std::fmt::Debug;
use std::fs;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use littlepool::Pool;
use littlepool_cluster::{Error, Etcd, Redis, Tls};
use tempfile::TempDir;

use crate::replica::{QUOTA, Replica, Settings, now, tls_from};
use crate::server::{Server, run, url};
use crate::{PATIENCE, wait_until};

const PASSWORD: &str = "hunter2:/@";

/// An authority, and certificates from it for the server and the client. They have no common name,
/// which etcd's gateway would refuse.
fn certificates() -> Result<TempDir> {
    let folder = TempDir::new()?;
    let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1";
    run(
        &format!("{new} -subj /O=authority -keyout ca.key -out ca.pem"),
        folder.path(),
    )?;
    for name in ["server", "client"] {
        let line = format!(
            "{new} -subj /O={name} -keyout {name}.key -out {name}.pem -CA ca.pem -CAkey ca.key \
             -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
        );
        run(&line, folder.path())?;
    }
    Ok(folder)
}

fn check_no_secret(text: &str, folder: &Path) -> Result<()> {
    let key = fs::read_to_string(folder.join("client.key"))?;
    // A dump of bytes splits a secret over lines, so parts count too.
    let parts = [
        "hunt",
        "ter2",
        "104, 117, 110",
        "68756e74",
        "PRIVATE KEY",
        "45, 45, 45",
    ];
    for secret in parts.into_iter().chain(key.lines()) {
        ensure!(!text.contains(secret), "{secret:?} is in: {text}");
    }
    Ok(())
}

fn check_refused(result: Result<impl Debug, Error>, words: &str, folder: &Path) -> Result<()> {
    let Err(error) = result else {
        bail!("accepted, where {words:?} was expected")
    };
    ensure!(error.to_string().contains(words), "{error}");
    check_no_secret(&format!("{error} {error:?}"), folder)
}

fn settings(folder: &Path) -> Settings {
    Settings {
        password: Some(PASSWORD.to_owned()),
        certificates: Some(folder.to_owned()),
        ..Settings::default()
    }
}

pub fn redis_with_a_password_and_tls() -> Result<()> {
    let certificates = certificates()?;
    let (folder, at) = (certificates.path(), certificates.path().display());
    let mut server = Server::redis_with(|port| {
        format!(
            "--port 0 --tls-port {port} --tls-cert-file {at}/server.pem --tls-key-file {at}/server.key \
             --tls-ca-cert-file {at}/ca.pem --requirepass {PASSWORD} \
             --user app on >{PASSWORD} ~key +evalsha +script|load +time +hmget +hlen +hset +expire"
        )
    })?;
    let (address, tls) = (url("rediss", server.port), tls_from(folder)?);
    let anonymous = Redis::new(&address)?.tls(tls.clone()).timeout(PATIENCE);
    let app = anonymous.clone().password("app", PASSWORD);
    let no_client_certificate = Tls::new().root_certificates(fs::read(folder.join("ca.pem"))?)?;
    let other_name = Redis::new(&address.replace("127.0.0.1", "localhost"))?.tls(tls.clone());
    for (redis, key, words) in [
        (anonymous.clone(), "key", "requires a password"),
        (
            anonymous.password("app", "hunter22"),
            "key",
            "password was refused",
        ),
        (app.clone(), "other", "no permissions"),
        (app.tls(Tls::new()), "key", "UnknownIssuer"),
        (other_name, "key", "not valid for name"),
    ] {
        check_refused(redis.rate_limit(key, QUOTA), words, folder)?;
    }
    let mismatched = no_client_certificate.client_certificate(
        fs::read(folder.join("server.pem"))?,
        fs::read(folder.join("client.key"))?,
    );
    check_refused(mismatched, "does not fit", folder)?;

    let in_url = Redis::new(&address.replace("//", "//:hunter2%3A%2F%40@"))?.tls(tls);
    check_no_secret(
        &format!("{in_url:?} {:?}", in_url.rate_limit("other", QUOTA)?),
        folder,
    )?;

    let replica = Replica::start(&Settings {
        redis: Some(address),
        ..settings(folder)
    })?;
    replica.wait_for_metric("limit_fallback", 0.0)?;
    server.kill();
    replica.wait_for_metric("limit_fallback", 1.0)?;
    server.start()?;
    replica.wait_for_metric("limit_fallback", 0.0)?;
    wait_until("the recovery is logged", || {
        replica.output().contains("uses Redis again")
    })?;
    check_no_secret(&replica.output(), folder)
}

pub fn etcd_with_a_password_and_tls() -> Result<()> {
    let certificates = certificates()?;
    let (folder, at) = (certificates.path(), certificates.path().display());
    // Its tokens are JWTs, which can be recognised in a log.
    run("openssl genpkey -algorithm RSA -out jwt.key", folder)?;
    let flags = format!(
        "--cert-file {at}/server.pem --key-file {at}/server.key --trusted-ca-file {at}/ca.pem --client-cert-auth \
         --auth-token jwt,priv-key={at}/jwt.key,sign-method=RS256"
    );
    let mut server = Server::etcd_with("https", &flags)?;
    let address = url("https", server.port);
    let etcdctl = |line: &str| {
        run(
            &format!(
                "etcdctl --endpoints {address} --cacert ca.pem --cert client.pem --key client.key {line}"
            ),
            folder,
        )
    };
    etcdctl("put key [pool]")?;

    // It has its password before etcd asks for one.
    let replica = Replica::start(&Settings {
        etcd: Some(address.clone()),
        ..settings(folder)
    })?;
    let switch = |is_off, outcome| {
        let start = now();
        etcdctl(&format!(
            "--user root:root put key lanes.work.switched_off={is_off}"
        ))?;
        wait_until("the switch arrives", || {
            replica.times_of(outcome).any(|time| time > start)
        })
    };
    for line in [
        "user add root:root",
        &format!("user add app --new-user-password {PASSWORD}"),
        "role add reader",
        "role grant-permission reader read key",
        "user grant-role app reader",
        "auth enable",
    ] {
        etcdctl(line)?;
    }
    server.kill();
    replica.wait_for_metric("config_connected", 0.0)?;
    server.start()?;
    switch(true, "SwitchedOff")?;
    replica.wait_for_metric("config_connected", 1.0)?;

    // This makes its token invalid. The watch is renewed after a silence, with no failure.
    let failures = || replica.output().matches("Err(").count();
    let before = failures();
    etcdctl("--user root:root role add other")?;
    std::thread::sleep(std::time::Duration::from_secs(7));
    switch(false, "Accepted")?;
    ensure!(
        failures() == before,
        "a failure was reported: {:?}",
        replica.output().lines().rfind(|line| line.contains("Err("))
    );

    let log = replica.output();
    ensure!(
        log.contains("TRACE") && !log.contains("eyJ"),
        "the log is not verbose, or holds a token"
    );
    check_no_secret(&log, folder)?;

    let anonymous = Etcd::new([&address])?.tls(tls_from(folder)?);
    let app = anonymous.clone().password("app", PASSWORD);
    for (etcd, key, words) in [
        // Its words for a missing login differ between versions.
        (anonymous.clone(), "key", "etcdserver: "),
        (
            anonymous.password("app", "hunter22"),
            "key",
            "invalid user ID or password",
        ),
        (app.clone(), "other", "permission denied"),
        (app.tls(Tls::new()), "key", "UnknownIssuer"),
    ] {
        check_refused(etcd.watch_config(&Pool::new(), key, drop), words, folder)?;
    }
    Ok(())
}
