//! A worker's ring of samples, beside a reader that drains it.

use std::sync::Arc;

use loom::thread;

use super::check;
use crate::stats::Ring;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU64, Mutex};

#[derive(Default)]
struct Model {
    ring: Ring,
    recorded: Mutex<Vec<u64>>,
    /// As a handle that resolves tells its joiner.
    pushed: AtomicU64,
}

impl Model {
    fn record(&self, words: &[AtomicU64]) {
        (self.recorded.lock()).extend(words.iter().map(|word| word.load(Relaxed)));
    }
}

/// The ring fills at the second word, so the reader races a rewind too.
#[test]
fn each_word_is_recorded_once_and_before_a_later_drain_returns() {
    check(|| {
        let model = Arc::new(Model::default());
        let reader = thread::spawn({
            let model = Arc::clone(&model);
            move || {
                let pushed = model.pushed.load(Acquire);
                model.ring.drain(|words| model.record(words));
                assert!(model.recorded.lock().len() as u64 >= pushed);
            }
        });
        for word in 1..=3 {
            (model.ring).push(|ring| ring.put(word), |words| model.record(words));
            model.pushed.store(word, Release);
        }
        reader.join().unwrap();
        model.ring.drain(|words| model.record(words));
        assert_eq!(*model.recorded.lock(), [1, 2, 3]);
    });
}
