//! How late a timer is beside computation, and what sleeping futures cost.

use std::process::Command;
use std::time::{Duration, Instant};

use littlepool::Pool;

use crate::{ROUNDS, median, quantile};

pub const SLEEPERS_FLAG: &str = "--sleepers-on";

const PERIOD: Duration = Duration::from_millis(10);
const BACKLOG: Duration = Duration::from_secs(4);
const SLEEPERS: usize = 100_000;
const NAP: Duration = Duration::from_millis(500);

fn compute(rounds: u64) {
    (0..rounds).for_each(|round| _ = std::hint::black_box(round));
}

macro_rules! lateness {
    ($sleep:path) => {
        async {
            let (start, mut lateness) = (Instant::now(), Vec::new());
            while start.elapsed() < BACKLOG / 2 {
                let due_at = Instant::now() + PERIOD;
                $sleep(PERIOD).await;
                lateness.push(due_at.elapsed());
            }
            lateness
        }
    };
}

pub fn beside_a_backlog() {
    let start = Instant::now();
    compute(100_000_000);
    let rounds_a_second = 1e8 / start.elapsed().as_secs_f64();
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
    println!("| Closures of | littlepool's p99, and most | tokio's |\n|---|---|---|");
    for length in [100, 2_000, 20_000, 200_000].map(Duration::from_micros) {
        let rounds = (rounds_a_second * length.as_secs_f64()) as u64;
        let closures = 0..(cores * BACKLOG.div_duration_f64(length)) as usize;

        let pool = Pool::new();
        let timer = pool.spawn(lateness!(littlepool::time::sleep));
        closures
            .clone()
            .for_each(|_| pool.execute(move || compute(rounds)).unwrap());
        let ours = timer.join().unwrap();
        pool.shutdown_timeout(Duration::ZERO);
        pool.wait_idle();

        let tokio = tokio::runtime::Runtime::new().unwrap();
        let timer = tokio.spawn(lateness!(tokio::time::sleep));
        let closures =
            Vec::from_iter(closures.map(|_| tokio.spawn_blocking(move || compute(rounds))));
        let theirs = tokio.block_on(timer).unwrap();
        closures.iter().for_each(|closure| closure.abort());
        drop(tokio);

        let [ours, theirs] = [ours, theirs].map(|it| {
            format!(
                "{:.1?}, {:.1?}",
                quantile(it.clone(), 0.99),
                quantile(it, 1.0)
            )
        });
        println!("| {length:?} | {ours} | {theirs} |");
    }
}

/// Each round has a process of its own, whose peak memory Linux tells.
pub fn sleepers() {
    let measure = |runtime| {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output = child.args([SLEEPERS_FLAG, runtime]).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        Vec::from_iter(text.split_whitespace().map(|it| it.parse::<f64>().unwrap()))
    };
    let rounds = Vec::from_iter((0..ROUNDS).map(|_| ["littlepool", "tokio"].map(measure)));
    println!(
        "| {SLEEPERS} futures that sleep {NAP:?} | Ratio | littlepool | tokio |\n|---|---|---|---|"
    );
    for (figure, name) in ["ms beyond the sleep", "ms of CPU", "bytes each"]
        .into_iter()
        .enumerate()
    {
        let [ours, theirs] = [0, 1].map(|side| median(rounds.iter().map(|it| it[side][figure])));
        println!(
            "| {name} | {:.2} | {ours:.0} | {theirs:.0} |",
            ours / theirs
        );
    }
}

pub fn sleep_in_this_process(runtime: &str) {
    macro_rules! sleep_all {
        ($spawn:path, $sleep:path) => {
            async {
                let handles =
                    Vec::from_iter((0..SLEEPERS).map(|_| $spawn(async { $sleep(NAP).await })));
                for handle in handles {
                    handle.await.unwrap();
                }
            }
        };
    }
    let (start, before) = (Instant::now(), peak_bytes());
    let (pool, tokio);
    if runtime == "tokio" {
        tokio = tokio::runtime::Runtime::new().unwrap();
        tokio.block_on(sleep_all!(tokio::spawn, tokio::time::sleep));
    } else {
        pool = Pool::new();
        pool.block_on(sleep_all!(littlepool::spawn, littlepool::time::sleep));
    }
    let beyond = (start.elapsed() - NAP).as_secs_f64() * 1e3;
    println!(
        "{beyond} {} {}",
        cpu_millis(),
        (peak_bytes() - before) / SLEEPERS as f64
    );
}

fn peak_bytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM"));
    let kib = line.unwrap().split_whitespace().nth(1).unwrap();
    kib.parse::<f64>().unwrap() * 1024.0
}

/// The process's user and system times, which Linux counts in hundredths of a second.
fn cpu_millis() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let times = stat
        .rsplit(')')
        .next()
        .unwrap()
        .split_whitespace()
        .skip(11)
        .take(2);
    times
        .map(|ticks| ticks.parse::<f64>().unwrap() * 10.0)
        .sum()
}
