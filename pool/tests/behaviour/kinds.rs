//! How kinds are told apart, and what is measured of each.

use std::thread;

use littlepool::single_flight::SingleFlight;
use littlepool::{JoinHandle, Overflow, Pool, report_failure};

use crate::support::*;

/// Each kind's name and completed tasks, by name.
fn profile(pool: &Pool) -> Vec<String> {
    settled(pool);
    let line =
        |kind: &littlepool::stats::KindStats| format!("{} {}", kind.name(), kind.completed());
    let mut lines: Vec<_> = pool.kinds().iter().map(line).collect();
    lines.sort();
    lines
}

fn helper(pool: &Pool, work: impl FnOnce() + Send + 'static) -> JoinHandle<bool> {
    pool.spawn_blocking(move || {
        work();
        true
    })
}

fn load_user() -> impl Fn() + Send + Sync {
    || ()
}

fn render() -> impl Fn() + Send + Sync {
    || ()
}

fn parse(_: u8) {}

#[test]
fn a_kind_is_one_place_and_one_type() {
    let pool = fixed(1);
    let line = line!() + 2;
    for number in 0..3 {
        pool.task()
            .name(number.to_string())
            .spawn_blocking(render());
    }
    pool.spawn_blocking(render());
    assert_eq!(profile(&pool), ["render 1", "render 3"]);
    let first = pool.kinds().into_iter().find(|it| it.completed() == 3);
    let place = first.unwrap().location();
    assert_eq!((place.file(), place.line()), (file!(), line));
}

#[test]
fn closures_that_pass_one_generic_helper_are_told_apart() {
    let pool = fixed(1);
    helper(&pool, load_user());
    helper(&pool, load_user());
    helper(&pool, render());
    assert_eq!(profile(&pool), ["load_user 2", "render 1"]);

    // Two closures of one function have the same name, but not the same type.
    helper(&pool, || ());
    helper(&pool, || ());
    assert_eq!(profile(&pool).len(), 4);
}

#[test]
fn function_pointers_from_one_place_are_a_kind_for_each_function() {
    let pool = fixed(1);
    let [one, two]: [fn() -> u8; 2] = [|| 1, || 2];
    for function in [one, two, one] {
        pool.spawn_blocking(function);
    }
    assert_eq!(profile(&pool), ["fn 1", "fn 2"]);
}

#[test]
fn boxed_closures_from_one_place_are_one_kind_unless_they_are_given_one() {
    let pool = fixed(1);
    let boxed = || -> [Box<dyn FnOnce() + Send>; 2] { [Box::new(load_user()), Box::new(render())] };
    for job in boxed() {
        pool.spawn_blocking(job);
    }
    for (kind, job) in ["db", "pdf"].into_iter().zip(boxed()) {
        pool.task().kind(kind).spawn_blocking(job);
    }
    pool.task().kind("db").spawn(async {});
    assert_eq!(profile(&pool), ["boxed 2", "db 2", "pdf 1"]);
}

#[test]
fn scope_map_and_single_flight_give_the_kind_of_what_they_wrap() {
    fn scoped(pool: &Pool, work: impl FnOnce() + Send) {
        pool.scope(|scope| drop(scope.spawn(work)));
    }
    let pool = fixed(1);
    scoped(&pool, load_user());
    scoped(&pool, render());
    assert_eq!(pool.map(0..3, parse).count(), 3);
    assert_eq!(profile(&pool), ["load_user 1", "parse 3", "render 1"]);

    let pool = fixed(1);
    let flights = SingleFlight::new(pool.spawner());
    flights.spawn_blocking(1, load_user()).join().unwrap();
    flights.spawn(2, std::future::ready(())).join().unwrap();
    assert_eq!(profile(&pool), ["Ready 1", "load_user 1"]);
    assert!(
        pool.kinds()
            .iter()
            .all(|it| it.location().file() == file!())
    );
}

