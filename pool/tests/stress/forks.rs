//! Fork-join inside a task. The pool spawns tasks of its own for it, which have this file's name.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use littlepool::Pool;
use littlepool::stats::TaskReport;

use crate::audit::fail;

pub fn is_helper(task: &TaskReport) -> bool {
    task.location().file() == file!()
}

/// Visits borrowed cells in parallel, each of which must be visited once. Now and then one panics.
pub fn fork(seed: usize) {
    let (mut cells, panics) = (vec![0; 2 + seed % 23], seed.is_multiple_of(5));
    let has_panicked = catch_unwind(AssertUnwindSafe(|| visit(&mut cells, panics))).is_err();
    if has_panicked != panics || cells.iter().any(|&visits| visits != 1) {
        fail(&format!("a join made {cells:?}; panicked: {has_panicked}"));
    }
    if seed.is_multiple_of(7) {
        let numbers = Vec::from_iter(0..seed % 100);
        if Pool::current().par_map(&numbers, |&number| number) != numbers {
            fail("par_map lost an item, or its order");
        }
    }
}

fn visit(cells: &mut [u8], last_panics: bool) {
    if let [cell] = cells {
        *cell += 1;
        // Gives a thief time to come.
        std::thread::yield_now();
        if last_panics {
            resume_unwind(Box::new(()));
        }
    } else {
        let (low, high) = cells.split_at_mut(cells.len() / 2);
        littlepool::join(|| visit(low, false), || visit(high, last_panics));
    }
}
