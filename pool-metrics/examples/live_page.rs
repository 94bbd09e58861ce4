//! A pool with three tenants, a saturated database and a task that hangs, to look at on the live
//! page for two minutes.
//!
//! `cargo run -p littlepool-metrics --example live_page [ADDRESS]`

use std::f64::consts::TAU;
use std::sync::{Condvar, Mutex, mpsc};
use std::thread::sleep;
use std::time::{Duration, Instant};

use littlepool::admission::RateLimit;
use littlepool::{Lane, Pool};

const LENGTH: Duration = Duration::from_secs(120);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pool = Pool::builder().name("app").build()?;
    littlepool_metrics::register(&pool);
    let address = std::env::args()
        .nth(1)
        .unwrap_or_else(|| "127.0.0.1:0".to_owned());
    println!(
        "http://{}/",
        littlepool_metrics::serve(address)?.local_addr()
    );

    let checkout = pool.lane("checkout").weight(2).build()?;
    let search = pool.lane("search").build()?;
    let crawler = pool
        .lane("crawler")
        .rate_limit(RateLimit::token_bucket(150.0, 20))
        .build()?;
    search
        .task()
        .kind("rebuild_index")
        .name("rebuild index")
        .spawn_blocking(wait_for_indexer);

    let start = Instant::now();
    let mut due = Duration::ZERO;
    while due < LENGTH {
        let rate = 700.0 - 500.0 * (due.as_secs_f64() / 40.0 * TAU).cos();
        due += exponential(1.0 / rate);
        sleep(due.saturating_sub(start.elapsed()));
        match fastrand::u8(..10) {
            0..3 => load_user(&checkout),
            3..8 => find_products(&search),
            _ => find_products(&crawler),
        }
    }
    Ok(())
}

fn find_products(lane: &Lane) {
    let _unless_rate_limited = lane.execute(|| sleep(exponential(0.015)));
}

fn load_user(lane: &Lane) {
    lane.spawn_blocking(run_query);
}

/// The database has four connections, which serve 130 queries a second in order of arrival.
#[inline(never)]
fn run_query() {
    get_connection();
    sleep(Duration::from_millis(30));
    TICKETS.lock().unwrap().1 += 1;
    RETURNED.notify_all();
}

/// Those taken and those returned.
static TICKETS: Mutex<(usize, usize)> = Mutex::new((0, 0));
static RETURNED: Condvar = Condvar::new();

#[inline(never)]
fn get_connection() {
    let mut tickets = TICKETS.lock().unwrap();
    tickets.0 += 1;
    let ticket = tickets.0;
    drop(RETURNED.wait_while(tickets, |(_, returned)| ticket > *returned + 4));
}

#[inline(never)]
fn wait_for_indexer() {
    let (_indexer, reply) = mpsc::channel::<()>();
    let _ = reply.recv_timeout(LENGTH);
}

fn exponential(mean_seconds: f64) -> Duration {
    Duration::from_secs_f64(-mean_seconds * (1.0 - fastrand::f64()).ln())
}
