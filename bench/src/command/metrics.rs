//! Serving the metrics of a pool under load.

use std::net::SocketAddr;

use anyhow::Result;
use littlepool::Pool;

/// Serves until the process ends, and returns a sentence that says where.
pub fn serve(pool: &Pool, address: SocketAddr) -> Result<String> {
    littlepool_metrics::register(pool);
    let bound = littlepool_metrics::serve(address)?.local_addr();
    Ok(format!(
        "Metrics are at http://{bound}/metrics, and a live page is at http://{bound}/"
    ))
}
