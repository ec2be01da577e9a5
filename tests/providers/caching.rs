//! Cache marks behind gateways, the cache's life, its price, and misses.

use serde_json::json;

use super::service::{Act, Service, chunk, fails, runs, says};
use crate::support::{assert_has, assert_lacks};

#[test]
fn models_that_need_marks_get_them_behind_any_gateway() {
    for (name, marks) in [
        ("openai-compatible.Claude-sonnet-4-6", 2),
        ("openrouter.qwen/qwen3.7-max", 2),
        ("openai-compatible.qwen/qwen3.7-max", 0),
    ] {
        let service = Service::start([]);
        service.scratch("").pando(&["-m", name, "-p", "Go"]).ok();
        assert_eq!(service.seen()[0].text.matches("cache_control").count(), marks, "{name}");
    }
}

#[test]
fn a_gateway_that_refuses_marks_gets_none() {
    let run =
        |service: &Service| service.scratch("").pando(&["--yolo", "-m", "openai-compatible.claude-x", "-p", "Go"]);
    for words in ["Unknown field: messages.0.content.0.cache_control", "content: expected a string"] {
        let service = Service::start([fails(400, words), runs(&["true"])]);
        assert_has(run(&service).err, "refuses cache marks, so every request is paid in full");
        assert!(service.seen()[2].body["messages"][0]["content"].is_string());
    }
    assert_has(run(&Service::start([fails(400, "The real cause"), fails(400, "Another")])).error(), "The real cause");
}

#[test]
fn a_request_that_nothing_follows_pays_for_no_write() {
    let service = Service::start([]);
    for name in ["openai.gpt-5.6-sol", "openai.gpt-5.4"] {
        service.scratch("").pando(&["-m", name, "doctor"]).ok();
    }
    service.scratch("").pando(&["-m", "openai.gpt-5.6-sol", "-p", "Go"]).ok();
    let modes: Vec<_> =
        service.seen().iter().map(|request| request.body["prompt_cache_options"]["mode"].clone()).collect();
    assert_eq!(modes, [json!("explicit"), json!(null), json!(null)]);
}

#[test]
fn the_cache_lives_long_while_the_model_waits_for_a_command() {
    let long_marks = |life: &str| {
        let service = Service::start([runs(&["true"]), runs(&["sleep 60"]), runs(&["true"])]);
        let scratch = service.scratch(&format!("[Bash]\nWait = '1s'\n[LLMCache]\nLife = '{life}'"));
        scratch.pando(&["--yolo", "-m", "anthropic.claude-sonnet-5-6", "-p", "Go"]).ok();
        service.seen().iter().map(|request| request.text.matches(r#""ttl":"1h""#).count()).collect::<Vec<_>>()
    };
    assert_eq!([long_marks("auto"), long_marks("short"), long_marks("long")], [[0, 0, 3, 0], [0; 4], [2, 3, 3, 3]]);
}

#[test]
fn a_miss_is_told_once() {
    let large = |act: Act| act.after_input(9000);
    let service = Service::start([runs(&["true"]), runs(&["pwd"]), says("So")].map(large));
    let said = service.scratch("").pando(&["--yolo", "-m", "anthropic.claude-sonnet-5-6", "-p", "Go"]).err;
    assert_eq!(said.matches("missed the prompt cache, and paid again for 9100 tokens").count(), 1, "{said}");

    let call = json!({ "tool_calls": [{ "id": "a", "function": { "name": "ls", "arguments": "{}" } }] });
    let never_caches = [call, json!({ "content": "So" })].map(|delta| chunk(delta, json!({ "prompt_tokens": 9000 })));
    assert_lacks(Service::start(never_caches).scratch("").pando(&["-m", "groq.m", "-p", "Go"]).err, "cache");
}

#[test]
fn openrouters_own_bill_is_the_cost() {
    let own_key =
        json!({ "prompt_tokens": 9, "cost": 0.25, "is_byok": true, "cost_details": { "upstream_inference_cost": 2 } });
    for (name, usage, cost) in [
        ("openrouter.m", json!({ "prompt_tokens": 9, "cost": 0.25 }), json!(0.25)),
        ("openrouter.m", own_key, json!(2.25)),
        ("groq.m", json!({ "prompt_tokens": 9, "cost": 0.25 }), json!(null)),
    ] {
        let service = Service::start([chunk(json!({ "content": "The goal is blocked." }), usage)]);
        assert_eq!(service.scratch("").pando(&["-m", name, "--goal", "Go"]).json()["cost_usd"], cost, "{name}");
    }
}
