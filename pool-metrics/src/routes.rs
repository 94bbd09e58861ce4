//! What the server answers.

use std::net::IpAddr;

use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};

use crate::{host, json, page, text};

const PLAIN: &str = "text/plain; charset=utf-8";
/// Nothing from outside, and no script but the page's own, whatever a name may contain.
const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; img-src data:";

pub(crate) fn respond<B>(request: &Request<B>, bound_to: IpAddr) -> Response<String> {
    let method = request.method();
    let (status, content_type, body) = match request.uri().path() {
        _ if method != Method::GET && method != Method::HEAD => (
            StatusCode::METHOD_NOT_ALLOWED,
            PLAIN,
            "This server is read-only.\n".to_owned(),
        ),
        "/metrics" => (StatusCode::OK, text::CONTENT_TYPE, text::render()),
        _ if !host::is_allowed(request, bound_to) => (
            StatusCode::FORBIDDEN,
            PLAIN,
            "This server is bound to loopback, so the Host must be localhost or an IP address. \
             Only /metrics answers to any name.\n"
                .to_owned(),
        ),
        "/metrics.json" => (StatusCode::OK, "application/json", json::render()),
        "/" => (StatusCode::OK, "text/html; charset=utf-8", page::render()),
        "/live.js" => (
            StatusCode::OK,
            "text/javascript; charset=utf-8",
            page::SCRIPT.to_owned(),
        ),
        _ => (
            StatusCode::NOT_FOUND,
            PLAIN,
            "Metrics are at /metrics and /metrics.json, and the live page is at /.\n".to_owned(),
        ),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::ALLOW, "GET, HEAD"),
        (header::CACHE_CONTROL, "no-store"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
