//! Anthropic's Messages format.

mod stream;

use pando_protocol::model::{Request, ToolSpec};
use serde_json::{Value, json};

pub(super) use self::stream::read;
use super::turns::{self, Input, Part, Turn};
use super::{Dialect, Extra, Format, Options, thinking_budget};
use crate::effort::{FIRST_CLAUDE_THAT_THINKS_UNASKED, OFF};
use crate::facts::version;

/// The format needs a limit. Every current model allows this one.
const USUAL_MAX_TOKENS: u64 = 32_000;
const LEAST_BUDGET: u64 = 1024;
const FIRST_ADAPTIVE: (u8, u8) = (4, 6);

pub(super) fn body(request: &Request, turns: &[Turn], options: &Options) -> Value {
    let max_tokens = options.max_tokens.unwrap_or(USUAL_MAX_TOKENS).min(options.facts.max_output.unwrap_or(u64::MAX));
    let mut body = match options.dialect {
        // The model is in the path.
        Dialect::Vertex => {
            json!({ "anthropic_version": "vertex-2023-10-16", "stream": true, "max_tokens": max_tokens })
        }
        _ => json!({ "model": options.id, "stream": true, "max_tokens": max_tokens }),
    };
    let version = version(&options.id, "claude");
    let thinks_unasked = version >= FIRST_CLAUDE_THAT_THINKS_UNASKED;
    let mut adaptive = json!({ "type": "adaptive" });
    if options.sends(Extra::ShownReasoning) {
        adaptive["display"] = "summarized".into();
    }
    match options.effort.as_deref() {
        None if thinks_unasked => body["thinking"] = adaptive,
        Some(OFF) if thinks_unasked => body["thinking"] = json!({ "type": "disabled" }),
        None | Some(OFF) => {}
        Some(effort) if version >= FIRST_ADAPTIVE => {
            body["thinking"] = adaptive;
            body["output_config"] = json!({ "effort": effort });
        }
        Some(effort) if max_tokens > LEAST_BUDGET => {
            let budget = thinking_budget(effort).min(max_tokens / 2).max(LEAST_BUDGET);
            body["thinking"] = json!({ "type": "enabled", "budget_tokens": budget });
        }
        Some(_) => {}
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool).collect();
    }
    let mark = options.cache_mark(request, Format::Messages);
    if let Some(system) = text(request.system) {
        // Tools come before it, so this breakpoint holds them too, and outlives masking and compaction.
        body["system"] = marked(vec![system], mark.as_ref());
    }
    let breakpoints = turns::breakpoints(turns);
    let message = |(at, turn): (usize, &Turn)| match turn {
        Turn::User(inputs) => {
            let blocks = inputs.iter().flat_map(input).collect();
            json!({ "role": "user", "content": marked(blocks, mark.as_ref().filter(|_| breakpoints.contains(&at))) })
        }
        Turn::Assistant(parts) => json!({ "role": "assistant", "content": parts.iter().map(part).collect::<Value>() }),
    };
    body["messages"] = turns.iter().enumerate().map(message).collect();
    body
}

fn marked(mut blocks: Vec<Value>, mark: Option<&Value>) -> Value {
    if let Some((last, mark)) = blocks.last_mut().zip(mark) {
        last["cache_control"] = mark.clone();
    }
    blocks.into()
}

fn tool(tool: &ToolSpec) -> Value {
    json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters })
}

/// A blank block is refused.
fn text(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }))
}

fn input(input: &Input) -> Vec<Value> {
    let images = input.images.iter().map(|image| {
        json!({ "type": "image", "source": { "type": "base64", "media_type": image.media_type, "data": image.base64 } })
    });
    let blocks: Vec<_> = images.chain(text(&input.text)).collect();
    let Some(call) = &input.answers else { return blocks };
    let mut result = json!({ "type": "tool_result", "tool_use_id": call.id });
    if !blocks.is_empty() {
        result["content"] = blocks.into();
        if call.failed {
            result["is_error"] = true.into();
        }
    }
    vec![result]
}

fn part(part: &Part) -> Value {
    match part {
        Part::Thought(block) => block.clone(),
        Part::Text(text, _) => json!({ "type": "text", "text": text }),
        Part::Call(call, _) => {
            json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments() })
        }
    }
}
