//! Timers in a process that is short of descriptors, forks, or has a waker that hangs.

use std::sync::{Arc, Barrier};
use std::task::{Context, Wake, Waker};

use futures::FutureExt;
use littlepool::time::{sleep, timeout};
use littlepool::{Pool, block_on};
use rustix::process::{Pid, Resource, Rlimit, WaitOptions, getrlimit, setrlimit, waitpid};

use crate::alone;
use crate::support::*;

#[test]
fn the_first_timer_fires_while_no_file_descriptor_is_free() {
    alone(|| {
        let (pool, before) = (fixed(1), getrlimit(Resource::Nofile));
        let current = Some(0);
        setrlimit(Resource::Nofile, Rlimit { current, ..before }).unwrap();
        finish(pool.spawn(sleep(ms(5)))).unwrap();
        setrlimit(Resource::Nofile, before).unwrap();
        finish(pool.spawn(sleep(ms(5)))).unwrap();
    });
}

#[test]
fn wakers_that_hang_or_panic_stop_no_other_timer() {
    struct Hangs(Barrier);
    struct Panics;

    impl Wake for Hangs {
        fn wake(self: Arc<Self>) {
            self.0.wait();
        }
    }

    impl Wake for Panics {
        fn wake(self: Arc<Self>) {
            panic!("on purpose");
        }
    }

    alone(|| {
        let hangs = Arc::new(Hangs(Barrier::new(3 + 1)));
        let mut wakers = vec![Waker::from(Arc::clone(&hangs)); 3];
        wakers.push(Waker::from(Arc::new(Panics)));
        let naps = Vec::from_iter(wakers.iter().map(|waker| {
            let cx = &mut Context::from_waker(waker);
            let mut naps = std::iter::repeat_with(|| sleep(ms(5)));
            naps.find_map(|mut nap| nap.poll_unpin(cx).is_pending().then_some(nap))
        }));
        finish(fixed(1).spawn(sleep(ms(10)))).unwrap();
        hangs.0.wait();
        drop(naps);
    });
}

#[test]
fn a_loop_of_due_timers_times_out_under_an_executor_with_no_budget() {
    let endless = async {
        loop {
            sleep(ms(0)).await;
        }
    };
    assert!(futures::executor::block_on(timeout(ms(5), endless)).is_err());
}

#[test]
#[allow(unsafe_code)]
fn a_forked_child_has_timers_of_its_own() {
    alone(|| {
        block_on(sleep(ms(1)));
        // SAFETY: The child runs only safe code, and leaves without the parent's exit handlers.
        let child = unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(60);
                let slept = Pool::new().spawn(sleep(ms(5))).join();
                libc::_exit(slept.is_err().into());
            }
            child
        };
        let (_, status) = waitpid(Pid::from_raw(child), WaitOptions::empty())
            .unwrap()
            .unwrap();
        assert_eq!(status.exit_status(), Some(0));
    });
}
