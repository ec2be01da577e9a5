//! A reply while it streams in, and the layout by which it later goes back to its model.

use futures_util::{Stream, StreamExt};
use pando_base::text;
use pando_ledger::Usage;
use pando_protocol::model::{Ending, ModelError, Reasoning, Reply, ReplyDetails, ToolCall};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Format, OnDelta, Past};
use crate::failure::{classify, unavailable};

/// Marks a reply that was asked for without earlier reasoning, so that later requests leave that out too.
pub(super) const DROPS_PAST: &str = "drops_past";

/// The data of each server-sent event.
pub(crate) trait Events: Stream<Item = Result<String, ModelError>> {}
impl<S: Stream<Item = Result<String, ModelError>>> Events for S {}

/// What a format knows of its stream.
pub(super) trait Reader {
    fn add(&mut self, event: &Value, on_delta: OnDelta) -> Result<(), ModelError>;
    /// The stream said `[DONE]`.
    fn done(&mut self) {}
    /// The reply is whole, though its usage may be still to come.
    fn is_finished(&self) -> bool;
    /// Nothing at all is still to come.
    fn is_over(&self) -> bool {
        false
    }
    fn into_draft(self) -> Draft;
}

pub(super) async fn read_with(
    mut reader: impl Reader,
    events: impl Events,
    on_delta: OnDelta<'_>,
) -> Result<Draft, ModelError> {
    let mut events = std::pin::pin!(events);
    while !reader.is_over()
        && let Some(data) = events.next().await
    {
        let data = match data {
            Err(_) if reader.is_finished() => break,
            data => data?,
        };
        match data.trim() {
            "" => {}
            "[DONE]" => {
                reader.done();
                break;
            }
            data => {
                let event: Value = serde_json::from_str(data)
                    .map_err(|_| unavailable(format!("the reply is not JSON: {}", text::brief(data, 100))))?;
                if !event["error"].is_null() || event["type"] == "error" {
                    return Err(classify(None, data));
                }
                reader.add(&event, on_delta)?;
            }
        }
    }
    if reader.is_finished() {
        Ok(reader.into_draft())
    } else {
        Err(unavailable("the reply ended before it was finished"))
    }
}

/// One block of a reply. Text and calls are only pointed to, as the host may redact or drop them.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Piece {
    Thought(Value),
    /// Its length in bytes, and the fields that came with it.
    Text(usize, Map<String, Value>),
    Call(Map<String, Value>),
}

#[derive(Default)]
pub(crate) struct Draft {
    pub(super) usage: Usage,
    pub(super) ending: Ending,
    pub(super) details: ReplyDetails,
    /// How many of the tokens that the cache wrote live long, if the provider says.
    pub(super) long_cache_write: Option<u64>,
    text: String,
    calls: Vec<ToolCall>,
    layout: Vec<Piece>,
}

impl Draft {
    pub(super) fn thought(&mut self, block: Value) {
        self.layout.push(Piece::Thought(block));
    }

    pub(super) fn text(&mut self, words: &str, fields: Map<String, Value>) {
        self.text += words;
        match self.layout.last_mut() {
            Some(Piece::Text(length, earlier)) if earlier.is_empty() && fields.is_empty() => *length += words.len(),
            _ if words.is_empty() && fields.is_empty() => {}
            _ => self.layout.push(Piece::Text(words.len(), fields)),
        }
    }

    pub(super) fn call(&mut self, call: ToolCall, fields: Map<String, Value>) {
        self.calls.push(call);
        self.layout.push(Piece::Call(fields));
    }

    /// `serial` differs for each request of a conversation, and makes up ids for calls that lack one.
    pub(crate) fn into_reply(self, format: Format, issuer: &str, serial: usize, past: Past, lives_long: bool) -> Reply {
        let Self { usage, ending, mut details, long_cache_write, text, mut calls, layout } = self;
        details.long_cache_write = long_cache_write.unwrap_or(if lives_long { usage.cache_write } else { 0 });
        details.lost_reasoning = past == Past::Dropped;
        for at in 0..calls.len() {
            if calls[at].id.is_empty() || calls[..at].iter().any(|earlier| earlier.id == calls[at].id) {
                calls[at].id = format!("call_{serial}_{at}");
            }
        }
        let is_opaque = |piece: &Piece| match piece {
            Piece::Thought(_) => true,
            Piece::Text(_, fields) | Piece::Call(fields) => !fields.is_empty(),
        };
        let data = match past {
            Past::Kept => layout.iter().any(is_opaque).then(|| json!({ format.name(): layout })),
            Past::Dropped => Some(json!({ format.name(): layout, DROPS_PAST: true })),
        };
        let reasoning = data.map(|data| Reasoning { issuer: issuer.to_owned(), data }).into_iter().collect();
        Reply { text, reasoning, calls, usage, ending, details, ..Reply::default() }
    }
}

pub(super) fn count(tokens: &Value) -> u64 {
    tokens.as_u64().unwrap_or(0).min(u32::MAX.into())
}

/// For OpenAI's formats, whose `input` includes what the cache read and wrote.
pub(super) fn usage_within(input: u64, details: &Value, output: u64) -> Usage {
    let (cache_read, cache_write) = (count(&details["cached_tokens"]), count(&details["cache_write_tokens"]));
    Usage { fresh: input.saturating_sub(cache_read + cache_write), cache_read, cache_write, output }
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(super) fn words(text: &Value) -> &str {
    text.as_str().unwrap_or_default()
}

/// Those of these fields that an object has.
pub(super) fn fields(object: &Value, names: &[&str]) -> Map<String, Value> {
    let present = names.iter().filter(|name| !object[**name].is_null());
    present.map(|name| (name.to_string(), object[*name].clone())).collect()
}

pub(super) fn append(text: &mut Value, more: &str) {
    match text {
        Value::String(text) => *text += more,
        _ => *text = more.into(),
    }
}
