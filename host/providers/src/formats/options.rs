//! What shapes a request beyond its conversation: the model, the person's settings, and the service's own ways.

use std::time::Duration;

use pando_protocol::model::{ModelError, Request};
use serde_json::{Value, json};

use super::Format;
use crate::facts::{Facts, version};
use crate::failure::is_rejected_with;

/// From this version on, writes to the cache are billed, and it lives longer.
const FIRST_GPT_WITH_CACHE_OPTIONS: (u8, u8) = (5, 6);

/// Which service uses the format, for the cases where services accept different fields.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Dialect {
    #[default]
    Plain,
    OpenRouter,
    Azure,
    Copilot,
    DeepSeek,
    Mistral,
    Vertex,
}

/// A field that a request can do without. Gateways and some accounts refuse these.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extra {
    LongCacheLife,
    CacheMarks,
    CacheOptions,
    ShownReasoning,
}

impl Extra {
    /// What it costs the person to go without it, if they should know.
    pub(crate) fn cost(self) -> Option<&'static str> {
        match self {
            Self::CacheMarks => Some("refuses cache marks, so every request is paid in full"),
            Self::LongCacheLife => Some("refuses the cache's longer life"),
            Self::CacheOptions | Self::ShownReasoning => None,
        }
    }

    pub(crate) fn refused_by(error: &ModelError) -> Option<Self> {
        let phrases: [(Self, &[&str]); 4] = [
            (Self::LongCacheLife, &[".ttl", "'ttl'", "\"ttl\"", "`ttl`"]),
            (Self::CacheMarks, &["cache_control"]),
            (Self::CacheOptions, &["prompt_cache_options"]),
            (
                Self::ShownReasoning,
                &[
                    "reasoning.summary",
                    "reasoning summar",
                    ".display",
                    "'reasoning'",
                    "include_thoughts",
                    "includethoughts",
                ],
            ),
        ];
        phrases.into_iter().find(|(_, phrases)| is_rejected_with(error, phrases)).map(|(extra, _)| extra)
    }
}

#[derive(Default)]
pub(crate) struct Options {
    /// The model's full name, which tags its reasoning.
    pub issuer: String,
    pub id: String,
    pub facts: Facts,
    /// The user's limit for a reply.
    pub max_tokens: Option<u64>,
    /// A level that the model takes.
    pub effort: Option<String>,
    pub caches: bool,
    pub dialect: Dialect,
    pub omitted: Vec<Extra>,
}

impl Options {
    pub(super) fn sends(&self, extra: Extra) -> bool {
        !self.omitted.contains(&extra)
    }

    /// A model of which it is not known is taken to see.
    pub(crate) fn sees_images(&self) -> bool {
        self.facts.images != Some(false)
    }

    /// `None` where nothing is to be cached: a write to the cache that nobody reads costs extra.
    pub(crate) fn cache_key<'a>(&self, request: &Request<'a>) -> Option<&'a str> {
        Some(request.session_id).filter(|id| self.caches && !id.is_empty())
    }

    fn is_claude(&self) -> bool {
        self.id.to_lowercase().contains("claude")
    }

    /// Whether the model caches only up to a mark.
    pub(super) fn needs_marks(&self, format: Format) -> bool {
        let is_alibabas = self.dialect == Dialect::OpenRouter && self.id.starts_with("qwen/");
        let needs = format == Format::Messages || format == Format::Chat && (self.is_claude() || is_alibabas);
        needs && self.caches && self.sends(Extra::CacheMarks)
    }

    pub(crate) fn can_live_long(&self, format: Format) -> bool {
        self.needs_marks(format)
            && self.is_claude()
            && self.dialect != Dialect::Copilot
            && self.sends(Extra::LongCacheLife)
    }

    pub(crate) fn lives_long(&self, request: &Request, format: Format) -> bool {
        request.expects_pause && self.can_live_long(format)
    }

    pub(crate) fn cache_mark(&self, request: &Request, format: Format) -> Option<Value> {
        self.cache_key(request).filter(|_| self.needs_marks(format))?;
        let mut mark = json!({ "type": "ephemeral" });
        if self.lives_long(request, format) {
            mark["ttl"] = "1h".into();
        }
        Some(mark)
    }

    pub(super) fn has_cache_options(&self) -> bool {
        version(&self.id, "gpt") >= FIRST_GPT_WITH_CACHE_OPTIONS
    }

    /// `None` unless the model is sure to cache what it is asked to.
    pub(crate) fn cache_life(&self, format: Format) -> Option<Duration> {
        match format {
            _ if self.needs_marks(format) && self.is_claude() => Some(Duration::from_mins(5)),
            Format::Responses if self.caches && self.has_cache_options() => Some(Duration::from_mins(30)),
            _ => None,
        }
    }
}
