//! OpenAI's chat completions format, which most servers speak.

mod stream;

use pando_protocol::model::{Image, Request};
use serde_json::{Map, Value, json};

use self::stream::REASONING_FIELDS;
pub(super) use self::stream::read;
use super::turns::{self, Input, Part, Turn, data_url, with};
use super::{Dialect, Format, Options};
use crate::effort::OFF;

/// Stands for a turn of the model's between a result and a message, which strict chat templates demand.
const FILLER: &str = "…";
/// These have no such template.
const LENIENT: [&str; 4] = ["claude", "gpt-", "gemini", "grok"];

pub(super) fn body(request: &Request, turns: &[Turn], options: &Options) -> Value {
    let mut body = json!({ "model": options.id, "stream": true });
    if options.dialect != Dialect::Mistral {
        body["stream_options"] = json!({ "include_usage": true });
    } else if let Some(key) = options.cache_key(request) {
        body["prompt_cache_key"] = key.into();
    }
    if let Some(most) = options.max_tokens {
        body[if options.dialect == Dialect::Azure { "max_completion_tokens" } else { "max_tokens" }] = most.into();
    }
    match &options.effort {
        Some(effort) if options.dialect == Dialect::OpenRouter => body["reasoning"] = json!({ "effort": effort }),
        Some(effort) if options.dialect == Dialect::DeepSeek && effort == OFF => {
            body["thinking"] = json!({ "type": "disabled" })
        }
        Some(effort) => body["reasoning_effort"] = effort.as_str().into(),
        None => {}
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(|tool| json!({ "type": "function", "function": tool })).collect();
    }
    let mut messages = vec![json!({ "role": "system", "content": request.system })];
    let (breakpoints, mut marked) = (turns::breakpoints(turns), vec![0]);
    for (at, turn) in turns.iter().enumerate() {
        match turn {
            Turn::User(inputs) => {
                let (results, words) = user(inputs);
                let is_strict = !LENIENT.iter().any(|family| options.id.contains(family));
                let needs_filler = is_strict && !results.is_empty() && words.is_some();
                let filler = needs_filler.then(|| assistant(&[Part::Text(FILLER, Map::new())], options));
                messages.extend(results.into_iter().chain(filler).chain(words));
            }
            Turn::Assistant(parts) => messages.push(assistant(parts, options)),
        }
        marked.extend(breakpoints.contains(&at).then_some(messages.len() - 1));
    }
    if let Some(mark) = options.cache_mark(request, Format::Chat) {
        add_marks(&mut messages, &marked, &mark, options.dialect);
    }
    body["messages"] = messages.into();
    body
}

/// Copilot has its own field for a cache mark. Other gateways take it in a part of the content.
fn add_marks(messages: &mut [Value], marked: &[usize], mark: &Value, dialect: Dialect) {
    for (at, message) in messages.iter_mut().enumerate() {
        // Every message takes the shape that can hold a mark, so that none changes when the marks move on.
        if dialect != Dialect::Copilot && message["role"] != "assistant" && message["content"].is_string() {
            message["content"] = json!([{ "type": "text", "text": message["content"].take() }]);
        }
        match (dialect, message["content"].as_array_mut().and_then(|parts| parts.last_mut())) {
            _ if !marked.contains(&at) => {}
            (Dialect::Copilot, _) => message["copilot_cache_control"] = mark.clone(),
            (_, Some(last)) => last["cache_control"] = mark.clone(),
            (_, None) => {}
        }
    }
}

/// The results, and one message for all else. A tool's message cannot hold images, so they go in that one.
fn user(inputs: &[Input]) -> (Vec<Value>, Option<Value>) {
    let (mut results, mut texts, mut images) = (Vec::new(), Vec::new(), Vec::new());
    for input in inputs {
        match &input.answers {
            Some(call) => {
                results.push(json!({ "role": "tool", "tool_call_id": call.id, "content": input.text }));
                texts.extend((!input.images.is_empty()).then(|| format!("From the call {}:", call.id)));
            }
            None => texts.extend((!input.text.is_empty()).then(|| input.text.to_string())),
        }
        images.extend_from_slice(input.images);
    }
    (results, (!texts.is_empty() || !images.is_empty()).then(|| said(&texts.join("\n\n"), &images)))
}

fn said(text: &str, images: &[Image]) -> Value {
    if images.is_empty() {
        return json!({ "role": "user", "content": text });
    }
    let images = images.iter().map(|image| json!({ "type": "image_url", "image_url": { "url": data_url(image) } }));
    let text = (!text.is_empty()).then(|| json!({ "type": "text", "text": text }));
    json!({ "role": "user", "content": images.chain(text).collect::<Value>() })
}

fn assistant(parts: &[Part], options: &Options) -> Value {
    let (mut message, mut text, mut calls) = (json!({ "role": "assistant" }), String::new(), Vec::new());
    for part in parts {
        match part {
            Part::Thought(Value::Object(fields)) => message = with(message, fields),
            Part::Thought(_) => {}
            Part::Text(words, _) => text += words,
            Part::Call(call, fields) => {
                let function = json!({ "name": call.name, "arguments": call.arguments_text() });
                calls.push(with(json!({ "id": call.id, "type": "function", "function": function }), fields));
            }
        }
    }
    // Reasoning that came as parts of the content goes back so, before the text.
    message["content"] = match message["content"].take() {
        Value::Array(thoughts) => {
            thoughts.into_iter().chain((!text.is_empty()).then(|| json!({ "type": "text", "text": text }))).collect()
        }
        _ => text.into(),
    };
    let wanted_field = options
        .facts
        .reasoning_field
        .as_deref()
        .filter(|field| REASONING_FIELDS.contains(field) && options.dialect != Dialect::Mistral);
    let wanted_field = wanted_field.or((options.dialect == Dialect::DeepSeek).then_some(REASONING_FIELDS[0]));
    if let Some(field) = wanted_field.filter(|field| message[*field].is_null()) {
        message[field] = "".into();
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}
