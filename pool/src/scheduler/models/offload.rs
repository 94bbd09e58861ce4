//! The queue of user code. It is closed, so that its threads race each job by ending at once.

use std::panic::Location;
use std::sync::Arc;

use loom::thread;

use super::check;
use crate::sync::{Condvar, Mutex};
use crate::threads::{Offload, UserCode};

/// The numbers of the jobs that have run.
#[derive(Default)]
struct Log(Mutex<Vec<u8>>, Condvar);

impl Log {
    fn note(&self, job: u8) {
        self.0.lock().push(job);
        self.1.notify_all();
    }

    fn wait_for(&self, jobs: usize) -> Vec<u8> {
        let mut log = self.0.lock();
        while log.len() < jobs {
            self.1.wait(&mut log);
        }
        log.clone()
    }
}

/// Submits two jobs. The first calls `before` first.
fn two_jobs(has_threads: bool, code: UserCode, before: fn(&Log)) -> Vec<u8> {
    let offload = Offload::with(Box::new(move |offload| {
        has_threads
            .then(|| thread::spawn(move || offload.serve(&|_| ())))
            .is_some()
    }));
    offload.close();
    let log = Arc::new(Log::default());
    let (first, second) = (Arc::clone(&log), Arc::clone(&log));
    offload.submit(code, Location::caller(), move || {
        before(&first);
        first.note(1);
    });
    offload.submit(code, Location::caller(), move || second.note(2));
    log.wait_for(2)
}

#[test]
fn a_job_that_hangs_holds_up_no_other() {
    let hang = |log: &Log| _ = log.wait_for(1);
    check(move || assert_eq!(two_jobs(true, UserCode::Destructor, hang), [2, 1]));
}

#[test]
fn events_keep_their_order_with_threads_or_without() {
    for has_threads in [true, false] {
        check(move || assert_eq!(two_jobs(has_threads, UserCode::Subscriber, |_| ()), [1, 2]));
    }
}
