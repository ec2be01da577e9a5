//! What the real services refuse.

use std::collections::HashSet;

use serde_json::Value;

use super::wire::{Format, SIGNATURE, THOUGHT};

type Verdict = Result<(), &'static str>;

/// Its thinking holds only while everything before it is unchanged.
pub(super) const BINDING_MODEL: &str = "claude-sonnet-5-6";

/// Of thinking that follows the first `count` messages of this request.
pub(super) fn signature(body: &Value, count: usize) -> String {
    if body["model"] != BINDING_MODEL || body["system"].is_null() {
        return SIGNATURE.to_owned();
    }
    let messages: Vec<_> = list(&body["messages"]).iter().take(count).collect();
    let prefix = serde_json::json!([body["system"], body["tools"], messages]).to_string();
    let unmarked = regex::Regex::new(r#","cache_control":\{[^}]*\}"#).unwrap().replace_all(&prefix, "");
    format!("{SIGNATURE}{}", pando_base::hash(unmarked.as_bytes()))
}

pub(super) fn check(format: Format, path: &str, body: &Value) -> Verdict {
    efforts(path, body)?;
    require(body.to_string().matches("cache_control\"").count() <= 4, "at most 4 blocks with cache_control")?;
    match format {
        Format::Chat => chat(body),
        Format::Messages => messages(body),
        Format::Responses => responses(body),
        Format::Gemini => gemini(body),
    }
}

fn efforts(path: &str, body: &Value) -> Verdict {
    let lacks = |level: &Value, missing: &[&str]| missing.iter().any(|missing| level == missing);
    let thinking = &body["generationConfig"]["thinkingConfig"];
    let is_refused = match body["model"].as_str().unwrap_or(path) {
        "gpt-6.2-sol" => lacks(&body["reasoning"]["effort"], &["none", "minimal"]),
        BINDING_MODEL => {
            body["thinking"]["type"] == "disabled" || lacks(&body["output_config"]["effort"], &["none", "minimal"])
        }
        model if model.contains("gemini-3.8-flash") => {
            lacks(&thinking["thinkingLevel"], &["NONE", "MINIMAL", "XHIGH", "MAX"]) || thinking["thinkingBudget"] == 0
        }
        _ => false,
    };
    require(!is_refused, "the model has no such effort")
}

/// The ways of the services and chat templates that the model's name stands for.
fn chat_dialects(body: &Value) -> Verdict {
    let (model, messages) = (body["model"].as_str().unwrap_or_default(), list(&body["messages"]));
    require(!model.starts_with("gpt-5.6") || body["tools"].is_null(), "this model takes tools only in /responses")?;
    if model.starts_with("deepseek") {
        let has_reasoning =
            |message: &Value| message["role"] != "assistant" || message["reasoning_content"].is_string();
        require(messages.iter().all(has_reasoning), "`reasoning_content` must be passed back")?;
    }
    if model.starts_with("mistral") {
        let ids = messages.iter().filter_map(|message| message["tool_call_id"].as_str());
        require(
            ids.into_iter().all(|id| id.len() == 9 && id.chars().all(char::is_alphanumeric)),
            "an id of the wrong pattern",
        )?;
        require(body["stream_options"].is_null(), "extra inputs are not permitted")?;
    }
    let spoken = messages.iter().skip(1).filter(|message| message["role"] != "tool" && message["tool_calls"].is_null());
    let alternates = spoken.enumerate().all(|(at, message)| message["role"] == ["user", "assistant"][at % 2]);
    require(alternates || !model.starts_with("mistral") && model != "strict", "roles must alternate")
}

fn require(holds: bool, rule: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(rule) }
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn of_type<'a>(items: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    list(items).iter().filter(move |item| item["type"] == kind)
}

fn is_object(arguments: &Value) -> bool {
    serde_json::from_str::<Value>(arguments.as_str().unwrap_or_default()).is_ok_and(|it| it.is_object())
}

fn chat(body: &Value) -> Verdict {
    chat_dialects(body)?;
    let mut open = Vec::new();
    for message in list(&body["messages"]) {
        if message["role"] == "tool" {
            require(open.pop() == Some(&message["tool_call_id"]), "a result without its call")?;
            require(of_type(&message["content"], "image_url").count() == 0, "an image in a tool message")?;
            continue;
        }
        let calls = list(&message["tool_calls"]);
        require(open.is_empty(), "a call without its result")?;
        require(message["content"] != "" || !calls.is_empty(), "an empty message")?;
        require(calls.iter().all(|call| is_object(&call["function"]["arguments"])), "malformed arguments")?;
        let is_intact = |detail: &Value| detail["text"] == THOUGHT && detail["signature"] == SIGNATURE;
        require(list(&message["reasoning_details"]).iter().all(is_intact), "invalid signature")?;
        open.extend(calls.iter().rev().map(|call| &call["id"]));
    }
    require(open.is_empty(), "a call without its result")
}

