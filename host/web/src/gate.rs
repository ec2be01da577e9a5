//! Access control. Any accepted request can run commands, so requests from other sites must be refused.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use pando_base::{Error, Result};

use crate::failure::Failure;

const PROTECTIONS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(crate) struct Gate {
    pub token: String,
    is_loopback: bool,
    names: Vec<String>,
}

impl Gate {
    pub(crate) fn new(address: IpAddr, names: Vec<String>) -> Result<Self> {
        let mut random = [0; 24];
        getrandom::fill(&mut random).map_err(|cause| Error::system(format!("cannot make a token: {cause}")))?;
        let token = random.iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Self { token, is_loopback: address.is_loopback(), names })
    }

    /// Any other host name could be used for DNS rebinding. An IP address cannot.
    fn answers_to(&self, host: &str) -> bool {
        let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else { return false };
        let name = authority.host().trim_matches(['[', ']']);
        name.parse().is_ok_and(|address: IpAddr| address.is_loopback() || !self.is_loopback)
            || self.names.iter().map(String::as_str).chain(["localhost"]).any(|known| known.eq_ignore_ascii_case(name))
    }

    fn refusal(&self, headers: &HeaderMap) -> Option<&'static str> {
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        let is_own = |origin: &HeaderValue| {
            let authority = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
            authority.is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host))
        };
        if !self.answers_to(host) {
            return Some("pando does not answer to this Host; use the address that it printed, or --allow-host");
        }
        (!headers.get_all(header::ORIGIN).iter().all(is_own)).then_some("requests from another Origin are refused")
    }

    fn admits(&self, headers: &HeaderMap) -> bool {
        let bearer = || headers.get(header::AUTHORIZATION)?.as_bytes().strip_prefix(b"Bearer ");
        let given = headers.get("x-pando-token").map(HeaderValue::as_bytes).or_else(bearer);
        // These hashes compare in constant time.
        given.is_some_and(|given| blake3::hash(given) == blake3::hash(self.token.as_bytes()))
    }
}

pub(crate) async fn check_origin(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    let mut response = match gate.refusal(request.headers()) {
        Some(reason) => Failure::new(StatusCode::FORBIDDEN, reason).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in PROTECTIONS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub(crate) async fn check_token(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    if gate.admits(request.headers()) {
        return next.run(request).await;
    }
    Failure::new(StatusCode::UNAUTHORIZED, "send the token that `pando serve` printed, as the header X-Pando-Token")
        .into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_names_and_reachable_addresses_are_answered() {
        let [local, exposed] =
            ["127.0.0.1", "0.0.0.0"].map(|ip| Gate::new(ip.parse().unwrap(), vec!["box.test".into()]).unwrap());
        for host in ["localhost:8765", "LOCALHOST", "127.0.0.1:1", "[::1]:8765", "Box.test"] {
            assert!(local.answers_to(host) && exposed.answers_to(host), "{host}");
        }
        for host in ["", "other.test", "localhost.other.test", "127.0.0.1.other.test", "other.test@localhost", "a b"] {
            assert!(!local.answers_to(host) && !exposed.answers_to(host), "{host}");
        }
        assert!(!local.answers_to("192.0.2.7:8765") && exposed.answers_to("192.0.2.7:8765"));
        assert_ne!(local.token, exposed.token);
    }
}
