//! Requests to one base URL: streamed for models, whole for small documents.

use std::net::IpAddr;
use std::time::Duration;

use eventsource_stream::{EventStreamError, Eventsource};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use pando_base::{Error, Result, root_cause, text};
use pando_protocol::model::{ModelError, ModelErrorKind};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, RequestBuilder, Response, Url};
use serde_json::Value;

use crate::failure::{classify, retry_after, unavailable};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// A local model can take minutes over a long prompt before it sends a byte.
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);
const LONGEST_STREAM: usize = 128 << 20;
const LONGEST_DOCUMENT: usize = 64 << 20;
const LONGEST_ERROR: usize = 64 << 10;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone)]
pub(crate) struct Endpoint {
    client: Client,
    url: Url,
    /// They win over the headers of a request.
    headers: HeaderMap,
}

pub(crate) fn parse_url(url: &str) -> Result<Url> {
    let parsed = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    parsed.ok_or_else(|| Error::invalid(format!("{url:?} is not a URL; it should start with https:// or http://")))
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

impl Endpoint {
    pub(crate) fn new(url: Url, headers: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        Self::with_patience(url, headers, IDLE_TIMEOUT)
    }

    fn with_patience(url: Url, headers: impl IntoIterator<Item = (String, String)>, idle: Duration) -> Result<Self> {
        let mut client = pando_http::client_builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(idle);
        if is_loopback(&url) {
            client = client.no_proxy();
            if url.scheme() == "http" {
                // Loading the system's certificates would be most of a short run's time.
                client = client.tls_certs_only([]);
            }
        }
        let client = client
            .build()
            .map_err(|cause| Error::unavailable(format!("cannot set up HTTP: {}", root_cause(&cause))))?;
        Ok(Self {
            client,
            url,
            headers: headers.into_iter().map(|(name, value)| header(&name, &value)).collect::<Result<_>>()?,
        })
    }

    /// A header that it has already stays.
    pub(crate) fn with_header(&self, name: &str, value: &str) -> Result<Self, ModelError> {
        let (name, value) =
            header(name, value).map_err(|error| ModelError::new(ModelErrorKind::BadKey, error.to_string()))?;
        let mut with = self.clone();
        with.headers.entry(name).or_insert(value);
        Ok(with)
    }

    pub(crate) fn with_query(&self, name: &str, value: &str) -> Self {
        let mut with = self.clone();
        with.url.query_pairs_mut().append_pair(name, value);
        with
    }

    /// Without the `/v1` at the end of its path.
    pub(crate) fn without_version(mut self) -> Self {
        let path = self.url.path().trim_end_matches('/').trim_end_matches("/v1").to_owned();
        self.url.set_path(&path);
        self
    }

    pub(crate) fn port(&self) -> Option<u16> {
        self.url.port()
    }

    /// The data of each server-sent event.
    pub(crate) async fn stream(
        &self,
        path: &str,
        headers: &[(&str, &str)],
        body: String,
    ) -> Result<impl Stream<Item = Result<String, ModelError>> + use<>, ModelError> {
        let request =
            headers.iter().fold(self.post(path, body), |request, (name, value)| request.header(*name, *value));
        let response = self.send(request).await?;
        if response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html")) {
            let message = format!("{} answered with a web page; check the provider's BaseURL", self.host());
            return Err(ModelError::new(ModelErrorKind::Rejected, message));
        }
        Ok(events(response.bytes_stream().map(|chunk| chunk.map_err(|cause| root_cause(&cause)))))
    }

    /// The whole answer to a GET, or to a POST of `body`. Null if it is not JSON.
    pub(crate) async fn fetch_json(
        &self,
        path: &str,
        body: Option<&Value>,
        limit: Duration,
    ) -> Result<Value, ModelError> {
        let request = body.map_or_else(|| self.client.get(self.at(path)), |body| self.post(path, body.to_string()));
        let response = self.send(request.header(ACCEPT, "application/json").timeout(limit)).await?;
        let broke_off = |cause| unavailable(format!("the answer of {} broke off: {}", self.host(), root_cause(&cause)));
        let body = first_bytes(response, LONGEST_DOCUMENT).await.map_err(broke_off)?;
        Ok(serde_json::from_slice(&body).unwrap_or_default())
    }

    pub(crate) fn host(&self) -> String {
        let port = self.url.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}{port}", self.url.host_str().unwrap_or_default())
    }

    fn at(&self, path: &str) -> Url {
        let mut url = self.url.clone();
        url.set_path(&format!("{}{path}", self.url.path().trim_end_matches('/')));
        url
    }

    fn post(&self, path: &str, body: String) -> RequestBuilder {
        self.client.post(self.at(path)).header(CONTENT_TYPE, "application/json").body(body)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, ModelError> {
        let response = request.headers(self.headers.clone()).send().await;
        let response = response.map_err(|cause| ModelError {
            is_unreachable: true,
            ..unavailable(format!("cannot reach {}: {}", self.host(), root_cause(&cause)))
        })?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, wait) = (response.status().as_u16(), retry_after(response.headers()));
        let body = first_bytes(response, LONGEST_ERROR).await.unwrap_or_default();
        let error = classify(Some(status), &String::from_utf8_lossy(&body));
        Err(ModelError { retry_after: wait.or(error.retry_after), ..error })
    }
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue)> {
    let wrong = || {
        Error::invalid(format!(
            "the {name} header is not valid; check the provider's key and extra headers for stray characters"
        ))
    };
    let mut value = HeaderValue::from_str(value).map_err(|_| wrong())?;
    value.set_sensitive(true);
    Ok((HeaderName::try_from(name).map_err(|_| wrong())?, value))
}

