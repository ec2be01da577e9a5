//! The wire formats. Each turns a request into a body, and an event stream into a reply.

mod chat;
mod draft;
mod gemini;
mod messages;
mod responses;
mod turns;

use pando_protocol::model::{Delta, ModelError, Request};
use serde_json::Value;

use self::draft::{Draft, Events};
pub(crate) use self::turns::has_own_past;

pub(crate) type OnDelta<'f> = &'f (dyn for<'a> Fn(Delta<'a>) + Sync);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Chat,
    Messages,
    Responses,
    Gemini,
}

/// Which service uses the format, for the cases where services accept different fields.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Dialect {
    #[default]
    Plain,
    OpenRouter,
    Azure,
    Copilot,
}

/// Whether a request carries the model's earlier reasoning.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Past {
    Kept,
    Dropped,
}

#[derive(Default)]
pub(crate) struct Options {
    /// The model's full name, which tags its reasoning.
    pub issuer: String,
    pub id: String,
    /// The user's limit for a reply.
    pub max_tokens: Option<u64>,
    /// The model's own.
    pub output_limit: Option<u64>,
    pub effort: Option<String>,
    pub reasons: Option<bool>,
    pub sees_images: bool,
    pub caches: bool,
    pub dialect: Dialect,
}

impl Options {
    /// `None` where nothing is to be cached: a write to the cache that nobody reads costs extra.
    pub(crate) fn cache_key<'a>(&self, request: &Request<'a>) -> Option<&'a str> {
        Some(request.session_id).filter(|id| self.caches && !id.is_empty())
    }
}

/// `(4, 5)` for `claude-haiku-4-5-20251001`, `(5, 0)` for `gpt-5-mini`, and `(0, 0)` for a model of another family.
pub(crate) fn version(id: &str, family: &str) -> (u8, u8) {
    let rest = id.split_once(family).map_or("", |(_, rest)| rest);
    let mut numbers = rest.split(['-', '.']).filter_map(|word| word.parse().ok());
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}

/// The thinking budget in tokens, for models that take a budget instead of an effort level.
fn thinking_budget(effort: &str) -> u64 {
    match effort {
        "minimal" | "low" => 2048,
        "medium" => 8192,
        _ => 16_384,
    }
}

/// The body that a plain chat server would get. The benchmark times it.
pub fn chat_body(request: &Request) -> String {
    Format::Chat.body(request, &Options::default(), Past::Kept).to_string()
}

impl Format {
    /// Stored with a reply's reasoning, so it never changes.
    fn name(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Messages => "messages",
            Self::Responses => "responses",
            Self::Gemini => "gemini",
        }
    }

    pub(crate) fn path(self, id: &str) -> String {
        match self {
            Self::Chat => "/chat/completions".into(),
            Self::Messages => "/v1/messages".into(),
            Self::Responses => "/responses".into(),
            Self::Gemini => format!("/models/{}:streamGenerateContent", id.trim_start_matches("models/")),
        }
    }

    pub(crate) fn headers(self) -> &'static [(&'static str, &'static str)] {
        if self == Self::Messages { &[("anthropic-version", "2023-06-01")] } else { &[] }
    }

    pub(crate) fn body(self, request: &Request, options: &Options, past: Past) -> Value {
        let turns = turns::of(request, options, self, past);
        match self {
            Self::Chat => chat::body(request, &turns, options),
            Self::Messages => messages::body(request, &turns, options),
            Self::Responses => responses::body(request, &turns, options),
            Self::Gemini => gemini::body(request, &turns, options),
        }
    }

    pub(crate) async fn read(self, events: impl Events, on_delta: OnDelta<'_>) -> Result<Draft, ModelError> {
        match self {
            Self::Chat => chat::read(events, on_delta).await,
            Self::Messages => messages::read(events, on_delta).await,
            Self::Responses => responses::read(events, on_delta).await,
            Self::Gemini => gemini::read(events, on_delta).await,
        }
    }
}
