//! The mixes. Each has one healthy stream, which comes first, and others that are in trouble.

use std::ops::Range;
use std::time::Duration;

pub const LENGTH: Duration = Duration::from_secs(12);
const WHOLE_RUN: Range<Duration> = Duration::ZERO..LENGTH;

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

#[derive(Clone, Copy)]
pub enum Task {
    Sleep(Duration),
    Compute(Duration),
    /// A future with one short poll.
    Poll,
    /// Holds a slot of its pool's dependency.
    Call(Duration),
}

/// Poisson arrivals of one kind.
#[derive(Clone)]
pub struct Stream {
    pub task: Task,
    pub rate: f64,
    pub span: Range<Duration>,
    /// Streams with the same bottleneck share a dependency, and a pool when each has its own.
    pub bottleneck: usize,
}

#[derive(Clone)]
pub struct Case {
    pub name: &'static str,
    pub streams: Vec<Stream>,
    /// When each dependency gets which number of slots.
    pub slots: Vec<(Duration, usize)>,
    /// Whether tasks go to two lanes in turn.
    pub has_lanes: bool,
}

pub fn all() -> Vec<Case> {
    let stream = |task, rate, bottleneck| Stream {
        task,
        rate,
        span: WHOLE_RUN,
        bottleneck,
    };
    let healthy = stream(Task::Sleep(ms(20)), 250.0, 0);
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
    let computing = |length| stream(Task::Compute(ms(length)), 1500.0 * cores / length as f64, 1);
    let calls = |rate, bottleneck| stream(Task::Call(ms(10)), rate, bottleneck);
    let case = |name, troubled: &[Stream]| Case {
        name,
        streams: [std::slice::from_ref(&healthy), troubled].concat(),
        slots: vec![(Duration::ZERO, 10)],
        has_lanes: false,
    };
    let during = |span, stream| Stream { span, ..stream };
    vec![
        case("More computation than the cores can do", &[computing(5)]),
        case("A saturated dependency", &[calls(1500.0, 1)]),
        Case {
            slots: vec![(ms(0), 100), (ms(4000), 0), (ms(9000), 100)],
            ..case("A dependency that hangs for 5 s", &[calls(250.0, 1)])
        },
        case("Five places share a dependency", &vec![calls(300.0, 1); 5]),
        case(
            "Two saturated dependencies",
            &[calls(1500.0, 1), calls(2000.0, 2)],
        ),
        case(
            "The trouble moves to another kind",
            &[
                during(ms(0)..ms(3000), calls(1500.0, 2)),
                during(ms(4000)..LENGTH, computing(5)),
            ],
        ),
        Case {
            streams: vec![stream(Task::Poll, 250.0, 0), computing(25)],
            ..case("Short polls beside 25 ms computations", &[])
        },
        Case {
            has_lanes: true,
            ..case("A saturated dependency, in two lanes", &[calls(1500.0, 1)])
        },
    ]
}