#[test]
fn kinds_past_the_most_are_counted_as_one() {
    let pool = fixed(1);
    for number in (0..3_000).chain([0]) {
        pool.task().kind(number.to_string()).spawn_blocking(|| ());
    }
    pool.spawn_blocking(render());
    assert_eq!(profile(&pool).len(), 2_048);
    assert_eq!(kind(&pool, "0").completed(), 2);
    assert_eq!(kind(&pool, "(other)").completed(), 3_001 - 2_047);
}

#[test]
fn a_kind_counts_its_own_outcomes_and_times() {
    let pool = fixed(2);
    let task = || pool.task().kind("mixed");
    pool.task()
        .kind("slow")
        .spawn_blocking(|| thread::sleep(ms(300)));
    task().spawn_blocking(|| report_failure(Ok::<(), ()>(())));
    task().spawn_blocking(|| report_failure(Err::<(), ()>(())));
    task().spawn_blocking(|| std::panic::resume_unwind(Box::new(())));
    task().spawn(async {
        _ = report_failure(Err::<(), ()>(()));
        yield_now().await;
    });
    task().spawn(std::future::pending::<()>()).abort();
    settled(&pool);
    let (mixed, slow) = (kind(&pool, "mixed"), kind(&pool, "slow"));
    assert_eq!((mixed.completed(), mixed.failed()), (3, 3));
    assert_eq!(mixed.queue_wait().count(), 5);
    assert_eq!((slow.completed(), slow.failed()), (1, 0));
    assert!(slow.service_time().quantile(0.5) >= ms(299));
    let both = mixed.service_time().sum() + slow.service_time().sum();
    assert_eq!(both, pool.stats().service_time().sum());
}

#[test]
fn the_busiest_kind_comes_first_and_is_in_the_text_of_the_statistics() {
    let pool = fixed(2);
    (0..20).for_each(|number| drop(pool.task().kind(number.to_string()).spawn(async {})));
    settled(&pool);
    let _blocker = Blockers::of_kind("db\n", &pool.spawner(), 1);
    wait_until(|| pool.kinds()[0].name() == "db\n");
    let text = pool.stats().to_string();
    assert!(
        text.contains("\nkinds         `db\\n` (pool/tests/"),
        "{text}"
    );
    assert_eq!(text.matches("p99 wait").count(), 5, "{text}");
}

#[test]
fn a_kinds_ready_runs_are_counted_wherever_they_wait() {
    let pool = fixed(1);
    let (gate, spawner) = (Count::default(), pool.spawner());
    let opened = gate.clone();
    pool.task().kind("parent").spawn_blocking(move || {
        (0..7).for_each(|_| drop(spawner.task().kind("child").spawn(yield_now())));
        opened.add();
        opened.reach(2);
    });
    gate.reach(1);
    for name in ["a", "b", "a"].repeat(200) {
        pool.task().kind(name).execute(|| ()).unwrap();
    }
    let now = ["parent", "child", "a", "b"].map(|name| kind(&pool, name));
    let now = now.map(|kind| (kind.running(), kind.queued()));
    assert_eq!(now, [(1, 0), (0, 7), (0, 400), (0, 200)]);
    gate.add();
    settled(&pool);
}

#[test]
fn a_task_that_its_caller_runs_is_counted_and_was_never_queued() {
    let pool = fixed_builder(1).queue_capacity(1, Overflow::CallerRuns);
    let pool = pool.build().unwrap();
    let _blocker = Blockers::start(&pool.spawner(), 1);
    (0..3).for_each(|_| pool.task().kind("a").execute(|| ()).unwrap());
    let kind = kind(&pool, "a");
    assert_eq!((kind.completed(), kind.queued()), (2, 1));
}

#[test]
#[cfg(target_os = "linux")]
fn the_share_of_cpu_tells_computing_from_blocking_from_the_first_run() {
    let pool = fixed(1);
    let task = |kind| pool.task().kind(kind);
    task("computes").spawn_blocking(|| spin(50_000_000, || false));
    task("blocks").spawn_blocking(|| thread::sleep(ms(200)));
    settled(&pool);
    let [computes, blocks] = ["computes", "blocks"].map(|it| kind(&pool, it).cpu_share().unwrap());
    assert!(blocks < 0.01 && computes > 0.02, "{blocks}, {computes}");
}
