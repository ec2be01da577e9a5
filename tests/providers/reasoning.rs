//! Effort, showing reasoning, and keeping it where the provider binds it to the conversation.

use serde_json::{Value, json};

use super::rules::{BINDING_MODEL, list};
use super::service::{Act, Seen, Service, fails, runs, says};
use crate::support::{assert_has, assert_lacks};

#[test]
fn every_level_is_sent_as_one_that_the_model_has() {
    for name in ["openai.gpt-6.2-sol", "gemini.gemini-3.8-flash", "anthropic.claude-sonnet-5-6"] {
        for level in ["none", "minimal", "max"] {
            let service = Service::start([]);
            let ran = service
                .scratch(&format!("[Agents.coder]\nReasoningEffort = '{level}'"))
                .pando(&["-m", name, "-p", "Go"]);
            let sent = service.seen()[0].text.to_lowercase();
            if level != "max" {
                assert_has(sent, r#":"low""#);
                assert_has(&ran.err, r#"so it runs at "low""#);
            }
            ran.ok();
        }
    }
}

#[test]
fn reasoning_is_asked_to_be_shown() {
    for (name, field, value) in [
        ("openai.gpt-6.2-sol", "/reasoning/summary", json!("auto")),
        ("anthropic.claude-sonnet-5-6", "/thinking", json!({ "type": "adaptive", "display": "summarized" })),
        ("anthropic.claude-sonnet-4-6", "/thinking", Value::Null),
        ("gemini.gemini-3.8-flash", "/generationConfig/thinkingConfig/includeThoughts", json!(true)),
    ] {
        let service = Service::start([]);
        service.scratch("").pando(&["-m", name, "-p", "Go"]).ok();
        assert_eq!(service.seen()[0].body.pointer(field).unwrap_or(&Value::Null), &value, "{name}");
    }
}

#[test]
fn an_account_that_may_not_have_summaries_goes_on_without() {
    let refusal = fails(400, "Your organization must be verified to generate reasoning summaries.");
    let service = Service::start([refusal, runs(&["true"])]);
    service.scratch("").pando(&["--yolo", "-m", "openai.gpt-6.2-sol", "-p", "Go"]).ok();
    let has_summary: Vec<_> = service.seen().iter().map(|it| it.body["reasoning"]["summary"].is_string()).collect();
    assert_eq!(has_summary, [true, false, false]);
}

/// Steps in which each run of a command makes its earlier output needless.
fn reruns() -> Vec<Act> {
    let rerun = runs(&["cat /proc/sys/kernel/random/uuid; head -c 9000 /dev/urandom | base64"]);
    [runs(&["true"])].into_iter().chain(std::iter::repeat_n(rerun, 14)).collect()
}

fn thoughts(request: &Seen) -> usize {
    let blocks = list(&request.body["messages"]).iter().flat_map(|message| list(&message["content"]));
    blocks.filter(|block| block["type"] == "thinking").count()
}

#[test]
fn nothing_is_masked_to_save_tokens_where_that_costs_reasoning() {
    for (id, masks) in [("claude-sonnet-4-6", true), (BINDING_MODEL, false)] {
        let service = Service::start(reruns());
        service.scratch("").pando(&["--yolo", "-m", &format!("anthropic.{id}"), "-p", "Go"]).ok();
        let last = service.seen().pop().unwrap();
        assert_eq!((last.text.contains("[old result cut"), thoughts(&last)), (masks, 15), "{id}");
    }
}

#[test]
fn a_full_window_masks_says_so_and_keeps_the_reasoning_that_still_holds() {
    let steps = [reruns(), vec![runs(&["true"]).after_input(110_000), runs(&["true"]), says("So")]].concat();
    let (service, name) = (Service::start(steps), format!("anthropic.{BINDING_MODEL}"));
    let scratch = service.scratch("");
    let ran = scratch.pando(&["--yolo", "-m", &name, "-p", "Go"]);
    assert_has(&ran.err, "old results were masked; anthropic.claude-sonnet-5-6 loses the reasoning that followed them");
    assert_lacks(&ran.err, "refused");
    scratch.pando(&["-m", &name, "--continue", "-p", "More"]).ok();
    let counts: Vec<_> = service.seen().iter().skip(15).map(thoughts).collect();
    assert_eq!(counts, [15, 2, 3, 4], "the two before the first mask stay, and so do the new ones, after a resume too");
}

#[test]
fn a_summary_leaves_no_reasoning_that_the_provider_would_refuse() {
    let steps =
        [runs(&["seq 300"]), runs(&["seq 400"]), runs(&["true"]), fails(400, "prompt is too long"), says("Summary")];
    let service = Service::start(steps);
    let ran = service.scratch("").pando(&["--yolo", "-m", &format!("anthropic.{BINDING_MODEL}"), "-p", "Go"]);
    assert_has(&ran.err, "older messages were summarised");
    let last = service.seen().pop().unwrap();
    assert!(last.text.contains("tool_use") && thoughts(&last) == 0, "{}", last.text);
}

#[test]
fn changed_instructions_void_reasoning_with_a_warning() {
    let (service, name) = (Service::start([runs(&["true"])]), format!("anthropic.{BINDING_MODEL}"));
    let scratch = service.scratch("");
    scratch.pando(&["--yolo", "-m", &name, "-p", "Go"]).ok();
    let away_and_back = || {
        scratch.pando(&["-m", "openai.gpt-5.4", "--continue", "-p", "More"]).ok();
        let said = scratch.pando(&["-m", &name, "--continue", "-p", "More"]).err;
        (said.contains("loses its earlier reasoning"), thoughts(&service.seen().pop().unwrap()))
    };
    assert_eq!(away_and_back(), (false, 2));
    scratch.write("AGENTS.md", "Be brief.");
    assert_eq!(away_and_back(), (true, 0));
}
