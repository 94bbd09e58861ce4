//! `GET /waits?seconds=N&format=F`

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use hyper::StatusCode;
use hyper::header::HeaderValue;
use tokio::sync::oneshot;

use super::reply::{self, PLAIN, Reply, ok};
use crate::profile::labelled_pools;
use crate::waits::sampler::Permit;
use crate::waits::{WaitError, WaitProfile};

const DEFAULT_LENGTH: Duration = Duration::from_secs(5);

type Format = fn(&WaitProfile) -> Reply;

pub(super) async fn respond(query: &str) -> Reply {
    let (length, format) = match parse(query) {
        Ok(request) => request,
        Err(why) => return refusal(StatusCode::BAD_REQUEST, why),
    };
    let permit = match Permit::acquire(length) {
        Ok(permit) => permit,
        Err(error) => return failure(&error),
    };
    // The profile ends early if the connection or the server does, which drops `_is_wanted`.
    let ((_is_wanted, wanted), (sender, reply)) = (mpsc::channel::<()>(), oneshot::channel());
    let pause = move |time| wanted.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    let take = move || {
        let profile = permit.profile(labelled_pools, pause);
        let _ = sender.send(profile.map_or_else(|error| failure(&error), |it| format(&it)));
    };
    if let Err(error) = (thread::Builder::new().name("metrics-waits".to_owned())).spawn(take) {
        let why = format!("cannot start a thread for the wait profile: {error}");
        return refusal(StatusCode::SERVICE_UNAVAILABLE, &why);
    }
    let panicked = |_| refusal(StatusCode::INTERNAL_SERVER_ERROR, "the wait profile failed");
    reply.await.unwrap_or_else(panicked)
}

/// Other parameters are ignored, since profiling tools add their own.
fn parse(query: &str) -> Result<(Duration, Format), &'static str> {
    let value = |key| (query.split('&')).find_map(|pair| pair.strip_prefix(key));
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let length = value("seconds=").map_or(Some(DEFAULT_LENGTH), seconds);
    let format: Format = match value("format=") {
        None | Some("folded") => |profile| ok(PLAIN, profile.folded()),
        Some("pprof") => |profile| ok("application/octet-stream", profile.pprof()),
        Some("text") => |profile| ok(PLAIN, format!("{profile}\n")),
        Some(_) => return Err("`format` must be `folded`, `pprof` or `text`"),
    };
    Ok((length.ok_or("`seconds` must be a positive number")?, format))
}

fn failure(error: &WaitError) -> Reply {
    let status = match error {
        WaitError::Length => StatusCode::BAD_REQUEST,
        WaitError::Busy => StatusCode::TOO_MANY_REQUESTS,
        WaitError::Unavailable(_) => StatusCode::NOT_IMPLEMENTED,
    };
    refusal(status, &error.to_string())
}

fn refusal(status: StatusCode, why: &str) -> Reply {
    let mut response = reply::refusal(status, why);
    // pprof prints the body of an error only with this header.
    (response.headers_mut()).insert("x-go-pprof", HeaderValue::from_static("1"));
    response
}