fn messages(body: &Value) -> Verdict {
    require(body["max_tokens"].as_u64() > body["thinking"]["budget_tokens"].as_u64(), "max_tokens is too low")?;
    let is_plain =
        |name: &String| name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    let properties = list(&body["tools"]).iter().filter_map(|tool| tool["input_schema"]["properties"].as_object());
    let is_valid = |(name, schema): (&String, &Value)| is_plain(name) && !schema["exclusiveMinimum"].is_boolean();
    require(properties.flatten().all(is_valid), "a tool's schema is invalid")?;
    let (mut open, mut seen) = (Vec::new(), HashSet::new());
    for (at, message) in list(&body["messages"]).iter().enumerate() {
        let blocks = &message["content"];
        require(message["role"] == ["user", "assistant"][at % 2], "roles must alternate")?;
        require(!list(blocks).is_empty(), "empty content")?;
        require(of_type(blocks, "text").all(|it| !it["text"].as_str().unwrap().trim().is_empty()), "blank text")?;
        let leading = list(blocks).iter().take_while(|block| block["type"] == "tool_result");
        require(leading.map(|result| &result["tool_use_id"]).eq(open), "a call without its result")?;
        let is_intact =
            |block: &Value| block["thinking"] == THOUGHT && block["signature"].as_str().unwrap().starts_with(SIGNATURE);
        require(of_type(blocks, "thinking").all(is_intact), "Invalid `signature` in `thinking` block")?;
        require(
            of_type(blocks, "thinking").all(|block| block["signature"] == signature(body, at)),
            "Invalid `signature` in `thinking` block. The block is bound to a different conversation",
        )?;
        require(list(blocks).last().unwrap()["type"] != "thinking", "the final block cannot be thinking")?;
        for call in of_type(blocks, "tool_use") {
            let id = call["id"].as_str().unwrap();
            require(id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)), "an id of the wrong pattern")?;
            require(seen.insert(id) && call["input"].is_object(), "a repeated id, or malformed input")?;
        }
        open = of_type(blocks, "tool_use").map(|call| &call["id"]).collect();
    }
    require(open.is_empty(), "a call without its result")
}

fn responses(body: &Value) -> Verdict {
    let input = &body["input"];
    let ids = |kind| of_type(input, kind).map(|item| &item["call_id"]);
    require(body["store"] == false, "the test stores nothing")?;
    require(ids("function_call").eq(ids("function_call_output")), "a call without its result")?;
    require(ids("function_call").all(|id| id.as_str().unwrap().len() <= 64), "an id is too long")?;
    require(of_type(input, "function_call").all(|call| is_object(&call["arguments"])), "malformed arguments")?;
    let is_intact = |item: &Value| item["encrypted_content"] == SIGNATURE && item["summary"].is_array();
    require(of_type(input, "reasoning").all(is_intact), "The encrypted content could not be verified")?;
    let is_tied = |pair: &[Value]| pair[0]["type"] != "reasoning" || pair[1]["id"].is_string();
    require(list(input).windows(2).all(is_tied), "reasoning without its following item")
}

fn gemini(body: &Value) -> Verdict {
    let mut open = Vec::new();
    for (at, content) in list(&body["contents"]).iter().enumerate() {
        let parts = list(&content["parts"]);
        let with = |field: &'static str| parts.iter().filter(move |part| !part[field].is_null());
        require(content["role"] == ["user", "model"][at % 2] && !parts.is_empty(), "roles must alternate")?;
        require(
            with("functionResponse").map(|it| &it["functionResponse"]["name"]).eq(open),
            "a call without its result",
        )?;
        let is_valid = |part: &Value| {
            [SIGNATURE, "skip_thought_signature_validator"].iter().any(|it| part["thoughtSignature"] == *it)
        };
        require(
            with("thoughtSignature").chain(with("functionCall").take(1)).all(is_valid),
            "Corrupted thought signature",
        )?;
        require(with("functionCall").all(|part| part["functionCall"]["args"].is_object()), "malformed arguments")?;
        open = with("functionCall").map(|part| &part["functionCall"]["name"]).collect();
    }
    require(open.is_empty(), "a call without its result")
}