async fn first_bytes(mut response: Response, limit: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub(crate) fn events<B: AsRef<[u8]>>(
    bytes: impl Stream<Item = Result<B, String>>,
) -> impl Stream<Item = Result<String, ModelError>> {
    let mut total = 0;
    let bounded = bytes.map(move |chunk| {
        total += chunk.as_ref().map_or(0, |chunk| chunk.as_ref().len());
        if total > LONGEST_STREAM { Err(format!("it is longer than {} MiB", LONGEST_STREAM >> 20)) } else { chunk }
    });
    let (mut unfinished, mut is_at_start) = (Vec::new(), true);
    // The parser reads all that it holds again with each piece, so it gets one whole line at a time.
    let lines = bounded.map_ok(move |chunk| {
        let mut lines = Vec::new();
        for piece in chunk.as_ref().split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            unfinished.extend_from_slice(piece);
            if piece.ends_with(b"\n") || piece.ends_with(b"\r") {
                // The parser panics on a byte order mark.
                if std::mem::take(&mut is_at_start) {
                    unfinished.drain(..unfinished.iter().take_while(|byte| BYTE_ORDER_MARK.contains(byte)).count());
                }
                lines.push(Ok::<_, String>(std::mem::take(&mut unfinished)));
            }
        }
        stream::iter(lines)
    });
    lines.try_flatten().eventsource().map(|event| match event {
        Ok(event) => Ok(event.data),
        Err(EventStreamError::Transport(cause)) => Err(unavailable(format!("the reply broke off: {cause}"))),
        Err(cause) => {
            Err(unavailable(format!("the reply is not an event stream: {}", text::brief(&cause.to_string(), 200))))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_is_dropped_however_it_is_split() {
        let stream = "\u{feff}data: \u{feff}a\n\n".as_bytes();
        for size in 1..=stream.len() {
            let all = events(futures_util::stream::iter(stream.chunks(size).map(Ok))).try_collect::<Vec<_>>();
            assert_eq!(futures_util::FutureExt::now_or_never(all).unwrap().unwrap(), ["\u{feff}a"]);
        }
    }

    #[test]
    fn a_server_that_stays_silent_is_given_up_on() {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = parse_url(&format!("http://{}", silent.local_addr().unwrap())).unwrap();
        let endpoint = Endpoint::with_patience(url, [], Duration::from_millis(50)).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let error = runtime.block_on(endpoint.stream("/chat", &[], String::new())).err().unwrap();
        assert!(error.kind == ModelErrorKind::Unavailable && error.message.contains("timed out"), "{error}");
    }
}
