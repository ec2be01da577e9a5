//! One answer, as each format streams it.

use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Chat,
    Messages,
    Responses,
    Gemini,
}

pub(crate) const THOUGHT: &str = "Let me 考える.";
pub(crate) const SIGNATURE: &str = "c2lnbmVk+/==";

#[derive(Clone, Copy, Default)]
pub(crate) enum End {
    #[default]
    Finished,
    CutOff,
    Refused,
}

/// It always opens with signed reasoning, and uses 100 fresh tokens and `more_input`, 400 cached ones and 20 of output.
#[derive(Clone, Default)]
pub(crate) struct Answer {
    pub text: String,
    /// Of the `bash` tool.
    pub commands: Vec<String>,
    pub end: End,
    pub more_input: u64,
}

impl Answer {
    pub(crate) fn stream(&self, format: Format, serial: usize) -> String {
        let call = |(nth, command)| (format!("id_{serial}_{nth}"), json!({ "command": command }));
        let calls: Vec<_> = self.commands.iter().enumerate().map(call).collect();
        let events = match format {
            Format::Chat => self.chat(&calls),
            Format::Messages => self.messages(&calls),
            Format::Responses => self.responses(&calls, serial),
            Format::Gemini => self.gemini(&calls),
        };
        let name = |event: &Value| event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
        events.iter().map(|event| format!("{}data: {event}\n\n", name(event))).collect()
    }

    fn ending<'a>(&self, words: [&'a str; 3]) -> &'a str {
        words[self.end as usize]
    }

    /// As OpenRouter speaks it.
    fn chat(&self, calls: &[(String, Value)]) -> Vec<Value> {
        let detail = |field: &str, value| json!([{ "type": "reasoning.text", "index": 0, field: value }]);
        let mut deltas =
            halves(THOUGHT).map(|it| json!({ "reasoning": it, "reasoning_details": detail("text", it) })).to_vec();
        deltas.push(json!({ "reasoning_details": detail("signature", SIGNATURE) }));
        deltas.extend(halves(&self.text).map(|half| json!({ "content": half })));
        for (index, (id, arguments)) in calls.iter().enumerate() {
            deltas.push(json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": "bash" } }] }));
            let piece = |half| json!({ "tool_calls": [{ "index": index, "function": { "arguments": half } }] });
            deltas.extend(halves(&arguments.to_string()).map(piece));
        }
        let usage = json!({ "prompt_tokens": 500 + self.more_input, "completion_tokens": 20, "prompt_tokens_details": { "cached_tokens": 400 } });
        let reason = self.ending(["stop", "length", "content_filter"]);
        let last = json!({ "choices": [{ "delta": {}, "finish_reason": reason }], "usage": usage });
        deltas.iter().map(|delta| json!({ "choices": [{ "delta": delta }] })).chain([last]).collect()
    }

    fn messages(&self, calls: &[(String, Value)]) -> Vec<Value> {
        let pieces =
            |kind: &str, field: &str, text: &str| halves(text).map(|it| json!({ "type": kind, field: it })).to_vec();
        let mut thinking = pieces("thinking_delta", "thinking", THOUGHT);
        thinking.push(json!({ "type": "signature_delta", "signature": SIGNATURE }));
        let mut blocks = vec![
            (json!({ "type": "thinking", "thinking": "", "signature": "" }), thinking),
            (json!({ "type": "text", "text": "" }), pieces("text_delta", "text", &self.text)),
            (json!({ "type": "redacted_thinking", "data": "opaque" }), vec![]),
        ];
        blocks.extend(calls.iter().map(|(id, arguments)| {
            let block = json!({ "type": "tool_use", "id": id, "name": "bash", "input": {} });
            (block, pieces("input_json_delta", "partial_json", &arguments.to_string()))
        }));
        let usage =
            json!({ "input_tokens": 100 + self.more_input, "cache_read_input_tokens": 400, "output_tokens": 1 });
        let mut events =
            vec![json!({ "type": "message_start", "message": { "usage": usage } }), json!({ "type": "ping" })];
        for (index, (block, deltas)) in blocks.iter().enumerate() {
            events.push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
            events.extend(
                deltas.iter().map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta })),
            );
            events.push(json!({ "type": "content_block_stop", "index": index }));
        }
        let reason = self.ending([if calls.is_empty() { "end_turn" } else { "tool_use" }, "max_tokens", "refusal"]);
        let details =
            (reason == "refusal").then(|| json!({ "type": "refusal", "category": "cyber", "explanation": "No." }));
        let delta = json!({ "stop_reason": reason, "stop_details": details });
        events.push(json!({ "type": "message_delta", "delta": delta, "usage": { "output_tokens": 20 } }));
        events.push(json!({ "type": "message_stop" }));
        events
    }

    fn responses(&self, calls: &[(String, Value)], serial: usize) -> Vec<Value> {
        let summary = json!([{ "type": "summary_text", "text": THOUGHT }]);
        let content = json!([{ "type": "output_text", "text": self.text }]);
        let mut items = vec![
            json!({ "type": "reasoning", "id": format!("rs_{serial}"), "summary": summary, "encrypted_content": SIGNATURE }),
            json!({ "type": "message", "id": format!("msg_{serial}"), "phase": "commentary", "content": content }),
        ];
        items.extend(calls.iter().map(|(id, arguments)| {
            json!({ "type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": "bash", "arguments": arguments.to_string() })
        }));
        let mut events = vec![json!({ "type": "response.reasoning_summary_text.delta", "delta": THOUGHT })];
        events.extend(halves(&self.text).map(|half| json!({ "type": "response.output_text.delta", "delta": half })));
        events.extend(items.iter().map(|item| json!({ "type": "response.output_item.done", "item": item })));
        let usage = json!({ "input_tokens": 500 + self.more_input, "input_tokens_details": { "cached_tokens": 400 }, "output_tokens": 20 });
        let details = json!({ "reason": self.ending(["", "max_output_tokens", "content_filter"]) });
        let kind = self.ending(["response.completed", "response.incomplete", "response.incomplete"]);
        events
            .push(json!({ "type": kind, "response": { "output": [], "usage": usage, "incomplete_details": details } }));
        events
    }

    fn gemini(&self, calls: &[(String, Value)]) -> Vec<Value> {
        let mut parts = vec![json!({ "text": THOUGHT, "thought": true })];
        parts.extend(halves(&self.text).map(|half| json!({ "text": half })));
        parts.extend(
            calls.iter().map(|(_, arguments)| json!({ "functionCall": { "name": "bash", "args": arguments } })),
        );
        match parts.get_mut(3) {
            Some(first_call) => first_call["thoughtSignature"] = SIGNATURE.into(),
            None => parts.push(json!({ "text": "", "thoughtSignature": SIGNATURE })),
        }
        let usage = json!({ "promptTokenCount": 500 + self.more_input, "cachedContentTokenCount": 400, "candidatesTokenCount": 12, "thoughtsTokenCount": 8 });
        let last = json!({ "candidates": [{ "finishReason": self.ending(["STOP", "MAX_TOKENS", "SAFETY"]) }], "usageMetadata": usage });
        parts.iter().map(|part| json!({ "candidates": [{ "content": { "parts": [part] } }] })).chain([last]).collect()
    }
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}
