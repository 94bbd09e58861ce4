//! When to look again. A look costs a wake-up, so there must be few enough to go unnoticed.

use super::moment::Moment;
use super::scales::CALM;

/// The time between looks at a pool that is working and has no backlog.
pub(super) const TICK: f64 = 0.05;
/// New workers are at work, and can be seen to block or not, after about this long.
pub(super) const SOONEST: f64 = 0.0004;
/// How many timed looks make a round in which the cost of the alarm is judged.
const ROUND: f64 = 12.0;

#[derive(Debug, Default)]
pub(super) struct Pace {
    round_began: f64,
    alarms: f64,
    polling_until: f64,
    alarm_set: bool,
}

impl Pace {
    /// Whether the last decision left it to the alarm to report a backlog.
    pub fn alarm_set(&self) -> bool {
        self.alarm_set
    }

    pub fn do_without_alarm(&mut self) -> bool {
        self.alarm_set = false;
        self.alarm_set
    }

    /// Sets the alarm unless there is a backlog, or brief ones come so often that a look at each
    /// `gap` is cheaper.
    pub fn choose_alarm(&mut self, now: &Moment, size: usize, gap: f64) -> bool {
        if now.time - self.round_began >= ROUND * gap.min(TICK / 2.0) {
            (self.round_began, self.alarms) = (now.time, 0.0);
        }
        self.alarms += f64::from(self.alarm_set);
        // An alarm costs two looks.
        if self.alarms > ROUND * 0.6 {
            (self.polling_until, self.alarms) = (now.time + CALM, 0.0);
        }
        self.alarm_set = now.pool.backlog == 0 && (size == 0 || now.time >= self.polling_until);
        self.alarm_set
    }
}

/// The time between looks at a pool that has wanted to grow, and not grown, for `held_for`.
pub(super) fn while_held(now: &Moment, held_for: f64) -> f64 {
    (held_for / 4.0).clamp(SOONEST, (2.0 * now.target).clamp(0.005, TICK))
}
