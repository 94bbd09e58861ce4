//! Reading a pool: counters for the controller, snapshots for users.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Shared;
use crate::clock::{self, Nanos};
use crate::events;
use crate::lane::LaneId;
use crate::sizing::reading::{Decision, Reading};
use crate::sizing::{Forecast, Limit, Resize};
use crate::stats::{Gauges, Moments, Size, Stats};
use crate::task::{Label, RunningTask};

const LOGGED_RESIZES: usize = 256;

/// What the controller last concluded.
#[derive(Default)]
pub(super) struct Status {
    wanted: usize,
    limit: Option<Limit>,
    forecast: Option<Forecast>,
    oldest_ready_at: Option<Nanos>,
    resizes: u64,
    log: VecDeque<Resize>,
}

impl Status {
    pub(super) fn new(workers: usize) -> Self {
        Self {
            wanted: workers,
            ..Self::default()
        }
    }
}

impl Shared {
    pub(crate) fn age(&self, now: Nanos) -> Duration {
        Duration::from_nanos(now.saturating_sub(self.born_at))
    }

    pub(crate) fn reading(self: &Arc<Self>) -> Reading {
        let runs = self.ledger.run_counts();
        let count = self.signals.crew.headcount();
        let now = clock::now();
        let (startable, turned_away) = {
            let lanes = self.lanes();
            (lanes.startable(now), lanes.turned_away())
        };
        let startup = Duration::from_nanos(self.threads.lock().start_time);
        Reading {
            now: self.age(now),
            workers: count.ready,
            starting: count.starting,
            startup,
            starts_failing: self.outage().is_some(),
            running: runs.running.count as usize,
            peak_running: self.signals.crew.take_peak_awake(),
            backlog: self.queues.len() + startable,
            runs_started: runs.finished + runs.running.count,
            runs_finished: runs.finished,
            runs_over_target: runs.over_target,
            turned_away: self.ledger.turned_away() + turned_away,
            wait_time: clock::total(runs.wait_time),
            finished_time: clock::total(runs.finished_time),
            running_time: clock::total(runs.running.age(now)),
        }
    }

    /// Makes a decision on `reading` the pool's target, and what its statistics say.
    pub(crate) fn adopt(&self, decision: Decision, reading: &Reading) {
        let crew = &self.signals.crew;
        crew.set_target(decision.workers);
        let most = *crew.headcount().range.end();
        self.attainable_workers
            .store(decision.limit.map_or(most, |_| decision.workers), Relaxed);
        {
            let mut status = self.status.lock();
            (status.wanted, status.limit, status.forecast) =
                (decision.wanted, decision.limit, decision.forecast);
            let ready_at =
                self.born_at + clock::nanos(reading.now.saturating_sub(decision.oldest_ready));
            status.oldest_ready_at = (reading.backlog > 0).then_some(ready_at);
        }
        if let Some(resize) = decision.resize {
            self.log(resize);
        }
    }

    pub(super) fn log(&self, resize: Resize) {
        events::resized(&self.name, &resize);
        let mut status = self.status.lock();
        status.resizes += u64::from(resize.from() != resize.to());
        if status.log.len() == LOGGED_RESIZES {
            status.log.pop_front();
        }
        status.log.push_back(resize);
    }

    pub(crate) fn resizes(&self) -> Vec<Resize> {
        self.status.lock().log.iter().cloned().collect()
    }

    pub(crate) fn busy_thread_ids(&self) -> Vec<u32> {
        self.ledger
            .current_runs()
            .iter()
            .map(|run| run.thread_id)
            .collect()
    }

    pub(crate) fn run_starts(&self) -> Vec<Duration> {
        let runs = self.ledger.current_runs();
        runs.iter().map(|run| self.age(run.started_at)).collect()
    }

    /// Oldest first.
    pub(crate) fn running_tasks(self: &Arc<Self>, now: Nanos) -> Vec<RunningTask> {
        let stuck_after = self.settings().stuck_after;
        let mut runs = self.ledger.current_runs();
        runs.sort_by_key(|run| run.started_at);
        let lanes = self.lanes();
        let tasks = runs.into_iter().map(|run| {
            let age = Duration::from_nanos(now.saturating_sub(run.started_at));
            let label = Label {
                name: run.name,
                lane: lanes.name(run.lane),
                location: run.location,
            };
            RunningTask {
                label,
                age,
                is_stuck: age > stuck_after,
            }
        });
        tasks.collect()
    }

    pub(crate) fn stats(self: &Arc<Self>) -> Stats {
        let (mut totals, running, now) = self.ledger.totals(|| self.accepted_from_outside());
        totals.add_turned_away(self.lanes().turned_away());
        let queued = self.queued();
        let oldest_ready_at = self.status.lock().oldest_ready_at.filter(|_| queued > 0);
        let gauges = Gauges {
            age: self.age(now),
            queued,
            running,
            stuck: self.stuck(None, now),
            oldest_ready_age: age_of(oldest_ready_at, now),
        };
        Stats {
            totals,
            gauges,
            size: self.size(now),
        }
    }

    pub(crate) fn lane_stats(self: &Arc<Self>, lane: LaneId) -> Stats {
        let figures = self.lanes().figures(lane);
        let now = clock::now();
        let (born_at, earlier_worker_time) = figures.born;
        let mut size = self.size(now);
        size.worker_time = size.worker_time.saturating_sub(earlier_worker_time);
        let gauges = Gauges {
            age: age_of(Some(born_at), now),
            queued: figures.queued,
            running: figures.running,
            stuck: if figures.running == 0 {
                0
            } else {
                self.stuck(Some(lane), now)
            },
            oldest_ready_age: age_of(figures.oldest_ready_at, now),
        };
        Stats {
            totals: figures.ledger.into_totals(now),
            gauges,
            size,
        }
    }

    pub(crate) fn worker_time(&self, now: Nanos) -> Duration {
        clock::total(self.signals.crew.headcount().worker_time(now))
    }

    pub(super) fn queued(self: &Arc<Self>) -> usize {
        self.queues.len() + self.lanes().queued()
    }

    pub(super) fn unfinished(self: &Arc<Self>) -> u64 {
        self.ledger.unfinished(|| self.accepted_from_outside())
    }

    fn accepted_from_outside(self: &Arc<Self>) -> Moments {
        let mut accepted = self.door.accepted();
        accepted += self.lanes().accepted();
        accepted
    }

    fn stuck(&self, lane: Option<LaneId>, now: Nanos) -> usize {
        let started_before = now.saturating_sub(clock::nanos(self.settings().stuck_after));
        self.ledger.count_runs(started_before, lane)
    }

    fn size(&self, now: Nanos) -> Size {
        let count = self.signals.crew.headcount();
        // Without a hook a worker is as good as ready, so a resize shows at once.
        let starting = if self.hooks.on_worker_start.is_empty() {
            0
        } else {
            count.starting
        };
        let (status, threads) = (self.status.lock(), self.threads.lock());
        Size {
            workers: count.ready + count.starting - starting,
            starting,
            wanted: status.wanted,
            wait_target: Duration::from_nanos(self.wait_target()),
            limit: status.limit,
            forecast: status.forecast,
            worker_time: clock::total(count.worker_time(now)),
            range: count.range,
            start_time: Duration::from_nanos(threads.start_time),
            starts: threads.starts,
            start_failures: threads.failures,
            resizes: status.resizes,
        }
    }
}

fn age_of(moment: Option<Nanos>, now: Nanos) -> Duration {
    Duration::from_nanos(moment.map_or(0, |moment| now.saturating_sub(moment)))
}
