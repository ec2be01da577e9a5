//! What the host needs from a model. `pando-providers` implements it.

use std::time::Duration;

use async_trait::async_trait;
use pando_ledger::{LeftOut, Prices, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[async_trait]
pub trait Model: Send + Sync {
    fn info(&self) -> &ModelInfo;

    /// One attempt. The host retries, and cancels by dropping the future.
    async fn reply(
        &self,
        request: &Request<'_>,
        on_delta: &(dyn for<'a> Fn(Delta<'a>) + Sync),
    ) -> Result<Reply, ModelError>;
}

#[derive(Debug, Clone)]
pub struct ModelInfo {
    /// `<account id>.<model id>`
    pub name: String,
    pub context_window: usize,
    /// `None` where the catalog does not say.
    pub prices: Option<Prices>,
    pub sees_images: Option<bool>,
}

impl ModelInfo {
    /// For a model of which only the name is known.
    pub fn assumed(name: impl Into<String>) -> Self {
        Self { name: name.into(), context_window: 128_000, prices: None, sees_images: None }
    }

    pub fn account(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }

    /// What a token costs when it is read from the cache and when it is written to it, in any one unit.
    pub fn cache_prices(&self) -> (f64, f64) {
        const USUAL: (f64, f64) = (0.1, 1.25);
        self.prices.filter(|prices| prices.input > 0.0).map_or(USUAL, |prices| (prices.cache_read, prices.cache_write))
    }
}

#[derive(Default)]
pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: Vec<Message<'a>>,
    /// The same for every request of a conversation, and empty for one that shares no prefix with any.
    pub session_id: &'a str,
    /// It is the first request after something that the person typed.
    pub by_person: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Message<'a> {
    User { text: &'a str, images: &'a [Image] },
    Assistant(&'a Reply),
    ToolResult { call_id: &'a str, text: &'a str, images: &'a [Image], failed: bool },
}

impl<'a> Message<'a> {
    pub fn user(text: &'a str) -> Self {
        Self::User { text, images: &[] }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// `image/png`, `image/jpeg`, `image/gif` or `image/webp`.
    pub media_type: String,
    pub base64: String,
    pub width: u32,
    pub height: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub text: String,
    pub reasoning: Vec<Reasoning>,
    pub calls: Vec<ToolCall>,
    pub usage: Usage,
    /// The provider gave no usage, so the host guessed it.
    pub usage_is_estimate: bool,
    /// Of the request that it answers. The host sets it.
    #[serde(skip_serializing_if = "LeftOut::is_nothing")]
    pub left_out: LeftOut,
    pub ending: Ending,
}

/// Opaque to the host. It goes back unchanged to its issuer, and to no other model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reasoning {
    pub issuer: String,
    pub data: Value,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON as the model wrote it, which may be malformed.
    pub arguments: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Finished,
    /// At the limit of output tokens.
    CutOff,
    Refused,
}

#[derive(Debug, Clone, Copy)]
pub enum Delta<'a> {
    Text(&'a str),
    Reasoning(&'a str),
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub kind: ModelErrorKind,
    pub message: String,
    pub retry_after: Option<Duration>,
    /// Nothing answered at the provider's address.
    pub is_unreachable: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ModelErrorKind {
    BadKey,
    QuotaSpent,
    RateLimited,
    ContextTooLong,
    /// The network or the server failed, or the stream ended early.
    Unavailable,
    /// The provider will not take this request.
    Rejected,
}

impl ModelError {
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after: None, is_unreachable: false }
    }
}
