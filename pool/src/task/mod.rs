//! One task's life: where it came from, how it was timed, and how it ended.

mod ambient;
pub(crate) mod budget;
mod error;
mod origin;
mod output;
mod reason;
mod remote;
mod report;
mod run;
#[cfg(feature = "tokio")]
mod runtime_hold;
#[cfg(feature = "tracing")]
mod span;
mod timing;

pub(crate) use ambient::Ambient;
pub(crate) use error::Refusal;
pub use error::{JoinError, Rejected};
pub(crate) use origin::{Label, Options, Origin};
pub(crate) use output::Output;
pub use reason::{Outcome, Reason};
pub(crate) use remote::Remote;
pub use remote::TaskId;
pub(crate) use report::Stage;
pub use report::{RunningTask, TaskReport};
pub(crate) use run::{Call, Charge, FutureOwner, Header, Job, LaneId, Queued, Run, Suspension};
pub(crate) use timing::{Marks, Progress, RunTimes, Sample, SavedProgress, TaskTimes};
