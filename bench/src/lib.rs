//! What the `littlepool` command and the benchmarks are made of. Not a stable API.

pub mod command;
pub mod figures;
pub mod flags;
pub mod live;
pub mod load;
pub mod outcome;
pub mod output;
mod report;
pub mod sim;
pub mod sweep;
pub mod trace;
