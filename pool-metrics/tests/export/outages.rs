//! What an operator sees of each outage, in a real browser against a live pool.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use littlepool::{Builder, Overflow, Pool};
use littlepool_metrics::serve;

use crate::browser::Browser;
use crate::support::*;

const WIDTH: u32 = 1280;
const HEADLINE: &str = ".finding";
const BADGE: &str = "header .badge";
/// Waits that a busy machine causes stay under it.
const TARGET: Duration = Duration::from_millis(100);
const HAS_PROFILE: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

/// Opens the page of a new pool before anything is wrong with it.
fn watching(builder: Builder, test: impl FnOnce(&Pool, &mut Browser)) {
    in_own_process(|| {
        let pool = registered(builder.name("db").wait_target(TARGET));
        let mut browser = Browser::open(serve(ANY_PORT).unwrap().local_addr(), WIDTH);
        browser.wait_for_text(BADGE, &["idle"]);
        test(&pool, &mut browser);
    });
}

/// Calls `submit` every few milliseconds for as long as `check` lasts.
fn while_submitting(submit: impl Fn() + Sync, check: impl FnOnce()) {
    let (is_wanted, wanted) = std::sync::mpsc::channel::<()>();
    thread::scope(|scope| {
        let (_is_wanted, submit) = (is_wanted, &submit);
        scope.spawn(move || {
            let pause = || wanted.recv_timeout(Duration::from_millis(10));
            while pause() == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                submit();
            }
        });
        check();
    });
}

#[inline(never)]
fn call_the_server() {
    sleep(4 * PATIENCE);
    std::hint::black_box(1);
}

#[inline(never)]
fn wait_for_a_reply() {
    while std::hint::black_box(true) {
        thread::park();
    }
}

fn hang(pool: &Pool, kind: &str, runs: usize, how: fn()) {
    (0..runs).for_each(|_| drop(pool.task().kind(kind).spawn_blocking(how)));
}

#[test]
#[ignore = "needs Chromium"]
fn a_slow_start_hook_is_named_while_tasks_queue() {
    let builder = Pool::builder().workers(0..=4);
    watching(builder.on_worker_start(call_the_server), |pool, browser| {
        let start = Instant::now();
        hang(pool, "query", 3, || ());
        browser.wait_for_text(HEADLINE, &["start hook", "on_worker_start", "outages.rs:"]);
        println!("shown after {:?}", start.elapsed());
        browser.wait_for_text("header .badge.bad", &["workers start slowly"]);
        if HAS_PROFILE {
            browser.wait_for_text(HEADLINE, &["waiting in", "call_the_server"]);
        }
        browser.wait_for_text("[data-cause=late]", &["query", "3 are queued"]);
    });
}

#[test]
#[ignore = "needs Chromium"]
fn rejecting_everything_and_panics_and_a_shutdown_are_each_the_headline() {
    watching(Pool::builder(), |pool, browser| {
        let lane = pool.lane("api").build().unwrap();
        lane.switch_off();
        while_submitting(
            || drop(lane.execute(|| ())),
            || drop(browser.wait_for_text(HEADLINE, &["rejected", "api", "switch_on"])),
        );
        while_submitting(
            || hang(pool, "parse", 1, panic_quietly),
            || drop(browser.wait_for_text(".finding.bad", &["parse", "panicked in"])),
        );
        pool.shutdown();
        browser.wait_for_text(HEADLINE, &["is shut down"]);
        browser.wait_for_text("header .badge.bad", &["shut down"]);
    });
}

#[test]
#[ignore = "needs Chromium"]
fn the_kind_that_hangs_and_fills_the_pool_is_named_before_those_that_wait() {
    let builder = Pool::builder().workers(4..=4);
    watching(
        builder.queue_capacity(50, Overflow::Reject),
        |pool, browser| {
            hang(pool, "hangs", 4, call_the_server);
            while_submitting(
                || hang(pool, "victim", 1, || ()),
                || {
                    browser.wait_for_text("[data-cause=shedding]", &["queue was full"]);
                    browser.wait_for_text("[data-cause=late]", &["victim", "because hangs"]);
                    let headline = browser.wait_for_text(HEADLINE, &["is stalled", "timeout"]);
                    assert!(headline.starts_with("hangs"), "{headline}");
                    if HAS_PROFILE {
                        browser.wait_for_text(HEADLINE, &["4 of 4", "call_the_server", "(sleep"]);
                    }
                },
            );
        },
    );
}

