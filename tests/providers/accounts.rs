//! From variables, accounts and a model's name to a URL and a key.

use super::service::{Act, Service, fails, runs, says};
use crate::support::{KEY, Scratch, assert_has, assert_lacks};

pub(super) fn scratch(config: &str, variables: &[(&str, &str)]) -> Scratch {
    let mut scratch = Scratch::with_config(&format!("{config}\n[ModelsDev]\nEnabled = false"));
    scratch.variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    scratch
}

#[test]
fn each_type_finds_its_path_and_carries_its_key() {
    let bearer = "authorization";
    for (name, base, path, header) in [
        ("anthropic.c", "/v1/", "/v1/messages", "x-api-key"),
        ("OpenAI.gpt-4.1", "", "/v1/responses", bearer),
        ("gemini.g", "", "/v1beta/models/g:streamGenerateContent?alt=sse", "x-goog-api-key"),
        ("openrouter.a/b", "/api/v1", "/api/v1/chat/completions", bearer),
        ("groq.m", "/openai/v1/chat/completions", "/openai/v1/chat/completions", bearer),
        ("xai.m", "/v1", "/v1/chat/completions", bearer),
        ("azure.m", "/", "/openai/v1/responses", "api-key"),
        ("ollama.qwen2.5:7b", "", "/v1/chat/completions", bearer),
        ("llama-cpp.m", "/v1", "/v1/chat/completions", bearer),
        ("deepseek.m", "", "/chat/completions", bearer),
        ("mistral.m", "", "/v1/chat/completions", bearer),
        ("lmstudio.m", "", "/v1/chat/completions", bearer),
        ("local.m", "", "/v1/chat/completions", bearer),
    ] {
        let (service, provider) = (Service::start([]), name.split('.').next().unwrap());
        let config = format!("[Providers.{provider}]\nBaseURL = '{}{base}'\nAPIKey = '{KEY}'", service.url);
        scratch(&config, &[]).pando(&["-m", name, "-p", "Go"]).ok();
        assert_eq!(service.asked()[0].path, path);
        assert_has(&service.asked()[0].headers[header], KEY);
    }
}

#[test]
fn a_dated_azure_version_is_used_only_where_the_newer_api_is_missing() {
    let service = Service::start([says("Hi"), fails(404, "Resource not found"), runs(&["true"])]);
    let variables = [
        ("AZURE_OPENAI_ENDPOINT", &*service.url),
        ("AZURE_OPENAI_API_KEY", KEY),
        ("AZURE_OPENAI_API_VERSION", "2024-10-21"),
    ];
    for name in ["azure.gpt-5.6-sol", "azure.mine"] {
        scratch("", &variables).pando(&["--yolo", "-m", name, "-p", "Go"]).ok();
    }
    let paths: Vec<_> = service.seen().into_iter().map(|request| request.path).collect();
    let (newer, dated) = ("/openai/v1/responses", "/openai/deployments/mine/chat/completions?api-version=2024-10-21");
    assert_eq!(paths, [newer, newer, dated, dated]);
}

#[test]
fn keys_that_other_programs_use_too_give_way_to_any_other() {
    let service = Service::start([]);
    let config =
        ["gemini", "groq", "deepseek"].map(|name| format!("[Providers.{name}]\nBaseURL = '{}'\n", service.url));
    let used = |config: &str, variables: &[(&str, &str)], flags: &[&str]| {
        scratch(config, variables).pando(&[flags, &["-p", "Go"]].concat()).ok();
        service.seen().pop().unwrap()
    };
    assert_eq!(used(&config[0], &[("GOOGLE_API_KEY", KEY)], &[]).headers["x-goog-api-key"], KEY);
    let copilot = format!("{}[Providers.copilot]\nBaseURL = '{}'", config[0], service.url);
    assert_has(
        &used(&copilot, &[("GOOGLE_API_KEY", KEY), ("GH_TOKEN", "gho_1")], &[]).headers["authorization"],
        "gho_1",
    );
    let all = [("GOOGLE_API_KEY", "google"), ("DEEPSEEK_API_KEY", "deepseek"), ("GROQ_API_KEY", "groq")];
    for flags in [&[][..], &["-m", "llama-3"]] {
        assert_eq!(used(&config.concat(), &all, flags).headers["authorization"], "Bearer groq");
    }
}

