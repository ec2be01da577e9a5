//! Masking and compaction.

use serde_json::json;

use crate::reads::{BODY, module};
use crate::support::*;

fn project(config: &str) -> Scratch {
    let scratch = Scratch::with_config(config);
    scratch.calculator();
    (0..6).for_each(|n| scratch.write(format!("m{n}.py"), module(n)));
    scratch
}

fn long_work() -> Vec<Step> {
    let start = [view("m0.py"), bash("cargo test"), view("calc.rs"), edit("calc.rs", "u8 {", "u16 {")];
    start.into_iter().chain((0..20).map(|n| bash(&format!("echo {n}")))).collect()
}

#[test]
fn old_results_are_masked_in_a_batch_and_can_be_had_again() {
    let scratch = project("");
    let recall = with(|request| call("recall", json!({ "id": recall_id(&request.of_role("tool")[0]), "limit": 1 })));
    let (_, model) = scratch.play(&["--yolo", "-p", "Work"], long_work().into_iter().chain([recall, view("m0.py")]));
    let results = model.last_request().of_role("tool");
    assert!(results[0].starts_with("[old result cut; recall "));
    assert_has(&results[1], "right: 5");
    assert!(results[24].starts_with("def sum_0_0"));
    assert_eq!(results[25], module(0), "dedup must not refer to what was masked");
    let rewrites =
        model.requests().windows(2).filter(|pair| !pair[1].messages().starts_with(pair[0].messages())).count();
    assert_eq!(rewrites, 1);
    assert!(scratch.gain()["by_source"].as_array().unwrap().iter().any(|row| row["source"] == "mask"));

    let (_, resumed) = scratch.play(&["--continue", "-p", "More"], []);
    assert!(resumed.last_request().messages().starts_with(model.last_request().messages()));
}

#[test]
fn masking_can_be_turned_off() {
    let (_, model) =
        project("[TokenOptimization]\nMaskingDisabled = true").play(&["--yolo", "-p", "Work"], long_work());
    assert_has(model.last_request().text(), BODY);
}

#[test]
fn a_filling_window_is_compacted_and_the_goal_outlives_it() {
    let scratch = project("[Agents.coder]\nContextWindow = 16000");
    let work = [edit("calc.rs", "a - b", "a + b"), bash("cargo test")]
        .into_iter()
        .chain([0, 1, 2, 3, 4, 0].map(|n| view(&format!("m{n}.py"))));
    scratch.write(".pando.toml", "[TokenOptimization]\nMaskingDisabled = true\nReadDedupDisabled = true");
    let (ran, model) = scratch.play(&["--goal", "Fix the failing tests"], work.chain([say("All tests pass.")]));
    assert_eq!(ran.json()["status"], "completed");
    let summary = model.last_request().of_role("user").remove(0);
    [SUMMARY, "The goal: Fix the failing tests", "Changed files: calc.rs", "`cargo test` passed"]
        .iter()
        .for_each(|part| assert_has(&summary, part));
    assert!(model.requests().iter().all(|request| request.0.to_string().len() < 4 * 16_000));
    assert!(
        model.requests().iter().rev().take(2).any(|request| request.text().contains("def sum_0_2(")),
        "dedup must not refer to what was compacted"
    );
}

#[test]
fn a_context_error_or_the_command_compacts() {
    let scratch = project("");
    let too_long = fail(400, "This model's maximum context length is 8192 tokens");
    let (ran, model) =
        scratch.play(&["-p", "Keep this request"], [view("m0.py"), view("m1.py"), too_long, say("Done")]);
    assert_eq!(ran.ok(), "Done\n");
    let summary = model.last_request().last("user");
    assert!(summary.contains(SUMMARY) && summary.contains("Keep this request"));
    assert_has(scratch.pando(&["recall", &recall_id(&summary)]).ok(), "def sum_0_44");

    scratch.play(&["-p", "New"], [view("m2.py")]).0.ok();
    assert_has(scratch.play(&["--continue", "-p", "/compact"], []).0.err, "was compacted");
    let text = scratch.play(&["--continue", "-p", "Next"], []).1.last_request().text();
    assert!(text.contains(SUMMARY) && !text.contains(BODY) && !text.contains("The person's request"));
}

#[test]
fn compaction_that_always_fails_ends_the_goal() {
    let (scratch, too_long) = (project(""), fail(400, "context_length_exceeded"));
    let model = Model::with_summary([view("m0.py")].into_iter().chain(vec![too_long.clone(); 20]), too_long);
    let result = Ran::of(scratch.command(Some(&model), &["--goal", "Read"]).spawn().unwrap()).json();
    assert_eq!((&result["status"], &result["stop_reason"]), (&json!("failed"), &json!("context_too_long")));
    assert!(model.requests().len() <= 6);
}
