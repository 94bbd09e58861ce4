//! A finished wait profile, and its text forms.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::time::Duration;

use littlepool::stats::{KindStats, RunningTask};

use super::stack::{Activity, Stack};
use crate::label;

/// The frame of a run that is not blocked. The system gives no stack for one.
pub(super) const COMPUTING: &str = "[computing]";
/// The rest are in the folded stacks.
const WAITS_DESCRIBED: usize = 5;

/// What each kind's runs did during [`profile_waits`](crate::profile_waits).
///
/// It prints as a paragraph for each kind, the busiest first. The wording may change.
///
/// ```
/// # use std::time::Duration;
/// littlepool::global().task().kind("nap").spawn_blocking(|| std::thread::sleep(Duration::MAX));
/// if let Ok(profile) = littlepool_metrics::profile_waits(Duration::from_millis(100)) {
///     println!("{profile}");
///     assert_eq!(profile.describe("another kind"), None);
///     let (for_a_flame_graph, for_pprof) = (profile.folded(), profile.pprof());
/// }
/// ```
#[derive(Clone, Debug)]
pub struct WaitProfile {
    pub(super) kinds: Vec<KindWaits>,
    /// How often each run in progress was sampled.
    pub(super) rounds: u32,
    pub(super) length: Duration,
}

/// The samples of one kind, or of one sort of hook.
#[derive(Clone, Debug)]
pub(super) struct KindWaits {
    pub pool: String,
    pub name: String,
    pub location: String,
    pub samples: Vec<(Activity<Stack>, u64)>,
}

impl KindWaits {
    pub(super) fn of(pool: &str, task: &RunningTask, kinds: &[KindStats]) -> Self {
        let (name, place) = match kinds.iter().find(|kind| Some(kind.id()) == task.kind()) {
            Some(kind) => (kind.name(), kind.location()),
            None => (task.name().unwrap_or_default(), task.location()),
        };
        Self {
            pool: pool.to_owned(),
            name: name.to_owned(),
            location: format!("{}:{}", place.file(), place.line()),
            samples: Vec::new(),
        }
    }

    fn total(&self) -> u64 {
        self.samples.iter().map(|(_, count)| count).sum()
    }
}

impl WaitProfile {
    pub(super) fn new(mut kinds: Vec<KindWaits>, rounds: u32, length: Duration) -> Self {
        kinds.sort_by_cached_key(|kind| (Reverse(kind.total()), kind.name.clone()));
        Self {
            kinds,
            rounds,
            length,
        }
    }

    /// The stacks for a flame-graph tool, one to a line: `kind;outermost;…;innermost count`.
    ///
    /// A run that is not blocked has the one frame `[computing]`.
    #[must_use]
    pub fn folded(&self) -> String {
        let mut lines = BTreeMap::<_, u64>::new();
        for kind in &self.kinds {
            for (activity, count) in &kind.samples {
                let mut frames = vec![label::of(&kind.name)];
                match activity {
                    Activity::Blocked(stack) => {
                        frames.extend(stack.task_frames().map(ToString::to_string));
                    }
                    Activity::Computing => frames.push(COMPUTING.to_owned()),
                }
                let frames = Vec::from_iter(frames.iter().map(|frame| folded_frame(frame)));
                *lines.entry(frames.join(";")).or_default() += count;
            }
        }
        let line = |(stack, count)| format!("{stack} {count}\n");
        lines.into_iter().map(line).collect()
    }

    /// The paragraph of the busiest kind with this name, if any of its runs was sampled.
    #[must_use]
    pub fn describe(&self, kind: &str) -> Option<String> {
        let kind = self.kinds.iter().find(|it| it.name == kind)?;
        Some(self.paragraph(kind))
    }

    fn paragraph(&self, kind: &KindWaits) -> String {
        let mut counts = BTreeMap::<_, u64>::new();
        for (activity, count) in &kind.samples {
            *counts.entry(activity.map(Stack::wait)).or_default() += count;
        }
        let total = kind.total() as f64;
        let percent = |count| 100.0 * count as f64 / total;
        let computing = percent(counts.remove(&Activity::Computing).unwrap_or(0));
        let mut text = format!(
            "`{}` ({}) had {:.1} runs in progress on average: {computing:.0}% computing and {:.0}% blocked.",
            label::of(&kind.name).escape_debug(),
            kind.location,
            total / f64::from(self.rounds),
            100.0 - computing,
        );
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|&(_, count)| Reverse(count));
        for (activity, count) in counts.into_iter().take(WAITS_DESCRIBED) {
            if let Activity::Blocked(wait) = activity {
                let _ = write!(text, "\n{:>5.0}% wait in {wait}", percent(count));
            }
        }
        text
    }
}

impl fmt::Display for WaitProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kinds.is_empty() {
            return f.write_str("No run was in progress.");
        }
        let paragraphs = Vec::from_iter(self.kinds.iter().map(|kind| self.paragraph(kind)));
        f.write_str(&paragraphs.join("\n"))
    }
}

/// The format has no escapes. Tools skip a line that starts with `#`, and trim one that starts with a space.
fn folded_frame(name: &str) -> String {
    let frame = name.replace(|letter: char| letter == ';' || letter.is_control(), "_");
    match frame.chars().next() {
        None | Some('#' | ' ') => format!("_{frame}"),
        Some(_) => frame,
    }
}
