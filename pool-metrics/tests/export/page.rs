//! The live page.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::process::Command;
use std::sync::mpsc::Sender;
use std::time::Duration;

use littlepool::{Lane, Pool};
use littlepool_metrics::serve;

use crate::support::*;

/// A pool with a stuck task and a resize, in which every name is awkward.
fn awkward_pool() -> (Pool, [Lane; 7], Sender<()>) {
    let pool = registered(
        named(AWKWARD_NAMES[0])
            .workers(1..=1)
            .stuck_after(Duration::from_millis(1)),
    );
    let lanes = AWKWARD_NAMES.map(|name| pool.lane(name).build().unwrap());
    let release = occupy(lanes[1].task().name("<marquee>hung</marquee>"));
    pool.resize(3..=3).unwrap();
    eventually("the task to count as stuck", || pool.stats().stuck() == 1);
    (pool, lanes, release)
}

#[track_caller]
fn assert_shows_the_awkward_pool(page: &str) {
    for text in [
        "<h1>&lt;img src=x",
        "&lt;/td&gt;&lt;script&gt;",
        "&amp;amp; 池",
        "&lt;marquee&gt;hung&lt;/marquee&gt;",
        "1 stuck",
        "page.rs:",
        "1 → 3 workers",
        "<title>littlepool</title>",
    ] {
        assert!(page.contains(text), "no {text} in {page}");
    }
    assert!(
        !page.contains("<img")
            && !page.contains("<marquee")
            && page.matches("<script").count() == 1
    );
    assert!(!page.contains("NaN") && !page.contains("://"));
}

#[test]
fn the_page_shows_lanes_stuck_tasks_and_resizes_with_names_as_text() {
    in_own_process(|| {
        let _pool = awkward_pool();
        let address = serve(ANY_PORT).unwrap().local_addr();
        assert_shows_the_awkward_pool(&get(address, "/"));
        eventually("a point on each chart", || {
            !get(address, "/").contains("points=\"\"")
        });
        assert_shows_the_awkward_pool(&get(address, "/"));
    });
}

/// Passes requests on to `server`, and registers another pool once the first has been answered.
fn relay(server: SocketAddr) -> SocketAddr {
    let listener = TcpListener::bind(ANY_PORT).unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        let mut latecomer = None;
        for mut client in listener.incoming().flatten() {
            client
                .set_read_timeout(Some(Duration::from_secs(1)))
                .unwrap();
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: String = lines
                .take_while(|line| !line.is_empty())
                .map(|line| line + "\r\n")
                .collect();
            if !head.is_empty() {
                let response = exchange(server, (head + "\r\n").as_bytes());
                latecomer.get_or_insert_with(|| registered(named("latecomer")));
                let _ = client.write_all(response.as_bytes());
            }
        }
    });
    address
}

#[test]
#[ignore = "needs Chromium"]
fn in_a_browser_the_page_updates_itself_and_names_stay_text() {
    in_own_process(|| {
        let _pool = awkward_pool();
        let address = relay(serve(ANY_PORT).unwrap().local_addr());
        let profile = tempfile::tempdir().unwrap();
        let mut chromium = Command::new("chromium");
        chromium.args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--virtual-time-budget=3500",
            "--dump-dom",
        ]);
        // Chromium's sandbox will not start as root.
        #[cfg(target_os = "linux")]
        chromium.args((process_status("Uid") == 0).then_some("--no-sandbox"));
        chromium.arg(format!("--user-data-dir={}", profile.path().display()));

        let page = succeed(chromium.arg(format!("http://{address}/")));
        assert_shows_the_awkward_pool(&page);
        assert!(
            page.contains("<h1>latecomer</h1>"),
            "the page was not fetched again"
        );
        assert!(!page.contains("does not answer"));
    });
}
