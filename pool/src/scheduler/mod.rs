//! Workers, sleep and wake, a task's way through the pool, and shutdown.
//!
//! [`Shared`] holds the parts. Each part has its own state and methods, and what needs several is
//! a function in the file that is named after the job.
//!
//! `docs/architecture.md` argues why no wake-up is lost. The types that the argument is about
//! ([`signals`], [`workers`], [`notify`]) use only [`crate::sync`], and loom checks them.
//!
//! # The parts
//!
//! | Part | Holds |
//! |---|---|
//! | `Queues` | The lanes under their lock, and copies of two answers that are read without it |
//! | `Signals` | `Workers` (counts, sleepers and searchers), the controller's `Notify`, and its flags |
//! | `Ledger` | Each worker's `Meter`, and the pool's histograms |
//! | `Threads` | Names, handles to join, the record of starts, and the user code that each thread is in |
//! | `Alarms` | The deadlines of submitters that await room |
//! | `Shutdown` | The cancelling flag, the waiters and their timeouts |
//! | `Status` | The controller's last conclusions, and the log of resizes |
//! | `LiveSettings` | The settings that can change while the pool runs |
//! | `SuspendedLists` | The wakers of pending futures, in a list for each worker |
//! | `Offloads` | User code that the controller has started on other threads |
//!
//! `Offloads` has threads only while it has work. If the system refuses a thread, the caller does the
//! work itself, so that accepted tasks still end. The pool raises its own events under locks, so the
//! waker of another executor that awaits one also goes through `Offloads`.
//!
//! # Queues
//!
//! A lane's inbox joins the lane's queue a chunk at a time. A small closure given to `execute` is
//! stored in the queue itself. A joinable task is one `async-task` allocation. A future makes a second
//! allocation the first time that it is pending.
//!
//! A child of a task in a lane with limits is *unlimited*. It uses no budget, counts against no
//! bound, and is queued like a woken future.
//!
//! In a lane's queue, woken futures pass older new tasks for up to a slice. They then keep their order
//! for as long again, so neither sort starves the other.
//!
//! Aborted and overdue tasks leave a queue in a *purge* (`lane/purge.rs`). The controller makes one at
//! the earliest deadline, and 1 ms after an abort. A submitter makes one when it finds a bound reached.
//!
//! # Within a slice
//!
//! A worker in a slice holds one of its lane's `max_running` places. Its local queue is two crossbeam
//! deques, which take turns. Children leave one deque newest first, so a tree of tasks does not keep a
//! whole level in memory. Woken futures and batches leave the other in order. A future that woke itself
//! is polled again at once, up to 15 times, before it is queued.
//!
//! | When | The worker |
//! |---|---|
//! | Every 100 µs | Moves its oldest child to the ordered deque, so that no child starves |
//! | Every 100 µs or 256 runs | Takes a batch from its lane's queue, or ends the slice if a higher priority waits |
//! | The slice ends | Keeps its runs if it gets the same lane again, and otherwise returns them to the lane's queue |
//! | It is given a slice | Looks at one peer. If one run has occupied that peer for two slices, the peer's runs return to the lane's queue |
//! | A batch of quick runs emptied the lanes | Waits until 15 µs after that batch, so that it does not take a submitter's tasks one by one |
//!
//! # Timing
//!
//! A worker reads the clock once for each quick run, because one run's end is the next one's start.
//! If its ring of samples is full and the histograms are locked, it drains the ring into a spare set,
//! which the next reader merges. A recording copies a ring's words as the ring drains, and decodes
//! them on its own thread. So a task's path is the same whether or not the pool is being recorded.
//!
//! L comes from the counts and the summed times of acceptances and endings. Those give the exact
//! integral of the tasks in the pool, without λ or W.
//!
//! What a worker does for a task after its run, or to cancel it, is the *wrap-up*. It is in no task's
//! times. The worker's meter shows it, and a slow wrap-up counts as a run in progress.
//!
//! # Budgets and leases
//!
//! With a slice, a worker gets a *lease*: a budget, and permission to count starts and ends in its own
//! counters. It *settles* those counts with the lane when the slice ends.
//!
//! A budget takes at most a quarter of what a limit has left. *Revoking* a lease settles it and returns
//! the worker's runs to the lane's queue. A worker that is refused a lease returns its runs too, so that
//! a full bound can find the oldest task. Revoking visits only what was granted since the last time, so
//! its cost is constant for each grant.
//!
//! | A task takes a lock if | Because |
//! |---|---|
//! | It comes from outside its lane | It enters through the inbox, or as a wake-up through the lanes |
//! | Its lane has a leaky bucket | Starts are paced in the lane's queue |
//! | It has a deadline or a cost | A budget counts only tasks with neither |
//! | A bound is nearly reached, or a submitter waits for room | No lease is given, so each start and end is reported |
//! | Its lane is shedding, or a success could change its breaker's state | The same |
//!
//! A future that suspends also locks a list that belongs to the worker that first polled it. It does so
//! once then, and once when it ends. A shutdown finds suspended futures through those lists.
//!
//! # Choosing a lane
//!
//! `lane/fair.rs` gives the formula for a lane's claim. Its horizon is a few times the longest recent
//! slice. A lane that becomes busy starts level with the least-served busy lane, so idle time earns no
//! credit. Idle and throttled lanes are not in the order, and add nothing to its cost.
//!
//! Claims grow while lanes are served, so their stored order is only nearly right. Each choice
//! recomputes the first eight. `lane/victim.rs` keeps a second order, by use of the pool's bound, and
//! repairs it only when that bound is reached. So no step for a task takes time in proportion to the
//! number of lanes or workers.
//!
//! # Other uses of paired fences
//!
//! | One side | The other side | So that |
//! |---|---|---|
//! | A worker pushes, fences, and reads whether its queue is listed | A thief unlists an empty queue, fences, and reads it again | Thieves look only at queues that may hold runs, however many workers are idle or blocked |
//! | Whoever queues a run fences and reads a flag, and notifies only if it was clear | The controller clears the flag, fences, and reads the queues | Work that finds no worker always reaches the controller, also at zero workers |
//! | A worker counts a start or an end, fences, and reads its lease | A revoker ends the lease, fences, and reads the counts | A submitter never waits for room that is free |
//! | A submitter spends a budget under the inbox's lock | A shutdown takes each open inbox's lock, and its budget | Every task is either refused or waited for |
//!
//! # Runs that wake no worker
//!
//! A task that goes into an inbox wakes nobody. An inbox is open only while its lane's queue has runs,
//! and those have been announced.
//!
//! A worker also wakes nobody when it spawns or wakes a future and its local queue is otherwise empty,
//! since it will most likely run that future next. This trades latency for speed. The run can still be
//! stolen, and the worker sets the *watch* flag. While that is set, the controller looks every quarter
//! of the wait target, and wakes a sleeper for any run that is left. `join` and `block_on` wake one at
//! once.

mod affinity;
pub(crate) mod alarms;
mod context;
mod cpu_sampler;
mod directory;
mod enqueue;
mod joinable;
pub(crate) mod kinds;
pub(crate) mod launch;
#[cfg(all(test, littlepool_loom))]
mod models;
mod notify;
pub(crate) mod observe;
pub(crate) mod offload;
mod queues;
mod serve;
mod settings;
mod shared;
pub(crate) mod shutdown;
mod signals;
mod states;
mod status;
pub(crate) mod submit;
mod suspended;
mod threads;
pub(crate) mod waiting;
mod worker;
mod workers;

pub(crate) use affinity::Affinity;
pub(crate) use context::Context;
pub(crate) use joinable::{Aborter, Blocking, Spawned};
pub(crate) use settings::{Hooks, PoolSettings};
pub(crate) use shared::Shared;
pub use shutdown::ShutdownReport;
pub(crate) use signals::Wakeups;
pub(crate) use states::{State, StateKey};
pub(crate) use submit::{Denial, Permit, Route};
pub(crate) use threads::ThreadOptions;
