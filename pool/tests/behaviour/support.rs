//! Gates and counts, so that a test waits on events and fails instead of hanging.

use std::pin::pin;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Condvar, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};

use littlepool::stats::KindStats;
use littlepool::{Builder, JoinError, JoinHandle, Pool, Spawner, Stats};

/// Longer than anything takes on a busy machine. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);
pub const HOUR: Duration = Duration::from_secs(3600);

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn fixed_builder(workers: usize) -> Builder {
    Pool::builder().workers(workers..=workers)
}

pub fn fixed(workers: usize) -> Pool {
    fixed_builder(workers).build().unwrap()
}

/// Polls a future only when it is woken, so that no timer hides a lost wake-up.
#[track_caller]
pub fn finish<F: Future>(future: F) -> F::Output {
    struct Signal(mpsc::Sender<()>);
    impl Wake for Signal {
        fn wake(self: Arc<Self>) {
            _ = self.0.send(());
        }
    }
    let (signal, woken) = mpsc::channel();
    let waker = Waker::from(Arc::new(Signal(signal)));
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        woken
            .recv_timeout(PATIENCE)
            .expect("the future was never woken");
    }
}

/// The error of a task that must give no value.
#[track_caller]
pub fn failure<T>(handle: JoinHandle<T>) -> JoinError {
    finish(handle).err().expect("the task gave a value")
}

/// Starts a call that may block on a thread of its own. Calling the result waits for it.
pub fn in_background<T: Send + 'static>(
    call: impl FnOnce() -> T + Send + 'static,
) -> impl FnOnce() -> T {
    let (sender, result) = mpsc::channel();
    thread::spawn(move || _ = sender.send(call()));
    move || match result.recv_timeout(PATIENCE) {
        Ok(value) => value,
        Err(RecvTimeoutError::Timeout) => panic!("the call hung"),
        Err(RecvTimeoutError::Disconnected) => panic!("the call panicked"),
    }
}

pub fn without_hanging<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> T {
    in_background(call)()
}

/// For states that announce themselves to nobody, such as a gauge's value.
#[track_caller]
pub fn wait_until(mut is_true: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_true() {
        assert!(start.elapsed() < PATIENCE, "it never became true");
        thread::sleep(Duration::from_micros(500));
    }
}

/// Waits without sleeping, for gaps shorter than the system can time.
pub fn spin(nanos: u64, is_over: impl Fn() -> bool) {
    let end = Instant::now() + Duration::from_nanos(nanos);
    while !is_over() && Instant::now() < end {}
}

/// Waits for the pool to be idle, and checks that every accepted task has ended once.
#[track_caller]
pub fn settled(pool: &Pool) -> Stats {
    finish(pool.wait_idle_async());
    let stats = pool.stats();
    assert_eq!(
        stats.accepted(),
        stats.completed() + stats.panicked() + stats.cancelled(),
        "{stats}"
    );
    assert_eq!(
        (stats.queued(), stats.running(), stats.in_flight()),
        (0, 0, 0),
        "{stats}"
    );
    for kind in pool.kinds() {
        assert_eq!((kind.queued(), kind.running()), (0, 0), "{kind}");
    }
    stats
}

#[track_caller]
pub fn kind(pool: &Pool, name: &str) -> KindStats {
    let found = pool.kinds().into_iter().find(|kind| kind.name() == name);
    found.expect("there is no such kind")
}

/// A count of events that can be waited on.
#[derive(Clone, Default)]
pub struct Count(Arc<(Mutex<usize>, Condvar)>);

impl Count {
    /// Returns the new count.
    pub fn add(&self) -> usize {
        let mut count = self.0.0.lock().unwrap();
        *count += 1;
        self.0.1.notify_all();
        *count
    }

    pub fn get(&self) -> usize {
        *self.0.0.lock().unwrap()
    }

    #[track_caller]
    pub fn reach(&self, wanted: usize) {
        let (count, changed) = &*self.0;
        let count = *changed
            .wait_timeout_while(count.lock().unwrap(), PATIENCE, |count| *count < wanted)
            .unwrap()
            .0;
        assert!(count >= wanted, "only {count} of {wanted} happened");
    }

    /// A closure that adds one.
    pub fn adder(&self) -> impl Fn() + Send + Sync + use<> {
        let count = self.clone();
        move || _ = count.add()
    }
}

/// Runs a closure when it is dropped.
pub struct OnDrop(Option<Box<dyn FnOnce() + Send>>);

impl OnDrop {
    pub fn new(code: impl FnOnce() + Send + 'static) -> Self {
        Self(Some(Box::new(code)))
    }

    /// A future that holds this and is never ready.
    pub async fn pending(self) {
        let _held = self;
        std::future::pending().await
    }
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        if let Some(code) = self.0.take() {
            code();
        }
    }
}

/// Tasks that each block a worker until they are released, or this is dropped.
#[must_use]
pub struct Blockers {
    releases: Vec<mpsc::Sender<()>>,
    pub started: Count,
}

impl Blockers {
    pub fn submit(spawner: &Spawner, tasks: usize) -> Self {
        Self::of_kind("blocker", spawner, tasks)
    }

    pub fn of_kind(kind: &str, spawner: &Spawner, tasks: usize) -> Self {
        let started = Count::default();
        let submit = |_| {
            let ((release, released), start) = (mpsc::channel(), started.adder());
            let block = move || {
                start();
                _ = released.recv();
            };
            spawner.task().kind(kind).execute(block).unwrap();
            release
        };
        Self {
            releases: (0..tasks).map(submit).collect(),
            started,
        }
    }

    /// Returns once all are running. They go one by one, so the smallest queue has room.
    pub fn start(spawner: &Spawner, tasks: usize) -> Self {
        let mut all = Self::submit(spawner, 0);
        for _ in 0..tasks {
            let one = Self::submit(spawner, 1);
            one.started.reach(1);
            all.releases.extend(one.releases);
            all.started.add();
        }
        all
    }

    pub fn release_oldest(&mut self) {
        self.releases.remove(0);
    }
}

/// Values in the order that they were noted.
#[derive(Clone)]
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone + Send + 'static> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn note(&self, value: T) {
        self.0.lock().unwrap().push(value);
    }

    /// A closure that notes the value.
    pub fn noter(&self, value: T) -> impl FnOnce() + Send + use<T> {
        let log = self.clone();
        move || log.note(value)
    }

    pub fn read(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }
}

/// The most calls that were ever in progress at once.
#[derive(Clone, Default)]
pub struct Peak(Arc<Mutex<(usize, usize)>>);

impl Peak {
    pub fn during(&self, call: impl FnOnce()) {
        {
            let (now, most) = &mut *self.0.lock().unwrap();
            *now += 1;
            *most = (*most).max(*now);
        }
        call();
        self.0.lock().unwrap().0 -= 1;
    }

    pub fn get(&self) -> usize {
        self.0.lock().unwrap().1
    }
}

pub async fn yield_now() {
    let mut has_yielded = false;
    std::future::poll_fn(|cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// Waits until this many runs have ended, such as the first polls of futures.
#[track_caller]
pub fn wait_for_runs(pool: &Pool, runs: u64) {
    wait_until(|| pool.stats().run_time().count() >= runs);
}
