//! One streamed POST, with its failures sorted by what the host should do about them.

use std::error::Error as _;
use std::time::{Duration, SystemTime};

use eventsource_stream::{EventStreamError, Eventsource};
use futures_util::{Stream, StreamExt};
use pando_core::provider::{ModelError, ModelErrorKind};
use pando_core::{Error, Result, text};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Response, Url};
use serde_json::Value;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// A local model can take minutes over a long prompt before it sends a byte.
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);
const LONGEST_STREAM: usize = 128 << 20;
const LONGEST_ERROR: usize = 64 << 10;

const QUOTA_WORDS: [&str; 5] = [
    "insufficient_quota",
    "exceeded your current quota",
    "credit balance",
    "insufficient balance",
    "insufficient credits",
];
const CONTEXT_WORDS: [&str; 8] = [
    "context_length",
    "context length",
    "context window",
    "context size",
    "context_size",
    "prompt is too long",
    "input is too long",
    "too many tokens",
];

pub(crate) struct Endpoint {
    client: Client,
    url: Url,
}

impl Endpoint {
    pub(crate) fn new(base_url: &str, path: &str, headers: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let url = Url::parse(base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url =
            url.ok_or_else(|| Error::new(format!("the base URL {base_url:?} is not a URL such as https://HOST/v1")))?;
        url.set_path(&format!("{}{path}", url.path().trim_end_matches('/').trim_end_matches(path)));
        let header = |(name, value): (String, String)| {
            let wrong = || {
                Error::new(format!(
                    "the {name} header is not valid; check the provider's key and extra headers for stray characters"
                ))
            };
            let mut value = HeaderValue::from_str(&value).map_err(|_| wrong())?;
            value.set_sensitive(true);
            Ok((HeaderName::try_from(&name).map_err(|_| wrong())?, value))
        };
        let mut client = Client::builder()
            .user_agent(concat!("pando/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers.into_iter().map(header).collect::<Result<HeaderMap>>()?)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(IDLE_TIMEOUT);
        if url.scheme() == "http" {
            // Loading the system's certificates would be most of a short run's time.
            client = client.tls_certs_only([]);
        }
        Ok(Self {
            client: client
                .build()
                .map_err(|cause| Error::new(format!("cannot set up HTTP: {}", with_causes(cause))))?,
            url,
        })
    }

    /// The data of each server-sent event.
    pub(crate) async fn stream(
        &self,
        body: Vec<u8>,
    ) -> Result<impl Stream<Item = Result<String, ModelError>> + use<>, ModelError> {
        let host = self.url.host_str().unwrap_or_default().to_owned();
        let request = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json").body(body);
        let response = request
            .send()
            .await
            .map_err(|cause| unavailable(format!("cannot reach {host}: {}", with_causes(cause))))?;
        if !response.status().is_success() {
            return Err(refusal(response).await);
        }
        if response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html")) {
            return Err(ModelError::new(
                ModelErrorKind::Rejected,
                format!("{host} answered with a web page; check the provider's BaseURL"),
            ));
        }
        Ok(events(response.bytes_stream().map(|chunk| chunk.map_err(with_causes))))
    }
}

pub(crate) fn events<B: AsRef<[u8]>>(
    bytes: impl Stream<Item = Result<B, String>>,
) -> impl Stream<Item = Result<String, ModelError>> {
    let mut total = 0;
    let bounded = bytes.map(move |chunk| {
        total += chunk.as_ref().map_or(0, |chunk| chunk.as_ref().len());
        if total > LONGEST_STREAM { Err(format!("it is longer than {} MiB", LONGEST_STREAM >> 20)) } else { chunk }
    });
    bounded.eventsource().map(|event| match event {
        Ok(event) => Ok(event.data),
        Err(EventStreamError::Transport(cause)) => Err(unavailable(format!("the reply broke off: {cause}"))),
        Err(cause) => {
            Err(unavailable(format!("the reply is not an event stream: {}", text::brief(&cause.to_string(), 200))))
        }
    })
}

pub(crate) fn unavailable(message: impl Into<String>) -> ModelError {
    ModelError::new(ModelErrorKind::Unavailable, message)
}

/// The URL is left out, as it may hold a key.
fn with_causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    std::iter::successors(error.source(), |cause| (*cause).source())
        .last()
        .map_or_else(|| error.to_string(), ToString::to_string)
}

async fn refusal(mut response: Response) -> ModelError {
    let mut body = Vec::new();
    while let (true, Ok(Some(chunk))) = (body.len() < LONGEST_ERROR, response.chunk().await) {
        body.extend_from_slice(&chunk);
    }
    ModelError {
        retry_after: retry_after(response.headers()),
        ..classify(Some(response.status().as_u16()), &String::from_utf8_lossy(&body))
    }
}

/// Without a status, the error came in the middle of a stream.
pub(crate) fn classify(status: Option<u16>, body: &str) -> ModelError {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let words = [&json["error"]["message"], &json["error"], &json["message"]]
        .into_iter()
        .find_map(Value::as_str)
        .unwrap_or(body);
    let lower = body.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let status = status.or_else(|| json["error"]["code"].as_u64()?.try_into().ok());
    let (kind, meaning) = match status {
        Some(401) => (ModelErrorKind::BadKey, "the provider refused the key; check its APIKey"),
        _ if status == Some(402) || says(&QUOTA_WORDS) => (ModelErrorKind::QuotaSpent, "the account's quota is spent"),
        Some(403) => (ModelErrorKind::BadKey, "the key does not allow this request"),
        Some(429) => (ModelErrorKind::RateLimited, "the provider's rate limit is reached"),
        _ if status == Some(413) || says(&CONTEXT_WORDS) => {
            (ModelErrorKind::ContextTooLong, "the conversation is too long for the model")
        }
        Some(404 | 300..=399) => (ModelErrorKind::Rejected, "nothing is there; check the BaseURL and the model's name"),
        None | Some(408 | 409 | 500..) => (ModelErrorKind::Unavailable, "the provider failed"),
        Some(_) => (ModelErrorKind::Rejected, "the provider rejected the request"),
    };
    let status = status.map(|status| format!("HTTP {status}: ")).unwrap_or_default();
    ModelError::new(kind, format!("{meaning} ({status}{})", text::brief(words, 500)))
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds = |name, scale: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * scale).ok();
    let until_date = || {
        Some(
            httpdate::parse_http_date(header("retry-after")?)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    };
    seconds("retry-after-ms", 0.001).or_else(|| seconds("retry-after", 1.0)).or_else(until_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_are_told_apart() {
        for (status, body, kind) in [
            (401, "", ModelErrorKind::BadKey),
            (429, r#"{"error":{"message":"Too many tokens per minute"}}"#, ModelErrorKind::RateLimited),
            (429, r#"{"error":{"code":"insufficient_quota"}}"#, ModelErrorKind::QuotaSpent),
            (400, r#"{"error":{"code":"context_length_exceeded"}}"#, ModelErrorKind::ContextTooLong),
            (400, "no such parameter", ModelErrorKind::Rejected),
            (503, "<html>", ModelErrorKind::Unavailable),
        ] {
            assert_eq!(classify(Some(status), body).kind, kind, "{status} {body}");
        }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let wait =
            |value: &str| retry_after(&HeaderMap::from_iter([(reqwest::header::RETRY_AFTER, value.parse().unwrap())]));
        assert_eq!(wait("1.5"), Some(Duration::from_millis(1500)));
        assert_eq!(wait("Wed, 21 Oct 2015 07:28:00 GMT"), Some(Duration::ZERO));
        assert_eq!([wait("-1"), wait("1e99"), wait("soon")], [None; 3]);
    }
}
