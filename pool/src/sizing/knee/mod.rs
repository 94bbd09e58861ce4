//! Keeps few workers on work that only queues on something else.
//!
//! Workers that wait for a lock or a connection look just like workers in slow I/O. Only the
//! response to fewer workers tells them apart, and that delays healthy work. So a kind is tested
//! on one of three signs, and on no other:
//!
//! 1. It has a standing backlog at its share of the maximum, so its runs are late anyway.
//! 2. Its knee was found before, and it is far past that.
//! 3. A run that starts later by chance does not finish later.
//!
//! Each kind has its own cap. Callers of one dependency share it as TCP flows share a link, with
//! no need to know of each other. They only have to try fewer workers at the same time.

mod queue;
mod search;

use std::collections::BTreeMap;

use super::Limit;
use super::cap::{Cap, Means};
use super::kind::Kind;
use super::moment::Moment;
use super::reading::{CpuProbe, KindId};
use super::scales::RECENT;
use queue::QueueSign;
use search::{End, Others, Search};

/// Halving fewer runs in progress than this cannot save threads worth having.
const FEWEST_RUNNING: usize = 4;
/// A kind is far past its knee at this many times the cap that was found.
const RETEST_AT: usize = 3;

#[derive(Debug, Default)]
pub(super) struct Knees {
    kinds: BTreeMap<KindId, Knee>,
}

#[derive(Debug, Default)]
struct Knee {
    queue: QueueSign,
    search: Option<Search>,
    /// The cap under which its last overload ended.
    known: Option<usize>,
    /// The tests in a row that have found no limit, and the finishes before which none follows.
    back_off: (i32, f64),
}

impl Knee {
    fn has_sign(&mut self, now: &Moment, kind: &Kind) -> bool {
        if kind.running < FEWEST_RUNNING || kind.limit == Some(Limit::Cpu) {
            self.queue = QueueSign::default();
            return false;
        }
        self.queue.add(now, kind.reading);
        // A kind that another's surge has only just delayed catches up sooner than this.
        let is_standing = kind.limit == Some(Limit::Maximum) && kind.limited_for >= 2.0 * RECENT;
        // Workers are surplus only if runs spend most of their time in the queue.
        kind.is_slowed && (is_standing || self.queue.is_shown())
            || self
                .known
                .is_some_and(|cap| kind.running >= RETEST_AT * cap)
    }

    fn end(&mut self, kind: &Kind, search: &Search, end: End) {
        self.queue = QueueSign::default();
        if end != End::Unneeded {
            // Such a test costs about a turn of its workers, which is to be a falling share.
            let tests = self.back_off.0 + 1;
            let pause = 4f64.powi(tests) * search.first_cap as f64;
            (self.known, self.back_off) = (None, (tests, kind.mark.finished + pause));
        } else if search.limit.is_some() {
            (self.known, self.back_off) = (Some(search.cap), (0, 0.0));
        }
    }
}

impl Knees {
    pub fn caps(&mut self, now: &Moment, kinds: &[Kind], probe: &mut dyn CpuProbe) -> Vec<Cap> {
        let mut caps = Vec::new();
        let (mut suspects, mut is_test_due) = (Vec::new(), false);
        let (mut is_measuring, mut are_all_due) = (false, true);
        let is_searched = |it: &&Kind| {
            self.kinds
                .get(&it.reading.id)
                .is_some_and(|it| it.search.is_some())
        };
        let others = Others {
            may_share: kinds.iter().filter(is_searched).count() > 1,
            cores_used: kinds.iter().filter_map(Kind::cores_used).sum(),
        };
        for kind in kinds {
            let knee = self.kinds.entry(kind.reading.id).or_default();
            let Some(mut search) = knee.search.take() else {
                if knee.has_sign(now, kind) {
                    suspects.push(kind.reading.id);
                    is_test_due |= kind.mark.finished >= knee.back_off.1;
                }
                continue;
            };
            if let Some(end) = search.advance(now, kind, others, probe) {
                knee.end(kind, &search, end);
                continue;
            }
            is_measuring |= search.is_measuring();
            is_test_due |= search.has_changed();
            are_all_due &= search.is_stale();
            knee.search = Some(search);
        }

        for (place, kind) in kinds.iter().enumerate() {
            let knee = self.kinds.entry(kind.reading.id).or_default();
            if is_test_due && suspects.contains(&kind.reading.id) {
                knee.search = Some(Search::new(now, kind));
            }
            let Some(search) = &mut knee.search else {
                continue;
            };
            if is_test_due || are_all_due {
                search.reopen();
            } else if !is_measuring {
                search.step_down(kind, others);
            }
            caps.push(Cap {
                members: vec![place],
                most_running: search.cap.max(kind.escape.unwrap_or(0)),
                limit: search.limit,
                means: Means::Hold,
            });
        }
        caps
    }
}
