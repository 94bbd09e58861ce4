//! littlepool beside other pools, with the same workers and the same task bodies.
//!
//! `cargo bench --bench peers` runs criterion. With `-- --ratios [FILTER]` it prints one table.

mod cases;
mod pools;
mod ratios;
mod scale;

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};

/// One way to do a case's work. It is built at first use, and each call times one round.
struct Entrant {
    name: &'static str,
    round: Box<dyn FnMut() -> Duration>,
}

impl Entrant {
    fn new<P: 'static>(
        name: &'static str,
        build: fn() -> P,
        round: fn(&'static P) -> Duration,
    ) -> Self {
        // Leaked, so that tasks can refer to their pool without a reference count.
        let mut pool = None;
        Self {
            name,
            round: Box::new(move || {
                round(*pool.get_or_insert_with(|| &*Box::leak(Box::new(build()))))
            }),
        }
    }
}

struct Case {
    name: &'static str,
    /// What a round's time is divided by.
    tasks: u64,
    /// The most that the first entrant may take, as a ratio to the fastest of `peers`.
    bar: f64,
    ours: Vec<Entrant>,
    peers: Vec<Entrant>,
}

fn main() {
    let cases = cases::all().into_iter().chain(scale::all());
    let mut arguments = std::env::args()
        .filter(|argument| argument != "--bench")
        .skip(1);
    if arguments
        .next()
        .is_some_and(|argument| argument == "--ratios")
    {
        let filter = arguments.next().unwrap_or_default();
        return ratios::print(cases.filter(|case| case.name.contains(&filter)));
    }

    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    for case in cases {
        let mut group = criterion.benchmark_group(case.name);
        group
            .sampling_mode(SamplingMode::Flat)
            .throughput(Throughput::Elements(case.tasks));
        for mut entrant in case.ours.into_iter().chain(case.peers) {
            group.bench_function(entrant.name, |bencher| {
                bencher.iter_custom(|rounds| (0..rounds).map(|_| (entrant.round)()).sum());
            });
        }
    }
    criterion.final_summary();
}
