//! `hyper::rt::Executor`.

use crate::scheduler::Route;
use crate::{Pool, TaskBuilder};

/// hyper cannot be told of a refusal, so its tasks pass every bound, rate limit and shedding rule.
/// Only a pool that has been shut down drops them.
impl<F> hyper::rt::Executor<F> for Pool
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    fn execute(&self, future: F) {
        TaskBuilder::new(self.shared(), Route::Unlimited)
            .name("hyper")
            .spawn(future);
    }
}
