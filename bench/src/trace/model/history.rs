//! How the recorded pool served its tasks.

use std::ops::Range;

/// What a recording shows of how its tasks were served. Times are seconds.
#[derive(Default)]
pub struct History {
    /// For each row.
    pub waits: Vec<f64>,
    pub limits: Vec<Episode>,
}

pub struct Episode {
    pub kind: u16,
    pub restraint: Restraint,
    pub span: Range<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Restraint {
    Cpu,
    Dependency,
    HeldWith(u16),
}
