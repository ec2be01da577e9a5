//! Single services' own ways, and refusals.

use serde_json::json;

use super::service::{Act, MODELS, Service, chunk, runs};
use super::wire::{Answer, End};
use crate::support::{assert_has, assert_lacks};

fn error_in_stream(code: &str, message: &str) -> Act {
    let error = json!({ "type": "invalid_request_error", "code": code, "message": message });
    Act::Raw(format!(
        "data: {}\n\n",
        json!({ "type": "response.failed", "response": { "error": error }, "error": error })
    ))
}

#[test]
fn deepseek_gets_reasoning_on_every_message_whichever_model_wrote_it() {
    let service = Service::start([runs(&["true"])]);
    let scratch = service.scratch("[Agents.coder]\nReasoningEffort = 'none'");
    scratch.pando(&["--yolo", "-m", "openai.gpt-5.4", "-p", "Go"]).ok();
    for name in ["openai-compatible.deepseek-v4-pro", "deepseek.deepseek-next"] {
        scratch.pando(&["-m", name, "--continue", "-p", "More"]).ok();
    }
    assert_eq!(service.seen().pop().unwrap().body["thinking"]["type"], "disabled");
}

#[test]
fn mistral_gets_its_ids_and_its_thinking_back_as_parts() {
    let thinking = json!({ "type": "thinking", "thinking": [{ "type": "text", "text": "Hm." }] });
    let parts = json!([thinking, { "type": "text", "text": "I look." }]);
    let calls = json!([{ "id": "Ab3dEf9hI", "function": { "name": "ls", "arguments": "{}" } }]);
    let service =
        Service::start([chunk(json!({ "content": parts, "tool_calls": calls }), json!(null)), runs(&["true"])]);
    let said = service.scratch("").pando(&["--yolo", "-m", "mistral.mistral-medium-latest", "-p", "Go"]).ok();
    assert!(said.starts_with("I look.\n"), "{said}");
    let own = &service.seen()[2].body["messages"][2];
    assert_eq!((&own["content"], &own["tool_calls"][0]["id"]), (&parts, &calls[0]["id"]));
}

#[test]
fn a_call_that_the_provider_cannot_parse_is_asked_for_again() {
    let service = Service::start([error_in_stream("tool_use_failed", "Failed to call a function")]);
    assert_eq!(service.scratch("").pando(&["-m", "groq.m", "-p", "Go"]).ok(), "Done.\n");
}

#[test]
fn a_wait_that_is_given_in_words_is_kept() {
    let service = Service::start([error_in_stream("rate_limit_exceeded", "Please try again in 120ms.")]);
    let events = service.scratch("").pando(&["-m", "openai.gpt-5.4", "-f", "jsonl", "-p", "Go"]).ok();
    assert_has(events, r#""wait_seconds":0.12}"#);
}

#[test]
fn a_policy_error_is_neither_tried_again_nor_called_a_bad_key() {
    let flagged =
        Act::Json(403, json!({ "error": { "message": "This model requires moderation, and your input was flagged" } }));
    for (name, act) in [("openai.gpt-5.4", error_in_stream("bio_policy", "Flagged")), ("openrouter.m", flagged)] {
        let service = Service::start([act]);
        let result = service.scratch("").pando(&["-m", name, "--goal", "Go"]).json();
        assert_eq!((&result["status"], &result["stop_reason"]), (&json!("failed"), &json!("refused")));
        assert_lacks(result["error"].to_string(), "key");
        assert_eq!(service.seen().len(), 1);
    }
}

#[test]
fn a_refusal_gives_the_providers_reason() {
    for ((name, _), reason) in MODELS[1..].iter().zip(["(cyber: No.)", "content filter", "(safety)"]) {
        let service = Service::start([Act::Answer(Answer { end: End::Refused, ..Answer::default() })]);
        assert_has(service.scratch("").pando(&["-m", name, "-p", "Go"]).error(), reason);
    }
}

#[test]
fn a_tool_that_a_provider_would_refuse_is_reached_through_the_search() {
    let service = Service::start([]);
    let tool =
        |name, properties| json!({ "name": name, "inputSchema": { "type": "object", "properties": properties } });
    let tools = [
        tool("fine", json!({ "a.b-c": { "exclusiveMinimum": 0 } })),
        tool("odd_name", json!({ "filter[name]": { "type": "string" } })),
        tool("old_draft", json!({ "size": { "minimum": 0, "exclusiveMinimum": true } })),
    ];
    let scratch = service
        .scratch("[ToolDiscovery]\nMode = 'off'\n[MCPServers.s]\nCommand = 'server'\nEnv = ['TOOLS=../tools.json']");
    scratch.write("../tools.json", json!({ "tools": tools }).to_string());
    scratch.program("server", crate::discovery::SERVER);
    scratch.pando(&["-m", "anthropic.claude-sonnet-4-6", "-p", "Go"]).ok();
    let sent = service.seen()[0].body["tools"].to_string();
    assert!(sent.contains("s_fine") && sent.contains("tool_search") && !sent.contains("s_old_draft"), "{sent}");
    assert_has(scratch.pando(&["tools", "odd", "name"]).ok(), "held back");
}
