//! OpenAI's Responses format, with nothing stored on the server.

mod stream;

use pando_protocol::model::{Request, ToolSpec};
use serde_json::{Map, Value, json};

pub(super) use self::stream::read;
use super::turns::{Input, Part, Turn, data_url, with};
use super::{Dialect, Extra, Options};
use crate::effort::OFF;

const LEAST_MAX_TOKENS: u64 = 16;

pub(super) fn body(request: &Request, turns: &[Turn], options: &Options) -> Value {
    let mut body = json!({ "model": options.id, "stream": true, "store": false });
    if let Some(most) = options.max_tokens {
        body["max_output_tokens"] = most.max(LEAST_MAX_TOKENS).into();
    }
    // A model that does not reason refuses these fields.
    if options.facts.reasoning.unwrap_or(!options.id.contains("gpt-4") && !options.id.contains("gpt-3")) {
        body["include"] = json!(["reasoning.encrypted_content"]);
        if let Some(effort) = &options.effort {
            body["reasoning"]["effort"] = effort.as_str().into();
        }
        if options.sends(Extra::ShownReasoning) && options.effort.as_deref() != Some(OFF) {
            body["reasoning"]["summary"] = "auto".into();
        }
    }
    if let Some(key) = options.cache_key(request) {
        body["prompt_cache_key"] = key.into();
    } else if options.has_cache_options() && options.dialect != Dialect::Copilot && options.sends(Extra::CacheOptions) {
        // With no breakpoint of ours, this keeps the request from paying for a write that nothing will read.
        body["prompt_cache_options"] = json!({ "mode": "explicit" });
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool).collect();
    }
    body["instructions"] = request.system.into();
    let items = turns.iter().flat_map(|turn| match turn {
        Turn::User(inputs) => inputs.iter().map(input).collect(),
        Turn::Assistant(parts) => output(parts),
    });
    body["input"] = items.collect();
    body
}

/// Left out, `strict` is on, and makes every optional parameter a required one.
fn tool(tool: &ToolSpec) -> Value {
    let ToolSpec { name, description, parameters } = tool;
    json!({ "type": "function", "name": name, "description": description, "parameters": parameters, "strict": false })
}

fn input(input: &Input) -> Value {
    let images = input
        .images
        .iter()
        .map(|image| json!({ "type": "input_image", "image_url": data_url(image), "detail": "auto" }));
    let content = match input.images {
        [] => json!(input.text),
        _ => images.chain([json!({ "type": "input_text", "text": input.text })]).collect(),
    };
    match &input.answers {
        Some(call) => json!({ "type": "function_call_output", "call_id": call.id, "output": content }),
        None => json!({ "type": "message", "role": "user", "content": content }),
    }
}

fn output(parts: &[Part]) -> Vec<Value> {
    // An item's id ties it to the reasoning before it, and is refused without that.
    let has_reasoning = parts.iter().any(|part| matches!(part, Part::Thought(_)));
    let own = |fields: &Map<String, Value>| -> Map<_, _> {
        fields.clone().into_iter().filter(|(name, _)| has_reasoning || name != "id").collect()
    };
    let item = |part: &Part| match part {
        Part::Thought(item) => item.clone(),
        Part::Text(text, fields) => {
            let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
            with(
                json!({ "type": "message", "role": "assistant", "status": "completed", "content": content }),
                &own(fields),
            )
        }
        Part::Call(call, fields) => {
            let arguments = call.arguments_text();
            with(
                json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments }),
                &own(fields),
            )
        }
    };
    parts.iter().map(item).collect()
}
