//! Which `Host` may see the live page.
//!
//! A web site can point its own name at 127.0.0.1 (DNS rebinding), and its visitors' browsers then
//! let it read what their own machines serve. Such a request still carries the site's name.

use std::net::IpAddr;

use hyper::Request;
use hyper::header::HOST;
use hyper::http::uri::Authority;

/// A server on any other address is meant to be reached by names that it cannot know.
pub(super) fn is_allowed<B>(request: &Request<B>, bound_to: IpAddr) -> bool {
    let mut headers = request.headers().get_all(HOST).iter();
    !bound_to.to_canonical().is_loopback()
        || request.uri().authority().is_none_or(is_local)
            && headers
                .all(|host| Authority::try_from(host.as_bytes()).is_ok_and(|host| is_local(&host)))
}

/// Whether no outside DNS server decides where it points.
fn is_local(authority: &Authority) -> bool {
    let host = authority.host();
    let top_level = host.trim_end_matches('.').rsplit('.').next();
    host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || top_level.is_some_and(|name| name.eq_ignore_ascii_case("localhost"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_server_on_loopback_refuses_a_name() {
        let request = Request::get("/").header(HOST, "db.example").body(());
        let request = request.unwrap();
        for (bound_to, allowed) in [
            ("127.0.0.1", false),
            ("::1", false),
            ("::ffff:127.0.0.1", false),
            ("0.0.0.0", true),
            ("192.0.2.1", true),
        ] {
            let bound_to = bound_to.parse().unwrap();
            assert_eq!(is_allowed(&request, bound_to), allowed, "{bound_to}");
        }
    }
}
