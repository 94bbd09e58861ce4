//! The life of a task, from its submission to its finish.

use std::time::Duration;

use littlepool::unstable::{FinishedRun, KindId};

use super::state::{Engine, Event, Origin, Run, Task};
use crate::load::{Wait, Work};
use crate::outcome::nanos;
use crate::sim::setup::MAX_QUEUED;

/// A task that spins sees that its wait is over within this much time on a core.
const SPIN: Duration = Duration::from_millis(3);

impl Engine {
    pub(super) fn submit(&mut self, kind: usize, work: Work, origin: Origin) {
        let task = Task {
            kind,
            submitted: self.now,
            work,
            origin,
        };
        let id = kind as KindId;
        let parent = matches!(origin, Origin::Parent(_)).then_some(id);
        let (key, now) = (self.queued.insert(task), self.time());
        self.kinds[kind].totals.backlog += 1;
        self.dispatcher.push(id, parent, key, now);
        if self.workers.idle.is_empty() {
            self.found_no_worker();
        }
        if self.queued.len() as u64 > MAX_QUEUED {
            self.overflowed_at = Some(now);
        }
    }

    /// Starts the next task on a worker, if one may start.
    pub(super) fn start_next(&mut self, worker: usize) -> bool {
        let Some((key, ..)) = self.dispatcher.take(worker, self.time()) else {
            return false;
        };
        let task = self.queued.remove(key);
        let (kind, wait) = (&mut self.kinds[task.kind], self.now - task.submitted);
        kind.totals.backlog -= 1;
        kind.running += 1;
        self.wait_time = self.wait_time.saturating_add(Duration::from_nanos(wait));
        let key = self.running.insert(Run {
            task,
            started: self.now,
            worker,
            computes: false,
            on_core: Duration::ZERO,
            is_spinning: false,
        });
        self.peak_running = self.peak_running.max(self.running.len());
        self.begin(key, task);
        true
    }

    fn begin(&mut self, key: usize, task: Task) {
        match task.work {
            Work::Sleep(time) => self.after(time, Event::Woken(key)),
            Work::Compute(compute) | Work::Both { compute, .. } | Work::Call { compute, .. } => {
                self.compute(key, compute);
            }
            Work::Delegate(time) => self.cores.begin(self.now, key, nanos(time)),
            Work::Dependency(_) => self.call(task.kind, key),
            Work::Nested(time) => {
                self.submit(task.kind, Work::Sleep(time), Origin::Parent(key));
                self.replace_joining_worker();
            }
            Work::Chain { links: 0, .. } => self.after(Duration::ZERO, Event::Woken(key)),
            Work::Chain { links, wait } => {
                let links = links - 1;
                self.submit(task.kind, Work::Chain { links, wait }, Origin::Parent(key));
                self.wait(key, wait);
                if wait == Wait::Blocked {
                    self.replace_joining_worker();
                }
            }
            Work::Meet { tasks, wait } => {
                self.wait(key, wait);
                let meeting = &mut self.kinds[task.kind].meeting;
                meeting.push(key);
                if meeting.len() >= tasks as usize {
                    (std::mem::take(meeting).into_iter()).for_each(|key| self.end_wait(key));
                }
            }
        }
    }

    fn compute(&mut self, key: usize, time: Duration) {
        let run = &mut self.running[key];
        self.kinds[run.task.kind].computing += 1;
        (run.computes, run.on_core) = (true, run.on_core.saturating_add(time));
        self.cores.begin(self.now, key, nanos(time));
    }

    fn wait(&mut self, key: usize, wait: Wait) {
        if wait == Wait::Spinning {
            self.running[key].is_spinning = true;
            self.compute(key, SPIN);
        }
    }

    fn end_wait(&mut self, key: usize) {
        if !std::mem::take(&mut self.running[key].is_spinning) {
            self.after(Duration::ZERO, Event::Woken(key));
        }
    }

    pub(super) fn computed(&mut self) {
        let Some(key) = self.cores.end() else {
            return;
        };
        let run = &mut self.running[key];
        self.kinds[run.task.kind].computing -= usize::from(std::mem::take(&mut run.computes));
        let task = run.task;
        match task.work {
            _ if run.is_spinning => self.compute(key, SPIN),
            Work::Both { sleep, .. } => self.after(sleep, Event::Woken(key)),
            Work::Call { .. } => self.call(task.kind, key),
            _ => self.finish(key),
        }
    }

    fn call(&mut self, kind: usize, key: usize) {
        let dependency = self.kinds[kind].dependency;
        self.dependencies[dependency].request(key);
        self.fill_slots(dependency);
    }

    pub(super) fn fill_slots(&mut self, dependency: usize) {
        while let Some((key, slowdown)) = self.dependencies[dependency].grant() {
            let length = match self.running[key].task.work {
                Work::Call { call, .. } => call,
                work => work.length(),
            };
            self.after(length.mul_f64(slowdown), Event::Woken(key));
        }
    }

    pub(super) fn finish(&mut self, key: usize) {
        let (run, now) = (self.running.remove(key), self.time());
        let (task, kind) = (run.task, &mut self.kinds[run.task.kind]);
        let started = Duration::from_nanos(run.started);
        let length = now - started;
        kind.count_finish(FinishedRun { started, length }, run.on_core);
        let delay = (self.now - task.submitted).saturating_sub(nanos(task.work.length()));
        for recorder in kind.recorder.iter_mut().chain([&mut self.recorder]) {
            recorder.task_in_nanos(task.submitted, run.started, self.now);
            recorder.delay(task.submitted, delay);
        }
        let dependency = kind.dependency;
        match (task.origin, &mut kind.load.clients) {
            (Origin::Client(client), Some(clients)) => clients.think(client, now),
            (Origin::Parent(parent), _) => self.end_wait(parent),
            _ => {}
        }
        if let Work::Dependency(_) | Work::Call { .. } = task.work {
            self.dependencies[dependency].release();
            self.fill_slots(dependency);
        }
        self.worker_free(run.worker);
    }
}
