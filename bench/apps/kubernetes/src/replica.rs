//! A pod's program. Each line of its input is a request, which makes one call to the dependency.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::Result;
use littlepool::{Overflow, Pool, WorkerState};

use crate::cluster::POOL;

const MAX_WORKERS: usize = 16;
const WAIT_TARGET: Duration = Duration::from_millis(100);

static CONNECTION: WorkerState<TcpStream> = WorkerState::new();

pub fn serve(dependency: SocketAddr) -> Result<()> {
    let pool = Pool::builder()
        .name(POOL)
        .workers(1..=MAX_WORKERS)
        .wait_target(WAIT_TARGET)
        .queue_capacity(100, Overflow::Reject)
        .try_worker_state(&CONNECTION, move || TcpStream::connect(dependency))
        .build()?;
    littlepool_metrics::register(&pool);
    println!("{}", littlepool_metrics::serve("127.0.0.1:0")?.local_addr());
    for request in std::io::stdin().lines() {
        request?;
        // The metrics count a refusal.
        _ = pool.execute(|| _ = littlepool::report_failure(call()));
    }
    pool.shutdown();
    Ok(())
}

fn call() -> Result<()> {
    CONNECTION.with(|connection| {
        connection.write_all(&[0])?;
        Ok(connection.read_exact(&mut [0])?)
    })?
}
