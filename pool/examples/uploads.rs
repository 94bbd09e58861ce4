//! A multi-tenant upload service with one flooding client.
//!
//! The same load runs twice: through one queue, and with a lane for each tenant.

use std::thread;
use std::time::{Duration, Instant};

use littlepool::admission::RateLimit;
use littlepool::{JoinHandle, Overflow, Pool, Reason, SetupError, Spawner};

const TEST_TIME: Duration = Duration::from_secs(1);
const UPLOAD_BYTES: u64 = 100_000;
const TIME_TO_STORE: Duration = Duration::from_millis(10);

/// Each tenant's name and the pause between its uploads.
const TENANTS: [(&str, Duration); 3] = [
    ("quiet-1", Duration::from_millis(50)),
    ("quiet-2", Duration::from_millis(50)),
    ("flood", Duration::from_micros(500)),
];

type Route = fn(&Pool, &str) -> Result<Spawner, SetupError>;

fn one_queue(pool: &Pool, _tenant: &str) -> Result<Spawner, SetupError> {
    Ok(pool.spawner())
}

/// Asking again for every upload gives the same lane, with its share and its rate limit intact.
fn lane_of_tenant(pool: &Pool, tenant: &str) -> Result<Spawner, SetupError> {
    let bytes = RateLimit::token_bucket(25e6, 10_000_000);
    Ok(pool
        .lane(tenant)
        .rate_limit(bytes)
        .queue_capacity(50, Overflow::Reject)
        .build()?
        .spawner())
}

/// The result is how long the upload waited for a worker.
fn upload(spawner: &Spawner) -> JoinHandle<Duration> {
    let sent_at = Instant::now();
    spawner.task().cost(UPLOAD_BYTES).spawn_blocking(move || {
        let wait = sent_at.elapsed();
        thread::sleep(TIME_TO_STORE);
        wait
    })
}

fn run_client(
    pool: &Pool,
    route: Route,
    tenant: &str,
    pause: Duration,
) -> Result<String, SetupError> {
    let (start, mut uploads) = (Instant::now(), Vec::new());
    while start.elapsed() < TEST_TIME {
        uploads.push(upload(&route(pool, tenant)?));
        thread::sleep(pause);
    }
    let (mut stored, mut too_fast, mut no_room, mut longest_wait) = (0, 0, 0, Duration::ZERO);
    for upload in uploads {
        match upload.join() {
            Ok(wait) => (stored, longest_wait) = (stored + 1, longest_wait.max(wait)),
            Err(error) if error.reason() == Reason::RateLimited => too_fast += 1,
            Err(_) => no_room += 1,
        }
    }
    Ok(format!(
        "{tenant:<10}{stored:>8}{too_fast:>14}{no_room:>12}{longest_wait:>14.1?}"
    ))
}

fn main() -> Result<(), SetupError> {
    for (title, route) in [
        ("One queue", one_queue as Route),
        ("A lane for each tenant", lane_of_tenant),
    ] {
        // The storage takes four uploads at a time.
        let pool = &Pool::builder()
            .workers(1..=4)
            .queue_capacity(200, Overflow::Reject)
            .build()?;
        let rows = thread::scope(|clients| {
            let clients = TENANTS.map(|(tenant, pause)| {
                clients.spawn(move || run_client(pool, route, tenant, pause))
            });
            clients.map(|client| client.join().expect("a client does not panic"))
        });
        println!("{title}\ntenant      stored  rate limited  queue full  longest wait");
        for row in rows {
            println!("{}", row?);
        }
        println!();
    }
    Ok(())
}
