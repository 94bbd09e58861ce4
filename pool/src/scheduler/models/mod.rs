//! loom's check of each protocol between the pool's threads.
//!
//! The protocol code is the real code. No timeout passes, so a lost wake-up is a deadlock, which
//! loom reports.

mod forks;
mod meter;
mod offload;
mod ring;
mod sleep;
mod task;

fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound.get_or_insert(3);
    checker.check(model);
}
