//! The streamable HTTP transport.

use std::collections::BTreeMap;
use std::sync::Arc;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Client, Url};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{StreamableHttpClient, StreamableHttpClientTransportConfig};

use crate::MAX_MESSAGE_BYTES;
use crate::failure::Failure;

const MAX_REDIRECTS: usize = 5;
/// Without a limit, a call to a server that has gone would wait for its timeout.
const MAX_STREAM_RETRIES: usize = 3;

pub(crate) fn parse_url(url: &str) -> Result<Url, Failure> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Failure::Other("its URL is not a valid http:// or https:// address".into()))
}

pub(crate) fn client(url: &Url, headers: &BTreeMap<String, String>) -> Result<Client, Failure> {
    let mut client = pando_http::client_builder()
        .default_headers(headers.iter().map(header).collect::<Result<HeaderMap, _>>()?)
        .redirect(Policy::custom(within_origin));
    if url.scheme() == "http" {
        // Loading the system's certificates is slow.
        client = client.tls_certs_only([]);
    }
    client.build().map_err(|cause| Failure::Other(format!("cannot set up HTTP: {}", pando_base::root_cause(&cause))))
}

pub(crate) fn transport<C: StreamableHttpClient>(url: &Url, client: C) -> StreamableHttpClientTransport<C> {
    let mut retries = ExponentialBackoff::default();
    retries.max_times = Some(MAX_STREAM_RETRIES);
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .max_sse_event_size(MAX_MESSAGE_BYTES)
        .max_json_response_size(MAX_MESSAGE_BYTES);
    config.retry_config = Arc::new(retries);
    StreamableHttpClientTransport::with_client(client, config)
}

fn header((name, value): (&String, &String)) -> Result<(HeaderName, HeaderValue), Failure> {
    let (Ok(parsed), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value.trim())) else {
        // An invalid name may be a whole header line, secret value included.
        let name = name.split([':', ' ', '=']).next().unwrap_or_default();
        return Err(Failure::Other(format!("its header {name:?} holds a character that HTTP does not allow")));
    };
    value.set_sensitive(true);
    Ok((parsed, value))
}

/// Servers redirect `/mcp` to `/mcp/`, but the headers must not reach another site.
fn within_origin(attempt: Attempt) -> Action {
    let same_origin = attempt.previous().first().is_some_and(|first| first.origin() == attempt.url().origin());
    if same_origin && attempt.previous().len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
}
