//! When to look again. A look costs a wake-up, so there must be few enough to go unnoticed.

use super::moment::Moment;

/// The time between looks at a pool that is working and has no backlog.
pub(super) const TICK: f64 = 0.05;
/// New workers are at work, and can be seen to block or not, after about this long.
const SOONEST: f64 = 0.0001;

#[derive(Debug, Default)]
pub(super) struct Pace {
    looked_at: f64,
    /// Since when looks have followed each other closely, and added no worker.
    in_vain_since: f64,
    pause: f64,
    is_alarm_set: bool,
}

impl Pace {
    /// Whether to set the alarm, and the time until the next look.
    pub fn next(&mut self, now: &Moment, size: usize, is_cpu_full: bool) -> (bool, f64) {
        let gap = now.time - std::mem::replace(&mut self.looked_at, now.time);
        // Workers that join a child start others by themselves, and need no closer look for that.
        let has_ordered = size > now.size.max(now.pool.running + now.pool.starting);
        if has_ordered || self.is_alarm_set && gap > now.patience() && now.pool.startable > 0 {
            self.in_vain_since = now.time;
        }
        // Brief backlogs can come so often that a timer is cheaper than the alarm.
        let is_ringing = self.is_alarm_set && gap < self.pause && size > 0;
        self.is_alarm_set = now.pool.startable == 0 && !is_ringing;

        let is_settled = self.is_alarm_set && now.pool.backlog > 0 || size == now.settings.max;
        // Workers that block free their cores, and no alarm tells of that.
        let longest = if is_settled && !is_cpu_full {
            TICK
        } else {
            now.patience() / 2.0
        };
        self.pause = ((now.time - self.in_vain_since) / 2.0).clamp(SOONEST, longest.min(TICK));
        let is_quiet = self.is_alarm_set && now.pool.backlog == 0;
        (self.is_alarm_set, if is_quiet { TICK } else { self.pause })
    }
}
