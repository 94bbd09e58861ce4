//! The diagnosis in [`Stats`], and their text.

use std::fmt;

use super::Finding;
use crate::Stats;

/// The worst few. The rest are mostly their victims.
const FINDINGS_SHOWN: usize = 5;

impl Stats {
    /// The pool's [diagnosis](crate::Pool::diagnosis) at the moment of this snapshot. A lane has none.
    ///
    /// ```
    /// assert!(littlepool::Pool::new().stats().diagnosis().is_empty());
    /// ```
    pub fn diagnosis(&self) -> &[Finding] {
        &self.findings
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (workers, range, target) = (self.workers(), self.worker_range(), self.wait_target());
        write!(f, "workers       {workers} of {range:?}, target {target:?}")?;
        write!(f, "; {} running, {} queued", self.running(), self.queued())?;
        match self.suspended() {
            0 => writeln!(f)?,
            suspended => writeln!(f, ", {suspended} suspended")?,
        }
        self.since_start().fmt(f)?;
        list(f, "kinds", &self.kinds)?;
        let (shown, rest) = (self.findings).split_at(self.findings.len().min(FINDINGS_SHOWN));
        list(f, "diagnosis", shown)?;
        match rest.len() {
            0 => Ok(()),
            more => list(f, "", &[format!("`Pool::diagnosis` has {more} more.")]),
        }
    }
}

fn list(f: &mut fmt::Formatter<'_>, mut heading: &str, items: &[impl fmt::Display]) -> fmt::Result {
    (items.iter()).try_for_each(|item| write!(f, "\n{:14}{item}", std::mem::take(&mut heading)))
}
