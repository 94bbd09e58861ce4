use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use littlepool::{Builder, Pool};

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn fixed(workers: usize) -> Builder {
    Pool::builder().workers(workers..=workers)
}

/// One that grows, two that cannot, and one that refuses all work.
pub fn pools() -> [Pool; 4] {
    let shut_down = Pool::new();
    shut_down.shutdown();
    let [one, eight] = [1, 8].map(|workers| fixed(workers).build().unwrap());
    [Pool::new(), one, eight, shut_down]
}

#[track_caller]
pub fn wait_until(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        thread::sleep(Duration::from_millis(1));
    }
}

/// Keeps one worker busy until the result is dropped.
pub fn occupy(pool: &Pool) -> mpsc::Sender<()> {
    let (release, released) = mpsc::channel();
    let (start, started) = mpsc::channel();
    pool.spawn_blocking(move || {
        start.send(()).unwrap();
        _ = released.recv();
    });
    started.recv_timeout(PATIENCE).unwrap();
    release
}

/// Calls a closure when dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

/// Counts the calls that are in progress at once.
#[derive(Default)]
pub struct InFlight {
    now: AtomicUsize,
    most: AtomicUsize,
}

impl InFlight {
    pub fn during(&self, work: impl FnOnce()) {
        self.most
            .fetch_max(self.now.fetch_add(1, SeqCst) + 1, SeqCst);
        work();
        self.now.fetch_sub(1, SeqCst);
    }

    pub fn most(&self) -> usize {
        self.most.load(SeqCst)
    }
}
