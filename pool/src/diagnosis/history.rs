//! What a pool remembers between diagnoses: earlier counts, and the findings that it has logged.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::figures::Figures;
use super::finding::{Cause, Finding};

/// How often an active pool is read.
pub(crate) const STEP: Duration = Duration::from_secs(1);
/// The most that a diagnosis looks back. It is long enough to count late runs, and short enough
/// that a finding ends soon after its trouble.
pub(super) const WINDOW: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(crate) struct History {
    /// Counts since the pool was built, so each one's `window` is the pool's age.
    checkpoints: VecDeque<Figures>,
    /// Each with the pool's age when it was last found.
    logged: BTreeMap<(Cause, Option<usize>), (Finding, Duration)>,
}

/// Something to log.
#[derive(Debug)]
pub(crate) enum Change {
    Began(Finding),
    Ended { cause: Cause, subject: String },
}

impl History {
    /// Turns counts since the pool was built into those of the last few seconds.
    ///
    /// Nothing happens in a gap between checkpoints but in its last step, since an active pool is
    /// read at each step. So an old checkpoint stands for the start of the window.
    pub(super) fn recent(&mut self, mut now: Figures) -> Figures {
        let age = now.window;
        let is_older = |it: &Figures, time| age.saturating_sub(it.window) >= time;
        if self.checkpoints.is_empty() {
            self.checkpoints.push_back(Figures::default());
        }
        if (self.checkpoints.back()).is_some_and(|newest| newest.window < age) {
            // The newest is always kept, or what came just before a rest would stay recent.
            if let [.., before, _] = self.checkpoints.make_contiguous()
                && !is_older(before, STEP / 2)
            {
                self.checkpoints.pop_back();
            }
            self.checkpoints.push_back(now.clone());
        }
        while (self.checkpoints.get(1)).is_some_and(|next| is_older(next, WINDOW - STEP)) {
            self.checkpoints.pop_front();
        }
        // Late runs stay in the window after their limit ends, and that limit is still their cause.
        for kind in now.kinds.iter_mut().filter(|kind| kind.limit.is_none()) {
            let newest_first = self.checkpoints.iter().rev();
            let lately = newest_first.take_while(|it| !is_older(it, WINDOW + STEP));
            let mut states = lately.filter_map(|it| it.kind(kind.id));
            if let Some(limited) = states.find(|it| it.limit.is_some()) {
                (kind.limit, kind.max_running) = (limited.limit, limited.max_running);
            }
        }
        let start = &self.checkpoints[0];
        now.subtract(start);
        now.window = age.saturating_sub(start.window).min(WINDOW);
        now
    }

    /// What has begun or ended. A finding that returns within a window has not ended.
    pub(super) fn changes(&mut self, findings: Vec<Finding>, age: Duration) -> Vec<Change> {
        let mut changes = Vec::new();
        for finding in findings {
            // At the maximum, like kinds take turns to be the busiest.
            let kind = finding.kind.filter(|_| finding.cause != Cause::Maximum);
            let (_, found_at) = self.logged.entry((finding.cause, kind)).or_insert_with(|| {
                changes.push(Change::Began(finding.clone()));
                (finding, age)
            });
            *found_at = age;
        }
        let ended = (self.logged).extract_if(.., |_, (_, at)| age.saturating_sub(*at) >= WINDOW);
        changes.extend(ended.map(|(_, (finding, _))| Change::Ended {
            cause: finding.cause,
            subject: finding.subject,
        }));
        changes
    }

    /// Whether the end of a finding has yet to be logged.
    pub(super) fn has_open_findings(&self) -> bool {
        !self.logged.is_empty()
    }
}
