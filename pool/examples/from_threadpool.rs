//! A program for the `threadpool` crate, with one changed import.

use std::thread;
use std::time::Duration;

use littlepool::compat::threadpool::ThreadPool;

fn run_jobs(threads: &ThreadPool) {
    let before = threads.pool().stats();
    for _ in 0..100 {
        threads.execute(|| thread::sleep(Duration::from_millis(10)));
    }
    threads.join();
    let after = threads.pool().stats();
    println!(
        "{} workers: the jobs waited {:.1?} on average",
        after.workers(),
        after.since(&before).queue_wait().mean()
    );
}

fn main() -> Result<(), littlepool::SetupError> {
    let threads = ThreadPool::new(4);
    run_jobs(&threads);

    // The next step is to let the pool choose its size.
    threads.pool().resize(1..=64)?;
    run_jobs(&threads);
    Ok(())
}
