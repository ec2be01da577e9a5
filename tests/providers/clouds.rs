//! Amazon Bedrock, Vertex AI, and keys that a command prints.

use super::accounts::scratch;
use super::service::{Service, fails, runs};
use crate::support::{KEY, assert_has, assert_lacks};

#[test]
fn bedrock_serves_each_family_at_its_own_path() {
    for (id, path, header) in [
        ("global.anthropic.claude-sonnet-5-5", "/anthropic/v1/messages", "x-api-key"),
        ("us.openai.gpt-6.2-sol", "/openai/v1/responses", "authorization"),
        ("openai.gpt-oss-120b-1:0", "/openai/v1/chat/completions", "authorization"),
    ] {
        let service = Service::start([runs(&["true"])]);
        let url = format!("{}/openai/v1", service.url);
        let scratch = scratch("", &[("AWS_BEDROCK_BASE_URL", &url), ("AWS_BEARER_TOKEN_BEDROCK", KEY)]);
        scratch.pando(&["--yolo", "-m", &format!("bedrock.{id}"), "-p", "Go"]).ok();
        let request = service.seen().pop().unwrap();
        assert_eq!((request.path.as_str(), request.body["model"].as_str()), (path, Some(id)));
        assert_has(&request.headers[header], KEY);
    }
}

#[test]
fn vertex_takes_a_token_with_a_project_or_a_key_without() {
    let place = "/v1/projects/mine/locations/us-east5/publishers";
    let gemini = "google/models/gemini-3.8-flash:streamGenerateContent?alt=sse";
    for (id, key, project, path, header) in [
        ("gemini-3.8-flash", "ya29.token", "mine", format!("{place}/{gemini}"), "authorization"),
        ("gemini-3.8-flash", "AIzaKey", "", format!("/v1/publishers/{gemini}"), "x-goog-api-key"),
        (
            "claude-sonnet-5-5@default",
            "ya29.token",
            "mine",
            format!("{place}/anthropic/models/claude-sonnet-5-5@default:streamRawPredict"),
            "authorization",
        ),
    ] {
        let service = Service::start([runs(&["true"])]);
        let config = format!("[Providers.vertexai]\nBaseURL = '{}'\nAPIKey = '{key}'", service.url);
        let scratch = scratch(&config, &[("VERTEXAI_PROJECT", project), ("VERTEXAI_LOCATION", "us-east5")]);
        scratch.pando(&["--yolo", "-m", &format!("vertexai.{id}"), "-p", "Go"]).ok();
        let request = service.seen().pop().unwrap();
        assert_eq!(request.path, path);
        assert_has(&request.headers[header], key);
        assert!(
            request.body["model"].is_null() && request.body["anthropic_version"].is_string() == id.contains("claude")
        );
    }
}

fn with_command(service: &Service, command: &str) -> crate::support::Scratch {
    scratch(
        &format!("[Providers.groq]\nBaseURL = '{}'\nAPIKeyCommand = '{command}'", service.url),
        &[("GROQ_API_KEY", KEY)],
    )
}

#[test]
fn a_command_gives_the_key_again_when_it_has_expired_and_the_model_never_sees_it() {
    let service = Service::start([
        runs(&["cat ~/tokens"]),
        fails(401, "expired"),
        runs(&["true"]),
        fails(401, "no"),
        fails(401, "no"),
    ]);
    let scratch = with_command(&service, "echo token-0123456789-$(cat tokens 2>/dev/null | wc -l) | tee -a tokens");
    assert_has(scratch.pando(&["--yolo", "-p", "Go"]).error(), "refused the key");
    let seen = service.seen();
    let keys: Vec<_> =
        seen.iter().map(|request| request.headers["authorization"].rsplit('-').next().unwrap()).collect();
    assert_eq!(keys, ["0", "0", "1", "1", "2"]);
    assert_has(&seen[1].text, "[redacted by pando]");
    assert_lacks(&seen[1].text, "token-0123456789");
}

#[test]
fn a_command_that_gives_no_key_is_named() {
    let service = Service::start([]);
    for (command, words) in
        [("echo log in first >&2; exit 3", "log in first"), ("echo Your key: a", "the key and nothing else")]
    {
        assert_has(with_command(&service, command).pando(&["-p", "Go"]).error(), words);
    }
    assert_eq!(service.seen().len(), 0);
}

#[test]
fn an_untrusted_project_runs_no_command_for_a_key() {
    let service = Service::start([]);
    let scratch = service.scratch("");
    scratch.write(".pando.toml", "[Providers.groq]\nAPIKeyCommand = 'touch ~/ran'\nRegion = 'elsewhere'");
    assert_has(
        scratch.pando(&["-m", "groq.m", "-p", "Go"]).err,
        "ignores Providers.groq.APIKeyCommand, Providers.groq.Region",
    );
    assert!(!scratch.home.join("ran").exists());
}
