//! Providers' errors, sorted by what the host should do about them.

use std::time::{Duration, SystemTime};

use pando_base::{duration, text};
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
    "reduce the length of the messages",
    "range of input length",
];
const POLICY_WORDS: &[&str] = &[
    "content_policy",
    "content_filter",
    "policy_violation",
    "bio_policy",
    "cyber_policy",
    "usage policy",
    "usage policies",
    "usage guidelines",
    "content management policy",
    "requires moderation",
];
/// The model wrote a call that the provider could not parse.
const MALFORMED_WORDS: &[&str] =
    &["tool_use_failed", "output_parse_failed", "parsing tool call", "failed to parse tool call"];
/// A local server's chat template raised an error, which it reports as its own failure.
const TEMPLATE_WORDS: &[&str] = &["jinja exception", "requires --jinja", "error rendering prompt"];
/// Copilot gives this with a 401.
const STALE_ITEM: &str = "input item id";
const REASONING_WORDS: &[&str] =
    &["signature", "`thinking` block", "thinking block", "encrypted content", "encrypted_content", STALE_ITEM];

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
        _ if says(&[STALE_ITEM]) => (ModelErrorKind::Rejected, "the provider no longer knows its earlier reply"),
        _ if says(MALFORMED_WORDS) => (ModelErrorKind::Malformed, "the model wrote a malformed tool call"),
        _ if says(TEMPLATE_WORDS) => (ModelErrorKind::Rejected, "the server's chat template refused the conversation"),
        None | Some(400 | 403 | 422 | 451) if says(POLICY_WORDS) => {
            (ModelErrorKind::Refused, "the provider's policy forbids this request")
        }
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
    let retry_after = retry_after.or_else(|| wait_in_words(&lower).filter(|_| kind == ModelErrorKind::RateLimited));
    let code = status.map(|status| format!("HTTP {status}: ")).unwrap_or_default();
    // OpenRouter puts the upstream provider's message in a separate field.
    let words: Vec<_> =
        [words.or(Some(body)), json["error"]["metadata"]["raw"].as_str()].into_iter().flatten().collect();
    let message = format!("{meaning} ({code}{})", text::brief(&words.join(": "), 500));
    ModelError { status, retry_after, ..ModelError::new(kind, message) }
}

/// Whether the provider rejected the request with one of these phrases.
pub(crate) fn is_rejected_with(error: &ModelError, phrases: &[&str]) -> bool {
    let lower = error.message.to_lowercase();
    error.kind == ModelErrorKind::Rejected && phrases.iter().any(|phrase| lower.contains(phrase))
}

/// Whether the provider rejected reasoning that it had issued earlier.
pub(crate) fn is_about_reasoning(error: &ModelError) -> bool {
    is_rejected_with(error, REASONING_WORDS)
}

pub(crate) fn is_about_a_changed_prefix(error: &ModelError) -> bool {
    is_rejected_with(error, &["bound to a different conversation"])
}

/// Whether the wire format may be one that the provider does not serve, or not for this model.
pub(crate) fn lacks_the_api(error: &ModelError) -> bool {
    if is_rejected_with(error, &["unsupported value", "unsupported parameter"]) {
        return false;
    }
    matches!(error.status, Some(404 | 405 | 501))
        || is_rejected_with(
            error,
            &["operation is unsupported", "not supported", "does not support", "api version", "api-version"],
        )
}

pub(crate) fn may_lack_the_model(error: &ModelError) -> bool {
    let phrases = [
        "not found",
        "not exist",
        "unknown model",
        "invalid model",
        "not a valid model",
        "model is not supported",
        "decommissioned",
    ];
    error.status == Some(404) || is_rejected_with(error, &["model"]) && is_rejected_with(error, &phrases)
}

/// As in "try again in 3.2s", "in 1m30s" or "in 20 seconds".
fn wait_in_words(lower: &str) -> Option<Duration> {
    let rest = ["try again in ", "retry after ", "retry in "].iter().find_map(|start| lower.split_once(start))?.1;
    let mut words = rest.split(' ');
    let amount = words.next()?.split(['"', '\\', ',']).next()?.trim_end_matches('.');
    let unit =
        words.next().and_then(|word| ["second", "minute", "hour"].into_iter().find(|unit| word.starts_with(unit)));
    duration::parse(&format!("{amount}{}", unit.map_or("", |unit| &unit[..1])))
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
            (Some(401), r#"{"error":{"message":"input item ID does not belong to this connection"}}"#, Rejected),
            (None, r#"{"error":{"type":"invalid_request_error","code":"tool_use_failed"}}"#, Malformed),
            (None, r#"{"error":{"code":"bio_policy","message":"Flagged"}}"#, Refused),
            (Some(403), r#"{"error":{"message":"This model requires moderation. Your input was flagged"}}"#, Refused),
            (Some(400), r#"{"error":{"code":"content_filter"}}"#, Refused),
            (Some(500), "Jinja Exception: roles must alternate", Rejected),
            (Some(503), "<html>", Unavailable),
            (None, r#"{"type":"error","error":{"type":"overloaded_error"}}"#, Unavailable),
        ] {
            assert_eq!(classify(status, body).kind, kind, "{status:?} {body}");
        }
        assert_eq!(classify(Some(429), &google("RequestsPerMinute")).retry_after, Some(Duration::from_secs(7)));
    }

    #[test]
    fn a_wait_is_read_from_the_words_of_a_rate_limit() {
        for (words, millis) in [
            ("Please try again in 3.2s.", Some(3200)),
            ("Please try again in 1m30s. Visit the page.", Some(90_000)),
            ("Try again in 850ms", Some(850)),
            ("Please retry after 20 seconds.", Some(20_000)),
            ("Please try again in a while.", None),
        ] {
            let body = serde_json::json!({ "error": { "code": "rate_limit_exceeded", "message": words } });
            assert_eq!(classify(None, &body.to_string()).retry_after, millis.map(Duration::from_millis), "{words}");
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
