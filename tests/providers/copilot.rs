//! Copilot's endpoints, billing marks and login.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::accounts::scratch;
use super::service::{Act, Service, fails, runs, says};
use crate::support::{assert_has, assert_lacks};

const TOKEN: &str = "gho_0123456789abcdef";

fn models() -> Act {
    let data = json!([
        { "id": "gpt-5.4", "supported_endpoints": ["/chat/completions", "/responses"] },
        { "id": "claude-sonnet-4.6", "supported_endpoints": ["/chat/completions", "/v1/messages"] },
        { "id": "gpt-4.1" },
    ]);
    Act::Json(200, json!({ "data": data }))
}

#[test]
fn each_model_goes_to_its_endpoint_and_by_its_name_if_the_list_fails() {
    for (list, name, path) in [
        (models(), "copilot.gpt-5.4", "/responses"),
        (models(), "copilot.claude-sonnet-4.6", "/v1/messages"),
        (models(), "copilot.gpt-4.1", "/chat/completions"),
        (Act::Json(500, json!({})), "copilot.gpt-5.4", "/responses"),
        (Act::Json(500, json!({})), "copilot.claude-sonnet-4.6", "/chat/completions"),
    ] {
        let service = Service::start([list]);
        let config = format!("[Providers.copilot]\nBaseURL = '{}'", service.url);
        scratch(&config, &[("GITHUB_TOKEN", TOKEN)]).pando(&["-m", name, "-p", "Go"]).ok();
        let seen = service.seen();
        assert_eq!([&seen[0].path, &seen[1].path], ["/models", path]);
        assert_eq!(seen[1].headers["authorization"], format!("Bearer {TOKEN}"));
    }
}

#[test]
fn only_the_persons_prompt_is_marked_as_theirs() {
    let too_long = Act::Json(400, json!({ "error": { "code": "model_max_prompt_tokens_exceeded" } }));
    let rounds = std::iter::repeat_n(runs(&["seq 50"]), 4);
    let service = Service::start([models()].into_iter().chain(rounds).chain([too_long, says("A summary")]));
    service.scratch("").pando(&["--yolo", "-m", "copilot.gpt-5.4", "-p", "Go"]).ok();
    let seen = service.seen();
    let marks: Vec<_> = seen[1..].iter().map(|request| &request.headers["x-initiator"]).collect();
    assert_eq!(marks, ["user", "agent", "agent", "agent", "agent", "agent", "agent"]);
    assert_has(&seen[7].text, "A summary");
}

fn github(polls: &[serde_json::Value]) -> Service {
    let code = json!({ "device_code": "d", "user_code": "AB-12", "verification_uri": "PAGE", "expires_in": 60, "interval": 0 });
    Service::start([&code].into_iter().chain(polls).map(|answer| Act::Json(200, answer.clone())))
}

#[test]
fn a_login_stores_a_private_token_that_is_used_until_the_logout() {
    let github = github(&[json!({ "error": "authorization_pending" }), json!({ "access_token": TOKEN })]);
    let service = Service::start([models()]);
    let config = format!("[Providers.copilot]\nBaseURL = '{}'", service.url);
    let scratch = scratch(&config, &[("PANDO_GITHUB_URL", &github.url), ("PANDO_GITHUB_CLIENT_ID", "mine")]);
    let said = scratch.pando(&["auth", "login", "copilot"]).ok();
    assert_has(&said, "Open PAGE and enter the code AB-12");
    assert_eq!(github.seen()[2].body["device_code"], "d");
    let file = scratch.home.join(".local/share/pando/auth/copilot.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_lacks(said + &scratch.pando(&["auth", "status", "copilot"]).ok(), TOKEN);
    assert_has(scratch.pando(&["-p", "Go"]).err, "Using copilot.");
    assert_has(&service.seen()[1].headers["authorization"], TOKEN);
    scratch.pando(&["auth", "logout", "copilot"]).ok();
    assert_has(scratch.pando(&["auth", "status", "copilot"]).error(), "has no token");
}

#[test]
fn a_login_that_cannot_succeed_says_why() {
    for (client_id, error, words) in [
        ("", "", "PANDO_GITHUB_CLIENT_ID"),
        ("mine", "access_denied", "access_denied"),
        ("mine", "expired_token", "the code expired"),
    ] {
        let github = github(&[json!({ "error": error })]);
        let scratch = scratch("", &[("PANDO_GITHUB_URL", &github.url), ("PANDO_GITHUB_CLIENT_ID", client_id)]);
        assert_has(scratch.pando(&["auth", "login", "copilot"]).error(), words);
    }
}

#[test]
fn the_list_decides_the_default_and_names_what_is_on_offer() {
    let model = |id, state| {
        let capabilities = json!({ "type": "chat", "supports": { "reasoning_effort": ["low", "high"] } });
        json!({ "id": id, "model_picker_enabled": true, "policy": { "state": state }, "capabilities": capabilities })
    };
    let embedder = json!({ "id": "embed-9", "capabilities": { "type": "embeddings" } });
    let list =
        Act::Json(200, json!({ "data": [model("gpt-7-next", "enabled"), model("gpt-8-sol", "disabled"), embedder] }));
    let service = Service::start([list.clone(), says("Hi"), list]);
    let config = format!("[Agents.coder]\nReasoningEffort = 'max'\n[Providers.copilot]\nBaseURL = '{}'", service.url);
    let scratch = scratch(&config, &[("GITHUB_TOKEN", TOKEN)]);
    assert_has(scratch.pando(&["-p", "Go"]).err, "Using copilot.gpt-7-next");
    let error = scratch.pando(&["-m", "copilot.gpt-5.4", "-p", "Go"]).error();
    assert!(error.trim_end().ends_with("copilot does not offer gpt-5.4; it has copilot.gpt-7-next"), "{error}");
    let [request] = &service.asked()[..] else { panic!("a model that is not on offer was asked") };
    assert_eq!([&request.body["model"], &request.body["reasoning_effort"]], ["gpt-7-next", "high"]);
}

#[test]
fn a_stale_item_id_is_no_bad_key_and_the_loss_of_reasoning_is_told() {
    let stale = fails(401, "input item ID does not belong to this connection");
    let service = Service::start([models(), runs(&["true"]), stale]);
    let ran = service.scratch("").pando(&["--yolo", "-m", "copilot.gpt-5.4", "-p", "Go"]);
    assert_has(&ran.err, "refused the earlier reasoning");
    assert_has(ran.ok(), "Done.");
    assert_lacks(service.asked()[2].body["input"].to_string(), r#""id":"#);
}
