//! What helps with setting up: `doctor`, `config`, completions, man pages and many ledgers.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_doctor_finds_all_well_and_asks_the_model_unless_offline() {
    let scratch = Scratch::with_config(&format!(
        "[MCPServers.own]\nCommand = '{}'\nArgs = ['mcp-server']",
        env!("CARGO_BIN_EXE_pando")
    ));
    for (arguments, requests) in [(&["doctor"][..], 1), (&["doctor", "--offline"], 0)] {
        let (ran, model) = scratch.play(arguments, []);
        let report = ran.ok();
        assert!(
            report.matches('✓').count() == 7 && report.contains("own has 9 tools") && !report.contains('!'),
            "{report}"
        );
        assert_eq!(model.requests().len(), requests);
    }
}

#[test]
fn the_advice_for_a_model_fits_the_file_in_use_and_every_command_warns_of_a_hidden_one() {
    let scratch = Scratch::new();
    let file = scratch.home.join(".pando.json");
    scratch.write(&file, "{}");
    let advice = scratch.pando(&["-p", "Hello"]).error();
    let (_, rest) = advice.split_once("add these lines to ~/.pando.json:\n\n").expect(&advice);
    scratch.write(&file, format!("{{{}}}", rest.split("\n\n").next().unwrap()));
    assert_has(scratch.pando(&["doctor", "--offline"]).out, "openai-compatible.MODEL is set up");

    for command in ["doctor --offline", "config show", "trust", "gain", "auth status copilot", "run -- true"] {
        let ran = scratch.pando(&command.split(' ').collect::<Vec<_>>());
        assert_has(ran.out + &ran.err, "~/.pando.toml is not read, as ~/.pando.json hides it");
    }
}

#[test]
fn the_doctor_names_every_problem_and_how_to_mend_it() {
    let mut scratch = Scratch::with_config("[MCPServers.gone]\nCommand = 'no-such-server'\n[Goal]\nMaxIteration = 3");
    scratch.config += "\n[Providers.antropic]\nAPIKey = 'k'";
    scratch.write(".pando/plugins/broken.lua", "return {");
    scratch.write(scratch.data.join("state.sqlite3"), "not a database, but long enough to be looked at as one");
    let model = Model::with_summary([], fail(401, &format!("{KEY} is wrong")));
    let ran = Ran::of(scratch.command(Some(&model), &["doctor"]).spawn().unwrap());
    let advice = [
        "did you mean MaxIterations",
        "Did you mean anthropic",
        "Give it a valid key",
        "broken.lua:1",
        "under [MCPServers.gone]",
        "move it away",
        "4 problems",
    ];
    advice.iter().for_each(|part| assert_has(&ran.out, part));
    assert!(ran.code == Some(1) && !ran.out.contains(KEY));

    scratch.config.clear();
    assert_has(scratch.pando(&["doctor"]).out, "no model is set up");
    scratch.config = "[Goal".to_owned();
    assert_has(scratch.pando(&["doctor"]).out, ".pando.toml:1");
}

#[test]
fn config_show_gives_each_value_its_origin_and_no_key() {
    let user = "[Goal]\nMaxIterations = 5\nDangerousPatterns = ['a']\n[Providers.groq]\nAPIKey = 'short'\nBaseURL = 'https://me:word@example.com/v1?key=word'";
    let mut scratch = Scratch::with_config(user);
    scratch.write(".pando.toml", "[Goal]\nMaxIterations = 9\nMaxSteps = 7\nDangerousPatterns = ['b']");
    scratch.variables = [("PANDO_READ_MODE_DEFAULT", "map"), ("XAI_API_KEY", KEY)]
        .map(|(name, value)| (name.into(), value.into()))
        .into();
    let (shown, users) =
        (scratch.pando(&["-m", "xai.one", "config", "show", "--json"]).json(), scratch.home.join(".pando.toml"));
    for (key, value, origin) in [
        ("Goal.MaxIterations", json!(5), format!("{}:2", users.display())),
        ("Goal.MaxSteps", json!(7), ".pando.toml:3".into()),
        ("Goal.DangerousPatterns", json!(["a", "b"]), format!("{}:3 and .pando.toml:4", users.display())),
        ("Goal.MaxDuration", json!("1h"), "default".into()),
        ("TokenOptimization.ReadModeDefault", json!("map"), "PANDO_READ_MODE_DEFAULT".into()),
        ("Agents.coder.Model", json!("xai.one"), "--model".into()),
        ("Providers.xai.APIKey", Value::Null, "XAI_API_KEY".into()),
    ] {
        let row = shown["settings"].as_array().unwrap().iter().find(|row| row["key"] == key).unwrap();
        assert_eq!((&row["value"], &row["origin"]), (&value, &json!(origin)), "{key}");
    }
    assert_eq!(shown["untrusted"], json!(["Goal.MaxIterations"]));
    let text = scratch.pando(&["config", "show"]).ok();
    assert_has(&text, "https://…@example.com/v1?…");
    [KEY, "short", "word"].iter().for_each(|secret| assert_lacks(format!("{text}{shown}"), secret));
}

