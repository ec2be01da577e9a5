//! What the host needs from a model. `pando-providers` implements it.

use std::time::Duration;

use async_trait::async_trait;
use pando_ledger::{LeftOut, Prices, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The levels of reasoning effort, lowest first.
pub const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

#[async_trait]
pub trait Model: Send + Sync {
    /// What is known now. `prepare`, a fresh catalog and the provider's answers can add to it.
    fn info(&self) -> ModelInfo;

    /// Asks the provider what only it knows, such as the window of a local server. Gives warnings for the person.
    async fn prepare(&self) -> Vec<String> {
        Vec::new()
    }

    /// The reasoning effort that is sent for `Request::effort`. `None` leaves it to the provider.
    fn effort(&self, _wanted: Option<&str>) -> Option<String> {
        None
    }

    /// Sends this conversation's last request again for the sake of its cache, with no room for a reply.
    /// `None` if that would not help, or failed.
    async fn renew_cache(&self, _session_id: &str) -> Option<Reply> {
        None
    }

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
    /// The server itself gave the window, so no setting can widen it.
    pub is_window_fixed: bool,
    /// The provider's type and the wire format, in words.
    pub route: String,
    /// `None` where the catalog does not say.
    pub prices: Option<Prices>,
    /// The prices of a request with more input tokens than a number, smallest first.
    pub tiers: Vec<(usize, Prices)>,
    pub sees_images: Option<bool>,
    /// Its reasoning is lost when anything before it in the conversation changes.
    pub binds_reasoning: bool,
    /// `None` unless Pando asks this provider to cache.
    pub cache: Option<Cache>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cache {
    /// From the start of the last request that used it.
    pub life: Duration,
    /// A request can ask for `LONG_LIFE`.
    pub can_live_long: bool,
}

impl Cache {
    pub const LONG_LIFE: Duration = Duration::from_hours(1);
    /// What a token costs when it is written for `LONG_LIFE`, as a multiple of the input price.
    pub const LONG_WRITE_PRICE: f64 = 2.0;
}

impl ModelInfo {
    /// For a model of which only the name is known.
    pub fn assumed(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            context_window: 128_000,
            is_window_fixed: false,
            route: String::new(),
            prices: None,
            tiers: Vec::new(),
            sees_images: None,
            binds_reasoning: false,
            cache: None,
        }
    }

    /// The prices of a request with this many tokens of input.
    pub fn prices_at(&self, input: u64) -> Option<Prices> {
        self.tiers.iter().rfind(|(above, _)| input > *above as u64).map(|(_, prices)| *prices).or(self.prices)
    }

    /// In USD: what the provider says that it billed, or else the price of the request's tier.
    pub fn cost_of(&self, reply: &Reply) -> Option<f64> {
        let by_tier = |prices: Prices| {
            let surcharge = (Cache::LONG_WRITE_PRICE * prices.input - prices.cache_write).max(0.0);
            prices.of(&reply.usage) + surcharge * reply.details.long_cache_write as f64 / 1e6
        };
        reply.details.billed.or_else(|| self.prices_at(reply.usage.input()).map(by_tier))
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
    /// The indexes in `messages`, in order, of the replies before which something has changed since they were written.
    pub outdated: Vec<usize>,
    /// The next request may come so much later that the cache is to live long.
    pub expects_pause: bool,
    /// A reasoning effort in place of the config's.
    pub effort: Option<&'a str>,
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
    #[serde(skip)]
    pub details: ReplyDetails,
}

/// What a provider says of a reply that is acted on at once, and not stored.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ReplyDetails {
    /// In USD.
    pub billed: Option<f64>,
    /// How many of the tokens that the cache wrote are kept for `Cache::LONG_LIFE`.
    pub long_cache_write: u64,
    /// Why it refused.
    pub refusal: Option<String>,
    /// The provider refused the model's earlier reasoning, so the request went without it.
    pub lost_reasoning: bool,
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
    /// Of the HTTP answer.
    pub status: Option<u16>,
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
    /// The model wrote something that the provider could not read. Another try usually mends that.
    Malformed,
    /// The provider's policy forbids what was asked.
    Refused,
    /// The provider will not take this request.
    Rejected,
}

impl ModelError {
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), status: None, retry_after: None, is_unreachable: false }
    }
}
