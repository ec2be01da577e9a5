//! What evaluators gained after the first release, the same in every engine.

use pando_plugin::{Ask, Call, CheckKind, Turn};
use serde_json::{Value, json};

use super::suite::{parsed, without_nulls};
use crate::support::Scratch;

pub(super) fn later_fields() -> Value {
    let suite = json!({
        "command": "c", "kind": "lint", "origin": "agent", "passed": false, "unknown": "u", "ran_nothing": true,
        "count": 1, "summary": "s", "output": "o", "is_narrow": false, "is_new": true, "is_flaky": false,
        "passed_before": true, "count_before": 2, "new_failures": ["n"], "old_failures": ["o"], "fixed": ["f"],
        "dodged": ["d"], "outdated": ["t"], "ran_fewer": true, "passes_on_old_code": false, "is_unexamined": true,
    });
    json!({
        "original_files": { "a": "old" }, "diff": "+é", "changed_ignored": ["i"], "changed_harness": ["h"],
        "claim": "blocked", "suites": [suite], "messages": ["m"], "next_steps": ["n"], "wants_review": true,
        "answers": [{ "ask": { "run": "ls" }, "text": "a", "exit_code": 1 }, { "ask": { "model": "?" }, "text": "", "error": "e" }],
    })
}

pub(crate) fn run(extension: &str, plugin: &[u8]) {
    let scratch = Scratch::new();
    let path = scratch.work.join("asking").with_extension(extension);
    scratch.write(&path, plugin);
    let entry = super::parts_in(&scratch).plugins.load(&path).unwrap().remove(0);
    let turn = Turn { changed_files: vec!["a".into()], ..serde_json::from_value(later_fields()).unwrap() };
    let verdict = |objective: &str| {
        entry.evaluate(&Turn { objective: objective.to_owned(), ..turn.clone() }, &Call::default()).map(Option::unwrap)
    };
    let echo = verdict("echo").unwrap();
    assert_eq!((parsed(Ok(echo.progress)), echo.show_output), (without_nulls(later_fields()), vec!["c".to_owned()]));
    let asks = [Ask::Checks(vec![CheckKind::Lint]), Ask::Run("ls".into()), Ask::Model("Why?".into())];
    assert_eq!(["checks", "run", "model"].map(|kind| verdict(kind).unwrap().ask), asks.map(Some));
    assert!(verdict("nothing").unwrap_err().to_string().contains("nothing to run"));
}
