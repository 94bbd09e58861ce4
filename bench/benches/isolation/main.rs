//! Healthy work beside work in trouble: in one default pool, in a pool each, and in tokio.
//!
//! An argument keeps only the cases whose name contains it.

mod cases;
mod executor;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

use littlepool_bench::live::{self, LiveDependency};
use littlepool_bench::load::{Dependency, Work, poisson};
use parking_lot::Mutex;

use cases::{Case, LENGTH, Stream, Task};
use executor::{Contender, Executor};

/// Throughput and threads are of the second half of the run.
struct Figures {
    healthy_p99: Duration,
    /// The tasks finished behind each bottleneck.
    finished: Vec<usize>,
    threads: f64,
    limits: BTreeSet<&'static str>,
}

struct Run {
    began: Instant,
    dependencies: Vec<LiveDependency>,
    finished: Vec<AtomicUsize>,
    queued: AtomicUsize,
    healthy_waits: Mutex<Vec<Duration>>,
}

impl Run {
    fn perform(&self, task: Task, bottleneck: usize, submitted: Instant) {
        if bottleneck == 0 {
            self.healthy_waits.lock().push(submitted.elapsed());
        }
        self.queued.fetch_sub(1, Relaxed);
        match task {
            _ if self.began.elapsed() > LENGTH => {}
            Task::Sleep(length) => sleep(length),
            Task::Compute(length) => live::compute(length),
            Task::Poll => live::compute(Duration::from_micros(20)),
            Task::Call(length) => self.dependencies[bottleneck].call(length),
        }
        if (LENGTH / 2..LENGTH).contains(&self.began.elapsed()) {
            self.finished[bottleneck].fetch_add(1, Relaxed);
        }
    }
}

/// Each `KIND` gives the closure another type, as another function would.
fn submit<const KIND: usize>(executor: &Executor, run: &Arc<Run>, stream: &Stream, turn: usize) {
    let (task, bottleneck) = (stream.task, stream.bottleneck);
    let (run, submitted) = (Arc::clone(run), Instant::now());
    run.queued.fetch_add(1, Relaxed);
    executor.spawn(bottleneck, turn, matches!(task, Task::Poll), move || {
        run.perform(task, bottleneck, submitted);
    });
}

fn play(case: &Case, contender: Contender) -> anyhow::Result<Figures> {
    let submitters = [
        submit::<0>,
        submit::<1>,
        submit::<2>,
        submit::<3>,
        submit::<4>,
        submit::<5>,
    ];
    let mut arrivals = Vec::new();
    for (kind, stream) in case.streams.iter().enumerate() {
        let unused = |_: &mut _| Work::Sleep(Duration::ZERO);
        let times = poisson(stream.rate, stream.span.clone(), kind as u64, unused);
        arrivals.extend(times.map(|arrival| (arrival.at, kind)));
    }
    arrivals.sort_unstable();

    let last = case.streams.iter().map(|stream| stream.bottleneck).max();
    let bottlenecks = 1 + last.unwrap_or(0);
    let executor = Executor::new(contender, case, bottlenecks)?;
    let dependency = |_| LiveDependency::new(&Dependency::default());
    let run = Arc::new(Run {
        began: Instant::now(),
        dependencies: (0..bottlenecks).map(dependency).collect(),
        finished: (0..bottlenecks).map(|_| AtomicUsize::new(0)).collect(),
        queued: AtomicUsize::new(0),
        healthy_waits: Mutex::default(),
    });
    let (mut changes, mut threads) = (case.slots.iter().peekable(), Vec::new());
    let mut limits = BTreeSet::new();
    for (turn, (at, kind)) in arrivals.into_iter().enumerate() {
        sleep(at.saturating_sub(run.began.elapsed()));
        if let Some(&(_, slots)) = changes.next_if(|(from, _)| *from <= at) {
            run.dependencies.iter().for_each(|it| it.set_slots(slots));
        }
        submitters[kind](&executor, &run, &case.streams[kind], turn);
        if at > LENGTH / 2 + Duration::from_millis(50) * threads.len() as u32 {
            threads.push(executor.threads.load(Relaxed));
            limits.extend(executor.limits());
        }
    }
    executor.finish(&run.queued);

    let mut waits = run.healthy_waits.lock();
    waits.sort_unstable();
    Ok(Figures {
        healthy_p99: waits[waits.len() * 99 / 100],
        finished: run.finished.iter().map(|it| it.load(Relaxed)).collect(),
        threads: threads.iter().sum::<usize>() as f64 / threads.len() as f64,
        limits,
    })
}

fn main() -> anyhow::Result<()> {
    live::calibrate();
    let filter = std::env::args().skip(1).find(|word| word != "--bench");
    let is_chosen = |case: &Case| filter.as_ref().is_none_or(|word| case.name.contains(word));
    println!("Each cell is for one pool / a pool each / tokio.\n");
    println!(
        "| Case | Healthy p99 wait | Threads | Troubled throughput, to a pool each | Limits |"
    );
    println!("|---|---|---|---|---|");
    for case in cases::all().into_iter().filter(is_chosen) {
        let one = play(&case, Contender::OnePool)?;
        let each = play(&case, Contender::PoolEach)?;
        let tokio = play(&case, Contender::Tokio)?;
        let troubled = one.finished.iter().zip(&each.finished).skip(1);
        let share = troubled
            .filter(|&(_, &alone)| alone > 0)
            .map(|(&together, &alone)| together as f64 / alone as f64)
            .fold(f64::INFINITY, f64::min);
        let cells = |cell: fn(&Figures) -> String| [&one, &each, &tokio].map(cell).join(" / ");
        println!(
            "| {} | {} | {} | {share:.2} | {} |",
            case.name,
            cells(|it| format!("{:.1?}", it.healthy_p99)),
            cells(|it| format!("{:.0}", it.threads)),
            Vec::from_iter(one.limits).join(", "),
        );
    }
    Ok(())
}
