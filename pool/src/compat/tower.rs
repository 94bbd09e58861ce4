//! A tower layer that runs each request on a lane. See [`LaneLayer`].

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::{fmt, mem};

use tower_layer::Layer;
use tower_service::Service;

use crate::task::Origin;
use crate::{JoinError, Spawner};

/// Runs each request as a task on a lane, or a pool, that the app picks from the request.
///
/// The inner service is called inside the task, so a refused request costs it nothing. Dropping the
/// response future, as a server does when the client goes away, aborts the task. Limits belong to
/// the lane, so all clones of the service share them. A body that streams after the response has
/// been returned is outside the task. No bound or rate limit applies again to what a handler passes
/// to [`spawn`](crate::spawn) or [`spawn_blocking`](crate::spawn_blocking).
///
/// The caller's thread never blocks or runs the request: under [`Block`](crate::Overflow::Block) the
/// response future awaits room, and [`CallerRuns`](crate::Overflow::CallerRuns) refuses. Turn on the
/// `tokio` feature too if handlers use tokio's timers or sockets.
///
/// Requests are of one [kind](crate::stats::KindStats) if they pass the same call of [`new`](Self::new)
/// and the same type of service. axum gives every route the same type, so to size routes
/// separately, make a layer for each.
///
/// ```
/// use axum::{Router, extract::Request, http::StatusCode, response::IntoResponse, routing::get};
/// use littlepool::{JoinError, Pool, compat::tower::LaneLayer};
///
/// let pool = Pool::new();
/// let layer = LaneLayer::new(
///     move |request: &Request| match pool.lane(request.method()).build() {
///         Ok(lane) => lane.spawner(),
///         Err(_) => pool.spawner(),
///     },
///     |error: JoinError| match error.is_overload() {
///         true => Ok(StatusCode::SERVICE_UNAVAILABLE.into_response()),
///         false => Ok(StatusCode::INTERNAL_SERVER_ERROR.into_response()),
///     },
/// );
/// let app: Router = Router::new().route("/", get(async || "hello")).layer(layer);
/// ```
pub struct LaneLayer<P, R>(Arc<Rules<P, R>>);

struct Rules<P, R> {
    pick: P,
    recover: R,
    origin: Origin,
}

impl<P, R> LaneLayer<P, R> {
    /// `pick` says where a request runs. `recover` turns the error of a task that was refused, was
    /// cancelled or panicked into the service's own response or error.
    #[track_caller]
    pub fn new<Request, Response, Error>(pick: P, recover: R) -> Self
    where
        P: Fn(&Request) -> Spawner,
        R: Fn(JoinError) -> Result<Response, Error>,
    {
        Self(Arc::new(Rules {
            pick,
            recover,
            origin: Origin::here(),
        }))
    }
}

impl<S, P, R> Layer<S> for LaneLayer<P, R> {
    type Service = LaneService<S, P, R>;

    fn layer(&self, inner: S) -> Self::Service {
        LaneService {
            inner,
            rules: Arc::clone(&self.0),
        }
    }
}

impl<P, R> Clone for LaneLayer<P, R> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<P, R> fmt::Debug for LaneLayer<P, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LaneLayer").finish_non_exhaustive()
    }
}

/// A service wrapped by [`LaneLayer`].
pub struct LaneService<S, P, R> {
    inner: S,
    rules: Arc<Rules<P, R>>,
}

impl<S, P, R, Request> Service<Request> for LaneService<S, P, R>
where
    S: Service<Request, Response: Send + 'static, Error: Send + 'static, Future: Send>
        + Clone
        + Send
        + 'static,
    P: Fn(&Request) -> Spawner + Send + Sync + 'static,
    R: Fn(JoinError) -> Result<S::Response, S::Error> + Send + Sync + 'static,
    Request: Send + 'static,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = Pin<Box<dyn Future<Output = Result<S::Response, S::Error>> + Send>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let (spawner, rules) = ((self.rules.pick)(&request), Arc::clone(&self.rules));
        // Only the original is known to be ready, so it is the clone that stays behind.
        let clone = self.inner.clone();
        let mut ready = mem::replace(&mut self.inner, clone);
        Box::pin(async move {
            let response = async move { ready.call(request).await };
            let spawned = spawner
                .task_from(rules.origin.clone())
                .wrapping::<S>()
                .spawn_without_blocking(response)
                .await;
            let result = match spawned.map_err(JoinError::from) {
                Ok(handle) => handle.abort_on_drop().await,
                Err(refusal) => Err(refusal),
            };
            result.unwrap_or_else(&rules.recover)
        })
    }
}

impl<S: Clone, P, R> Clone for LaneService<S, P, R> {
    fn clone(&self) -> Self {
        Self {
            inner: self.inner.clone(),
            rules: Arc::clone(&self.rules),
        }
    }
}

impl<S: fmt::Debug, P, R> fmt::Debug for LaneService<S, P, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LaneService")
            .field("inner", &self.inner)
            .finish_non_exhaustive()
    }
}
