//! The names of the scenarios.

/// A kind of load. The figures are those of [`Scenario::new`](super::Scenario::new).
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// 1,000/s of exponential 20 ms sleeps
    Steady,
    /// 200/s for 4 s, 2,000/s for 4 s, 200/s for 8 s
    Step,
    /// 800/s, whose sleeps go from 10 ms to 100 ms
    Slowdown,
    /// 2,000 tasks of 3 ms pure CPU, all at once
    Cpu,
    /// A standing backlog of 1 ms CPU + 9 ms sleep
    Mixed,
    /// 1,500/s into a dependency with 10 slots of 10 ms, which later gains slots
    Bottleneck,
    /// 200 tasks that each block on a child task
    Nested,
    /// The same, begun under a downstream limit
    NestedLimited,
    /// One 3 s CPU task a core, then a trickle of short sleeps
    Hogs,
    /// 1,000 clients with 1 s of think time and 20 ms sleeps
    ClosedLoop,
    /// 1,000/s, of which 95% sleep 2 ms and 5% sleep 300 ms
    Bimodal,
    /// A steady load that stops
    Idle,
    /// 120/s, of which a fifth sleep 3 s and the rest 10 ms
    LongTasks,
    /// 200 clients that think for 2 ms, and a dependency with 10 slots of 10 ms
    Crowd,
    /// 750/s into a lock that each holds for 2 ms, with at most 12 workers
    Lock,
    /// 50/s into a dependency with 8 slots of 250 ms
    SlowCalls,
    /// 30 sleeps of 20 ms twice a second, on workers that take 2 ms to start
    Bursts,
}

impl Kind {
    /// Every kind.
    pub fn all() -> &'static [Self] {
        <Self as clap::ValueEnum>::value_variants()
    }

    /// Its name on the command line.
    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self).map_or_else(String::new, |v| v.get_name().into())
    }
}
