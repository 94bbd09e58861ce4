//! Healthy work passes a saturated dependency when both reach the pool through the same wrapper.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use littlepool::{Pool, single_flight::SingleFlight};

use crate::support::{OnDrop, wait_until};

trait Work: Fn() + Clone + Send + Sync + 'static {}
impl<F: Fn() + Clone + Send + Sync + 'static> Work for F {}

trait Wrapper {
    /// Submits all the tasks at once, and waits for them.
    fn run(pool: &Pool, tasks: usize, work: impl Work);
}

fn query(is_over: Arc<AtomicBool>) -> impl Work {
    let dependency = Arc::new(Mutex::new(()));
    move || {
        if !is_over.load(Relaxed) {
            let _turn = dependency.lock().unwrap();
            thread::sleep(Duration::from_millis(2));
        }
    }
}

fn assert_isolates<W: Wrapper>() {
    let (pool, is_over) = (Pool::new(), Arc::new(AtomicBool::new(false)));
    thread::scope(|scope| {
        let _end = OnDrop(|| is_over.store(true, Relaxed));
        scope.spawn(|| W::run(&pool, 40_000, query(Arc::clone(&is_over))));
        let mut passed = 0;
        wait_until(|| {
            W::run(&pool, 1, || thread::sleep(Duration::from_millis(1)));
            let mut kinds = pool.kinds();
            kinds.retain(|kind| kind.limit().is_some());
            // Its backlog shows that the limited kind is the flood, and that it was passed.
            passed += usize::from(matches!(&kinds[..], [kind] if kind.queued() > 1_000));
            passed == 20
        });
    });
    assert_eq!(pool.kinds().len(), 2);
}

#[test]
fn through_a_scope() {
    struct Scope;
    impl Wrapper for Scope {
        fn run(pool: &Pool, tasks: usize, work: impl Work) {
            pool.scope(|scope| (0..tasks).for_each(|_| drop(scope.spawn(work.clone()))));
        }
    }
    assert_isolates::<Scope>();
}

#[test]
fn through_map() {
    struct Map;
    impl Wrapper for Map {
        fn run(pool: &Pool, tasks: usize, work: impl Work) {
            let results = pool.map(0..tasks, move |_| work()).window(tasks);
            results.for_each(Result::unwrap);
        }
    }
    assert_isolates::<Map>();
}

#[test]
fn through_single_flight() {
    struct Flights;
    impl Wrapper for Flights {
        fn run(pool: &Pool, tasks: usize, work: impl Work) {
            let flights = SingleFlight::new(pool.spawner());
            let spawn = |key| flights.spawn_blocking(key, work.clone());
            for flight in Vec::from_iter((0..tasks).map(spawn)) {
                flight.join().unwrap();
            }
        }
    }
    assert_isolates::<Flights>();
}

#[cfg(feature = "hyper")]
#[test]
fn through_the_hyper_executor() {
    struct Hyper;
    impl Wrapper for Hyper {
        fn run(pool: &Pool, tasks: usize, work: impl Work) {
            let (sender, receiver) = std::sync::mpsc::channel();
            for (work, sender) in std::iter::repeat_n((work, sender), tasks) {
                hyper::rt::Executor::execute(pool, async move { (work(), sender.send(())) });
            }
            assert_eq!(receiver.iter().take(tasks).count(), tasks);
        }
    }
    assert_isolates::<Hyper>();
}

#[cfg(feature = "tower")]
#[test]
fn through_a_lane_layer() {
    use std::future::{Ready, ready};
    use std::task::{Context, Poll};

    use futures::stream::{FuturesUnordered, StreamExt};
    use littlepool::{JoinError, compat::tower::LaneLayer};
    use tower_layer::Layer;
    use tower_service::Service;

    #[derive(Clone)]
    struct Handler<F>(F);
    impl<F: Work> Service<()> for Handler<F> {
        type Response = ();
        type Error = JoinError;
        type Future = Ready<Result<(), JoinError>>;

        fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), JoinError>> {
            Poll::Ready(Ok(()))
        }

        fn call(&mut self, (): ()) -> Self::Future {
            self.0();
            ready(Ok(()))
        }
    }

    struct Tower;
    impl Wrapper for Tower {
        fn run(pool: &Pool, tasks: usize, work: impl Work) {
            let lane = pool.lane("requests").build().unwrap();
            let layer = LaneLayer::new(move |(): &()| lane.spawner(), Err::<(), _>);
            let mut service = layer.layer(Handler(work));
            let responses = FuturesUnordered::from_iter((0..tasks).map(|_| service.call(())));
            littlepool::block_on(responses.for_each(async |response| response.unwrap()));
        }
    }
    assert_isolates::<Tower>();
}