#[test]
fn the_schema_completions_and_man_pages_know_the_settings_and_commands() {
    let scratch = Scratch::new();
    let schema = scratch.pando(&["config", "schema"]).json();
    for pointer in ["/Goal/properties/MaxIterations", "/goal/properties/maxIterations"] {
        assert_eq!(schema["properties"].pointer(pointer).unwrap()["default"], 20);
    }
    assert_eq!(schema["properties"]["providerAccounts"]["items"]["properties"]["apiKey"]["anyOf"][0]["type"], "string");
    scratch.write("pando.bash", scratch.pando(&["completions", "bash"]).ok());
    let complete = ". ./pando.bash; COMP_WORDS=(pando goal rev); COMP_CWORD=2; _pando pando rev goal; echo $COMPREPLY";
    assert_eq!(scratch.pando(&["run", complete]).ok(), "revert\n");
    assert_has(scratch.pando(&["man"]).ok(), ".TH pando 1");
    scratch.pando(&["man", "pages"]).ok();
    assert_has(scratch.read("pages/pando-gain.1"), "ledger");
}

#[test]
fn gain_adds_up_many_ledgers_and_none_twice() {
    let scratch = Scratch::new();
    let row = |saved: u32| {
        json!({ "ts": "2026-03-04T10:00:00Z", "source": "bash", "baseline_tokens": saved, "actual_tokens": 0 })
            .to_string()
    };
    for (file, saved) in
        [("a/savings/ledger.jsonl", 1), ("a/savings/ledger.jsonl.1", 10), ("b/job-7.jsonl", 100), ("c.txt", 1000)]
    {
        scratch.write(file, row(saved));
    }
    scratch.write(scratch.data.join("savings/ledger.jsonl"), row(10_000));
    let saved = |paths: &[&str]| {
        scratch.pando(&[&["gain", "--json", "--ledger"], paths].concat()).json()["saved_tokens"].clone()
    };
    assert_eq!(
        [saved(&["a/savings/ledger.jsonl"]), saved(&["a", "c.txt"]), saved(&[".", "b", "b/job-7.jsonl"])],
        [11, 1011, 111]
    );
    assert_has(scratch.pando(&["gain", "--ledger", "a", "none"]).error(), "none: No such file");
    assert_has(scratch.pando(&["gain", "--ledger", "../bin"]).error(), "no ledger below");
}

#[test]
fn debug_writes_a_log_without_content() {
    let scratch = Scratch::new();
    scratch.calculator();
    scratch.play(&["--yolo", "-p", "Zebra"], [bash("cargo test")]).0.ok();
    assert!(!scratch.data.join("debug.log").exists());
    scratch.play(&["--debug", "--yolo", "-p", "Zebra"], [bash("cargo test")]).0.ok();
    let log = std::fs::read_to_string(scratch.data.join("debug.log")).unwrap();
    ["reply", "plugin=\"cargo-test\"", "tool=\"bash\" failed=true"].iter().for_each(|line| assert_has(&log, line));
    ["Zebra", "case_1", KEY].iter().for_each(|content| assert_lacks(&log, content));
}

#[test]
fn flags_set_a_goals_limits_and_bad_values_are_refused() {
    let scratch = Scratch::with_config("[Goal]\nMaxIterations = 7\nMaxTokens = 1");
    let result = scratch.play(&["--goal", "Think", "--max-iterations", "1", "--max-tokens", "0"], []).0.json();
    assert_eq!((&result["stop_reason"], &result["max_iterations"]), (&json!("max_iterations"), &json!(1)));
    let resumed = scratch.play(&["--max-tokens", "0", "goal", "resume", "--max-iterations", "2"], []).0.json();
    assert_eq!((&resumed["stop_reason"], &resumed["max_iterations"]), (&json!("max_iterations"), &json!(1 + 2)));

    let shown = scratch.pando(&["--max-duration", "1.5h", "--max-cost", "$2", "config", "show"]).ok();
    ["Goal.MaxDuration = \"1h30m\"", "# --max-duration", "Goal.MaxCost = 2"]
        .iter()
        .for_each(|it| assert_has(&shown, it));
    for (flag, value, advice) in [
        ("--max-iterations", "-1", "whole number"),
        ("--max-iterations", "99999999999", "too large"),
        ("--max-tokens", "1.5", "whole number"),
        ("--max-duration", "90", "such as 90s"),
        ("--max-duration", "0s", "above zero"),
        ("--max-cost", "NaN", "0 or more"),
    ] {
        assert_has(scratch.pando(&["--goal", "Think", flag, value]).error(), advice);
    }
}

#[test]
fn a_config_file_given_as_a_flag_comes_last_and_needs_no_trust() {
    let scratch = Scratch::with_config("[Goal]\nMaxIterations = 1");
    scratch.write(".pando.toml", "[Goal]\nMaxIterations = 1");
    scratch.write("ci/extra.toml", "[Goal]\nMaxIterations = 2\n[Permissions]\nAllow = ['bash(touch)']");
    scratch.play(&["--config", "ci/extra.toml", "-p", "Touch"], [bash("touch made")]).0.ok();
    assert!(scratch.has("made"));
    assert_has(scratch.pando(&["config", "show", "--config", "ci/extra.toml"]).ok(), "# ci/extra.toml:2");
    assert_has(scratch.pando(&["doctor", "--offline", "--config", "ci/extra.toml"]).out, "ci/extra.toml");
    assert_has(scratch.pando(&["gain", "--config", "none.toml"]).error(), "none.toml: No such file");

    // The goal resumes in its own folder, and the path still starts where it was typed.
    assert_eq!(scratch.play(&["--goal", "Think"], []).0.json()["max_iterations"], 1);
    let resumed = scratch.play(&["--cwd", "ci", "goal", "resume", "--config", "extra.toml"], []).0;
    assert_eq!(resumed.json()["max_iterations"], 1 + 2);
}
