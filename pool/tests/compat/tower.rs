use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Router, routing::get};
use futures::FutureExt;
use futures::future::join_all;
use littlepool::admission::RateLimit;
use littlepool::compat::tower::LaneLayer;
use littlepool::{JoinError, Lane, Overflow, Pool, Reason};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;
use tower_service::Service;

use crate::support::{OnDrop, PATIENCE, wait_until};

fn answer(error: &JoinError) -> Response {
    match error.retry_after() {
        Some(delay) => (
            StatusCode::TOO_MANY_REQUESTS,
            [("retry-after", delay.as_secs() + 1)],
        )
            .into_response(),
        None if error.is_overload() => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        None => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn on_lane(app: Router, lane: &Lane) -> Router {
    let lane = lane.clone();
    app.layer(LaneLayer::new(
        move |_: &Request| lane.spawner(),
        |error| Ok(answer(&error)),
    ))
}

fn call(app: &Router) -> impl Future<Output = StatusCode> + Unpin + use<> {
    app.clone()
        .call(Request::new(Body::empty()))
        .map(|response| response.unwrap().status())
}

async fn serve(app: Router) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, app).into_future());
    address
}

async fn send(address: SocketAddr, path: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).await.unwrap();
    let request = format!("GET {path} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
    stream
}

async fn fetch(address: SocketAddr, path: &str) -> String {
    let mut response = String::new();
    send(address, path)
        .await
        .read_to_string(&mut response)
        .await
        .unwrap();
    response
}

#[tokio::test]
async fn each_request_runs_on_its_own_lane_and_a_refusal_says_when_to_retry() {
    let pool = Pool::builder().name("web").build().unwrap();
    let pick = move |request: &Request| {
        let limit = RateLimit::fixed_window(1, Duration::from_secs(3600));
        pool.lane(request.uri().path())
            .rate_limit(limit)
            .build()
            .unwrap()
            .spawner()
    };
    let app = Router::new().route(
        "/{tenant}",
        get(async || std::thread::current().name().unwrap().to_owned()),
    );
    let address = serve(app.layer(LaneLayer::new(pick, |error| Ok(answer(&error))))).await;
    assert!(fetch(address, "/ada").await.contains("\r\n\r\nweb-"));
    let refusal = fetch(address, "/ada").await;
    assert!(
        refusal.starts_with("HTTP/1.1 429") && refusal.contains("retry-after: 3"),
        "{refusal}"
    );
    assert!(fetch(address, "/bob").await.starts_with("HTTP/1.1 200"));
}

#[tokio::test]
async fn a_client_that_goes_away_cancels_its_request() {
    let pool = Pool::new();
    let lane = pool.lane("web").build().unwrap();
    let (start, mut started) = mpsc::unbounded_channel();
    let endless = async move || {
        start.send(()).unwrap();
        std::future::pending::<()>().await;
    };
    let client = send(
        serve(on_lane(Router::new().route("/", get(endless)), &lane)).await,
        "/",
    )
    .await;
    started.recv().await;
    drop(client);
    timeout(PATIENCE, pool.wait_idle_async()).await.unwrap();
    assert_eq!(lane.stats().cancelled_for(Reason::Aborted), 1);
}

#[tokio::test]
async fn a_handlers_panic_is_the_apps_to_answer() {
    let app = Router::new().route("/", get(async || assert_eq!(1, 2, "on purpose")));
    let app = on_lane(app, &Pool::new().lane("web").build().unwrap());
    assert_eq!(call(&app).await, StatusCode::INTERNAL_SERVER_ERROR);
}

#[tokio::test]
async fn a_full_lane_refuses_unless_its_policy_is_to_wait() {
    for policy in [Overflow::Reject, Overflow::CallerRuns] {
        let lane = Pool::new()
            .lane("web")
            .max_in_flight(1, policy)
            .build()
            .unwrap();
        let _holds_the_only_place = lane.spawn(std::future::pending::<()>()).abort_on_drop();
        let app = on_lane(Router::new().route("/", get(async || ())), &lane);
        assert_eq!(call(&app).await, StatusCode::SERVICE_UNAVAILABLE);
    }
}

#[tokio::test]
async fn clones_share_one_limit_and_responses_dropped_early_give_their_places_back() {
    let pool = Pool::new();
    let lane = pool
        .lane("web")
        .max_in_flight(4, Overflow::Block)
        .build()
        .unwrap();
    let shared = Arc::new((AtomicUsize::new(0), AtomicUsize::new(0), Semaphore::new(0)));
    let in_handler = Arc::clone(&shared);
    let handler = async move || {
        let (inside, peak, exits) = &*in_handler;
        peak.fetch_max(inside.fetch_add(1, SeqCst) + 1, SeqCst);
        let _leave = OnDrop(|| _ = inside.fetch_sub(1, SeqCst));
        exits.acquire().await.unwrap().forget();
    };
    let app = on_lane(Router::new().route("/", get(handler)), &lane);
    let (inside, peak, exits) = &*shared;

    // The second round fills the lane again only if every place came back from the first.
    for _ in 0..2 {
        let mut responses: Vec<_> = (0..100).map(|_| call(&app)).collect();
        responses
            .iter_mut()
            .for_each(|response| assert!(response.now_or_never().is_none()));
        wait_until(|| inside.load(SeqCst) == 4);
        let kept: Vec<_> = responses.into_iter().step_by(2).collect();
        wait_until(|| inside.load(SeqCst) == 2);
        exits.add_permits(50);
        assert_eq!(
            timeout(PATIENCE, join_all(kept)).await.unwrap(),
            [StatusCode::OK; 50]
        );
        pool.wait_idle_async().await;
    }
    assert_eq!(
        (
            peak.load(SeqCst),
            lane.stats().in_flight(),
            lane.stats().rejected()
        ),
        (4, 0, 0)
    );
}

#[tokio::test]
async fn what_a_handler_spawns_is_not_charged_again() {
    let pool = Pool::new();
    for lane in [
        pool.lane("bound").max_in_flight(8, Overflow::Reject),
        pool.lane("bucket")
            .rate_limit(RateLimit::token_bucket(1e-3, 8)),
    ] {
        let all_in = Arc::new(tokio::sync::Barrier::new(8));
        let handler = async move || {
            all_in.wait().await;
            littlepool::spawn_blocking(|| StatusCode::OK).await.unwrap()
        };
        let app = on_lane(
            Router::new().route("/", get(handler)),
            &lane.build().unwrap(),
        );
        let statuses = timeout(PATIENCE, join_all((0..8).map(|_| call(&app)))).await;
        assert_eq!(statuses.unwrap(), [StatusCode::OK; 8]);
    }
}
