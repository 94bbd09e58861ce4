//! Working out which of a lane's runs may start. Every change to a lane ends here.

use super::active::Activity;
use super::lanes::Lanes;
use super::state::DEFAULT_LANE;
use super::waiters::Event;
use crate::clock::Nanos;
use crate::task::LaneId;

impl<J> Lanes<J> {
    /// Brings all that follows from a lane's queues, workers and settings into line with them.
    #[inline]
    pub(super) fn review(&mut self, id: LaneId, now: Nanos) {
        self.review_one(id, now);
        while let Some(next) = self.active.admit_next() {
            self.lanes[next].activity = Activity::ActiveSince(now);
            self.review_one(next, now);
        }
    }

    fn review_one(&mut self, id: LaneId, now: Nanos) {
        let next_start = self.next_start(id);
        let most_fresh = match next_start {
            0 => usize::MAX,
            at => usize::from(at <= now),
        };
        let lane = &mut self.lanes[id];
        let (mut fresh, mut woken) = (0, 0);
        for queue in lane.queues.iter() {
            (fresh, woken) = (fresh + queue.fresh.len(), woken + queue.woken.len());
        }
        let ready = woken + fresh.min(most_fresh);
        let is_active = id == DEFAULT_LANE
            || (self.active).update(id, &mut lane.activity, ready > 0, lane.workers, now);
        let places = if is_active { lane.free_places() } else { 0 };

        for queue in lane.queues.iter_mut() {
            let due = (queue.woken.len() + queue.fresh.len().min(most_fresh)).min(places);
            let held = (queue.held_kind).and_then(|kind| self.holds.kinds.get_mut(&kind));
            let (fair, sum) = match held {
                Some(kind) => {
                    let settings = &lane.settings;
                    (kind.fair).set_terms(id, settings.weight, settings.priority, now);
                    (&mut kind.fair, &mut kind.due)
                }
                None => (&mut self.fair, &mut self.free_due),
            };
            update(sum, &mut queue.due, due);
            fair.set_waiting(id, due > 0, now);
        }
        update(&mut self.due, &mut lane.due, ready.min(places));
        update(&mut self.usage.unstarted, &mut lane.usage.unstarted, fresh);

        let is_throttled = lane.due == 0 && fresh + woken > 0;
        if std::mem::replace(&mut lane.is_throttled, is_throttled) {
            lane.released_at = now;
        }
        if fresh > 0 && next_start > now {
            self.set_timer(id, next_start);
        }
        self.victims.note_change(id);
    }

    /// Asks for [`Self::on_timer`] at that time or sooner.
    pub(super) fn set_timer(&mut self, id: LaneId, at: Nanos) {
        let timer = &mut self.lanes[id].timer;
        if timer.is_none_or(|old| at < old) {
            *timer = Some(at);
            self.new_timers.push((id, at));
        }
    }

    /// Wakes one waiter for each bound that has room. A woken waiter calls this in its turn.
    #[inline]
    pub(crate) fn offer_room(&mut self, id: LaneId) {
        if self.waiters.is_empty() {
            return;
        }
        let lane = &self.lanes[id];
        if lane.usage.has_room(&lane.settings.limits) {
            self.waiters.wake_first(Event::RoomInLane(id));
        }
        if self.usage.has_room(&self.sharing.limits) {
            self.waiters.wake_first(Event::RoomInPool);
        }
    }

    /// Has all who wait for room in this lane, or in the pool, ask again.
    pub(super) fn wake_submitters(&mut self, id: LaneId) {
        self.waiters.wake_all(Event::RoomInLane(id));
        self.waiters.wake_all(Event::RoomInPool);
    }
}

/// Changes one term of a sum.
#[inline]
fn update(sum: &mut usize, term: &mut usize, value: usize) {
    *sum = *sum + value - std::mem::replace(term, value);
}
