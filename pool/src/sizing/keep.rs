//! How long surplus workers are kept.

use std::collections::VecDeque;

use super::moment::Moment;

/// Even a worker that starts in no time is kept for this long after it was last needed.
const SHORTEST_KEEP: f64 = 0.2;
/// And for this many of its start-up times.
const KEEP_STARTUPS: f64 = 4.0;
/// Load that has stopped for less than this is taken to have paused.
const IDLE_AFTER: f64 = 2.0;
/// A surplus within this share of the need is as likely as not to be wanted again.
const SMALL_SURPLUS: f64 = 0.15;
/// Such a surplus retires at this many workers a second, which bounds thread starts in a steady
/// state.
const RETIRE_RATE: f64 = 3.0;

#[derive(Debug, Default)]
pub(super) struct Keep {
    /// Recent needs and their times, each less than the one before: the first is the greatest.
    needs: VecDeque<(f64, usize)>,
    /// The small surplus that may retire now.
    allowance: f64,
    updated: f64,
}

impl Keep {
    fn time(now: &Moment, foreseen: bool) -> f64 {
        let startups = if foreseen { 0.0 } else { KEEP_STARTUPS };
        let own = SHORTEST_KEEP + startups * now.startup;
        now.settings
            .keep_alive
            .map_or(own, |time| time.as_secs_f64())
    }

    /// How long a pool has to be without work before its load counts as none.
    pub fn idle_after(now: &Moment) -> f64 {
        now.settings
            .keep_alive
            .map_or(IDLE_AFTER, |time| time.as_secs_f64().min(IDLE_AFTER))
    }

    /// Notes that `need` workers are needed now, and gives the size to shrink to.
    pub fn size(&mut self, now: &Moment, need: usize, forecasting: bool) -> usize {
        // A forecast has already asked for the workers that will be needed before new ones are ready.
        let foreseen = forecasting && now.slow_start();
        let expired = now.time - Self::time(now, foreseen);
        while self
            .needs
            .pop_back_if(|(_, lesser)| *lesser <= need)
            .is_some()
        {}
        while self
            .needs
            .pop_front_if(|(time, _)| *time <= expired)
            .is_some()
        {}
        self.needs.push_back((now.time, need));
        let need = self.needs[0].1.max(now.runs());

        let elapsed = (now.time - std::mem::replace(&mut self.updated, now.time)).max(0.0);
        self.allowance = (self.allowance + RETIRE_RATE * elapsed).min(RETIRE_RATE);
        if foreseen || now.settings.keep_alive.is_some() {
            return need;
        }
        let surplus = now.size.saturating_sub(need);
        let small = surplus.min((SMALL_SURPLUS * need as f64).ceil() as usize);
        let retiring = small.min(self.allowance as usize);
        self.allowance -= retiring as f64;
        need.saturating_add(small - retiring)
    }

    /// Forgets needs above a size that a guard has found to be enough.
    pub fn cap(&mut self, size: usize) {
        while self.needs.pop_front_if(|(_, need)| *need > size).is_some() {}
    }
}
