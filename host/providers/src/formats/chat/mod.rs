//! OpenAI's chat completions format, which most servers speak.

mod stream;

use pando_protocol::model::{Image, Request};
use serde_json::{Value, json};

pub(super) use self::stream::read;
use super::turns::{self, Input, Part, Turn, data_url, with};
use super::{Dialect, Options};

pub(super) fn body(request: &Request, turns: &[Turn], options: &Options) -> Value {
    let mut body = json!({ "model": options.id, "stream": true, "stream_options": { "include_usage": true } });
    if let Some(most) = options.max_tokens {
        body[if options.dialect == Dialect::Azure { "max_completion_tokens" } else { "max_tokens" }] = most.into();
    }
    match &options.effort {
        Some(effort) if options.dialect == Dialect::OpenRouter => body["reasoning"] = json!({ "effort": effort }),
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
            Turn::User(inputs) => messages.extend(user(inputs)),
            Turn::Assistant(parts) => messages.push(assistant(parts)),
        }
        marked.extend(breakpoints.contains(&at).then_some(messages.len() - 1));
    }
    if options.id.contains("claude") && options.cache_key(request).is_some() {
        mark(&mut messages, &marked, options.dialect);
    }
    body["messages"] = messages.into();
    body
}

/// Claude caches only up to a breakpoint, and each gateway has its own field for one.
fn mark(messages: &mut [Value], marked: &[usize], dialect: Dialect) {
    for (at, message) in messages.iter_mut().enumerate() {
        let mark = marked.contains(&at).then(|| json!({ "type": "ephemeral" }));
        // Every message takes the shape that can hold a mark, so that none changes when the marks move on.
        if dialect == Dialect::OpenRouter && message["role"] != "assistant" && message["content"].is_string() {
            message["content"] = json!([{ "type": "text", "text": message["content"].take() }]);
        }
        match (mark, dialect, message["content"].as_array_mut().and_then(|parts| parts.last_mut())) {
            (Some(mark), Dialect::OpenRouter, Some(last)) => last["cache_control"] = mark,
            (Some(mark), Dialect::Copilot, _) => message["copilot_cache_control"] = mark,
            _ => {}
        }
    }
}

/// A tool's message cannot hold images, so they follow the last result in a message of the user's.
fn user(inputs: &[Input]) -> Vec<Value> {
    let results = inputs.iter().filter_map(|input| Some((input, input.answers.as_ref()?)));
    let texts =
        results.clone().map(|(input, call)| json!({ "role": "tool", "tool_call_id": call.id, "content": input.text }));
    let images = results
        .filter(|(input, _)| !input.images.is_empty())
        .map(|(input, call)| said(&format!("From the call {}:", call.id), input.images));
    // Strict chat templates take only one message of the user's in a row.
    let spoken: Vec<_> = inputs.iter().filter(|input| input.answers.is_none()).collect();
    let text = spoken.iter().map(|input| &*input.text).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n");
    let shown: Vec<_> = spoken.iter().flat_map(|input| input.images).cloned().collect();
    let words = (!spoken.is_empty()).then(|| said(&text, &shown));
    texts.chain(images).chain(words).collect()
}

fn said(text: &str, images: &[Image]) -> Value {
    if images.is_empty() {
        return json!({ "role": "user", "content": text });
    }
    let images = images.iter().map(|image| json!({ "type": "image_url", "image_url": { "url": data_url(image) } }));
    let text = (!text.is_empty()).then(|| json!({ "type": "text", "text": text }));
    json!({ "role": "user", "content": images.chain(text).collect::<Value>() })
}

fn assistant(parts: &[Part]) -> Value {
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
    message["content"] = text.into();
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}
