//! The HTTP server.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};

use littlepool_metrics::{CONTENT_TYPE, ServeError, serve};

use crate::support::*;

#[test]
fn the_endpoint_has_the_pools_series_and_the_apps_once_each() {
    let address = serve(ANY_PORT).unwrap().local_addr();
    let _pool = registered(named("served"));
    metrics::counter!("orders_total", "shop" => "north").increment(3);

    let response = exchange(address, b"GET /metrics?x=1 HTTP/1.1\r\nHost: test\r\n\r\n");
    assert!(response.contains(&format!("content-type: {CONTENT_TYPE}\r\n")));
    assert!(response.contains("\norders_total{shop=\"north\"} 3\n"));
    assert_eq!(
        response
            .matches("\nlittlepool_workers{pool=\"served\"} 1\n")
            .count(),
        1
    );
    assert_eq!(response.matches("# TYPE littlepool_workers ").count(), 1);
}

#[test]
fn a_bad_address_is_named() {
    for address in ["9464", "", "127.0.0.1", "127.0.0.1:99999", "127.0.0.1:\0"] {
        let error = serve(address).unwrap_err();
        assert!(matches!(error, ServeError::Address { .. }), "{error}");
        assert!(
            error.to_string().contains(&format!("{address:?}")),
            "{error}"
        );
    }
}

#[test]
fn bad_requests_are_refused_and_scrapes_go_on() {
    let address = serve(ANY_PORT).unwrap().local_addr();
    for (request, status) in [
        (&b"GET /nowhere HTTP/1.1\r\n\r\n"[..], "404"),
        (b"DELETE /metrics HTTP/1.1\r\n\r\n", "405"),
        (b"\xff\0 not http\r\n\r\n", "400"),
    ] {
        let response = exchange(address, request);
        assert!(
            response.starts_with(&format!("HTTP/1.1 {status}")),
            "{response}"
        );
    }
    let oversized = format!(
        "GET /metrics HTTP/1.1\r\nCookie: {}\r\n\r\n",
        "x".repeat(1 << 20)
    );
    assert!(!exchange(address, oversized.as_bytes()).starts_with("HTTP/1.1 200"));

    let head = exchange(address, b"HEAD / HTTP/1.1\r\n\r\n");
    assert!(
        head.starts_with("HTTP/1.1 200") && head.ends_with("\r\n\r\n"),
        "{head}"
    );
}

fn status(address: SocketAddr, target: &str, host: &str) -> u16 {
    let request = format!("GET {target} HTTP/1.1\r\nHost: {host}\r\n\r\n");
    exchange(address, request.as_bytes())[9..12]
        .parse()
        .unwrap()
}

#[test]
fn on_loopback_the_page_refuses_a_foreign_host_and_scrapes_do_not() {
    let address = serve(ANY_PORT).unwrap().local_addr();
    for host in [
        "other.example",
        "other.example:9464",
        "localhost.example",
        "127.0.0.1.example",
        "notlocalhost",
        "localhost:80@other.example",
        "池",
    ] {
        assert_eq!(status(address, "/", host), 403, "{host}");
        assert_eq!(status(address, "/metrics", host), 200, "{host}");
    }
    assert_eq!(status(address, "http://other.example/", "localhost"), 403);
    let refusal = exchange(address, b"GET / HTTP/1.1\r\nHost: other.example\r\n\r\n");
    assert!(refusal.contains("localhost"), "{refusal}");

    // A tunnel or a forwarded port changes the port, and may change the address.
    for host in [
        &address.to_string(),
        "localhost",
        "LocalHost.:8080",
        "app.localhost:1",
        "[::1]:9464",
        "127.0.0.2",
    ] {
        assert_eq!(status(address, "/", host), 200, "{host}");
    }
}

#[test]
fn a_client_that_has_finished_writing_is_answered() {
    let mut client = TcpStream::connect(serve(ANY_PORT).unwrap().local_addr()).unwrap();
    client.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    assert!(
        std::io::read_to_string(client)
            .unwrap()
            .starts_with("HTTP/1.0 200")
    );
}

#[test]
#[cfg(target_os = "linux")]
fn silent_and_slow_clients_neither_block_a_scrape_nor_pile_up() {
    in_own_process(|| {
        let _pool = registered(named("crowded"));
        let address = serve(ANY_PORT).unwrap().local_addr();
        let threads = process_status("Threads");
        let stalls = ["", "GET /met", "GET /metrics HTTP/1.1\r\nHost:"]
            .into_iter()
            .cycle()
            .take(100);
        let mut clients: Vec<_> = stalls
            .map(|start| {
                let mut client = TcpStream::connect(address).unwrap();
                client.write_all(start.as_bytes()).unwrap();
                client
            })
            .collect();

        assert!(get(address, "/metrics").contains("crowded"));
        assert_eq!(process_status("Threads"), threads);
        clients[0].set_read_timeout(Some(PATIENCE)).unwrap();
        assert_eq!(
            clients[0].read(&mut [0]).unwrap(),
            0,
            "the oldest has been closed"
        );
    });
}

#[test]
fn stopping_closes_the_port_and_its_connections() {
    // Elsewhere, another test's child process could hold the port between its fork and its exec.
    in_own_process(|| {
        let server = serve(ANY_PORT).unwrap();
        let address = server.local_addr();
        let mut silent = TcpStream::connect(address).unwrap();
        get(address, "/metrics");
        server.stop();

        silent.set_read_timeout(Some(PATIENCE)).unwrap();
        assert_eq!(silent.read(&mut [0]).unwrap(), 0);
        drop(TcpListener::bind(address).unwrap());
        assert!(get(serve(address).unwrap().local_addr(), "/").contains("No pool is registered"));
    });
}

#[test]
fn it_starts_and_stops_inside_an_apps_own_runtime() {
    tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap()
        .block_on(async {
            let server = serve(ANY_PORT).unwrap();
            assert!(serve(server.local_addr()).is_err());
            assert!(get(server.local_addr(), "/").contains("littlepool"));
            server.stop();
        });
}