#[test]
#[ignore = "needs Chromium"]
fn a_kind_that_is_stalled_while_others_run_is_alone_in_trouble() {
    watching(Pool::builder().workers(1..=40), |pool, browser| {
        while_submitting(
            || hang(pool, "healthy", 1, || sleep(Duration::from_millis(5))),
            || {
                browser.wait_for_text("table.kinds", &["healthy"]);
                while_submitting(
                    || hang(pool, "hangs", 1, call_the_server),
                    || {
                        browser.wait_for_text(HEADLINE, &["hangs", "is stalled"]);
                        browser.wait_for_text(HEADLINE, &["more are kept for healthy"]);
                        browser.wait_for_text(BADGE, &["1 kind in trouble"]);
                    },
                );
                let names = "[...document.querySelectorAll('table.kinds td:first-child')]";
                let names = browser.evaluate(&format!("{names}.map(it => it.innerText)"));
                assert_eq!(names, serde_json::json!(["hangs stalled", "healthy"]));
            },
        );
    });
}

#[test]
#[ignore = "needs Chromium"]
fn an_overload_has_its_remedy_and_its_windows_and_clears_after_it_ends() {
    static IS_SLOW: AtomicBool = AtomicBool::new(true);
    watching(Pool::builder().workers(2..=2), |pool, browser| {
        let query = || sleep(Duration::from_millis(50 * u64::from(IS_SLOW.load(Relaxed))));
        while_submitting(
            || hang(pool, "query", 1, query),
            || {
                browser.wait_for_text(HEADLINE, &["query", "at its maximum", "in the last"]);
                browser.wait_for_text(".remedy", &["Raise the maximum"]);
                browser.wait_for_text(".entry", &["never grows", "queue_capacity"]);
                browser.wait_for_text("table.kinds .windows", &["last 10–15 s", "now", "in all"]);
                browser.wait_for_text("header", &["Now:", "In all"]);
                let notes = "[...document.querySelectorAll('figcaption .note')]";
                browser.wait_for(&format!(
                    "{notes}.every(it => it.innerText.includes('last second'))"
                ));
                browser.wait_for_text(".meaning", &["L above λW means", "L below λW means"]);

                IS_SLOW.store(false, Relaxed);
                let start = Instant::now();
                browser.wait_for_text("header .badge.good", &["no trouble"]);
                println!("cleared after {:?}", start.elapsed());
                assert_eq!(
                    browser.evaluate("document.querySelector('.finding')"),
                    serde_json::Value::Null
                );
            },
        );
    });
}

#[test]
#[ignore = "needs Chromium"]
fn of_many_lanes_the_troubled_one_comes_first_with_its_wait_and_its_oldest_task() {
    const FIRST_ROW: &str = "table.lanes tr:not(.titles)";
    watching(Pool::builder().workers(2..=2), |pool, browser| {
        let lane = |number| pool.lane(format!("tenant {number:02}"));
        let lanes = Vec::from_iter((0..80).map(|number| lane(number).build().unwrap()));
        lanes.iter().for_each(|it| it.execute(|| ()).unwrap());
        browser.wait_for_text("main", &["Lanes beyond the cap on labels: 30"]);

        let throttled = lane(79).max_running(1).build().unwrap();
        let release = occupy(throttled.task());
        (0..179).for_each(|_| throttled.execute(|| ()).unwrap());
        browser.wait_for_text(FIRST_ROW, &["tenant 79", "at a lane's limits", "179"]);
        let cell = |title| format!("{FIRST_ROW} [data-title^='{title}']");
        browser.wait_for_text(&cell("p99 wait"), &[" s so far"]);
        browser.wait_for_text(&cell("oldest"), &[" s"]);
        drop(release);

        // This one waits for workers, and no finding names it.
        let _release = [occupy(pool.task()), occupy(pool.task())];
        (0..7).for_each(|_| lanes[70].execute(|| ()).unwrap());
        browser.wait_for_text(FIRST_ROW, &["tenant 70", "so far"]);
    });
}

