//! Puts a reply together from its chunks.

use pando_ledger::Usage;
use pando_protocol::model::{Delta, Ending, ModelError, ToolCall};
use serde_json::{Map, Value, json};

use crate::failure::classify;
use crate::formats::OnDelta;
use crate::formats::draft::{Draft, Events, Reader, append, count, fields, items, read_with, usage_within};

/// Where servers put the model's reasoning. It goes back in the field that it came in.
pub(super) const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];

#[derive(Default)]
struct Chunks {
    draft: Draft,
    text: String,
    calls: Vec<ToolCall>,
    /// The `index` of each call, where the server gave one.
    indexes: Vec<Option<u64>>,
    extras: Vec<Map<String, Value>>,
    reasoning: Map<String, Value>,
    details: Vec<Value>,
    /// Reasoning that came as parts of the content, as Mistral sends it.
    thinking: String,
    is_finished: bool,
}

pub(crate) async fn read(events: impl Events, on_delta: OnDelta<'_>) -> Result<Draft, ModelError> {
    read_with(Chunks::default(), events, on_delta).await
}

impl Reader for Chunks {
    fn add(&mut self, chunk: &Value, on_delta: OnDelta) -> Result<(), ModelError> {
        let (choice, delta) = (&chunk["choices"][0], &chunk["choices"][0]["delta"]);
        if choice["finish_reason"] == "error" {
            return Err(classify(None, &choice.to_string()));
        }
        if chunk["usage"].is_object() {
            self.draft.usage = usage(&chunk["usage"]);
            self.draft.details.billed = billed(&chunk["usage"]);
        }
        let words = |field: &str| delta[field].as_str().filter(|words| !words.is_empty());
        for (field, words) in REASONING_FIELDS.iter().filter_map(|field| Some((*field, words(field)?))) {
            append(self.reasoning.entry(field).or_insert(Value::Null), words);
        }
        if let Some(words) = REASONING_FIELDS.iter().find_map(|field| words(field)) {
            on_delta(Delta::Reasoning(words));
        }
        // A server that sends it empty may want it back so.
        if delta[REASONING_FIELDS[0]] == "" {
            self.reasoning.entry(REASONING_FIELDS[0]).or_insert("".into());
        }
        self.reasoning.extend(fields(delta, &["reasoning_opaque"]));
        items(&delta["reasoning_details"]).for_each(|piece| self.add_to_details(piece));
        self.add_content(&delta["content"], on_delta);
        self.add_content(&delta["refusal"], on_delta);
        items(&delta["tool_calls"]).for_each(|piece| self.add_to_call(piece));
        let reason = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty());
        self.is_finished |= reason.is_some();
        match reason {
            _ if words("refusal").is_some() => self.draft.ending = Ending::Refused,
            Some("content_filter") => self.draft.ending = Ending::Refused,
            Some("length" | "model_length") => self.draft.ending = Ending::CutOff,
            _ => {}
        }
        Ok(())
    }

    /// Some servers give no finish reason.
    fn done(&mut self) {
        let are_whole = self.calls.iter().all(|call| serde_json::from_str::<Value>(&call.arguments).is_ok());
        self.is_finished |= are_whole && !(self.text.is_empty() && self.calls.is_empty());
    }

    fn is_finished(&self) -> bool {
        self.is_finished
    }

    fn into_draft(mut self) -> Draft {
        if !self.details.is_empty() {
            self.reasoning.insert("reasoning_details".into(), self.details.into());
        }
        if !self.thinking.is_empty() {
            let part = json!({ "type": "thinking", "thinking": [{ "type": "text", "text": self.thinking }] });
            self.reasoning.insert("content".into(), json!([part]));
        }
        if !self.reasoning.is_empty() {
            self.draft.thought(self.reasoning.into());
        }
        self.draft.text(&self.text, Map::new());
        self.calls.into_iter().zip(self.extras).for_each(|(call, extra)| self.draft.call(call, extra));
        self.draft
    }
}

impl Chunks {
    /// Text, one part, or a list of either.
    fn add_content(&mut self, content: &Value, on_delta: OnDelta) {
        match content {
            Value::String(words) if !words.is_empty() => {
                self.text += words;
                on_delta(Delta::Text(words));
            }
            Value::Array(parts) => parts.iter().for_each(|part| self.add_content(part, on_delta)),
            Value::Object(_) if content["type"] == "thinking" || content["type"] == "reasoning" => {
                let pieces = items(&content["thinking"]).map(|piece| &piece["text"]);
                for words in pieces.chain([&content["thinking"], &content["text"]]).filter_map(Value::as_str) {
                    self.thinking += words;
                    on_delta(Delta::Reasoning(words));
                }
            }
            Value::Object(_) => self.add_content(&content["text"], on_delta),
            _ => {}
        }
    }

