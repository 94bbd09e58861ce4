//! What the `littlepool` command and the benchmarks are made of. Not a stable API.

mod report;
pub mod command;
pub mod figures;
pub mod flags;
pub mod live;
pub mod load;
pub mod outcome;
pub mod output;
pub mod sim;
pub mod trace;