#[test]
#[ignore = "needs Chromium"]
fn stuck_tasks_are_grouped_by_kind_and_by_what_they_wait_in() {
    let builder = Pool::builder().workers(70..=70).stuck_after(TARGET);
    watching(builder, |pool, browser| {
        hang(pool, "upload", 40, call_the_server);
        hang(pool, "upload", 20, wait_for_a_reply);
        hang(pool, "report", 3, wait_for_a_reply);
        let expected: &[&str] = match HAS_PROFILE {
            true => &[
                "upload.*call_the_server.*40",
                "upload.*wait_for_a_reply.*20",
                "report.*reply.*3",
            ],
            false => &["upload.*60", "report.*3"],
        };
        let rows = "[...document.querySelectorAll('table.runs tr:not(.titles)')]";
        for row in expected {
            browser.wait_for(&format!(
                "{rows}.some(it => /{row}\\t/s.test(it.innerText))"
            ));
        }
        assert_eq!(browser.evaluate(&format!("{rows}.length")), expected.len());
    });
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Chromium"]
fn a_freeze_leaves_a_gap_in_the_charts() {
    use rustix::process::Signal;

    use crate::replica::{self, Replica};

    if is_child() {
        return replica::obey();
    }
    let replica = Replica::start();
    let mut browser = Browser::open(replica.address.parse().unwrap(), WIDTH);
    let lines =
        "[...document.querySelector('svg').querySelectorAll('.main')].map(it => [...it.points])";
    browser.wait_for(&format!("{lines}.at(-1).length > 1"));

    replica.signal(Signal::STOP);
    browser.wait_for_text("nav", &["does not answer"]);
    sleep(Duration::from_secs(1));
    replica.signal(Signal::CONT);

    // The chart is 100 wide for 60 s.
    browser.wait_for(&format!(
        "{lines}.length > 1 && {lines}.at(-1)[0].x - {lines}.at(-2).at(-1).x > 5"
    ));
    let is_unbroken = "line.every((it, i) => i == 0 || it.x - line[i - 1].x < 4)";
    assert_eq!(
        browser.evaluate(&format!("{lines}.every(line => {is_unbroken})")),
        true
    );
}

/// Replaces `/pool` with `/`, as nginx does for `location /pool { proxy_pass http://server/; }`.
fn proxy(server: SocketAddr) -> SocketAddr {
    let listener = TcpListener::bind(ANY_PORT).unwrap();
    let address = listener.local_addr().unwrap();
    let forward = move |mut client: TcpStream| {
        let lines = BufReader::new(&client).lines().map_while(Result::ok);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        let Some(rest) = head.first().and_then(|it| it.strip_prefix("GET /pool")) else {
            return client.write_all(b"HTTP/1.0 404 Not Found\r\n\r\n");
        };
        client.write_all(exchange(server, format!("GET /{rest}\r\n\r\n").as_bytes()).as_bytes())
    };
    thread::spawn(move || -> io::Result<()> {
        loop {
            let (client, _) = listener.accept()?;
            thread::spawn(move || forward(client));
        }
    });
    address
}

#[test]
#[ignore = "needs Chromium"]
fn under_a_proxys_prefix_with_no_trailing_slash_it_updates_and_its_links_work() {
    in_own_process(|| {
        let proxy = proxy(serve(ANY_PORT).unwrap().local_addr());
        let mut browser = Browser::open_url(&format!("http://{proxy}/pool"), WIDTH);
        let _latecomer = registered(named("latecomer"));
        browser.wait_for_text("h1", &["latecomer"]);
        let link = browser.evaluate("document.querySelector('nav a:last-child').pathname");
        assert!(get(proxy, link.as_str().unwrap()).contains("littlepool_workers{"));
    });
}
