//! Puts a reply together from its parts.

use pando_ledger::Usage;
use pando_protocol::model::{Delta, Ending, ModelError, ModelErrorKind, ToolCall};
use serde_json::Value;

use super::SIGNATURE;
use crate::formats::OnDelta;
use crate::formats::draft::{Draft, Events, Reader, count, fields, items, read_with, words};

#[derive(Default)]
struct Parts {
    draft: Draft,
    is_finished: bool,
}

pub(crate) async fn read(events: impl Events, on_delta: OnDelta<'_>) -> Result<Draft, ModelError> {
    read_with(Parts::default(), events, on_delta).await
}

impl Reader for Parts {
    fn add(&mut self, chunk: &Value, on_delta: OnDelta) -> Result<(), ModelError> {
        let candidate = &chunk["candidates"][0];
        items(&candidate["content"]["parts"]).for_each(|part| self.add_part(part, on_delta));
        if chunk["usageMetadata"]["promptTokenCount"].is_number() {
            self.draft.usage = usage(&chunk["usageMetadata"]);
        }
        self.draft.ending = match words(&candidate["finishReason"]) {
            _ if chunk["promptFeedback"]["blockReason"].is_string() => Ending::Refused,
            "" | "FINISH_REASON_UNSPECIFIED" => return Ok(()),
            "STOP" => Ending::Finished,
            "MAX_TOKENS" | "CONTINUATION" => Ending::CutOff,
            // A retry usually succeeds.
            reason @ ("MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" | "OTHER") => {
                return Err(ModelError::new(ModelErrorKind::Malformed, format!("the model's reply failed ({reason})")));
            }
            "MISSING_THOUGHT_SIGNATURE" => {
                return Err(ModelError::new(ModelErrorKind::Rejected, "the provider misses a thought signature"));
            }
            _ => Ending::Refused,
        };
        if self.draft.ending == Ending::Refused {
            let reason = chunk["promptFeedback"]["blockReason"].as_str().or(candidate["finishReason"].as_str());
            self.draft.details.refusal = reason.map(str::to_lowercase);
        }
        self.is_finished = true;
        Ok(())
    }

    fn is_finished(&self) -> bool {
        self.is_finished
    }

    fn into_draft(self) -> Draft {
        self.draft
    }
}

impl Parts {
    fn add_part(&mut self, part: &Value, on_delta: OnDelta) {
        let (text, call, signature) = (words(&part["text"]), &part["functionCall"], fields(part, &[SIGNATURE]));
        if call.is_object() {
            let arguments = Value::from(call["args"].as_object().cloned().unwrap_or_default()).to_string();
            let call = ToolCall { id: words(&call["id"]).into(), name: words(&call["name"]).into(), arguments };
            self.draft.call(call, signature);
        } else if part["thought"] == true {
            on_delta(Delta::Reasoning(text));
            // Unsigned, it is only a summary for the person.
            if !signature.is_empty() {
                self.draft.thought(part.clone());
            }
        } else {
            if !text.is_empty() {
                on_delta(Delta::Text(text));
            }
            self.draft.text(text, signature);
        }
    }
}

/// The prompt's count includes the cache, and the candidates' leaves out thinking.
fn usage(usage: &Value) -> Usage {
    let cache_read = count(&usage["cachedContentTokenCount"]);
    Usage {
        fresh: count(&usage["promptTokenCount"]).saturating_sub(cache_read),
        cache_read,
        cache_write: 0,
        output: count(&usage["candidatesTokenCount"]) + count(&usage["thoughtsTokenCount"]),
    }
}
