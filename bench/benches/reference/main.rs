//! Healthy programs on `Pool::new()` and on tokio's blocking pool, which is the reference.
//!
//! Arguments keep only the cases whose name contains one of them.

mod limits;
mod player;

use std::iter::repeat_n;
use std::time::Duration;

use littlepool_bench::live;
use littlepool_bench::load::{Arrival, Wait, Work, exponential, poisson};
use littlepool_bench::sweep::Program;

use player::{Script, Timed};

/// What is measured, and how.
type Figure = (&'static str, fn(&[Timed]) -> Duration);

const BATCH: Figure = ("Median time of a batch", |tasks| {
    let mut tasks = tasks.to_vec();
    tasks.sort_by_key(|task| task.arrival.at);
    let batches = tasks.chunk_by(|a, b| a.arrival.at == b.arrival.at).skip(1);
    quantile(0.5, batches.map(span))
});
const WHOLE: Figure = ("Time", span);
const SHORT_WAIT: Figure = ("p99 wait of short tasks", |tasks| {
    let short = tasks
        .iter()
        .filter(|it| it.arrival.work.length() < ms(1_000));
    quantile(0.99, short.map(|task| task.started - task.arrival.at))
});
const SHORT_TIME: Figure = ("Time of the short tasks", |tasks| {
    span(&Vec::from_iter(
        tasks
            .iter()
            .copied()
            .filter(|it| it.arrival.work.length() < ms(1)),
    ))
});
const WORST_WAIT: Figure = ("Worst kind's p99 wait", |tasks| {
    let of_kind = |kind| tasks.iter().filter(move |task| task.kind == kind);
    let wait = |kind| quantile(0.99, of_kind(kind).map(|it| it.started - it.arrival.at));
    (0..8).map(wait).max().unwrap_or_default()
});

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn span(tasks: &[Timed]) -> Duration {
    let first = tasks.iter().map(|task| task.arrival.at).min();
    let last = tasks.iter().map(|task| task.finished).max();
    last.unwrap_or_default() - first.unwrap_or_default()
}

fn quantile(share: f64, times: impl Iterator<Item = Duration>) -> Duration {
    let mut times = Vec::from_iter(times);
    times.sort_unstable();
    let rank = (share * times.len() as f64) as usize;
    times.get(rank).copied().unwrap_or_default()
}

/// `batches` of `tasks` each, at this interval from `first` on.
fn every(gap: u64, first: u64, batches: u64, tasks: usize, work: Work) -> Vec<Arrival> {
    let batch = |turn| {
        repeat_n(
            Arrival {
                at: ms(first + turn * gap),
                work,
            },
            tasks,
        )
    };
    (0..batches).flat_map(batch).collect()
}

fn sleeps(rate: f64, mean: u64, seed: u64) -> Vec<Arrival> {
    let sleep = |rng: &mut _| Work::Sleep(exponential(rng, ms(mean)));
    poisson(rate, ms(0)..ms(4_000), seed, sleep).collect()
}

fn cases() -> Vec<(String, Script, Figure)> {
    let case = |name: &str, kinds, figure| (name.to_owned(), Script { kinds, max: None }, figure);
    let fan_out = |tasks, length, rest, batches| {
        let name = format!("Fan-out: {tasks} sleeps of {length} ms, every {rest} ms");
        case(
            &name,
            vec![every(rest, 0, batches, tasks, Work::Sleep(ms(length)))],
            BATCH,
        )
    };
    let long = || every(0, 0, 1, 4, Work::Compute(ms(1_500)));
    let short = || every(20, 1, 140, 1, Work::Compute(ms(1)));
    let tiny = every(0, 1, 1, 5_000, Work::Compute(Duration::from_micros(20)));
    let meet = |tasks, wait| Work::Meet { tasks, wait };
    let spinners =
        [(0, 4), (50, 1)].map(|(at, tasks)| every(0, at, 1, tasks, meet(5, Wait::Spinning)));
    let chain = Work::Chain {
        links: 399,
        wait: Wait::Blocked,
    };
    let five = [
        (600.0, 20),
        (300.0, 20),
        (40.0, 100),
        (600.0, 5),
        (100.0, 20),
    ];
    let five = (0..)
        .zip(five)
        .map(|(seed, (rate, mean))| sleeps(rate, mean, seed));
    let barrier = every(0, 2_000, 1, 400, meet(400, Wait::Blocked));
    let mut cases = vec![
        fan_out(2, 3, 100, 16),
        fan_out(6, 2, 100, 16),
        fan_out(64, 4, 100, 16),
        fan_out(40, 4, 3_000, 4),
        case(
            "Cold: 64 sleeps of 4 ms",
            vec![every(0, 0, 1, 64, Work::Sleep(ms(4)))],
            WHOLE,
        ),
        case(
            "Cold: a chain of 400 joins",
            vec![every(0, 0, 1, 1, chain)],
            WHOLE,
        ),
        case(
            "Warm: a chain of 400 joins",
            vec![every(200, 0, 8, 1, chain)],
            BATCH,
        ),
        case(
            "Four long computations and short ones, one kind",
            vec![[long(), short()].concat()],
            SHORT_WAIT,
        ),
        case(
            "Four long computations and short ones, two kinds",
            vec![long(), short()],
            SHORT_WAIT,
        ),
        case(
            "Four long computations, then 5,000 tiny ones",
            vec![[long(), tiny].concat()],
            SHORT_TIME,
        ),
        case(
            "Four tasks spin until a later one starts",
            vec![spinners.concat()],
            WHOLE,
        ),
        case(
            "A barrier of 400 beside 150 busy workers",
            vec![sleeps(1_500.0, 100, 0), barrier],
            WORST_WAIT,
        ),
        (
            "Five kinds that keep 27 of 44 workers busy".to_owned(),
            Script {
                kinds: five.collect(),
                max: Some(44),
            },
            WORST_WAIT,
        ),
    ];
    // The first four seconds of programs that the simulator's reference test draws for two cores.
    let programs = (50_000..).map(|seed| (seed, Program::draw(seed)));
    for (seed, program) in programs.filter(|(_, it)| it.cores == 2.0).take(9) {
        let start = |member: littlepool_bench::sim::Member| {
            let tasks = Vec::from_iter(member.load.arrivals.take_while(|it| it.at < ms(4_000)));
            let whole_meetings = match tasks.first().map(|it| it.work) {
                Some(Work::Meet { tasks: size, .. }) => tasks.len() / size as usize * size as usize,
                _ => tasks.len(),
            };
            tasks[..whole_meetings].to_vec()
        };
        let kinds = Vec::from_iter(program.members().into_iter().map(start));
        if kinds.iter().any(|tasks| !tasks.is_empty()) {
            cases.push(case(&format!("Random program {seed}"), kinds, WORST_WAIT));
        }
    }
    cases
}

fn main() -> anyhow::Result<()> {
    live::calibrate();
    let words = Vec::from_iter(std::env::args().skip(1).filter(|word| word != "--bench"));
    let is_chosen = |name: &str| words.is_empty() || words.iter().any(|it| name.contains(it));
    println!("| Case | Figure | littlepool | tokio | Ratio |\n|---|---|---:|---:|---:|");
    for (name, script, (what, figure)) in cases().into_iter().filter(|it| is_chosen(&it.0)) {
        // A program that is over at once is noisy, and cheap to repeat.
        let rounds = if name.starts_with("Cold") { 15 } else { 1 };
        let round = |_| {
            Ok([
                figure(&script.on_littlepool()?),
                figure(&script.on_tokio()?),
            ])
        };
        let rounds: Vec<_> = (0..rounds).map(round).collect::<anyhow::Result<_>>()?;
        let [own, tokio] = [0, 1].map(|side| quantile(0.5, rounds.iter().map(|it| it[side])));
        let ratio = own.div_duration_f64(tokio);
        println!("| {name} | {what} | {own:.1?} | {tokio:.1?} | {ratio:.2} |");
    }
    println!("\n| Case | Limit | Workers after 10 s | Calls a second |\n|---|---|---:|---:|");
    for (name, clients, call) in limits::cases()?.iter().filter(|it| is_chosen(it.0)) {
        println!("| {name} | {} |", limits::watch(*clients, call));
    }
    Ok(())
}
