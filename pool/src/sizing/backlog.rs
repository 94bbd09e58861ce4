//! The ages of queued runs, inferred from counters because the queues cannot be peeked.

use std::collections::VecDeque;

use super::moment::Moment;

const MOST_CHECKPOINTS: usize = 64;

/// How many runs had been queued by some time.
#[derive(Clone, Copy, Debug)]
struct Checkpoint {
    time: f64,
    queued: u64,
}

/// Takes runs to start in the order in which they came, and to come evenly between two looks.
#[derive(Debug, Default)]
pub(super) struct Backlog {
    checkpoints: VecDeque<Checkpoint>,
    started: u64,
}

impl Backlog {
    /// `by_alarm` says that the look would have come sooner had a run been waiting.
    pub fn update(&mut self, now: &Moment, by_alarm: bool) {
        self.started = now.pool.runs_started;
        let queued = self.started.saturating_add(now.pool.backlog as u64);
        let points = &mut self.checkpoints;
        if by_alarm || now.pool.backlog == 0 {
            points.clear();
        }
        // Runs that were cancelled in the queue never start.
        points
            .iter_mut()
            .for_each(|point| point.queued = point.queued.min(queued));
        if points.len() == MOST_CHECKPOINTS {
            let gap_without = |&i: &usize| points[i + 1].time - points[i - 1].time;
            let inner = 1..MOST_CHECKPOINTS - 1;
            let least_missed = inner.min_by(|a, b| gap_without(a).total_cmp(&gap_without(b)));
            points.remove(least_missed.unwrap_or(1));
        }
        points.push_back(Checkpoint {
            time: now.time,
            queued,
        });
        while points
            .get(1)
            .is_some_and(|next| next.queued <= self.started)
        {
            points.pop_front();
        }
    }

    /// When the oldest queued run came; now, if there is none.
    pub fn oldest_came(&self) -> f64 {
        match (self.checkpoints.front(), self.checkpoints.get(1)) {
            (Some(first), Some(next)) if first.queued <= self.started => {
                let place = (self.started - first.queued) as f64 + 0.5;
                first.time + (next.time - first.time) * place / (next.queued - first.queued) as f64
            }
            (first, _) => first.map_or(0.0, |first| first.time),
        }
    }

    /// How many of the queued runs had come by `time`.
    pub fn came_by(&self, time: f64) -> usize {
        let later = self.checkpoints.partition_point(|point| point.time <= time);
        let Some(before) = later.checked_sub(1).map(|index| self.checkpoints[index]) else {
            return 0;
        };
        let between = self.checkpoints.get(later).map_or(0.0, |after| {
            (after.queued - before.queued) as f64 * (time - before.time)
                / (after.time - before.time)
        });
        let queued = before.queued.saturating_add(between.round() as u64);
        queued.saturating_sub(self.started) as usize
    }
}
