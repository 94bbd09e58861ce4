//! Who gets a worker's state, and who is refused.

use std::rc::Rc;
use std::sync::mpsc;
use std::thread::{self, ThreadId};

use littlepool::WorkerStateError::{InUse, NotBuilt, NotOnWorker};
use littlepool::{Builder, Overflow, Pool, WorkerState, WorkerStateError};

use crate::support::*;

static COUNT: WorkerState<u32> = WorkerState::new();
static OTHER: WorkerState<u32> = WorkerState::new();
/// An `Rc`, to show that state need not be `Send`.
static OWNER: WorkerState<Rc<ThreadId>> = WorkerState::new();

fn counting_from(first: u32) -> Builder {
    fixed_builder(1).worker_state(&COUNT, move || first)
}

fn next() -> Result<u32, WorkerStateError> {
    COUNT.with(|count| std::mem::replace(count, *count + 1))
}

fn owned(workers: usize) -> Pool {
    let builder = fixed_builder(workers).worker_state(&OWNER, || Rc::new(thread::current().id()));
    builder.build().unwrap()
}

fn owner() -> ThreadId {
    let owner = OWNER.with(|owner| **owner).unwrap();
    assert_eq!(owner, thread::current().id());
    owner
}

fn on<T: Send + 'static>(pool: &Pool, task: impl FnOnce() -> T + Send + 'static) -> T {
    finish(pool.spawn_blocking(task)).unwrap()
}

/// A pool whose submitters run every task themselves.
fn full(builder: Builder) -> (Pool, Blockers) {
    let pool = builder.queue_capacity(1, Overflow::CallerRuns);
    let pool = pool.build().unwrap();
    let blockers = Blockers::start(&pool.spawner(), 1);
    pool.execute(|| ()).unwrap();
    (pool, blockers)
}

#[test]
fn a_task_sees_what_the_last_one_left() {
    let pool = counting_from(7).build().unwrap();
    assert_eq!([on(&pool, next), on(&pool, next)], [Ok(7), Ok(8)]);
}

#[test]
fn states_of_the_same_and_of_other_types_are_lent_together() {
    static NAME: WorkerState<&str> = WorkerState::new();
    let pool = counting_from(1).worker_state(&OTHER, || 2);
    let pool = pool.worker_state(&NAME, || "three").build().unwrap();
    let all = || COUNT.with(|a| OTHER.with(|b| NAME.with(|c| (*a, *b, *c))));
    assert_eq!(on(&pool, all), Ok(Ok(Ok((1, 2, "three")))));
}

#[test]
fn pools_that_share_a_name_have_their_own_values() {
    let pools = [10, 20].map(|first| counting_from(first).build().unwrap());
    assert_eq!(pools.map(|pool| on(&pool, next)), [Ok(10), Ok(20)]);
}

#[test]
fn a_state_that_is_added_twice_is_refused_with_both_places() {
    let builder = Pool::builder().workers(0..=1);
    let (builder, first) = (builder.worker_state(&COUNT, || 1), line!());
    let (builder, second) = (builder.worker_state(&COUNT, || 2), line!());
    let message = builder.build().unwrap_err().to_string();
    for line in [first, second] {
        let place = format!("{}:{line}:", file!());
        assert!(message.contains(&place), "{message}");
    }
}

#[test]
fn a_future_that_moves_gets_the_state_of_each_worker() {
    let pool = owned(2);
    let owners = pool.spawn(async {
        let before = owner();
        littlepool::retire_worker();
        yield_now().await;
        (before, owner())
    });
    let (before, after) = finish(owners).unwrap();
    assert_ne!(before, after);
}

#[test]
fn forked_closures_get_the_state_of_the_worker_that_runs_them() {
    let pool = owned(2);
    let (here, there) = on(&pool, || {
        let (sender, taken) = mpsc::channel();
        let wait = move || taken.recv_timeout(PATIENCE).map(|()| owner()).unwrap();
        littlepool::join(wait, || sender.send(()).map(|()| owner()).unwrap())
    });
    assert_ne!(here, there);
}

