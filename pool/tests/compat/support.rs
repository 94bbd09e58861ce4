use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use littlepool::{Builder, Pool};

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn fixed(workers: usize) -> Builder {
    Pool::builder().workers(workers..=workers)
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
