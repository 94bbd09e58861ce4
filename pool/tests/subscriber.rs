//! The `tracing` integration. It has a process of its own, because an event that is first reached
//! while the global subscriber is being installed can stay switched off.

#![cfg(feature = "tracing")]

#[expect(dead_code)]
#[path = "compat/support.rs"]
mod support;

use std::io;
use std::sync::{Mutex, Once, mpsc};
use std::time::Duration;

use futures::channel::oneshot;
use littlepool::{Builder, Pool};
use tracing::{Level, info, info_span};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use crate::support::{fixed, wait_until};

static LOG: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Log;

impl io::Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        LOG.lock()
            .unwrap()
            .push(String::from_utf8_lossy(line).into_owned());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The subscriber is global, as the pool's threads need, so each test looks only for its own lines.
fn logged(builder: Builder, name: &str) -> Pool {
    static SUBSCRIBE: Once = Once::new();
    SUBSCRIBE.call_once(|| {
        let targets = Targets::new()
            .with_target("littlepool", Level::DEBUG)
            .with_target(module_path!(), Level::INFO);
        tracing_subscriber::registry()
            .with(
                tracing_subscriber::fmt::layer()
                    .with_writer(|| Log)
                    .with_filter(targets),
            )
            .init();
    });
    builder.name(name).build().unwrap()
}

fn lines_with(parts: &[&str]) -> usize {
    LOG.lock()
        .unwrap()
        .iter()
        .filter(|line| parts.iter().all(|part| line.contains(part)))
        .count()
}

#[test]
fn the_submitters_span_follows_a_task_and_no_other() {
    let pool = logged(fixed(1), "spans");
    let (wake, woken) = oneshot::channel();
    info_span!("request", id = 7).in_scope(|| {
        pool.execute(|| info!("followed")).unwrap();
        pool.spawn(async {
            woken.await.unwrap();
            littlepool::spawn_blocking(|| info!("followed"));
        });
    });
    pool.spawn_blocking(|| info!("apart")).join().unwrap();
    wake.send(()).unwrap();
    pool.wait_idle();
    assert_eq!(lines_with(&["request{id=7}", "followed"]), 2);
    assert_eq!(
        (lines_with(&["apart"]), lines_with(&["request", "apart"])),
        (1, 0)
    );
}

#[test]
fn a_scoped_closure_keeps_its_span_when_the_waiter_runs_it() {
    let pool = logged(fixed(1), "scopes");
    pool.shutdown();
    pool.scope(|scope| _ = info_span!("chunk").in_scope(|| scope.spawn(|| info!("returned"))));
    assert_eq!(lines_with(&["chunk", "returned"]), 1);
}

#[test]
fn a_resize_is_an_event() {
    logged(fixed(1), "resizing").resize(3..=3).unwrap();
    assert_eq!(lines_with(&["DEBUG", r#"pool="resizing" from=1 to=3"#]), 1);
}

#[test]
fn a_panic_is_an_event_that_names_the_task() {
    let lane = logged(fixed(1), "panicking").lane("mail").build().unwrap();
    lane.task()
        .name("digest")
        .spawn_blocking(|| panic!("on purpose"))
        .join()
        .unwrap_err();
    assert_eq!(
        lines_with(&[
            "ERROR",
            r#"pool="panicking" task="digest" lane="mail""#,
            file!()
        ]),
        1
    );
}

#[test]
fn a_failed_start_is_an_event() {
    logged(fixed(1), "subscribes");
    fixed(1)
        .name("failing")
        .try_on_worker_start(|| Err("no database"))
        .build()
        .unwrap_err();
    assert_eq!(
        lines_with(&["WARN", r#"pool="failing" error=no database"#]),
        1
    );
}

#[test]
fn each_stuck_task_is_one_event() {
    let pool = logged(fixed(4).stuck_after(Duration::from_millis(20)), "sticking");
    let names = ["stuck 1", "stuck 2", "stuck 3", "stuck 4"];
    // The later ones prove that the pool has looked at the earlier ones again.
    let _releases = names.map(|name| {
        let (release, released) = mpsc::channel::<()>();
        pool.task()
            .name(name)
            .spawn_blocking(move || released.recv());
        wait_until(|| lines_with(&["WARN", name]) > 0);
        release
    });
    assert_eq!(names.map(|name| lines_with(&[name])), [1; 4]);
}

#[test]
fn a_limit_is_one_warning_as_it_begins_and_one_event_as_it_ends() {
    let pool = logged(fixed(1), "limited");
    let (release, released) = mpsc::channel::<()>();
    let lane = pool.lane("mail").max_running(1).build().unwrap();
    lane.spawn_blocking(move || released.recv());
    lane.spawn_blocking(|| ());
    let events = |level| lines_with(&[level, r#"pool="limited" cause="lane_limit""#, "`mail`"]);
    wait_until(|| events("WARN") > 0);
    drop(release);
    wait_until(|| events("INFO") > 0);
    assert_eq!(["WARN", "INFO"].map(events), [1, 1]);
}

#[test]
fn a_task_that_respawns_itself_in_a_new_span_keeps_a_bounded_chain() {
    fn step(left: u32, done: mpsc::Sender<usize>) {
        let _entered = info_span!("step").entered();
        if left > 0 {
            return drop(littlepool::spawn_blocking(move || step(left - 1, done)));
        }
        let depth = tracing::Span::current().with_subscriber(|(id, dispatch)| {
            let registry = dispatch.downcast_ref::<tracing_subscriber::Registry>();
            registry.unwrap().span(id).unwrap().scope().count()
        });
        done.send(depth.unwrap()).unwrap();
    }
    let (pool, (done, depth)) = (logged(fixed(1), "chain"), mpsc::channel());
    pool.spawn_blocking(|| step(100_000, done));
    assert!((1..=65).contains(&depth.recv().unwrap()));
    pool.wait_idle();
}

#[cfg(feature = "hyper")]
#[test]
fn hypers_tasks_are_outside_the_span_of_the_request_that_began_them() {
    let (pool, (sender, had_span)) = (logged(fixed(1), "connection"), mpsc::channel());
    let connection = async move { sender.send(!tracing::Span::current().is_none()) };
    info_span!("request").in_scope(|| hyper::rt::Executor::execute(&pool, connection));
    assert!(!had_span.recv().unwrap());
}

#[test]
fn a_subscriber_that_panics_as_a_span_closes_costs_no_worker() {
    struct PanicsOnClose;
    impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for PanicsOnClose {
        fn on_close(&self, _: tracing::Id, _: tracing_subscriber::layer::Context<'_, S>) {
            panic!("in the subscriber");
        }
    }
    let (pool, (release, released)) = (logged(fixed(1), "closing"), mpsc::channel::<()>());
    pool.spawn_blocking(move || released.recv());
    tracing::subscriber::with_default(tracing_subscriber::registry().with(PanicsOnClose), || {
        info_span!("executed").in_scope(|| pool.execute(|| ()).unwrap());
        info_span!("spawned").in_scope(|| drop(pool.spawn(async {})));
    });
    drop(release);
    let later = pool.spawn_blocking(|| ());
    wait_until(|| later.is_finished());
    assert_eq!(pool.stats().worker_starts(), 1);
}

#[test]
fn a_rejected_task_whose_handle_nobody_reads_is_an_event() {
    let pool = logged(fixed(1), "lost");
    pool.shutdown();
    pool.spawn_blocking(|| ());
    assert_eq!(lines_with(&["WARN", "dropped unread", file!()]), 1);
}
