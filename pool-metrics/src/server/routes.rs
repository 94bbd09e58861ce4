//! What the server answers.

use std::net::IpAddr;

use hyper::{Method, Request, StatusCode};

use super::reply::{Reply, ok, refusal};
use super::{host, json, waits};
use crate::{page, text};

pub(super) async fn respond<B>(request: Request<B>, bound_to: IpAddr) -> Reply {
    let method = request.method();
    // A proxy that replaces a prefix with `/` may leave two of them.
    match request.uri().path().trim_start_matches('/') {
        _ if method != Method::GET && method != Method::HEAD => {
            refusal(StatusCode::METHOD_NOT_ALLOWED, "This server is read-only.")
        }
        "metrics" => ok(text::CONTENT_TYPE, text::render()),
        _ if !host::is_allowed(&request, bound_to) => refusal(
            StatusCode::FORBIDDEN,
            "This server is bound to loopback, so the Host must be localhost or an IP address. \
             Only /metrics answers to any name.",
        ),
        "metrics.json" => ok("application/json", json::render()),
        "waits" => waits::respond(request.uri().query().unwrap_or_default()).await,
        "" => ok("text/html; charset=utf-8", page::render()),
        _ => refusal(
            StatusCode::NOT_FOUND,
            "Metrics are at /metrics and /metrics.json, the wait profile is at /waits, \
             and the live page is at /.",
        ),
    }
}
