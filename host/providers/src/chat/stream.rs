//! Puts a reply together from its chunks.

use futures_util::{Stream, StreamExt};
use pando_core::provider::{Delta, Ending, ModelError, Reasoning, Reply, ToolCall, Usage};
use pando_core::text;
use serde_json::{Map, Value};

use crate::http::{classify, unavailable};

/// Where servers put the model's reasoning. It goes back in the field that it came in.
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];

#[derive(Default)]
struct Draft {
    reply: Reply,
    /// The `index` of each call, where the server gave one.
    indexes: Vec<Option<u64>>,
    reasoning: [String; 2],
    is_finished: bool,
}

/// `serial` differs for each request of a conversation, and makes up ids for calls that lack one.
pub(super) async fn read(
    events: impl Stream<Item = Result<String, ModelError>>,
    issuer: &str,
    serial: usize,
    on_delta: &(dyn for<'a> Fn(Delta<'a>) + Sync),
) -> Result<Reply, ModelError> {
    let (mut events, mut draft) = (std::pin::pin!(events), Draft::default());
    while let Some(data) = events.next().await {
        let data = match data {
            // Only the usage was still to come.
            Err(_) if draft.is_finished => break,
            data => data?,
        };
        match data.trim() {
            "" => {}
            "[DONE]" => {
                draft.is_finished |=
                    draft.reply.calls.iter().all(|call| serde_json::from_str::<Value>(&call.arguments).is_ok())
                        && draft.has_content();
                break;
            }
            data => draft.add(data, on_delta)?,
        }
    }
    if !draft.is_finished {
        return Err(unavailable("the reply ended before it was finished"));
    }
    Ok(draft.into_reply(issuer, serial))
}

impl Draft {
    fn has_content(&self) -> bool {
        !self.reply.text.is_empty() || !self.reply.calls.is_empty()
    }

    fn add(&mut self, data: &str, on_delta: &dyn for<'a> Fn(Delta<'a>)) -> Result<(), ModelError> {
        let chunk: Value = serde_json::from_str(data)
            .map_err(|_| unavailable(format!("the reply is not JSON: {}", text::brief(data, 100))))?;
        let choice = &chunk["choices"][0];
        if !chunk["error"].is_null() || choice["finish_reason"] == "error" {
            return Err(classify(None, data));
        }
        if chunk["usage"].is_object() {
            self.reply.usage = usage(&chunk["usage"]);
        }
        let words = |field: &str| choice["delta"][field].as_str().filter(|words| !words.is_empty());
        for (field, reasoning) in REASONING_FIELDS.iter().zip(&mut self.reasoning) {
            reasoning.extend(words(field));
        }
        REASONING_FIELDS
            .iter()
            .find_map(|field| words(field))
            .into_iter()
            .for_each(|words| on_delta(Delta::Reasoning(words)));
        for words in words("content").into_iter().chain(words("refusal")) {
            self.reply.text += words;
            on_delta(Delta::Text(words));
        }
        choice["delta"]["tool_calls"].as_array().into_iter().flatten().for_each(|piece| self.add_to_call(piece));
        let reason = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty());
        self.is_finished |= reason.is_some();
        match reason {
            _ if words("refusal").is_some() => self.reply.ending = Ending::Refused,
            Some("content_filter") => self.reply.ending = Ending::Refused,
            Some("length") => self.reply.ending = Ending::CutOff,
            _ => {}
        }
        Ok(())
    }

    /// Servers leave out `index`, reuse it, or send the name late, so a piece is placed by whatever it has.
    fn add_to_call(&mut self, piece: &Value) {
        let given = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let (index, id, name) = (piece["index"].as_u64(), given(&piece["id"]), given(&piece["function"]["name"]));
        let calls = &mut self.reply.calls;
        let fits = |at: &usize| {
            let (call, same_index) = (&calls[*at], index.is_none() || self.indexes[*at] == index);
            let starts_anew =
                name.is_some() && !call.name.is_empty() && serde_json::from_str::<Map<_, _>>(&call.arguments).is_ok();
            same_index
                && id.as_ref().map_or(!starts_anew || index.is_some() && piece["function"]["arguments"] == "", |id| {
                    call.id.is_empty() || call.id == *id
                })
        };
        let latest_of_index = (0..calls.len()).rfind(|at| index.is_none() || self.indexes[*at] == index);
        let found = if id.is_some() { (0..calls.len()).rfind(fits) } else { latest_of_index.filter(fits) };
        let at = found.unwrap_or_else(|| {
            calls.push(ToolCall::default());
            self.indexes.push(index);
            calls.len() - 1
        });
        let call = &mut calls[at];
        call.id = id.unwrap_or(std::mem::take(&mut call.id));
        call.name = name.unwrap_or(std::mem::take(&mut call.name));
        match &piece["function"]["arguments"] {
            Value::Null => {}
            Value::String(more) => call.arguments += more,
            whole => call.arguments = whole.to_string(),
        }
    }

    fn into_reply(mut self, issuer: &str, serial: usize) -> Reply {
        let calls = &mut self.reply.calls;
        for at in 0..calls.len() {
            if calls[at].id.is_empty() || calls[..at].iter().any(|earlier| earlier.id == calls[at].id) {
                calls[at].id = format!("call_{serial}_{at}");
            }
        }
        let fields = REASONING_FIELDS.iter().zip(self.reasoning).filter(|(_, words)| !words.is_empty());
        let data: Map<_, _> = fields.map(|(field, words)| (field.to_string(), words.into())).collect();
        self.reply
            .reasoning
            .extend((!data.is_empty()).then(|| Reasoning { issuer: issuer.to_owned(), data: data.into() }));
        self.reply
    }
}

