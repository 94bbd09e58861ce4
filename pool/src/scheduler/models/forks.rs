//! How the owner of a `join` waits for a thief.

#[allow(dead_code, reason = "only `join` uses the rest")]
#[path = "../../fork_join/forks.rs"]
mod real;

use std::sync::Arc;

use loom::thread;

use self::real::{Forks, Job};
use super::check;
use crate::sync::AtomicBool;
use crate::sync::Ordering::Relaxed;

fn job() -> Job<'static> {
    Box::leak(Box::new(|| ()))
}

/// Pushes a job, has a helper take it, and gives the helper's forks.
fn lose_a_job(owner: &Arc<Forks>) -> Arc<Forks> {
    owner.push(job());
    owner.steal_as_helper().0.unwrap().forks
}

#[test]
fn a_job_is_run_once_and_its_owner_goes_on_only_when_it_has_ended() {
    check(|| {
        let (owner, has_run) = (Arc::<Forks>::default(), Arc::new(AtomicBool::new(false)));
        owner.push(job());
        let helper = thread::spawn({
            let (owner, has_run) = (Arc::clone(&owner), Arc::clone(&has_run));
            move || {
                let stolen = owner.steal_as_helper().0?;
                has_run.store(true, Relaxed);
                stolen.forks.end();
                Some(())
            }
        });
        let thief = owner.pop().err();
        if let Some(thief) = &thief {
            assert!(thief.wait().is_none() && has_run.load(Relaxed));
        }
        assert_eq!(helper.join().unwrap().is_some(), thief.is_some());
    });
}

#[test]
fn an_owner_that_waits_finds_a_job_pushed_anywhere_below_its_thief() {
    for is_nested in [false, true] {
        check(move || {
            let thief = lose_a_job(&Arc::default());
            let pusher = if is_nested {
                lose_a_job(&thief)
            } else {
                Arc::clone(&thief)
            };
            let pusher = thread::spawn(move || pusher.push(job()));
            assert!(thief.wait().is_some());
            pusher.join().unwrap();
        });
    }
}
