//! Puts a response together from its finished items. Deltas are only shown.

use pando_protocol::model::{Delta, Ending, ModelError, ToolCall};
use serde_json::{Value, json};

use crate::failure::classify;
use crate::formats::OnDelta;
use crate::formats::draft::{Draft, Events, Reader, count, fields, items, read_with, usage_within, words};

#[derive(Default)]
struct Items {
    draft: Draft,
    done: Vec<Value>,
    is_finished: bool,
}

pub(crate) async fn read(events: impl Events, on_delta: OnDelta<'_>) -> Result<Draft, ModelError> {
    read_with(Items::default(), events, on_delta).await
}

impl Reader for Items {
    fn add(&mut self, event: &Value, on_delta: OnDelta) -> Result<(), ModelError> {
        let response = &event["response"];
        match words(&event["type"]).trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => on_delta(Delta::Text(words(&event["delta"]))),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                on_delta(Delta::Reasoning(words(&event["delta"])))
            }
            "output_item.done" => self.done.push(event["item"].clone()),
            "failed" => return Err(classify(None, &json!({ "error": response["error"] }).to_string())),
            kind @ ("completed" | "incomplete") => {
                self.is_finished = true;
                // An item that was cut off may have had no event of its own.
                if items(&response["output"]).count() > self.done.len() {
                    self.done = items(&response["output"]).cloned().collect();
                }
                let usage = &response["usage"];
                let (input, output) = (count(&usage["input_tokens"]), count(&usage["output_tokens"]));
                self.draft.usage = usage_within(input, &usage["input_tokens_details"], output);
                if response["incomplete_details"]["reason"] == "content_filter" {
                    self.draft.ending = Ending::Refused;
                    self.draft.details.refusal = Some("the content filter stopped it".to_owned());
                } else if kind == "incomplete" || response["status"] == "incomplete" {
                    self.draft.ending = Ending::CutOff;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn is_finished(&self) -> bool {
        self.is_finished
    }

    fn is_over(&self) -> bool {
        self.is_finished
    }

    fn into_draft(self) -> Draft {
        let mut draft = self.draft;
        for item in &self.done {
            match words(&item["type"]) {
                // With neither, it only points to what the server did not store.
                "reasoning" if item["encrypted_content"].is_string() || items(&item["content"]).count() > 0 => {
                    draft.thought(fields(item, &["type", "id", "summary", "content", "encrypted_content"]).into());
                }
                "message" => {
                    if items(&item["content"]).any(|part| part["type"] == "refusal") {
                        draft.ending = Ending::Refused;
                    }
                    let parts = items(&item["content"]).flat_map(|part| [&part["text"], &part["refusal"]]);
                    draft.text(&parts.map(words).collect::<String>(), fields(item, &["id", "phase"]));
                }
                "function_call" => {
                    let [id, name, arguments] =
                        ["call_id", "name", "arguments"].map(|field| words(&item[field]).into());
                    draft.call(ToolCall { id, name, arguments }, fields(item, &["id"]));
                }
                _ => {}
            }
        }
        draft
    }
}