#[test]
fn one_key_picks_a_model_says_which_and_stays_secret() {
    let service = Service::start([runs(&["echo key=$OPENAI_API_KEY; cat key.txt"])]);
    let scratch =
        scratch("", &[("OPENAI_BASE_URL", &service.url), ("OPENAI_API_KEY", KEY), ("GH_TOKEN", "gho_0123456789ab")]);
    scratch.write("key.txt", KEY);
    assert_has(scratch.pando(&["--yolo", "-p", "Go"]).err, "Using openai.gpt-");
    assert_has(&service.seen()[1].text, r"key=\n[redacted by pando]");
    scratch.pando(&["-m", "gpt-4.1", "-p", "Go"]).ok();
    assert_eq!(service.seen()[2].body["model"], "gpt-4.1");
}

#[test]
fn files_beat_variables_and_accounts_are_named_by_id() {
    let service = Service::start([]);
    let account = |id| format!("[[providerAccounts]]\nid = '{id}'\ntype = 'openai'\nbaseUrl = '{}'\n", service.url);
    let config =
        format!("{}apiKey = 'own'\nextraHeaders = {{ X-Team = 'a' }}\n{}", account("work"), account("gateway"));
    let scratch = scratch(&config, &[("OPENAI_API_KEY", KEY)]);
    scratch.pando(&["-m", "work.m", "-p", "Go"]).ok();
    scratch.pando(&["-m", "gateway.m", "-p", "Go"]).ok();
    let seen = service.seen();
    assert_eq!([&seen[0].headers["authorization"], &seen[0].headers["x-team"]], ["Bearer own", "a"]);
    assert!(!seen[1].headers.contains_key("authorization"));
    for name in ["openai.m", "m"] {
        assert_has(scratch.pando(&["-m", name, "-p", "Go"]).error(), "write gateway.m or work.m");
    }
}

#[test]
fn what_is_missing_is_named() {
    for (config, name, words) in [
        ("", "bedrock.claude", "AWS_BEARER_TOKEN_BEDROCK"),
        ("[Providers.vertexai]\nAPIKey = 'k'", "vertexai.claude-x", "needs a project"),
        ("", "antropic.claude", "Did you mean anthropic?"),
        ("", "anthropic.claude", "set ANTHROPIC_API_KEY"),
        ("[Providers.anthropic]\nAPIKey = ''", "anthropic.claude", "has no key"),
        ("", "copilot.gpt-5.4", "pando auth login copilot"),
        ("", "azure.m", "AZURE_OPENAI_ENDPOINT"),
        ("", "ollama", "write ollama.<model id>"),
        ("[Providers.groq]\nDisabled = true", "groq.m", "is disabled"),
        ("[[providerAccounts]]\nid = 'w'\ntype = 'watson'", "w.m", "no provider of the type \"watson\""),
    ] {
        assert_has(scratch(config, &[]).pando(&["-m", name, "-p", "Go"]).error(), words);
    }
}

#[test]
fn an_error_that_quotes_the_key_does_not_show_it() {
    let service =
        Service::start([Act::Json(401, serde_json::json!({ "error": { "message": format!("Bad: {KEY}") } }))]);
    let error =
        scratch("", &[("ANTHROPIC_BASE_URL", &service.url), ("ANTHROPIC_API_KEY", KEY)]).pando(&["-p", "Go"]).error();
    assert_has(&error, "refused the key");
    assert_lacks(&error, KEY);
}

#[test]
fn a_proxy_is_used_but_not_for_loopback() {
    let (proxy, local) = (Service::start([]), Service::start([]));
    let variables =
        [("HTTP_PROXY", &*proxy.url), ("LOCAL_ENDPOINT", "http://model.invalid"), ("OLLAMA_BASE_URL", &local.url)];
    for name in ["local.m", "ollama.m"] {
        scratch("", &variables).pando(&["-m", name, "-p", "Go"]).ok();
    }
    assert_eq!((proxy.asked().len(), local.asked().len()), (1, 1));
    assert_eq!(proxy.asked()[0].path, "http://model.invalid/v1/chat/completions");
}
