use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::{Router, routing::get};
use hyper::{Request, client, server};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use littlepool::admission::RateLimit;
use littlepool::{Overflow, Pool};

#[tokio::test]
async fn http2_runs_on_a_pool_that_refuses_everything_else() {
    let pool = Pool::builder()
        .name("http2")
        .max_in_flight(1, Overflow::Reject)
        .rate_limit(RateLimit::fixed_window(1, Duration::from_secs(3600)))
        .build()
        .unwrap();
    let _holds_the_only_place = pool.spawn(std::future::pending::<()>()).abort_on_drop();
    assert!(pool.try_spawn(async {}).is_err());

    let (near, far) = tokio::io::duplex(4096);
    let app = Router::new().route(
        "/",
        get(async || std::thread::current().name().unwrap().to_owned()),
    );
    let server = server::conn::http2::Builder::new(pool.clone());
    tokio::spawn(server.serve_connection(TokioIo::new(far), TowerToHyperService::new(app)));
    let (mut sender, connection) = client::conn::http2::handshake(pool.clone(), TokioIo::new(near))
        .await
        .unwrap();
    tokio::spawn(connection);

    for _ in 0..10 {
        let response = sender
            .send_request(
                Request::get("http://localhost/")
                    .body(Body::empty())
                    .unwrap(),
            )
            .await;
        let thread = to_bytes(Body::new(response.unwrap().into_body()), 100)
            .await
            .unwrap();
        assert!(thread.starts_with(b"http2-"));
    }
    assert_eq!(pool.stats().rejected(), 1);
}
