//! What the documentation of `tokio::task::JoinSet` promises.

use super::*;

#[test]
fn a_set_gives_results_in_the_order_that_tasks_end() {
    run(async {
        let mut set = JoinSet::new();
        assert!(set.join_next().await.is_none() && set.is_empty());
        let mut add = |number| {
            let (finish, finished) = oneshot::channel::<()>();
            (finish, set.spawn(finished.map(move |_| number)))
        };
        let [first, second, third] = [1, 2, 3].map(&mut add);
        assert!(set.len() == 3 && set.try_join_next().is_none());
        for (finish, handle) in [second, third, first] {
            drop(finish);
            while !handle.is_finished() {
                sleep(MS).await;
            }
            // The one worker has finished with that task before it runs this.
            spawn(async {}).await.unwrap();
        }
        assert_eq!(set.try_join_next().unwrap().unwrap(), 2);
        assert_eq!(set.join_all().await, [3, 1]);
    });
}

#[test]
fn a_cancelled_join_next_loses_no_result() {
    run(async {
        let mut set = JoinSet::new();
        for number in 0..500 {
            set.spawn(yield_now().map(move |()| number));
            set.spawn_blocking(move || 500 + number);
        }
        let mut numbers = Vec::new();
        while !set.is_empty() {
            numbers.extend(set.join_next().now_or_never().flatten().map(Result::unwrap));
            yield_now().await;
        }
        numbers.sort_unstable();
        assert_eq!(numbers, Vec::from_iter(0..1_000));
    });
}

#[test]
fn aborted_tasks_stay_in_the_set_and_dropping_it_aborts() {
    run(async {
        let (mut set, (future, dropped)) = (JoinSet::new(), endless());
        set.spawn(future);
        set.abort_all();
        assert_eq!(set.len(), 1);
        assert!(set.join_next().await.unwrap().unwrap_err().is_cancelled());
        assert!(dropped.now_or_never().is_some());

        let (future, dropped) = endless();
        set.spawn(future);
        drop(set);
        assert!(dropped.await.is_err());
    });
}

#[test]
fn detached_tasks_go_on() {
    run(async {
        let ((go, may_go), (done, is_done)) = (oneshot::channel(), oneshot::channel());
        let mut set = JoinSet::new();
        set.spawn(async { done.send(may_go.await) });
        set.detach_all();
        assert!(set.join_next().await.is_none());
        drop(set);
        go.send(7).unwrap();
        assert_eq!(is_done.await, Ok(Ok(7)));
    });
}

#[test]
fn join_all_passes_on_a_panic_and_aborts_the_rest() {
    run(async {
        let (mut set, (future, dropped)) = (JoinSet::new(), endless());
        set.spawn(future);
        set.spawn(async { std::panic::panic_any(7_u8) });
        let error = spawn(set.join_all()).await.unwrap_err();
        assert_eq!(error.into_panic().downcast_ref(), Some(&7_u8));
        assert!(dropped.await.is_err());
    });
}

/// A set of `count` tasks that have all ended.
async fn finished_set(count: usize) -> JoinSet<usize> {
    let mut set = JoinSet::new();
    let handles = Vec::from_iter((0..count).map(|number| set.spawn(async move { number })));
    wait_until(|| handles.iter().all(AbortHandle::is_finished));
    // The one worker has finished with those tasks before it runs this.
    spawn(async {}).await.unwrap();
    set
}

#[test]
fn a_loop_on_join_next_yields_although_every_task_has_ended() {
    async fn drain(mut set: JoinSet<usize>) -> usize {
        count_yields(async { while set.join_next().await.is_some() {} }).await
    }
    run(async {
        assert!((7..=8).contains(&drain(finished_set(1_000).await).await));
        let in_a_task = spawn(drain(finished_set(1_000).await));
        assert!((7..=8).contains(&in_a_task.await.unwrap()));
    });
}

#[test]
fn try_join_next_takes_every_ended_task_whatever_the_budget() {
    run(async {
        let mut set = finished_set(1_000).await;
        assert_eq!(std::iter::from_fn(|| set.try_join_next()).count(), 1_000);
        assert!(set.try_join_next_with_id().is_none());
    });
}

#[test]
fn results_and_errors_carry_their_tasks_ids() {
    run(async {
        let mut set = JoinSet::new();
        let id = set.spawn(async { 7 }).id();
        assert_eq!(set.join_next_with_id().await.unwrap().unwrap(), (id, 7));

        let id = set.spawn(async { panic!("on purpose") }).id();
        assert_eq!(set.join_next_with_id().await.unwrap().unwrap_err().id(), id);

        let aborted = set.spawn(pending());
        aborted.abort();
        let mut next = None;
        wait_until(|| {
            next = set.try_join_next_with_id();
            next.is_some()
        });
        assert_eq!(next.unwrap().unwrap_err().id(), aborted.id());
        assert!(set.join_next_with_id().await.is_none());
    });
}

#[test]
fn shutdown_aborts_waits_and_ignores_panics() {
    run(async {
        let (mut set, (future, dropped)) = (JoinSet::new(), endless());
        set.spawn(future);
        let panicked = set.spawn(async { panic!("on purpose") });
        wait_until(|| panicked.is_finished());
        set.shutdown().await;
        assert!(set.is_empty() && dropped.now_or_never().is_some());
    });
}

#[test]
fn join_all_panics_if_a_task_was_aborted() {
    run(async {
        let mut set = JoinSet::<()>::new();
        set.spawn(pending()).abort();
        assert!(spawn(set.join_all()).await.unwrap_err().is_panic());
    });
}

#[test]
fn poll_join_next_wakes_only_the_latest_waker() {
    run(async {
        let (mut set, (finish, finished)) = (JoinSet::new(), oneshot::channel());
        set.spawn(finished);
        let [first, latest] = [(); 2].map(|()| Arc::<Wakes>::default());
        assert!(first.poll(|cx| set.poll_join_next(cx)).is_pending());
        assert!(latest.poll(|cx| set.poll_join_next_with_id(cx)).is_pending());
        finish.send(()).unwrap();
        wait_until(|| latest.count() > 0);
        assert_eq!(first.count(), 0);
        assert!(latest.poll(|cx| set.poll_join_next(cx)).is_ready() && set.is_empty());
    });
}

#[test]
fn every_way_to_add_a_task_starts_it_without_an_await() {
    run(async {
        let (sender, received) = mpsc::channel();
        let send = |number| {
            let sender = sender.clone();
            move || sender.send(number).unwrap()
        };
        let future = |number| {
            let send = send(number);
            async move { send() }
        };
        let mut set: JoinSet<()> = [0, 1].map(future).into_iter().collect();
        set.extend([future(2)]);
        set.spawn_on(future(3), &current());
        set.spawn_blocking_on(send(4), &current());
        let mut numbers = [(); 5].map(|()| received.recv_timeout(PATIENCE).unwrap());
        numbers.sort_unstable();
        assert_eq!((numbers, set.len()), ([0, 1, 2, 3, 4], 5));
    });
}
