//! The same inputs must give the same results and the same failures, whatever the engine.

use std::time::Duration;

use pando_base::Result;
use pando_plugin::{Call, File, Kind, Manifest, PluginEntry, Run, Turn};
use serde::Serialize;
use serde_json::{Value, json};

use crate::support::*;

/// `plugin` gives the content of the conformance plugin's file, for each kind.
pub(crate) fn run(extension: &str, plugin: impl Fn(Kind) -> Vec<u8>) {
    let scratch = Scratch::new();
    let parts = super::parts_in(&scratch);
    let [filter, read, evaluator] = [Kind::Filter, Kind::Read, Kind::Evaluator].map(|kind| {
        let path = scratch.work.join(kind.name()).with_extension(extension);
        scratch.write(&path, plugin(kind));
        parts.plugins.load(&path).unwrap().remove(0)
    });
    for entry in [&filter, &read, &evaluator] {
        gets_its_inputs(entry);
        is_pure(entry, &scratch);
        is_stopped(entry);
    }
    describes_itself(&filter);
    has_the_helpers(&filter);
    gives_every_result(&filter, &read, &evaluator);
    a_failed_evaluator_passes_to_the_next(evaluator.source.path.as_ref().unwrap());
}

fn a_run() -> Run {
    let (command, argv) = ("cd web && deploy push | tee log".into(), vec!["deploy".into(), "push".into()]);
    Run { command, argv, cwd: "/web".into(), exit_code: -1, own_exit_code: Some(2), output: "語\0\r\n\x1b[1m".into() }
}

fn a_file() -> File {
    let symbol = json!({ "kind": "fn", "name": "a", "signature": "fn a()", "line": 1, "end_line": 2, "depth": 3 });
    let file = json!({
        "path": "é.rs", "language": "rust", "text": "fn a() {}", "outline": [symbol], "shortened": 4, "bounces": 5,
        "extension_shortened": 6, "extension_bounces": 7, "bounce_risk": 0.25,
    });
    serde_json::from_value(file).unwrap()
}

fn a_turn() -> Turn {
    let check = json!({
        "kind": "lint", "tool": "t", "folder": "f", "selection": ["s"], "passed": false, "count": 1, "summary": "sum",
        "failures": ["x"], "command": "c", "exit_code": 2, "step": 3, "iteration": 4, "stale": true,
        "failed_before_edits": true,
    });
    let turn = json!({
        "objective": "Ship", "iteration": 2, "max_iterations": 9, "response": "Done", "reads": 5,
        "commands": [{ "command": "ls", "exit_code": 1, "output": "a", "step": 6, "iteration": 7 }],
        "checks": [check, { "kind": "verify", "superseded": true }], "changes_unknown": true,
        "changes": [{ "path": "a", "kind": "deleted", "step": 8, "iteration": 1 }],
        "changed_files": ["a", "b"], "changed_tests": ["a"], "files": { "b": "text" },
    });
    serde_json::from_value(turn).unwrap()
}

/// The text in a plugin's answer, whatever its kind.
fn ask(entry: &PluginEntry, call: &Call) -> Result<Option<String>> {
    Ok(match entry.manifest.kind {
        Kind::Commands | Kind::Checks => unreachable!("no engine under test gives these"),
        Kind::Filter => entry.apply(&a_run(), call)?,
        Kind::Read => entry.read(&a_file(), call)?.and_then(|reading| reading.text),
        Kind::Evaluator => entry.evaluate(&a_turn(), call)?.and_then(|verdict| verdict.progress),
    })
}

/// With time to spare, so that a busy machine does not change which limit is met.
fn told(settings: Value) -> Call {
    let mut call = Call::new(settings, 0);
    call.time_limit = Duration::from_secs(60);
    call
}

/// Lua has no null.
pub(super) fn without_nulls(value: impl Serialize) -> Value {
    match json!(value) {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(fields) => {
            let present = fields.into_iter().filter(|(_, value)| !value.is_null());
            present.map(|(key, value)| (key, without_nulls(value))).collect()
        }
        other => other,
    }
}

/// Without the fields that a guest built on the first release cannot know. `asking` has those.
fn as_first_released(value: Value) -> Value {
    let is_later = |key: &str| key == "by_host" || super::asking::later_fields().get(key).is_some();
    match value {
        Value::Array(items) => items.into_iter().map(as_first_released).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(key, _)| !is_later(key))
            .map(|(key, value)| (key, as_first_released(value)))
            .collect(),
        other => other,
    }
}

pub(super) fn parsed(answer: Result<Option<String>>) -> Value {
    without_nulls(serde_json::from_str::<Value>(&answer.unwrap().unwrap()).unwrap())
}

fn gets_its_inputs(entry: &PluginEntry) {
    let input = match entry.manifest.kind {
        Kind::Commands | Kind::Checks => unreachable!("no engine under test gives these"),
        Kind::Filter => without_nulls(a_run()),
        Kind::Read => without_nulls(a_file()),
        Kind::Evaluator => without_nulls(a_turn()),
    };
    assert_eq!(as_first_released(parsed(ask(entry, &told(json!({ "act": "echo" }))))), as_first_released(input));
    let settings = json!({ "act": "settings", "Deep": { "list": [1, 2.5, "é", true] } });
    assert_eq!(parsed(ask(entry, &told(settings.clone()))), settings);
    assert_eq!(ask(entry, &told(json!({ "act": "pass" }))), Ok(None));
    let call = told(json!({ "act": "log" }));
    ask(entry, &call).unwrap();
    assert_eq!(call.logged(), ["a note"]);
}