    /// OpenRouter streams a block in pieces, and its signature holds only for the whole.
    fn add_to_details(&mut self, piece: &Value) {
        let Some(more) = piece.as_object() else { return };
        let continues = |last: &&mut Value| {
            let is_whole =
                piece["type"] == "reasoning.encrypted" || last["signature"].as_str().is_some_and(|it| !it.is_empty());
            last["type"] == piece["type"] && last["index"] == piece["index"] && !is_whole
        };
        let Some(block) = self.details.last_mut().filter(continues) else { return self.details.push(piece.clone()) };
        for (field, value) in more {
            match (field.as_str(), value) {
                ("text" | "summary", Value::String(words)) => append(&mut block[field], words),
                (_, Value::Null) => {}
                _ => block[field] = value.clone(),
            }
        }
    }

    /// Servers leave out `index`, reuse it, or send the name late, so a piece is placed by whatever it has.
    fn add_to_call(&mut self, piece: &Value) {
        let given = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let (index, id, name) = (piece["index"].as_u64(), given(&piece["id"]), given(&piece["function"]["name"]));
        let calls = &mut self.calls;
        let fits = |at: &usize| {
            let (call, same_index) = (&calls[*at], index.is_none() || self.indexes[*at] == index);
            let starts_anew = name.is_some() && id.is_none() && !call.name.is_empty() && is_whole(&call.arguments);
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
            self.extras.push(Map::new());
            calls.len() - 1
        });
        // Where Google's chat endpoint puts a call's signature.
        self.extras[at].extend(fields(piece, &["extra_content"]));
        let call = &mut calls[at];
        call.id = id.unwrap_or(std::mem::take(&mut call.id));
        call.name = name.unwrap_or(std::mem::take(&mut call.name));
        match &piece["function"]["arguments"] {
            Value::Null => {}
            Value::String(more) => call.arguments += more,
            whole => call.arguments = whole.to_string(),
        }
    }
}

/// The test of the end comes first, or a server that repeats the name would have every piece parse all before it.
fn is_whole(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && serde_json::from_str::<Map<_, _>>(arguments).is_ok()
}

/// OpenRouter's. With the person's own key, the vendor bills apart.
fn billed(usage: &Value) -> Option<f64> {
    let amount = |usd: &Value| usd.as_f64().filter(|usd| *usd >= 0.0);
    let upstream =
        if usage["is_byok"] == true { amount(&usage["cost_details"]["upstream_inference_cost"])? } else { 0.0 };
    Some(amount(&usage["cost"])? + upstream)
}

fn usage(usage: &Value) -> Usage {
    let input = count(&usage["prompt_tokens"]);
    // xAI counts reasoning in the total only.
    let output = count(&usage["completion_tokens"]).max(count(&usage["total_tokens"]).saturating_sub(input));
    // DeepSeek's and Mistral's names, and that of gateways to Claude.
    let details = &usage["prompt_tokens_details"];
    let read = [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["num_cached_tokens"]];
    let written = [&details["cache_write_tokens"], &usage["cache_creation_input_tokens"]];
    let largest = |counts: &[&Value]| counts.iter().map(|tokens| count(tokens)).max();
    usage_within(input, &json!({ "cached_tokens": largest(&read), "cache_write_tokens": largest(&written) }), output)
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use pando_protocol::model::Reply;

    use super::*;
    use crate::formats::{Format, Past};

    fn frames(deltas: &[Value], finish: &str) -> String {
        let chunks = deltas.iter().map(|delta| json!({ "choices": [{ "delta": delta }] }));
        let usage =
            json!({ "prompt_tokens": 500, "completion_tokens": 7, "prompt_tokens_details": { "cached_tokens": 400 } });
        let last = json!({ "choices": [{ "delta": {}, "finish_reason": finish }], "usage": usage });
        chunks.chain([last]).map(|chunk| format!("data: {chunk}\r\n\r\n")).collect()
    }

    fn reply<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<Reply, ModelError> {
        let events = crate::http::events(futures_util::stream::iter(pieces.into_iter().map(Ok)));
        let draft = read(events, &|_| {}).now_or_never().unwrap()?;
        Ok(draft.into_reply(Format::Chat, "me", 3, Past::Kept, false))
    }

    fn calls(pieces: Value) -> Vec<String> {
        let deltas: Vec<_> = pieces.as_array().unwrap().iter().map(|piece| json!({ "tool_calls": [piece] })).collect();
        let reply = reply([frames(&deltas, "stop").as_bytes()]).unwrap();
        reply.calls.iter().map(|call| format!("{} {} {}", call.id, call.name, call.arguments)).collect()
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
    fn done_does_not_finish_a_partial_call() {
        let call =
            json!({ "tool_calls": [{ "id": "a", "function": { "name": "bash", "arguments": "{\"command\":\"rm" } }] });
        let stream = frames(&[call], "tool_calls");
        let partial = stream.split_inclusive("\r\n\r\n").next().unwrap();
        assert!(reply([partial.as_bytes(), b"data: [DONE]\n\n"]).is_err());
    }
}
