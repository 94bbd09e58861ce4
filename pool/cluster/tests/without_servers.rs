//! What needs no server: bad settings, and a server that is not there.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use littlepool::{Pool, Reason};
use littlepool_cluster::{Error, Etcd, Quota, Redis, Tls};

const QUOTA: Quota = Quota {
    per_second: 1_000.0,
    burst: 5,
    fallback_per_second: 1e-6,
};

/// Gives every connection this reply, and returns its address.
fn mock(reply: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            _ = stream.read(&mut [0; 4096]);
            _ = stream.write_all(reply.as_bytes());
            _ = stream.shutdown(std::net::Shutdown::Write);
            _ = stream.read_to_end(&mut Vec::new());
        }
    });
    address
}

#[track_caller]
fn assert_names<T>(result: Result<T, Error>, words: &str) {
    let error = result.err().expect(words);
    let text = format!("{error} {error:?}");
    assert!(text.contains(words) && !text.contains("hunter2"), "{text}");
}

#[test]
fn bad_redis_settings_are_named() -> anyhow::Result<()> {
    for url in [
        "",
        "cache:6379",
        "http://:hunter2@cache",
        "redis://:hunter2/x@cache",
        "redis://:hunter2@cache/x",
    ] {
        assert_names(Redis::new(url), "expected redis://");
    }
    let redis = Redis::new(&format!("redis://:hunter2@{}", mock("")))?;
    for (quota, words) in [
        (
            Quota {
                per_second: 0.0,
                ..QUOTA
            },
            "`per_second` is 0.0",
        ),
        (
            Quota {
                per_second: f64::INFINITY,
                ..QUOTA
            },
            "`per_second` is inf",
        ),
        (Quota { burst: 0, ..QUOTA }, "`burst` is 0"),
        (
            Quota {
                burst: u64::MAX,
                ..QUOTA
            },
            "`burst` is 18446744073709551615",
        ),
        (
            Quota {
                fallback_per_second: -1.0,
                ..QUOTA
            },
            "`fallback_per_second` is -1.0",
        ),
        (
            Quota {
                fallback_per_second: f64::NAN,
                ..QUOTA
            },
            "`fallback_per_second` is NaN",
        ),
    ] {
        assert_names(redis.rate_limit("key", quota), words);
    }
    assert_names(redis.rate_limit("", QUOTA), "key must not be empty");
    assert_names(
        redis
            .clone()
            .timeout(Duration::ZERO)
            .rate_limit("key", QUOTA),
        "timeout is 0s",
    );
    assert_names(redis.tls(Tls::new()).rate_limit("key", QUOTA), "rediss://");
    Ok(())
}

#[test]
fn bad_etcd_settings_are_named() -> anyhow::Result<()> {
    for url in [
        "",
        "etcd:2379",
        "ftp://etcd",
        "http://etcd:99999",
        "http://etcd/v3",
        "https://root:hunter2@etcd:2379",
    ] {
        assert_names(
            Etcd::new(["HTTP://[::1]:2379/ ", url]),
            "etcd URL 2 must be",
        );
    }
    assert_names(Etcd::new([""; 0]), "at least one URL");
    let (pool, etcd) = (Pool::new(), Etcd::new([format!("http://{}", mock(""))])?);
    assert_names(etcd.watch_config(&pool, "", drop), "key must not be empty");
    assert_names(
        etcd.tls(Tls::new()).watch_config(&pool, "key", drop),
        "must be https://",
    );
    Ok(())
}

#[test]
fn bad_pem_is_named_and_not_quoted() {
    let block = |label| format!("-----BEGIN {label}-----\naHVudGVyMg==\n-----END {label}-----\n");
    assert_names(
        Tls::new().root_certificates("-----BEGIN hunter2\n"),
        "malformed PEM",
    );
    assert_names(
        Tls::new().root_certificates(block("CERTIFICATE")),
        "a root certificate is invalid",
    );
    assert_names(
        Tls::new().client_certificate(block("PRIVATE KEY"), "hunter2"),
        "no PEM certificate",
    );
    assert_names(
        Tls::new().client_certificate(block("CERTIFICATE"), "hunter2"),
        "not an unencrypted PEM private key",
    );
}

#[test]
fn a_reply_that_quotes_the_password_is_not_repeated() -> anyhow::Result<()> {
    let address =
        mock("-ERR unknown command 'AUTH', with args beginning with: 'hunter2'\r\n+OK\r\n+OK\r\n");
    assert_names(
        Redis::new(&format!("redis://:hunter2@{address}"))?.rate_limit("key", QUOTA),
        "password was refused",
    );

    for (reply, words) in [
        ("HTTP/1.1 502 Bad Gateway\r\n\r\nhunter2", "answered 502"),
        (
            "HTTP/1.1 404 Not Found\r\n\r\nhunter2",
            "enable-grpc-gateway",
        ),
        ("HTTP/1.1 200 OK\r\n\r\n\"hunter2\"", "not etcd's JSON"),
    ] {
        let etcd = Etcd::new([format!("http://{}", mock(reply))])?.password("shop", "hunter2");
        assert_names(etcd.watch_config(&Pool::new(), "key", drop), words);
    }
    Ok(())
}

#[test]
fn without_redis_a_limit_starts_in_its_fallback_and_both_recorders_show_it() -> anyhow::Result<()> {
    let _server = littlepool_metrics::serve("127.0.0.1:0")?;
    let older = prometheus_exporter_024::PrometheusBuilder::new().install_recorder()?;
    let limit = Redis::new(&format!("redis://{}", mock("")))?.rate_limit("away", QUOTA)?;
    for text in [littlepool_metrics::render(), older.render()] {
        assert!(
            text.contains("littlepool_cluster_limit_fallback{key=\"away\"} 1\n"),
            "{text}"
        );
        assert!(
            text.contains("littlepool_cluster_limit_fallbacks_total{key=\"away\"} 1\n"),
            "{text}"
        );
    }

    // Neither a second lane nor a new lookup gets tokens of its own.
    let pool = Pool::new();
    let spawn = |lane, cost| {
        let lane = pool.lane(lane).rate_limit(limit.clone()).build().unwrap();
        lane.task().cost(cost).spawn_blocking(|| ()).join()
    };
    assert_eq!(spawn("a", 6).unwrap_err().retry_after(), None);
    spawn("a", 3)?;
    spawn("b", 2)?;
    let refusal = spawn("a", 1).unwrap_err();
    assert_eq!(refusal.reason(), Reason::RateLimited);
    assert!(refusal.retry_after() > Some(Duration::from_secs(900_000)));
    Ok(())
}
