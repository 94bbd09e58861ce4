//! Users' code that the controller must set going and must not run, because it may block.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::threads::Role;
use super::{Shared, launch};
use crate::unwind;

/// Jobs that may wait behind one that hangs. Further ones are dropped.
const MOST_WAITING: usize = 1024;

type Job = Box<dyn FnOnce(&Arc<Shared>) + Send>;

/// What a job runs. Each sort has its own queue, so that one which hangs stops no other.
#[derive(Clone, Copy)]
pub(crate) enum UserCode {
    Destructors,
    Wakers,
    Subscriber,
}

/// Each queue has a thread only while it has jobs. `None` means that it has no thread.
#[derive(Default)]
pub(crate) struct Offloads([Mutex<Option<VecDeque<Job>>>; 3]);

pub(crate) fn offload(
    shared: &Arc<Shared>,
    code: UserCode,
    job: impl FnOnce(&Arc<Shared>) + Send + 'static,
) {
    let mut queue = shared.offloads.0[code as usize].lock();
    let has_thread = queue.is_some();
    let jobs = queue.get_or_insert_default();
    if jobs.len() < MOST_WAITING {
        jobs.push_back(Box::new(job));
    }
    drop(queue);
    let run_all = move |shared: &Arc<Shared>| {
        while let Some(job) = shared.offloads.next(code) {
            unwind::contain(|| job(shared));
        }
    };
    // If the system has no thread to give, accepted tasks must still end.
    if !has_thread && launch::start_thread(shared, Role::Auxiliary, run_all).is_err() {
        run_all(shared);
    }
}

impl Offloads {
    fn next(&self, code: UserCode) -> Option<Job> {
        let mut queue = self.0[code as usize].lock();
        let job = queue.as_mut()?.pop_front();
        queue.take_if(|_| job.is_none());
        job
    }
}
