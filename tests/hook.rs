//! `pando hook`

use serde_json::{Value, json};

use crate::support::*;

fn passing() -> String {
    format!("running 60 tests\n{}\ntest result: ok. 60 passed; 0 failed\n", "test a::b ... ok\n".repeat(60))
}

fn event(scratch: &Scratch, command: &str, stdout: &str) -> Value {
    json!({
        "session_id": "theirs",
        "cwd": scratch.work,
        "hook_event_name": "PostToolUse",
        "tool_name": "Bash",
        "tool_input": { "command": command },
        "tool_response": { "stdout": stdout, "stderr": "", "interrupted": false, "isImage": false },
    })
}

fn hook(scratch: &Scratch, event: impl ToString) -> String {
    scratch.piped(&["hook", "claude"], event.to_string()).ok()
}

#[test]
fn a_result_is_shortened_and_recorded_and_its_recall_is_debited() {
    let scratch = Scratch::new();
    let mut given = event(&scratch, "cargo test", &passing());
    given["tool_response"]["stderr"] = "odd: the cache is stale".into();
    let answer: Value = serde_json::from_str(&hook(&scratch, given)).unwrap();
    assert_eq!(answer["hookSpecificOutput"]["hookEventName"], "PostToolUse");
    let result = &answer["hookSpecificOutput"]["updatedToolOutput"];
    let text = result["stdout"].as_str().unwrap();
    assert_eq!(*result, json!({ "stdout": text, "stderr": "", "interrupted": false, "isImage": false }));
    ["60 passed", "the cache is stale", "pando recall "].iter().for_each(|part| assert_has(text, part));

    let original = scratch.pando(&["recall", &recall_id(text)]).ok();
    assert_eq!(original, passing() + "odd: the cache is stale");
    assert_eq!(scratch.gain()["saved_tokens"], tokens(&original) - tokens(text));
    let recall = format!("{} recall {}", env!("CARGO_BIN_EXE_pando"), recall_id(text));
    assert_eq!(hook(&scratch, event(&scratch, &recall, &original)), "");
    assert_eq!(scratch.gain()["saved_tokens"], -(tokens(text) as i64));
}

#[test]
fn anything_else_and_any_error_leaves_the_result_alone() {
    let mut scratch = Scratch::new();
    let good = event(&scratch, "cargo test", &passing());
    let changed = |pointer: &str, value: Value| {
        let mut event = good.clone();
        *event.pointer_mut(pointer).unwrap() = value;
        event.to_string()
    };
    for input in [
        String::new(),
        "{".to_owned(),
        "[]".to_owned(),
        changed("/tool_name", "Read".into()),
        changed("/hook_event_name", "PreToolUse".into()),
        changed("/tool_input/command", "cat log".into()),
        changed("/tool_response", "text".into()),
        changed("/tool_response/interrupted", true.into()),
        changed("/tool_response/stdout", "ok".into()),
    ] {
        assert_eq!(hook(&scratch, &input), "", "{input}");
    }
    assert_eq!(scratch.gain()["events"], 0);
    scratch.write(&scratch.data, "not a folder");
    assert_eq!(hook(&scratch, &good), "");
    scratch.config = "[Goal".to_owned();
    assert_eq!(hook(&scratch, &good), "");
}

#[test]
fn install_and_uninstall_keep_all_else() {
    let theirs = r#"{
    "model": "opus",
    "hooks": {
        "PostToolUse": [
            { "matcher": "Bash", "hooks": [{ "type": "command", "command": "audit" }] }
        ]
    }
}
"#;
    for before in
        [theirs.to_owned(), format!("\u{feff}{}", theirs.replace('\n', "\r\n")), "{\n  \"é\": 1.50\n}\n".to_owned()]
    {
        let scratch = Scratch::new();
        let file = scratch.home.join(".claude/settings.json");
        let (read, run) =
            (|| std::fs::read_to_string(&file).unwrap(), |verb| scratch.pando(&["hook", verb, "claude"]).ok());
        scratch.write(&file, &before);
        run("install");
        assert_has(run("install"), "already");
        let settings: Value = serde_json::from_str(read().trim_start_matches('\u{feff}')).unwrap();
        let ours = settings["hooks"]["PostToolUse"].as_array().unwrap().last().unwrap();
        assert_eq!((&ours["matcher"], read().matches("pando hook claude").count()), (&json!("Bash"), 1));
        run("uninstall");
        assert_eq!(read(), before);
    }
}

#[test]
fn settings_that_are_missing_are_made_and_broken_ones_are_left() {
    let scratch = Scratch::new();
    assert_has(scratch.pando(&["hook", "uninstall", "claude"]).ok(), "not in");
    assert!(!scratch.home.join(".claude").exists());
    scratch.pando(&["hook", "install", "claude", "--project"]).ok();
    assert!(serde_json::from_str::<Value>(&scratch.read(".claude/settings.local.json")).unwrap()["hooks"].is_object());
    for broken in ["{\n\"a\": ", "[]", "{a: 1}", "{\"hooks\": {\"PostToolUse\": 1}}"] {
        scratch.write(".claude/settings.local.json", broken);
        assert_has(scratch.pando(&["hook", "install", "claude", "--project"]).error(), "fix it first");
        assert_eq!(scratch.read(".claude/settings.local.json"), broken);
    }
}