fn is_pure(entry: &PluginEntry, scratch: &Scratch) {
    scratch.write("private.lua", "return 'private'");
    let answer = |act: &str| ask(entry, &told(json!({ "act": act, "path": scratch.work.join("private.lua") })));
    let answers = ["count", "count", "read a file", "read a variable"].map(|act| answer(act).unwrap().unwrap());
    assert_eq!(answers, ["1", "1", "unreachable", "unreachable"]);
}

fn is_stopped(entry: &PluginEntry) {
    for (act, problem) in [
        ("throw", "out of cheese"),
        ("loop", "it ran for more than"),
        ("hog", "it used more than 128 MiB of memory"),
        ("recurse", "stack overflow"),
        ("huge", "it returned more than 32 MiB"),
    ] {
        let mut call = told(json!({ "act": act }));
        if act == "loop" {
            call.time_limit = Duration::from_millis(50);
        }
        let error = ask(entry, &call).map(|_| act).unwrap_err().to_string();
        assert_has(&error, problem);
        assert!(error.starts_with(&entry.source.label), "{error}");
        assert_eq!(ask(entry, &told(json!({ "act": "count" }))), Ok(Some("1".to_owned())), "after {act}");
    }
}

fn describes_itself(filter: &PluginEntry) {
    let manifest = json!({
        "kind": "filter", "name": "conformance", "description": "Does as it is told", "commands": ["deploy push"],
        "match_command": "^ship", "sniff": ["^Deploying"], "composable": true, "runner": true,
    });
    assert_eq!(filter.manifest, serde_json::from_value::<Manifest>(manifest).unwrap());
}

fn has_the_helpers(filter: &PluginEntry) {
    let helped = |pattern: &str, replacement: &str, output: &str| {
        let call = told(json!({ "pattern": pattern, "replacement": replacement }));
        filter.apply(&Run { output: output.into(), ..a_run() }, &call)
    };
    assert_eq!(
        parsed(helped(r"(\w)=\d", "<$1>", "\x1b[31merror:\x1b[0m a=1 é=2\r\n")),
        json!({ "error": true, "test": true, "first": "a", "matches": 2, "replaced": "error: <a> <é>\n" })
    );
    // A backtracking engine would never finish this.
    let many = "a".repeat(5000);
    assert_eq!(
        parsed(helped("(a+)+b", "", &many)),
        json!({ "error": false, "test": false, "matches": 0, "replaced": many })
    );
    assert_has(helped("(", "", "").unwrap_err().to_string(), "is not a valid regular expression");
    assert_has(helped("a", &"b".repeat(10_000), &many).unwrap_err().to_string(), "a replacement grew past 32 MiB");
}

fn gives_every_result(filter: &PluginEntry, read: &PluginEntry, evaluator: &PluginEntry) {
    let check = |kind: Value| filter.check(&a_run(), &told(json!({ "check": kind })));
    let report = json!({
        "kind": "build", "passed": false, "tool": "deployer", "selection": ["web"], "count": 3,
        "summary": "1 of 3 failed", "failures": ["login"],
    });
    assert_eq!(json!(check("build".into()).unwrap()), report);
    assert_eq!(check(Value::Null), Ok(None));
    assert_has(check("guess".into()).unwrap_err().to_string(), "unknown variant `guess`");
    assert_has(check("verify".into()).unwrap_err().to_string(), "must be test, build or lint");
    assert_eq!(without_nulls(read.read(&a_file(), &told(json!({ "mode": "map" }))).unwrap()), json!({ "mode": "map" }));
    for (status, reason) in [("running", None), ("completed", None), ("blocked", Some("No key"))] {
        let verdict = evaluator.evaluate(&a_turn(), &told(json!({ "act": "log", "status": status }))).unwrap();
        let expected = json!({
            "status": status, "progress": "logged", "progressed": true, "next_step": "Go on", "blocked_reason": reason,
        });
        assert_eq!(json!(verdict), expected);
    }
}

fn a_failed_evaluator_passes_to_the_next(path: &std::path::Path) {
    for (act, status, judge) in [("log", "completed", "conformance"), ("throw", "timeout", "HeuristicGoalEvaluator")] {
        let scratch = Scratch::with_config(&format!(
            "[Bash]\nOutputFilterPaths = [{path:?}]\n[Goal]\nMaxIterations = 1\n[Plugins.Settings.conformance]\nact = '{act}'"
        ));
        scratch.calculator();
        let (ran, _) = scratch.play(&["--goal", "Fix the failing tests"], [bash("cargo test"), say("All tests pass.")]);
        assert_eq!((&ran.json()["status"], &ran.json()["evaluator"]), (&json!(status), &json!(judge)));
        assert_eq!(ran.err.contains("out of cheese"), act == "throw", "{}", ran.err);
    }
}
