//! What one scrape costs while a pool runs 100 tasks a second, and while it runs a million.
//!
//! `cargo run --release -p littlepool-metrics --example export_cost`

use std::hint::black_box;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use littlepool::Pool;

const ROUNDS: usize = 3;
const LENGTH: Duration = Duration::from_secs(2);
const BETWEEN_SCRAPES: Duration = Duration::from_millis(20);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The rates take turns, so that a drift in the machine's speed falls on all alike.
    let cases = [
        (100.0, 0, 0),
        (1e6, 0, 0),
        (100.0, 50, 0),
        (100.0, 10_000, 0),
        (100.0, 0, 50),
        (100.0, 0, 2_000),
    ];
    let mut results = cases.map(|_| Scrapes::default());
    for _ in 0..ROUNDS {
        for ((rate, lanes, kinds), scrapes) in cases.iter().zip(&mut results) {
            scrapes.take(*rate, *lanes, *kinds)?;
        }
    }
    println!(
        "{:>10} {:>6} {:>6} {:>14} {:>7} {:>7}",
        "tasks/s", "lanes", "kinds", "median scrape", "series", "bytes"
    );
    for (
        (_, lanes, kinds),
        Scrapes {
            mut times,
            rate,
            text,
        },
    ) in cases.into_iter().zip(results)
    {
        times.sort_unstable();
        let series = text.lines().filter(|line| !line.starts_with('#')).count();
        println!(
            "{rate:>10.0} {lanes:>6} {kinds:>6} {:>14.2?} {series:>7} {:>7}",
            times[times.len() / 2],
            text.len()
        );
    }
    Ok(())
}

#[derive(Default)]
struct Scrapes {
    times: Vec<Duration>,
    /// The rate that the pool really finished.
    rate: f64,
    text: String,
}

impl Scrapes {
    fn take(
        &mut self,
        rate: f64,
        lanes: usize,
        kinds: usize,
    ) -> Result<(), littlepool::SetupError> {
        let pool = Pool::builder().workers(1..=1).build()?;
        littlepool_metrics::register(&pool);
        for lane in 0..lanes {
            pool.lane(format!("tenant {lane}"))
                .build()?
                .spawn_blocking(|| ());
        }
        for kind in 0..kinds {
            pool.task().kind(kind.to_string()).spawn_blocking(|| ());
        }
        pool.wait_idle();
        let before = pool.stats();
        thread::scope(|scope| {
            let load = scope.spawn(|| offer(&pool, rate));
            while !load.is_finished() {
                sleep(BETWEEN_SCRAPES);
                let start = Instant::now();
                self.text = black_box(littlepool_metrics::render());
                self.times.push(start.elapsed());
            }
        });
        let window = pool.stats().since(&before);
        self.rate += window.completed() as f64 / window.elapsed().as_secs_f64() / ROUNDS as f64;
        Ok(())
    }
}

fn offer(pool: &Pool, rate: f64) {
    let (start, mut offered) = (Instant::now(), 0);
    while start.elapsed() < LENGTH {
        let due = (start.elapsed().as_secs_f64() * rate) as u64;
        for _ in offered..due {
            pool.execute(|| ()).expect("the queue is unbounded");
        }
        offered = due;
        sleep(Duration::from_millis(1));
    }
}
