//! Providers' errors, sorted by what the host should do about them.

use std::time::{Duration, SystemTime};

use pando_base::text;
use pando_protocol::model::{ModelError, ModelErrorKind};
use reqwest::header::HeaderMap;
use serde_json::Value;

const KEY_WORDS: &[&str] = &["api_key_invalid", "incorrect api key", "invalid_api_key", "authentication_error"];
const QUOTA_WORDS: &[&str] = &[
    "insufficient_quota",
    "exceeded your current quota",
    "quota_exceeded",
    "credit balance",
    "insufficient balance",
    "insufficient credits",
    "api usage limits",
    "spending limit",
    "billing_error",
];
const CONTEXT_WORDS: &[&str] = &[
    "context_length",
    "context length",
    "context window",
    "context limit",
    "context size",
    "context_size",
    "prompt is too long",
    "input is too long",
    "too many tokens",
    "maximum prompt length",
    "max_prompt_tokens_exceeded",
    "exceeds the maximum number of tokens",
];
const REASONING_WORDS: &[&str] =
    &["signature", "`thinking` block", "thinking block", "encrypted content", "encrypted_content", "input item id"];

pub(crate) fn unavailable(message: impl Into<String>) -> ModelError {
    ModelError::new(ModelErrorKind::Unavailable, message)
}

/// Without a status, the error came in the middle of a stream.
pub(crate) fn classify(status: Option<u16>, body: &str) -> ModelError {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let json = json.get(0).unwrap_or(&json);
    let words = [&json["error"]["message"], &json["error"], &json["message"]].into_iter().find_map(Value::as_str);
    let lower = body.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let status = status.or_else(|| json["error"]["code"].as_u64()?.try_into().ok());
    // Google reports a per-minute rate limit like an exhausted quota, but adds a retry delay.
    let retry_after = google_delay(json).filter(|_| !says(&["perday", "limit: 0,"]));
    let (kind, meaning) = match status {
        _ if status == Some(401) || says(KEY_WORDS) => {
            (ModelErrorKind::BadKey, "the provider refused the key; check its APIKey")
        }
        _ if status == Some(402) || says(QUOTA_WORDS) && retry_after.is_none() => {
            (ModelErrorKind::QuotaSpent, "the account's quota is spent")
        }
        Some(403) => (ModelErrorKind::BadKey, "the key does not allow this request"),
        _ if status == Some(429) || status.is_none() && says(&["rate_limit"]) => {
            (ModelErrorKind::RateLimited, "the provider's rate limit is reached")
        }
        _ if status == Some(413) || says(CONTEXT_WORDS) => {
            (ModelErrorKind::ContextTooLong, "the conversation is too long for the model")
        }
        Some(404 | 300..=399) => (ModelErrorKind::Rejected, "nothing is there; check the BaseURL and the model's name"),
        None if !says(&["invalid_request", "invalid_prompt"]) => (ModelErrorKind::Unavailable, "the provider failed"),
        Some(501 | 505) => (ModelErrorKind::Rejected, "the server does not serve this request; check the BaseURL"),
        Some(408 | 409 | 500..) => (ModelErrorKind::Unavailable, "the provider failed"),
        _ => (ModelErrorKind::Rejected, "the provider rejected the request"),
    };
    let status = status.map(|status| format!("HTTP {status}: ")).unwrap_or_default();
    // OpenRouter puts the upstream provider's message in a separate field.
    let words: Vec<_> =
        [words.or(Some(body)), json["error"]["metadata"]["raw"].as_str()].into_iter().flatten().collect();
    let message = format!("{meaning} ({status}{})", text::brief(&words.join(": "), 500));
    ModelError { retry_after, ..ModelError::new(kind, message) }
}

/// Whether the provider rejected reasoning that it had issued earlier.
pub(crate) fn is_about_reasoning(error: &ModelError) -> bool {
    let lower = error.message.to_lowercase();
    error.kind == ModelErrorKind::Rejected && REASONING_WORDS.iter().any(|phrase| lower.contains(phrase))
}

fn google_delay(json: &Value) -> Option<Duration> {
    let delay = json["error"]["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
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
    use ModelErrorKind::*;

    use super::*;

    #[test]
    fn failures_are_told_apart() {
        let google = |quota: &str| {
            let details = serde_json::json!([{ "violations": [{ "quotaId": quota }] }, { "retryDelay": "7s" }]);
            format!(r#"{{"error":{{"message":"You exceeded your current quota","details":{details}}}}}"#)
        };
        for (status, body, kind) in [
            (Some(401), "", BadKey),
            (Some(400), r#"{"error":{"details":[{"reason":"API_KEY_INVALID"}]}}"#, BadKey),
            (Some(429), r#"{"error":{"message":"Too many tokens per minute"}}"#, RateLimited),
            (Some(429), &google("RequestsPerMinute"), RateLimited),
            (None, r#"{"type":"error","error":{"type":"rate_limit_error"}}"#, RateLimited),
            (Some(429), &google("RequestsPerDay"), QuotaSpent),
            (Some(429), r#"{"error":{"code":"insufficient_quota"}}"#, QuotaSpent),
            (Some(400), r#"{"error":{"message":"Your credit balance is too low"}}"#, QuotaSpent),
            (Some(400), r#"{"error":{"code":"context_length_exceeded"}}"#, ContextTooLong),
            (Some(400), "The input token count (9) exceeds the maximum number of tokens allowed (8).", ContextTooLong),
            (Some(400), "no such parameter", Rejected),
            (Some(503), "<html>", Unavailable),
            (None, r#"{"type":"error","error":{"type":"overloaded_error"}}"#, Unavailable),
        ] {
            assert_eq!(classify(status, body).kind, kind, "{status:?} {body}");
        }
        assert_eq!(classify(Some(429), &google("RequestsPerMinute")).retry_after, Some(Duration::from_secs(7)));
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
