//! What a pool has measured: [`Stats`] since it was built, and a [`Window`] between two of them.
//!
//! Measurement is always on, and every task is timed.
//!
//! ```
//! let pool = littlepool::Pool::new();
//! let before = pool.stats();
//! pool.spawn_blocking(|| ()).join()?;
//! let window = pool.stats().since(&before);
//! assert_eq!(window.completed(), 1);
//! println!("λ = {:.0}/s, L = {:.2}", window.arrival_rate(), window.mean_in_system());
//! # Ok::<(), littlepool::JoinError>(())
//! ```

mod distribution;
mod encoding;
mod kind_stats;
mod kind_tally;
mod lane_ledger;
mod ledger;
mod meter;
mod recorder;
mod records;
mod ring;
mod snapshot;
mod sums;
mod tap;
mod totals;
mod window;

pub use crate::task::{Outcome, RunningTask, TaskReport};
pub use distribution::Distribution;
pub(crate) use encoding::Entry;
pub use kind_stats::KindStats;
pub(crate) use kind_tally::Counts;
pub(crate) use lane_ledger::LaneLedger;
pub(crate) use ledger::Ledger;
pub(crate) use meter::{Meter, RunInProgress};
#[cfg(all(test, littlepool_loom))]
pub(crate) use ring::Ring;
pub use snapshot::Stats;
pub(crate) use snapshot::{Gauges, Size};
pub(crate) use sums::Admissions;
pub(crate) use tap::{EndedTask, Tap};
pub(crate) use totals::Totals;
pub use window::Window;
