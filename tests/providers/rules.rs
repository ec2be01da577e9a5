//! What the real services refuse.

use std::collections::HashSet;

use serde_json::Value;

use super::wire::{Format, SIGNATURE, THOUGHT};

type Verdict = Result<(), &'static str>;

pub(super) fn check(format: Format, body: &Value) -> Verdict {
    require(body.to_string().matches("cache_control\"").count() <= 4, "at most 4 blocks with cache_control")?;
    match format {
        Format::Chat => chat(body),
        Format::Messages => messages(body),
        Format::Responses => responses(body),
        Format::Gemini => gemini(body),
    }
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
    let (mut open, mut seen) = (Vec::new(), HashSet::new());
    for (at, message) in list(&body["messages"]).iter().enumerate() {
        let blocks = &message["content"];
        require(message["role"] == ["user", "assistant"][at % 2], "roles must alternate")?;
        require(!list(blocks).is_empty(), "empty content")?;
        require(of_type(blocks, "text").all(|it| !it["text"].as_str().unwrap().trim().is_empty()), "blank text")?;
        let leading = list(blocks).iter().take_while(|block| block["type"] == "tool_result");
        require(leading.map(|result| &result["tool_use_id"]).eq(open), "a call without its result")?;
        let is_intact = |block: &Value| block["thinking"] == THOUGHT && block["signature"] == SIGNATURE;
        require(of_type(blocks, "thinking").all(is_intact), "Invalid `signature` in `thinking` block")?;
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
