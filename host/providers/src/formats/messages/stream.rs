//! Puts a message together from the events of its blocks.

use std::collections::BTreeMap;

use pando_protocol::model::{Delta, Ending, ModelError, ToolCall};
use serde_json::{Map, Value};

use crate::formats::OnDelta;
use crate::formats::draft::{Draft, Events, Reader, append, count, read_with, words};

#[derive(Default)]
struct Blocks {
    draft: Draft,
    /// By index, each with the JSON of its input so far.
    blocks: BTreeMap<u64, (Value, String)>,
    has_reason: bool,
    has_stopped: bool,
}

pub(crate) async fn read(events: impl Events, on_delta: OnDelta<'_>) -> Result<Draft, ModelError> {
    read_with(Blocks::default(), events, on_delta).await
}

impl Reader for Blocks {
    fn add(&mut self, event: &Value, on_delta: OnDelta) -> Result<(), ModelError> {
        let (index, delta) = (count(&event["index"]), &event["delta"]);
        match words(&event["type"]) {
            "message_start" => self.add_usage(&event["message"]["usage"]),
            "content_block_start" if event["content_block"].is_object() => {
                self.blocks.insert(index, (event["content_block"].clone(), String::new()));
            }
            "content_block_delta" => {
                let Some((block, input)) = self.blocks.get_mut(&index) else { return Ok(()) };
                match words(&delta["type"]) {
                    "text_delta" => {
                        append(&mut block["text"], words(&delta["text"]));
                        on_delta(Delta::Text(words(&delta["text"])));
                    }
                    "thinking_delta" => {
                        append(&mut block["thinking"], words(&delta["thinking"]));
                        on_delta(Delta::Reasoning(words(&delta["thinking"])));
                    }
                    "signature_delta" => block["signature"] = delta["signature"].clone(),
                    "input_json_delta" => *input += words(&delta["partial_json"]),
                    _ => {}
                }
            }
            "message_delta" => {
                self.add_usage(&event["usage"]);
                self.has_reason |= delta["stop_reason"].is_string();
                match words(&delta["stop_reason"]) {
                    "max_tokens" | "model_context_window_exceeded" => self.draft.ending = Ending::CutOff,
                    "refusal" => {
                        self.draft.ending = Ending::Refused;
                        let details = ["category", "explanation"].map(|field| delta["stop_details"][field].as_str());
                        let details: Vec<_> = details.into_iter().flatten().collect();
                        self.draft.details.refusal = (!details.is_empty()).then(|| details.join(": "));
                    }
                    _ => {}
                }
            }
            "message_stop" => self.has_stopped = true,
            _ => {}
        }
        Ok(())
    }

    fn is_finished(&self) -> bool {
        self.has_reason
    }

    fn is_over(&self) -> bool {
        self.has_stopped
    }

    fn into_draft(mut self) -> Draft {
        for (block, input) in self.blocks.into_values() {
            match words(&block["type"]) {
                "text" => self.draft.text(words(&block["text"]), Map::new()),
                "tool_use" => {
                    let whole = || Value::from(block["input"].as_object().cloned().unwrap_or_default()).to_string();
                    let arguments = if input.is_empty() { whole() } else { input };
                    let call =
                        ToolCall { id: words(&block["id"]).into(), name: words(&block["name"]).into(), arguments };
                    self.draft.call(call, Map::new());
                }
                // Cut off before its signature, it would be refused.
                "thinking" if words(&block["signature"]).is_empty() && self.draft.ending != Ending::Finished => {}
                "thinking" | "redacted_thinking" => self.draft.thought(block),
                _ => {}
            }
        }
        self.draft
    }
}

impl Blocks {
    /// Counts are totals so far, and `input_tokens` already leaves out the cache.
    fn add_usage(&mut self, given: &Value) {
        if given["cache_creation"].is_object() {
            self.draft.long_cache_write = Some(count(&given["cache_creation"]["ephemeral_1h_input_tokens"]));
        }
        let usage = &mut self.draft.usage;
        for (field, tokens) in [
            ("input_tokens", &mut usage.fresh),
            ("cache_read_input_tokens", &mut usage.cache_read),
            ("cache_creation_input_tokens", &mut usage.cache_write),
            ("output_tokens", &mut usage.output),
        ] {
            if count(&given[field]) > 0 {
                *tokens = count(&given[field]);
            }
        }
    }
}
