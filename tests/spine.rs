//! The main job from end to end.

use crate::support::*;

#[test]
fn a_goal_runs_through_plugins_and_gain_shows_the_saving() {
    let scratch = Scratch::new();
    scratch.calculator();
    let steps = [
        bash("cargo test"),
        view("calc.rs"),
        edit("calc.rs", "a - b", "a + b"),
        bash("cargo test"),
        say("All tests pass."),
    ];
    let (ran, model) = scratch.play(&["--goal", "Fix the failing tests"], steps);
    let result = ran.json();
    assert_eq!((ran.code, &result["status"], &result["iteration"]), (Some(0), &"completed".into(), &1.into()));
    assert_eq!(result["evaluator"], "HeuristicGoalEvaluator");
    assert!(result["next_step"].is_null() && result["blocked_reason"].is_null() && result["stop_reason"].is_null());
    assert_eq!(result["changed_files"], serde_json::json!(["calc.rs"]));
    assert_has(&ran.err, "Iteration 1/20");

    let failure = &model.results()[0];
    assert_has(failure, "right: 5");
    assert_lacks(failure, "case_7");
    assert!(failure.ends_with("[exit code 101]"));
    assert_has(scratch.pando(&["recall", &recall_id(failure)]).ok(), "test case_7 ... ok");
    assert!(result["tokens_saved"].as_i64() > Some(400));
    assert_eq!(scratch.gain()["saved_tokens"], result["tokens_saved"]);
}

#[test]
fn the_demo_needs_no_key_and_leaves_nothing_behind() {
    let mut scratch = Scratch::new();
    let home = std::env::home_dir().unwrap();
    let rustup = std::env::var("RUSTUP_HOME").unwrap_or_else(|_| home.join(".rustup").display().to_string());
    scratch.variables = vec![("RUSTUP_HOME".into(), rustup), ("TMPDIR".into(), scratch.bin.display().to_string())];
    scratch.variables.extend(std::env::var("RUSTUP_TOOLCHAIN").map(|toolchain| ("RUSTUP_TOOLCHAIN".into(), toolchain)));
    let ran = scratch.pando(&["demo"]);
    assert_has(&ran.err, "Goal completed · Iteration 2/20");
    let out = ran.ok();
    ["replies are recorded", "Without Pando: about", "cargo-test", "--model"]
        .iter()
        .for_each(|part| assert_has(&out, part));
    assert!(!scratch.data.exists() && scratch.bin.read_dir().unwrap().next().is_none());
}

#[test]
fn without_a_model_it_says_what_to_set_and_prints_no_json() {
    let ran = Scratch::new().pando(&["--goal", "Anything"]);
    assert_eq!(ran.out, "");
    let error = ran.error();
    assert_has(&error, "PANDO_MODEL=");
    assert_has(&error, "[Providers.openai-compatible]");
}
