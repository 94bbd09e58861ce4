//! A pool with three tenants, a saturated database and a task that hangs, to look at on the live
//! page for two minutes.
//!
//! `cargo run -p littlepool-metrics --example live_page [ADDRESS]`

use std::f64::consts::TAU;
use std::sync::{Condvar, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

use littlepool::admission::RateLimit;
use littlepool::{Lane, Pool};

const LENGTH: Duration = Duration::from_secs(120);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pool = Pool::builder()
        .name("db")
        .wait_target(Duration::from_millis(5))
        .build()?;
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
        .spawn_blocking(|| sleep(LENGTH));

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
    lane.spawn_blocking(|| sleep(exponential(0.015)));
}

/// The database has four connections, which serve 130 queries a second.
fn load_user(lane: &Lane) {
    static FREE: Mutex<usize> = Mutex::new(4);
    static RETURNED: Condvar = Condvar::new();
    lane.spawn_blocking(|| {
        *(RETURNED.wait_while(FREE.lock().unwrap(), |free| *free == 0)).unwrap() -= 1;
        sleep(Duration::from_millis(30));
        *FREE.lock().unwrap() += 1;
        RETURNED.notify_one();
    });
}

fn exponential(mean_seconds: f64) -> Duration {
    Duration::from_secs_f64(-mean_seconds * (1.0 - fastrand::f64()).ln())
}
