//! A pool whose workers each own a producer, and its score.

use anyhow::{Context, Result};
use littlepool::{Builder, JoinHandle, Pool, Stats, WorkerState};

use crate::broker::Topic;
use crate::producer::{MessageId, Producer};

static PRODUCER: WorkerState<Producer> = WorkerState::new();

pub struct Contender {
    pool: Pool,
    sends: Vec<JoinHandle<Result<MessageId>>>,
    scored_from: Stats,
}

impl Contender {
    pub const HEADER: &str = "\
        | Pool | Late | p99 wait | Worker-seconds | Unused | Producers started |\n\
        |---|---:|---:|---:|---:|---:|";

    pub fn start(name: &str, builder: Builder, topic: &Topic) -> Result<Self> {
        let topic = topic.clone();
        let pool = builder
            .name(name)
            .try_worker_state(&PRODUCER, move || Producer::connect(&topic))
            .build()?;
        Ok(Self {
            scored_from: pool.stats(),
            sends: Vec::new(),
            pool,
        })
    }

    pub fn send(&mut self) {
        let id = fastrand::u128(..);
        self.sends.push(self.pool.spawn_blocking(move || {
            let sent = PRODUCER.with(|producer| producer.send(Some(id)))?;
            // After some errors an idempotent producer can send no more, so have it replaced.
            sent.inspect_err(|_| _ = littlepool::retire_worker())?;
            Ok(id)
        }));
    }

    pub fn start_scoring(&mut self) {
        self.scored_from = self.pool.stats();
    }

    pub fn stats(&self) -> Stats {
        self.pool.stats()
    }

    /// Costs count until the load's `end`. Waits also count the messages that were queued then.
    pub fn row(&self, end: &Stats) -> String {
        self.pool.wait_idle();
        let from = &self.scored_from;
        let waits = self.pool.stats().since(from);
        format!(
            "| {} | {:.1}% | {:.1?} | {:.0} | {:.0}% | {} |",
            self.pool.name(),
            100.0 * waits.runs_over_target() as f64 / waits.run_wait().count().max(1) as f64,
            waits.run_wait().quantile(0.99),
            (end.worker_time() - from.worker_time()).as_secs_f64(),
            100.0 * (1.0 - end.since(from).utilization()),
            end.worker_starts() - from.worker_starts(),
        )
    }

    /// Drops every producer, and gives the acknowledged messages.
    pub fn finish(self) -> Result<Vec<MessageId>> {
        self.pool.shutdown();
        let sent = self.sends.into_iter().map(|send| send.join()?);
        let acknowledged = sent.collect::<Result<_>>();
        acknowledged.with_context(|| format!("a send failed in pool {:?}", self.pool.name()))
    }
}