#[test]
fn closures_forked_from_outside_the_pool_get_a_workers_state() {
    let pool = owned(2);
    let mut owners = pool.par_map(&[(); 1_000], |()| owner());
    owners.extend(<[_; 2]>::from(pool.join(owner, owner)));
    owners.push(pool.scope(|scope| scope.spawn(owner).join().unwrap()));
    assert!(!owners.contains(&thread::current().id()));
}

#[test]
fn a_closure_that_another_pool_refuses_runs_with_its_callers_state() {
    let other = counting_from(20).build().unwrap();
    other.shutdown();
    let pool = counting_from(10).build().unwrap();
    assert_eq!(on(&pool, move || other.join(next, next)), (Ok(10), Ok(11)));
}

#[test]
fn closures_run_inline_get_the_state_unless_their_caller_has_it() {
    fn inline() -> [Result<u32, WorkerStateError>; 5] {
        let pool = Pool::current();
        let (a, b) = littlepool::join(next, next);
        let mapped = pool.par_map(&[()], |()| next())[0];
        let scoped = pool.scope(|scope| scope.spawn(next).join().unwrap());
        [a, b, mapped, scoped, next()]
    }
    let pool = counting_from(0).build().unwrap();
    assert_eq!(on(&pool, || COUNT.with(|_| inline())), Ok([Err(InUse); 5]));
    assert_eq!(on(&pool, inline), [0, 1, 2, 3, 4].map(Ok));
}

#[test]
fn a_borrower_that_panics_leaves_the_state_to_the_next_task() {
    let pool = counting_from(0).build().unwrap();
    let half_done = |count: &mut u32| {
        *count = 5;
        panic!("on purpose")
    };
    assert!(
        failure::<Result<(), _>>(pool.spawn_blocking(move || COUNT.with(half_done))).is_panic()
    );
    assert_eq!(on(&pool, next), Ok(5));
    assert_eq!(pool.stats().worker_starts(), 1);
}

#[test]
fn a_pool_without_the_state_says_so() {
    assert_eq!(on(&fixed(1), next), Err(NotBuilt));
}

#[test]
fn threads_that_are_not_workers_have_none() {
    let (pool, _blockers) = full(counting_from(0));
    assert_eq!(next(), Err(NotOnWorker));
    assert_eq!(pool.block_on(async { next() }), Err(NotOnWorker));
    assert_eq!(on(&pool, next), Err(NotOnWorker));
}

#[test]
fn a_worker_lends_nothing_to_another_pools_task_that_it_runs() {
    let (other, _blockers) = full(counting_from(20));
    let pool = counting_from(10).build().unwrap();
    let seen = on(&pool, move || {
        [on(&other, next), other.block_on(async { next() })]
    });
    // The future in `block_on` is still part of the worker's own task.
    assert_eq!(seen, [Err(NotOnWorker), Ok(10)]);
}

#[test]
fn a_worker_lends_to_its_own_pools_task_that_it_runs_as_the_submitter() {
    let pool = counting_from(0).build().unwrap();
    let lane = pool.lane("full").queue_capacity(1, Overflow::CallerRuns);
    let lane = lane.build().unwrap();
    let seen = on(&pool, move || {
        lane.execute(|| ()).unwrap();
        finish(lane.spawn_blocking(next)).unwrap()
    });
    assert_eq!(seen, Ok(0));
}

#[test]
fn a_thread_locals_destructor_finds_none() {
    thread_local!(static HELD: std::cell::Cell<Option<OnDrop>> = const { std::cell::Cell::new(None) });
    let (pool, seen) = (counting_from(0).build().unwrap(), Log::new());
    let log = seen.clone();
    on(&pool, || {
        HELD.set(Some(OnDrop::new(move || log.note(next()))))
    });
    without_hanging(move || pool.shutdown());
    assert_eq!(seen.read(), [Err(NotOnWorker)]);
}
