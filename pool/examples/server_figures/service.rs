//! The service under test. Only the call that hands work to another thread differs.

use std::hint::black_box;
use std::thread;
use std::time::Duration;

use anyhow::bail;
use axum::{Router, routing::get};
use littlepool::{Pool, Spawner};
use tokio::net::TcpListener;

pub const SETUPS: [&str; 4] = ["tokio", "one pool", "two lanes", "two pools"];

/// A fixed amount of arithmetic, so that sharing a core makes it take longer.
fn compute() -> String {
    let step = |state: u64, _| (state ^ (state >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (0..black_box(2_500_000)).fold(1, step).to_string()
}

fn block() -> String {
    thread::sleep(Duration::from_millis(20));
    "done".to_owned()
}

async fn offload(spawner: Option<Spawner>, work: fn() -> String) -> String {
    match spawner {
        None => tokio::task::spawn_blocking(work)
            .await
            .expect("the work does not panic"),
        Some(spawner) => spawner
            .spawn_blocking(work)
            .await
            .expect("the pool has no limits"),
    }
}

/// Prints its address, and serves until it is killed.
#[tokio::main]
pub async fn serve(setup: &str) -> anyhow::Result<()> {
    let [cpu, blocking] = match setup {
        "tokio" => [None, None],
        "one pool" => {
            let pool = Pool::new();
            [Some(pool.spawner()), Some(pool.spawner())]
        }
        "two lanes" => {
            let pool = Pool::new();
            [pool.lane("cpu").build()?, pool.lane("blocking").build()?]
                .map(|lane| Some(lane.spawner()))
        }
        "two pools" => [Pool::new(), Pool::new()].map(|pool| Some(pool.spawner())),
        _ => bail!("the setup {setup:?} is not one of {SETUPS:?}"),
    };
    let app = Router::new()
        .route("/cpu", get(move || offload(cpu, compute)))
        .route("/blocking", get(move || offload(blocking, block)))
        .route("/health", get(async || "ok"));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}
