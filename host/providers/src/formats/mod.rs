//! The wire formats. Each turns a request into a body, and an event stream into a reply.

mod chat;
mod draft;
mod gemini;
mod messages;
mod options;
mod responses;
mod turns;

use pando_protocol::model::{Delta, ModelError, Request};
use serde_json::Value;

use self::draft::{Draft, Events};
pub(crate) use self::options::{Dialect, Extra, Options};
pub(crate) use self::turns::has_own_past;

pub(crate) type OnDelta<'f> = &'f (dyn for<'a> Fn(Delta<'a>) + Sync);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Chat,
    Messages,
    Responses,
    Gemini,
}

/// Whether a request carries the model's earlier reasoning.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Past {
    Kept,
    Dropped,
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
    pub(crate) fn name(self) -> &'static str {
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
