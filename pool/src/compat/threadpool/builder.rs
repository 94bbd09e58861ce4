use super::ThreadPool;
use crate::Pool;
use crate::controller::cpu;

/// The settings of a [`ThreadPool`].
///
/// ```
/// use littlepool::compat::threadpool::Builder;
///
/// let pool = Builder::new().num_threads(8).thread_name("io".into()).build();
/// assert_eq!(pool.max_count(), 8);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Builder {
    num_threads: Option<usize>,
    thread_name: Option<String>,
    thread_stack_size: Option<usize>,
}

impl Builder {
    /// One unnamed thread for each CPU.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many jobs may run at once.
    ///
    /// # Panics
    ///
    /// If it is 0.
    #[track_caller]
    pub fn num_threads(mut self, num_threads: usize) -> Self {
        assert!(num_threads > 0, "a pool needs at least one thread");
        self.num_threads = Some(num_threads);
        self
    }

    /// The name of every worker, and of the pool beneath.
    pub fn thread_name(mut self, name: String) -> Self {
        self.thread_name = Some(name);
        self
    }

    /// Each worker's stack, in bytes.
    pub fn thread_stack_size(mut self, size: usize) -> Self {
        self.thread_stack_size = Some(size);
        self
    }

    /// Starts the threads.
    ///
    /// # Panics
    ///
    /// If [`crate::Builder::build`] fails, as when the system cannot start a thread.
    #[track_caller]
    pub fn build(self) -> ThreadPool {
        let threads = self.num_threads.unwrap_or_else(cpu::parallelism);
        let mut builder = Pool::builder()
            .name(
                self.thread_name
                    .as_deref()
                    .filter(|name| !name.is_empty())
                    .unwrap_or("threadpool"),
            )
            .workers(threads..=threads);
        builder.threads.worker_name = Some(self.thread_name.clone());
        if let Some(size) = self.thread_stack_size {
            builder = builder.stack_size(size);
        }
        match builder.build() {
            Ok(pool) => ThreadPool::over(pool, self.thread_name),
            Err(error) => panic!("{error}"),
        }
    }
}
