//! The catalog of models, and `pando models`.

use std::net::TcpListener;

use serde_json::json;

use super::service::{Act, Service, fails, runs, says};
use crate::support::{KEY, Scratch, assert_has, assert_lacks};

fn catalog() -> Act {
    let small = json!({
        "limit": { "context": 200_000, "output": 8192 },
        "cost": { "input": 3, "output": 15, "cache_read": 0.5 },
        "modalities": { "input": ["text"] },
        "reasoning": false,
    });
    let anthropic = json!({ "models": { "claude-small": small, "embedder": { "tool_call": false }, "odd": 7 } });
    let other = json!({ "api": "https://api.other.example", "models": { "deep": small } });
    let cost = json!({ "input": 2, "output": 0, "tiers": [{ "tier": { "type": "context", "size": 272_000 }, "input": 4, "output": 0 }] });
    let options = json!([{ "type": "effort", "values": [null, "medium", "high"] }]);
    let newest = json!({ "limit": { "context": 1_050_000 }, "cost": cost, "reasoning_options": options });
    let openai =
        json!({ "models": { "gpt-6.2-sol": { "status": "deprecated" }, "gpt-7-sol": newest, "gpt-8-luna": small } });
    Act::Json(
        200,
        json!({ "anthropic": anthropic, "openai": openai, "google": { "models": { "gemini-x": small } }, "other": other }),
    )
}

fn scratch(catalog_url: &str, service: &Service, more: &str) -> Scratch {
    let account = |name| format!("[Providers.{name}]\nBaseURL = '{}'\nAPIKey = '{KEY}'\n", service.url);
    let accounts = ["anthropic", "local", "openai"].map(account).concat();
    Scratch::with_config(&format!("{accounts}[ModelsDev]\nURL = '{catalog_url}/api.json'\n{more}"))
}

#[test]
fn models_are_listed_searched_and_fetched_once() {
    let (source, service) = (Service::start([catalog()]), Service::start([]));
    let other = "[Providers.openai-compatible]\nBaseURL = 'https://api.other.example/v1'";
    let scratch = scratch(&source.url, &service, other);
    let listed = scratch.pando(&["models"]).ok();
    ["anthropic.claude-small", "200,000", "openai-compatible.deep"].iter().for_each(|part| assert_has(&listed, part));
    ["embedder", "gemini"].iter().for_each(|part| assert_lacks(&listed, part));
    let prices = json!({ "input": 3.0, "cache_read": 0.5, "cache_write": 3.0, "output": 15.0 });
    let expected = json!([{
        "name": "gemini.gemini-x", "set_up": false, "context_window": 200_000, "max_output": 8192,
        "reasoning": false, "images": false, "prices": prices, "tiers": [], "efforts": null, "retired": false,
    }]);
    assert_eq!(scratch.pando(&["models", "GEMINI", "i-x", "--json"]).json(), expected);
    assert_eq!(scratch.pando(&["models", "nothing", "--json"]).json(), json!([]));

    scratch.pando(&["-m", "claude-small", "-p", "Go"]).ok();
    assert_eq!(service.seen()[0].body["max_tokens"], 8192);
    assert_eq!(source.seen().len(), 1);
    assert_has(scratch.pando(&["models", "--refresh"]).error(), "cannot fetch the catalog");
    assert_eq!(scratch.pando(&["models"]).ok(), listed);
}

#[test]
fn a_run_fetches_it_in_the_background() {
    let source = Service::start([catalog()]);
    let wait = "until [ -e ~/.cache/pando/models-2.tsv ]; do sleep 0.05; done";
    let scratch = scratch(&source.url, &Service::start([runs(&[wait])]), "");
    scratch.pando(&["--yolo", "-m", "anthropic.claude-small", "-p", "Go"]).ok();
    assert_has(scratch.pando(&["models"]).ok(), "claude-small");
    assert_eq!(source.seen().len(), 1);
}

