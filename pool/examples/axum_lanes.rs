//! An axum service with a lane for each tenant, which answers 429 or 503 when it must.
//!
//! Try `curl -i -H 'tenant: ada'` with the address that it prints, several times in a second.

use std::time::Duration;

use axum::extract::Request;
use axum::http::{StatusCode, header::RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use axum::{Router, routing::get};
use littlepool::admission::RateLimit;
use littlepool::compat::tower::LaneLayer;
use littlepool::{JoinError, Overflow, Pool, Reason, Spawner};

/// A real service takes the tenant from its authentication, or a client could pick a fresh lane.
fn lane_of(pool: &Pool, request: &Request) -> Spawner {
    let tenant = request
        .headers()
        .get("tenant")
        .and_then(|name| name.to_str().ok());
    let lane = pool
        .lane(
            tenant
                .filter(|name| !name.is_empty())
                .unwrap_or("anonymous"),
        )
        .rate_limit(RateLimit::token_bucket(1.0, 3))
        .max_in_flight(16, Overflow::Reject);
    lane.build()
        .expect("the name and the settings are valid")
        .spawner()
}

fn refusal(error: &JoinError) -> Response {
    let status = match error.reason() {
        Reason::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        _ if error.is_overload() => StatusCode::SERVICE_UNAVAILABLE,
        _ => return StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    };
    let seconds = error
        .retry_after()
        .map_or(1, |delay| delay.as_secs_f64().ceil() as u64);
    (status, [(RETRY_AFTER, seconds)]).into_response()
}

/// It runs on the pool, so it may block.
async fn report() -> &'static str {
    std::thread::sleep(Duration::from_millis(50));
    "your report\n"
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let pool = Pool::builder().name("reports").build()?;
    let lanes = LaneLayer::new(
        move |request: &Request| lane_of(&pool, request),
        |error| Ok(refusal(&error)),
    );
    // A route added after the layer stays on tokio.
    let app = Router::new()
        .route("/", get(report))
        .layer(lanes)
        .route("/health", get(async || "ok\n"));

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}
