//! What a task shares with its abort handles.

use std::sync::Arc;

use loom::thread;

use super::check;
use crate::task::{Header, Origin};

#[test]
fn an_abort_handle_that_is_made_as_its_task_ends_sees_the_end() {
    check(|| {
        let header = Arc::new(Header::new(Origin::here(), 0, false));
        let worker = thread::spawn({
            let header = Arc::clone(&header);
            move || header.set_ended()
        });
        let remote = header.remote();
        worker.join().unwrap();
        assert!(remote.has_ended());
    });
}