#[test]
fn a_run_does_not_wait_for_a_catalog_that_never_answers() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let scratch = scratch(&format!("http://{}", silent.local_addr().unwrap()), &Service::start([]), "");
    let started = std::time::Instant::now();
    assert_has(scratch.pando(&["-m", "anthropic.claude-small", "-p", "Go"]).ok(), "Done.");
    assert!(started.elapsed().as_secs() < 30, "it waited until the download timed out");
}

#[test]
fn a_cost_limit_has_prices_on_the_very_first_run() {
    let source = Service::start([catalog()]);
    let scratch = scratch(&source.url, &Service::start([runs(&["true"])]), "[Goal]\nMaxCost = 0.0001");
    let result = scratch.pando(&["-m", "anthropic.claude-small", "--goal", "Go"]).json();
    assert_eq!(result["stop_reason"], "max_cost");
}

#[test]
fn nothing_is_fetched_when_it_is_off_or_for_a_local_model() {
    let (source, service) = (Service::start([]), Service::start([]));
    scratch(&source.url, &service, "").pando(&["-m", "local.m", "-p", "Go"]).ok();
    let off = scratch(&source.url, &service, "Enabled = false");
    off.pando(&["-m", "anthropic.m", "-p", "Go"]).ok();
    assert_has(off.pando(&["models"]).ok(), "anthropic.claude-");
    assert_eq!(source.seen().len(), 0);
}

/// With the catalog in the cache, and only OpenAI set up.
fn with_openai(service: &Service, more: &str) -> Scratch {
    let source = Service::start([catalog()]);
    let config =
        format!("{more}\n[Providers.openai]\nBaseURL = '{}'\n[ModelsDev]\nURL = '{}'", service.url, source.url);
    let scratch = Scratch::with_config(&config);
    scratch.pando(&["models", "--refresh"]).ok();
    scratch
}

#[test]
fn the_default_model_and_its_efforts_come_from_the_catalog() {
    let service = Service::start([]);
    let ran = with_openai(&service, "[Agents.coder]\nReasoningEffort = 'low'").pando(&["-p", "Go"]);
    assert_has(&ran.err, "Using openai.gpt-7-sol");
    assert_has(&ran.err, r#"no reasoning effort "low", so it runs at "medium"; it has medium, high"#);
    assert_eq!(service.seen()[0].body["reasoning"]["effort"], "medium");
}

#[test]
fn a_model_that_the_provider_lacks_gets_the_names_of_those_it_has() {
    let own_list = Act::Json(200, json!({ "data": [{ "id": "whisper" }, { "id": "gpt-9-sol" }] }));
    let missing = || fails(404, "The model does not exist");
    let scratch = with_openai(&Service::start([missing(), own_list, missing()]), "");
    let error = || scratch.pando(&["-m", "openai.gpt-6.2-sol", "-p", "Go"]).error();
    assert_has(error(), "openai does not offer gpt-6.2-sol; it has openai.gpt-9-sol, openai.whisper");
    assert_has(error(), "it has openai.gpt-7-sol, openai.gpt-8-luna");
}

#[test]
fn each_request_is_priced_by_its_tier_for_goals_and_the_ledger() {
    let service =
        Service::start([runs(&["true"]).after_input(99_500), says("The goal is blocked.").after_input(399_500)]);
    let scratch = with_openai(&service, "");
    let cost = scratch.pando(&["--goal", "Go"]).json()["cost_usd"].as_f64().unwrap();
    assert!((cost - (0.2 + 1.6)).abs() < 1e-6, "{cost}");
    assert_has(scratch.pando(&["gain"]).ok(), "$1.80");
}

#[test]
fn the_conversation_is_compacted_before_the_price_rises_unless_the_window_is_set() {
    for (config, compacts) in [("", true), ("[Agents.coder]\nContextWindow = 1000000", false)] {
        let service = Service::start([runs(&["seq 300"]), runs(&["seq 400"]), runs(&["seq 500"]).after_input(230_000)]);
        let ran = with_openai(&service, config).pando(&["--yolo", "-p", "Go"]);
        assert_eq!(ran.err.contains("was compacted"), compacts, "{}", ran.err);
    }
}
