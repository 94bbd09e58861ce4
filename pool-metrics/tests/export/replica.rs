//! A loaded process for Prometheus to scrape, which takes orders on its standard input.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{ChildStdout, Stdio};
use std::thread::{self, sleep};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use littlepool::sizing::{Forecast, Observation, Policy};
use littlepool::{Overflow, Pool};
use serde_json::{Value, json};

use crate::support::*;

/// Marks the replica's own lines among the test harness's.
const SAYS: &str = "replica says ";
const LOADED: Duration = Duration::from_secs(12);
/// Before and after the load, so that it does not matter just when a scrape falls.
const QUIET: Duration = Duration::from_millis(1500);

pub struct Forecasting;

impl Policy for Forecasting {
    fn workers(&mut self, _: &Observation) -> usize {
        1
    }

    fn forecast(&self) -> Option<Forecast> {
        Some(Forecast::new(120.0, 7.5, "fixed"))
    }
}

pub struct Replica {
    process: Running,
    answers: Lines<BufReader<ChildStdout>>,
    pub address: String,
}

impl Replica {
    /// The calling test must [`obey`] if it [`is_child`].
    pub fn start() -> Self {
        let mut process = Running::start(child().stdin(Stdio::piped()).stdout(Stdio::piped()));
        let answers = BufReader::new(process.0.stdout.take().unwrap()).lines();
        let mut replica = Self {
            process,
            answers,
            address: String::new(),
        };
        replica.address = replica.answer().as_str().unwrap().to_owned();
        replica
    }

    #[cfg(target_os = "linux")]
    pub fn signal(&self, signal: rustix::process::Signal) {
        let pid = rustix::process::Pid::from_child(&self.process.0);
        rustix::process::kill_process(pid, signal).unwrap();
    }

    /// `load RATE` answers with the pool's own figures. `trouble REPLICA` gives every rule its cause.
    pub fn order(&mut self, order: &str) {
        writeln!(self.process.0.stdin.as_ref().unwrap(), "{order}").unwrap();
    }

    pub fn answer(&mut self) -> Value {
        let said = self
            .answers
            .find_map(|line| Some(line.ok()?.split_once(SAYS)?.1.to_owned()));
        said.expect("the replica has ended").parse().unwrap()
    }
}

pub fn obey() {
    // Few enough workers that tasks wait.
    let pool = registered(named("db").workers(10..=10));
    let address = littlepool_metrics::serve(ANY_PORT).unwrap().local_addr();
    println!("{SAYS}{}", json!(address.to_string()));
    for order in std::io::stdin().lines().map_while(Result::ok) {
        match order.strip_prefix("load ") {
            Some(rate) => println!("{SAYS}{}", load(&pool, rate.parse().unwrap())),
            None => drop(thread::spawn(move || trouble(order == "trouble 0"))),
        }
    }
}

fn load(pool: &Pool, rate: f64) -> Value {
    let mut random = fastrand::Rng::with_seed(rate.to_bits());
    let mut exponential = |mean: f64| Duration::from_secs_f64(-mean * (1.0 - random.f64()).ln());
    let lane = pool.lane("tenant").build().unwrap();
    let before = pool.stats();
    let (start, mut due) = (Instant::now(), QUIET);
    while due < QUIET + LOADED {
        sleep(due.saturating_sub(start.elapsed()));
        let length = exponential(8.0 / rate);
        lane.execute(move || sleep(length)).unwrap();
        due += exponential(1.0 / rate);
    }
    pool.wait_idle();
    sleep(QUIET);

    let window = pool.stats().since(&before);
    let quantiles = |times: &littlepool::stats::Distribution| json!({ "0.9": times.quantile(0.9).as_secs_f64(), "0.99": times.quantile(0.99).as_secs_f64() });
    json!({
        "end": SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64(),
        "milliseconds": window.elapsed().as_millis() as u64,
        "arrival_rate": window.arrival_rate(),
        "mean_sojourn": window.mean_sojourn().as_secs_f64(),
        "mean_in_system": window.mean_in_system(),
        "utilization": window.utilization(),
        "queue_wait": quantiles(window.queue_wait()),
        "service_time": quantiles(window.service_time()),
        "sojourn": quantiles(window.sojourn()),
    })
}

fn trouble(is_first: bool) {
    let flooded = named("flooded")
        .workers(1..=2)
        .stuck_after(Duration::from_millis(200));
    let flooded = registered(
        flooded
            .queue_capacity(20, Overflow::Reject)
            .policy(Forecasting),
    );
    let _stuck = occupy(flooded.task());
    let lanes = AWKWARD_NAMES.map(|name| flooded.lane(name).build().unwrap());

    let failing = registered(
        named("failing")
            .workers(0..=4)
            .try_on_worker_start(|| Err("no database")),
    );
    let computing = registered(named("computing").queue_capacity(1000, Overflow::Reject));
    let closed = registered(named("closed"));
    closed.shutdown();
    let panicking = registered(named("panicking"));
    let throttled = registered(named("throttled"));
    let throttled = throttled.lane("reports").max_running(1).build().unwrap();
    let _held = occupy(throttled.task());
    throttled.spawn_blocking(|| ());
    let hung = registered(named("hung").workers(1..=2));
    let _hung = [occupy(hung.task()), occupy(hung.task())];
    hung.spawn_blocking(|| ());
    // The same pool stalls in one replica, and in the other has another kind at its maximum.
    let mixed = registered(named("mixed").workers(1..=2));
    let mixed_task = || mixed.task().kind(if is_first { "hung" } else { "slow" });
    let _mixed = is_first.then(|| [occupy(mixed_task()), occupy(mixed_task())]);
    let cores = thread::available_parallelism().unwrap().get();
    let spin = || {
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(3) {}
    };

    let start = Instant::now();
    for lane in lanes
        .iter()
        .cycle()
        .take_while(|_| start.elapsed() < 2 * PATIENCE)
    {
        lane.spawn(std::future::pending::<()>()).abort();
        // More than its share of the queue, so that it first displaces tasks and is then refused.
        for _ in 0..5 {
            lane.task()
                .deadline(Instant::now() + Duration::from_secs(5))
                .spawn_blocking(|| sleep(Duration::from_millis(30)));
        }
        panicking.spawn_blocking(panic_quietly);
        failing.spawn_blocking(|| ());
        mixed_task().spawn_blocking(|| sleep(Duration::from_millis(50)));
        (0..20 * cores).for_each(|_| drop(computing.spawn_blocking(spin)));
        sleep(Duration::from_millis(10));
    }
}
