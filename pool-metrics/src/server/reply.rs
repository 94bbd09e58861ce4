//! A response, with the headers that every one has.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::{self, HeaderValue};
use hyper::{Response, StatusCode};
use sha2::{Digest, Sha256};

use crate::page;

pub(super) type Reply = Response<Full<Bytes>>;

pub(super) const PLAIN: &str = "text/plain; charset=utf-8";

/// Nothing from outside, and no script but the page's own, whatever a name may contain.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let script = BASE64_STANDARD.encode(Sha256::digest(page::SCRIPT));
    format!(
        "default-src 'none'; script-src 'sha256-{script}'; connect-src 'self'; \
         style-src 'unsafe-inline'; img-src data:"
    )
});

pub(super) fn ok(content_type: &'static str, body: impl Into<Bytes>) -> Reply {
    let mut response = Response::new(Full::new(body.into()));
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::ALLOW, "GET, HEAD"),
        (header::CACHE_CONTROL, "no-store"),
        (header::CONTENT_SECURITY_POLICY, &POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

pub(super) fn refusal(status: StatusCode, why: &str) -> Reply {
    let mut response = ok(PLAIN, format!("{why}\n"));
    *response.status_mut() = status;
    response
}
