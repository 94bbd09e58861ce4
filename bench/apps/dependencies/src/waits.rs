//! The wait profile of a pool whose kinds wait for PostgreSQL, SQLite, a mutex, a socket and a sleep.

use std::io::Read;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Mutex;
use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use littlepool::Pool;

use crate::run::Call;

const LENGTH: Duration = Duration::from_secs(3);
const CALL: Duration = Duration::from_millis(5);

/// Prints the profile, and serves `/waits` until standard input ends or has a line.
pub fn show(query: &Call, write: &Call) -> Result<()> {
    let pool = Pool::builder().workers(64..=64).build()?;
    littlepool_metrics::register(&pool);
    let silent = TcpListener::bind("127.0.0.1:0")?;
    let server = silent.local_addr()?;

    for (kind, runs, call) in [("postgres", 40, query), ("sqlite", 8, write)] {
        for call in std::iter::repeat_n(call.clone(), runs) {
            pool.task().kind(kind).spawn_blocking(move || {
                loop {
                    let _ = call();
                }
            });
        }
    }
    for _ in 0..4 {
        pool.task().kind("mutex").spawn_blocking(update_cache);
        (pool.task().kind("socket")).spawn_blocking(move || read_reply(server));
    }
    pool.task().kind("future").spawn(async { poll_slowly() });

    println!("{}", littlepool_metrics::profile_waits(LENGTH)?);
    let address = littlepool_metrics::serve("127.0.0.1:0")?.local_addr();
    println!("\nThe stacks are at http://{address}/waits. Press Enter to stop.");
    std::io::stdin().read_line(&mut String::new())?;
    Ok(())
}

#[inline(never)]
fn update_cache() {
    static CACHE: Mutex<()> = Mutex::new(());
    while let Ok(_cache) = CACHE.lock() {
        sleep(CALL);
    }
}

#[inline(never)]
fn read_reply(server: SocketAddr) -> Result<usize> {
    Ok(TcpStream::connect(server)?.read(&mut [0])?)
}

#[inline(never)]
fn poll_slowly() {
    loop {
        sleep(CALL);
    }
}
