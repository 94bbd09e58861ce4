//! The live page.

use std::net::TcpListener;
use std::sync::mpsc::Sender;
use std::time::Duration;

use littlepool::{Lane, Pool};
use littlepool_metrics::serve;

use crate::browser::Browser;
use crate::support::*;

/// A pool with a stuck task and a resize, in which every name is awkward.
fn awkward_pool() -> (Pool, [Lane; 7], Sender<()>) {
    let pool = registered(
        named(AWKWARD_NAMES[0])
            .workers(1..=1)
            .stuck_after(Duration::from_millis(1)),
    );
    let lanes = AWKWARD_NAMES.map(|name| pool.lane(name).build().unwrap());
    let release = occupy(
        lanes[1]
            .task()
            .kind(AWKWARD_NAMES[0])
            .name("<marquee>hung</marquee>"),
    );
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
        eventually("a line on the charts", || {
            get(address, "/").contains(" 100.0,")
        });
        assert_shows_the_awkward_pool(&get(address, "/"));
    });
}

#[test]
fn the_workers_shown_are_those_of_a_scrape_at_that_moment() {
    in_own_process(|| {
        let pool = registered(named("db").workers(1..=1));
        let address = serve(ANY_PORT).unwrap().local_addr();
        for workers in [7, 2, 12] {
            pool.resize(workers..=workers).unwrap();
            eventually("the new size", || {
                value(r#"workers{pool="db"}"#) == Some(workers as f64)
            });
            let page = get(address, "/");
            let headline = format!(r#"<b>{workers}</b><span><i class="main"></i>workers<"#);
            assert!(page.contains(&headline), "no {headline} in {page}");
        }
    });
}

const PHONE: u32 = 375;
const DESKTOP: u32 = 1280;

#[test]
#[ignore = "needs Chromium"]
fn in_a_browser_the_page_updates_itself_and_names_stay_text() {
    in_own_process(|| {
        let _pool = awkward_pool();
        let mut browser = Browser::open(serve(ANY_PORT).unwrap().local_addr(), DESKTOP);
        let latecomer = registered(named("latecomer"));
        browser.wait_for("document.body.innerText.includes('latecomer')");
        let page = browser.evaluate("document.documentElement.outerHTML");
        assert_shows_the_awkward_pool(page.as_str().unwrap());

        drop(latecomer);
        browser.wait_for("!document.body.innerText.includes('latecomer')");
    });
}

#[test]
#[ignore = "needs Chromium"]
fn in_a_browser_nothing_is_cut_off_at_any_width() {
    in_own_process(|| {
        let (pool, _lanes, _release) = awkward_pool();
        let long = pool.lane("W".repeat(100_000)).build().unwrap();
        let _long_task = occupy(
            long.task()
                .kind("W".repeat(100_000))
                .name("W".repeat(100_000)),
        );
        let mut browser = Browser::open(serve(ANY_PORT).unwrap().local_addr(), PHONE);
        for width in [320, PHONE, 641, 768, 861, 1151, DESKTOP] {
            browser.set_width(width);
            let cut_off = browser.evaluate(
                "[...document.querySelectorAll('html, section, figure, .tables > div')]
                    .filter(box => box.scrollWidth > box.clientWidth + 1)
                    .map(box => box.innerText.slice(0, 20))",
            );
            assert_eq!(cut_off, serde_json::json!([]), "at {width} px");
        }
    });
}

#[test]
#[ignore = "needs Chromium"]
fn in_a_browser_an_update_keeps_the_scroll_positions() {
    in_own_process(|| {
        let _pool = awkward_pool();
        let mut browser = Browser::open(serve(ANY_PORT).unwrap().local_addr(), PHONE);
        // As with a very large font, which is what it takes for a table to scroll.
        browser.evaluate(
            "document.styleSheets[0].insertRule('table { min-width: 900px }');
             document.querySelector('.tables > div').scrollLeft = 120;
             scrollTo(0, 300)",
        );
        let _latecomer = registered(named("latecomer"));
        browser.wait_for("document.body.innerText.includes('latecomer')");
        assert_eq!(
            browser.evaluate("document.querySelector('.tables > div').scrollLeft"),
            120
        );
        assert_eq!(browser.evaluate("scrollY > 200"), true);
    });
}

const HAS_NOTICE: &str = "document.body.innerText.includes('does not answer')";

#[track_caller]
fn assert_looks_stale(browser: &mut Browser, live_badge_colour: &serde_json::Value) {
    browser.wait_for(HAS_NOTICE);
    for fact in [
        "scrollY > 0",
        "document.getElementById('connection').getBoundingClientRect().top >= 0",
        "document.title.startsWith('Stale')",
        "getComputedStyle(document.querySelector('main')).filter.includes('grayscale')",
    ] {
        assert_eq!(browser.evaluate(fact), true, "{fact}");
    }
    assert_ne!(browser.evaluate(BADGE_COLOUR), *live_badge_colour);
}

const BADGE_COLOUR: &str = "getComputedStyle(document.querySelector('.badge')).color";

#[test]
#[ignore = "needs Chromium"]
fn in_a_browser_the_whole_page_is_stale_until_the_process_answers_again() {
    in_own_process(|| {
        let pool = registered(named("db").wait_target(PATIENCE).stuck_after(Duration::MAX));
        let _release = occupy(pool.task());
        let server = serve(ANY_PORT).unwrap();
        let address = server.local_addr();
        let mut browser = Browser::open(address, PHONE);
        browser.wait_for("!!document.querySelector('.badge.good')");
        let green = browser.evaluate(BADGE_COLOUR);
        browser.evaluate("scrollTo(0, document.body.scrollHeight)");

        server.stop();
        assert_looks_stale(&mut browser, &green);

        let server = serve(address).unwrap();
        browser.wait_for(&format!("!{HAS_NOTICE} && document.title == 'littlepool'"));
        assert_eq!(browser.evaluate(BADGE_COLOUR), green);

        // A process that hangs keeps its port open, and a selection must not hide that.
        browser.evaluate("getSelection().selectAllChildren(document.querySelector('h1'))");
        browser.wait_for("document.body.innerText.includes('Paused')");
        server.stop();
        let _silent = TcpListener::bind(address).unwrap();
        assert_looks_stale(&mut browser, &green);
    });
}
