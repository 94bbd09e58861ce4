//! Made-up recordings, whose answers are known.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::Write;
use std::time::Duration;

use littlepool_bench::load::{Work, exponential, poisson};
use serde_json::Value;

use crate::Desk;

const SPAN: u64 = 20_000_000;

/// Servers that take their callers in order. Times are microseconds.
struct Servers(BinaryHeap<Reverse<u64>>);

impl Servers {
    fn new(count: usize) -> Self {
        Self(vec![Reverse(0); count].into())
    }

    /// Gives `end` the time at which a server is had, and returns both times.
    fn serve(&mut self, at: u64, end: impl FnOnce(u64) -> u64) -> (u64, u64) {
        let mut first = self.0.peek_mut().unwrap();
        let start = first.0.max(at);
        first.0 = end(start);
        (start, first.0)
    }
}

/// A recording of 20 s on two cores.
pub struct Recording(pub String);

impl Recording {
    pub fn new() -> Self {
        let start = "event,time_us,kind,lane,wait_us,service_ns,cpu_ns,value\nversion,0,,,,,,1\n";
        Self(format!(
            "{start}millicores,0,,,,,,2000\nwait_target_us,0,,,,,,10000\nend,{SPAN},,,,,,stopped\n"
        ))
    }

    /// Tasks of these kinds in turn, on `workers`, at a dependency with `slots`.
    pub fn add(
        mut self,
        kinds: &[&str],
        rate: f64,
        millis: u64,
        cpu: u64,
        [workers, slots]: [usize; 2],
    ) -> Self {
        let draw = |rng: &mut _| Work::Sleep(exponential(rng, Duration::from_millis(millis)));
        let (mut workers, mut slots) = (Servers::new(workers), Servers::new(slots));
        let mut unfinished = vec![0; kinds.len()];
        for (index, task) in poisson(
            rate,
            Duration::ZERO..Duration::from_micros(SPAN),
            millis,
            draw,
        )
        .enumerate()
        {
            let (at, length) = (
                task.at.as_micros() as u64,
                task.work.length().as_micros() as u64,
            );
            let (start, end) = workers.serve(at, |start| slots.serve(start, |had| had + length).1);
            let (kind, wait, service) = (
                kinds[index % kinds.len()],
                start - at,
                1_000 * (end - start),
            );
            if end <= SPAN {
                writeln!(
                    self.0,
                    "task,{at},{kind},,{wait},{service},{},completed",
                    cpu * service
                )
                .unwrap();
            }
            unfinished[index % kinds.len()] += u64::from(end > SPAN);
        }
        for (kind, tasks) in kinds.iter().zip(unfinished) {
            writeln!(self.0, "unfinished,{SPAN},{kind},,,,,{tasks}").unwrap();
        }
        self
    }

    pub fn healthy() -> Self {
        Self::new().add(&["fetch"], 100.0, 20, 0, [999; 2])
    }

    pub fn with(self, rows: &str) -> Self {
        Self(self.0 + rows)
    }

    pub fn ask(&self, flags: &str) -> Value {
        self.compare(flags, "")
    }

    pub fn compare(&self, flags: &str, policies: &str) -> Value {
        let desk = Desk::new();
        desk.write("trace.csv", &self.0);
        desk.json(&format!("simulate trace.csv {flags} --compare {policies}"))
    }
}

#[track_caller]
pub fn kind<'a>(result: &'a Value, name: &str) -> &'a Value {
    let mut kinds = result["kinds"].as_array().unwrap().iter();
    kinds.find(|kind| kind["name"] == name).unwrap()
}
