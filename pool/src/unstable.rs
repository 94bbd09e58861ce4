//! The sizing machinery for the simulator, and a count for the benchmarks. Outside the compatibility promise.

pub use crate::controller::cpu::{SystemCpu, use_thread_signals};
pub use crate::sizing::reading::{
    Cores, CpuProbe, Decision, Hold, KindId, KindReading, Reading, Settings, WorkerSample,
};
pub use crate::sizing::sizer::Sizer;
pub use crate::sync::shared_locks_taken;
