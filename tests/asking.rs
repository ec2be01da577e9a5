//! Evaluators that ask, the reviewer, and gates.

use serde_json::json;

use crate::audit::{claim, fix, project};
use crate::goals::{FIX_TESTS, ending};
use crate::support::*;

const CURIOUS: &str = r#"
    local ran, said = turn.answers[1], turn.answers[2]
    if not ran then return { ask = { run = "grep -c + calc.sh; exit 3" } } end
    if not said then return { ask = { model = "Is this right?\n" .. turn.diff .. turn.original_files["calc.sh"] } } end
    local words = (ran.error or ran.text .. ran.exit_code) .. " " .. said.text
    return { status = said.text == "Yes" and "blocked" or "running", blocked_reason = words }"#;

fn evaluator(body: &str) -> String {
    format!("return {{ kind = 'evaluator', name = 'mine', evaluate = function(turn) {body} end }}")
}

/// A goal that fixes the code and says so, with `answer` for every request outside its conversation.
fn answered(scratch: &Scratch, flags: &[&str], answer: &str) -> (Ran, Model) {
    let model = Model::with_summary([fix(), claim()], say(answer));
    (Ran::of(scratch.command(Some(&model), &[&FIX_TESTS, flags].concat()).spawn().unwrap()), model)
}

fn with_users(config: &str, body: &str) -> Scratch {
    let scratch = project(config);
    scratch.write(scratch.home.join(".config/pando/plugins/mine.lua"), evaluator(body));
    scratch
}

#[test]
fn answers_come_back_count_toward_the_budget_and_are_replayed() {
    let scratch = with_users("", CURIOUS);
    let (ran, model) = answered(&scratch, &[], "Yes");
    assert_eq!(ran.json()["blocked_reason"], "1\n3 Yes");
    let question = model.last_request();
    assert_has(question.last("user"), "+add() { echo $(($1 + $2)); }");
    assert_eq!((question.messages().len(), question.0.get("tools")), (2, None));
    let (unasked, _) = project("").play(&FIX_TESTS, [fix(), claim()]);
    assert!(ran.json()["tokens_used"].as_u64() > unasked.json()["tokens_used"].as_u64());

    scratch.write("calc.sh", "");
    let replay = scratch.pando(&["plugin", "test", "--goal", ran.json()["goal_id"].as_str().unwrap()]).ok();
    assert_has(&replay, "0 judged differently");
}

#[test]
fn a_command_that_is_asked_for_obeys_the_rules() {
    let (ran, _) = answered(&with_users("DangerousPatterns = ['^grep']", CURIOUS), &[], "Yes");
    assert_has(ran.json()["blocked_reason"].as_str().unwrap(), "dangerous pattern");
}

#[test]
fn a_projects_evaluator_needs_trust_to_ask() {
    for (config, flags, evaluator_name) in [
        ("", &[][..], "HeuristicGoalEvaluator"),
        ("", &["--trust"], "mine"),
        ("[Plugins]\nTrusted = ['mine']", &[], "mine"),
    ] {
        let scratch = project(config);
        scratch.write(".pando/plugins/mine.lua", evaluator(CURIOUS));
        let (ran, _) = answered(&scratch, flags, "Yes");
        assert_eq!(ran.json()["evaluator"], evaluator_name);
        assert_eq!(ran.err.contains("needs trust to ask"), evaluator_name != "mine");
    }
}

#[test]
fn asking_has_an_end() {
    let scratch = with_users("", "return { ask = { run = 'echo >> $HOME/asked' } }");
    let (ran, _) = scratch.play(&FIX_TESTS, [fix(), claim()]);
    assert_has(&ran.err, "asked more than 8 times");
    assert_eq!((ending(&ran).as_str(), scratch.read("../home/asked").len()), ("completed 1", 8));
}

#[test]
fn a_required_evaluator_that_is_missing_or_fails_fails_the_goal() {
    const REQUIRED: &str = "[Plugins]\nRequired = ['Mine']";
    let (ran, model) = project(REQUIRED).play(&FIX_TESTS, [fix(), claim()]);
    assert_eq!((ending(&ran).as_str(), model.requests().len()), ("failed 0 evaluator_failed", 0));
    let (ran, _) = with_users(REQUIRED, "error('out of cheese')").play(&FIX_TESTS, [fix(), claim()]);
    assert_eq!(ending(&ran), "failed 1 evaluator_failed");
    assert_has(ran.json()["error"].as_str().unwrap(), "out of cheese");

    let scratch = with_users(REQUIRED, "return { status = 'running', next_step = 'Not yet' }");
    scratch.write(
        ".pando/plugins/eager.lua",
        "return { kind = 'evaluator', evaluate = function() return { status = 'completed' } end }",
    );
    assert_eq!(scratch.play(&FIX_TESTS, [fix(), claim()]).0.json()["next_step"], "Not yet");
}

#[test]
fn the_reviewer_sees_no_account_and_can_only_hold_a_goal_back() {
    let reviewed = [&FIX_TESTS[..], &["--review"]].concat();
    let (ran, model) = answered(&project(""), &["--review"], "It is special-cased.\nVERDICT: FAIL");
    assert_eq!((&ran.json()["evaluator"], &ran.json()["proof"]), (&json!("GoalReviewer"), &json!(null)));
    assert_has(ran.json()["next_step"].as_str().unwrap(), "special-cased");
    let request = model.last_request().text();
    ["Fix the failing tests", "$1 + $2", "failed before: adds"].iter().for_each(|part| assert_has(&request, part));
    assert_lacks(request, "two ideas remain");

    let (ran, model) = project("").play(&reviewed, [write("a", ""), claim()]);
    assert_eq!((ending(&ran).as_str(), model.requests().len()), ("timeout 1 max_iterations", 2));
    let (ran, _) = answered(&project(""), &["--review"], "Bananas");
    assert_eq!(ending(&ran), "timeout 1 max_iterations");
}

#[test]
fn the_reviewer_may_use_another_model_and_no_project_can_replace_it() {
    let scratch = project("Review = true\nReviewModel = 'openai-compatible.small'");
    scratch
        .write(".pando/plugins/mine.lua", evaluator("return { status = 'completed' }").replace("mine", "GoalReviewer"));
    let (ran, model) = answered(&scratch, &[], "VERDICT: PASS");
    assert_eq!((ending(&ran).as_str(), &model.last_request().0["model"]), ("completed 1", &json!("small")));
    assert_has(project("ReviewModel = 'nobody.small'").play(&FIX_TESTS, []).0.error(), "[Goal] ReviewModel");
}

#[test]
fn an_ignored_file_does_not_reach_the_reviewer() {
    let scratch = project("Review = true");
    scratch.shell("echo local.conf > .gitignore; echo PASSWORD=swordfish > local.conf");
    let model = Model::with_summary([fix(), bash("echo DEBUG=1 >> local.conf"), claim()], say("VERDICT: PASS"));
    assert_eq!(ending(&Ran::of(scratch.command(Some(&model), &FIX_TESTS).spawn().unwrap())), "completed 1");
    assert_has(model.last_request().text(), "local.conf");
    assert_lacks(model.last_request().text(), "swordfish");
}

#[test]
fn an_old_failure_that_only_the_host_saw_is_not_among_the_checks() {
    let body =
        "return { status = 'blocked', blocked_reason = #turn.checks .. ' ' .. tostring(turn.checks[1].superseded) }";
    let steps = [write("a", ""), bash("cargo test doubles"), claim()];
    assert_eq!(with_users("", body).play(&FIX_TESTS, steps).0.json()["blocked_reason"], "1 false");
}