/// `prompt_tokens` includes what the cache read and wrote.
fn usage(usage: &Value) -> Usage {
    let count = |value: &Value| value.as_u64().unwrap_or(0).min(u32::MAX.into());
    let details = &usage["prompt_tokens_details"];
    let (cache_read, cache_write) = (count(&details["cached_tokens"]), count(&details["cache_write_tokens"]));
    let fresh = count(&usage["prompt_tokens"]).saturating_sub(cache_read + cache_write);
    Usage { fresh, cache_read, cache_write, output: count(&usage["completion_tokens"]) }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use serde_json::json;

    use super::*;

    fn frames(deltas: &[Value], finish: &str) -> String {
        let chunks = deltas.iter().map(|delta| json!({ "choices": [{ "delta": delta }] }));
        let usage =
            json!({ "prompt_tokens": 500, "completion_tokens": 7, "prompt_tokens_details": { "cached_tokens": 400 } });
        let last = json!({ "choices": [{ "delta": {}, "finish_reason": finish }], "usage": usage });
        chunks.chain([last]).map(|chunk| format!("data: {chunk}\r\n\r\n")).collect()
    }

    fn reply<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<Reply, ModelError> {
        let events = crate::http::events(futures_util::stream::iter(pieces.into_iter().map(Ok)));
        read(events, "me", 3, &|_| {}).now_or_never().unwrap()
    }

    fn calls(pieces: Value) -> Vec<String> {
        let deltas: Vec<_> = pieces.as_array().unwrap().iter().map(|piece| json!({ "tool_calls": [piece] })).collect();
        let reply = reply([frames(&deltas, "stop").as_bytes()]).unwrap();
        reply.calls.iter().map(|call| format!("{} {} {}", call.id, call.name, call.arguments)).collect()
    }

    #[test]
    fn a_stream_split_at_every_byte_gives_the_same_reply_and_cached_tokens_count_once() {
        let stream = frames(
            &[json!({ "reasoning_content": "hm" }), json!({ "content": "語é" }), json!({ "content": "!" })],
            "stop",
        );
        let reply = reply(stream.as_bytes().chunks(1)).unwrap();
        assert_eq!((reply.text.as_str(), &reply.reasoning[0].data), ("語é!", &json!({ "reasoning_content": "hm" })));
        assert_eq!(reply.usage, Usage { fresh: 100, cache_read: 400, cache_write: 0, output: 7 });
    }

    #[test]
    fn calls_neither_merge_nor_vanish() {
        let expected = ["a ls {}", "b view {\"x\":1}"];
        let without_index = json!([
            { "id": "a" }, { "function": { "name": "ls", "arguments": "{}" } },
            { "id": "b", "function": { "name": "view", "arguments": "{\"x\"" } }, { "function": { "arguments": ":1}" } },
        ]);
        let interleaved = json!([
            { "index": 0, "id": "a", "function": { "name": "ls", "arguments": "{" } },
            { "index": 7, "id": "b", "function": { "name": "view", "arguments": { "x": 1 } } },
            { "index": 0, "id": "", "function": { "name": "", "arguments": "}" } },
        ]);
        let same_index = json!([
            { "index": 0, "id": "a", "function": { "name": "ls", "arguments": "{}" } },
            { "index": 0, "id": "b", "function": { "name": "view", "arguments": "{\"x\":1}" } },
        ]);
        for pieces in [without_index, interleaved, same_index] {
            assert_eq!(calls(pieces), expected);
        }
        let without_ids = json!([{ "function": { "name": "ls", "arguments": "{}" } }, { "function": { "name": "ls", "arguments": "{}" } }]);
        assert_eq!(calls(without_ids), ["call_3_0 ls {}", "call_3_1 ls {}"]);
    }

    #[test]
    fn a_stream_that_ends_anywhere_before_its_finish_is_an_error() {
        let call = json!({ "tool_calls": [{ "index": 0, "id": "a", "function": { "name": "bash", "arguments": "{\"command\":\"rm" } }] });
        let stream = frames(&[call], "tool_calls");
        for end in 0..stream.len() - 2 {
            assert!(reply([&stream.as_bytes()[..end]]).is_err(), "{end}");
        }
        let partial = stream.split_inclusive("\r\n\r\n").next().unwrap();
        assert!(reply([partial.as_bytes(), b"data: [DONE]\n\n"]).is_err());
    }
}
