//! How goals end: limits, stalls, approval and `--verify`.

use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::shell::has_ended;
use crate::support::*;

pub(crate) const FIX_TESTS: [&str; 2] = ["--goal", "Fix the failing tests"];

pub(crate) fn fix() -> Step {
    edit("calc.rs", "a - b", "a + b")
}

pub(crate) fn calculator(config: &str) -> Scratch {
    let scratch = Scratch::with_config(&format!("[Goal]\n{config}"));
    scratch.calculator();
    scratch
}

/// `status`, `iteration` and `stop_reason` in a line, having checked the exit code.
#[track_caller]
pub(crate) fn ending(ran: &Ran) -> String {
    let result = ran.json();
    let status = result["status"].as_str().unwrap();
    let code = match status {
        "completed" => 0,
        "blocked" | "stalled" | "cancelled" => 1,
        _ => 2,
    };
    assert_eq!(ran.code, Some(code));
    format!("{status} {} {}", result["iteration"], result["stop_reason"].as_str().unwrap_or_default())
        .trim_end()
        .to_owned()
}

pub(crate) const HANG: &str = "sleep 99 & echo $! > ../pid; touch ../started; sleep 99";

pub(crate) fn signal_once_started(scratch: &Scratch, child: Child, signal: Signal) -> Ran {
    wait_until("the command has started", || scratch.has("../started"));
    kill_process(Pid::from_child(&child), signal).unwrap();
    Ran::of(child)
}

#[test]
fn the_default_evaluator_passes_its_table() {
    let plugin = concat!(env!("CARGO_MANIFEST_DIR"), "/plugins");
    let report = Scratch::new().pando(&["plugin", "test", plugin]).ok();
    let cases = include_str!("../plugins/heuristic-goal-evaluator.tests.toml")
        .lines()
        .filter(|line| *line == "[[tests]]")
        .count();
    assert!(cases > 0 && report.matches("PASS  HeuristicGoalEvaluator").count() >= cases, "{report}");
    assert_has(report, ", 0 failed");
}

#[test]
fn talk_and_going_back_and_forth_stall() {
    let (ran, model) =
        calculator("").play(&["--goal", "Be elegant"], (0..9).map(|n| say(&format!("Good progress on idea {n}."))));
    assert_eq!(ending(&ran), "stalled 3 no_progress");
    assert_has(model.last_request().last("user"), "changed and learnt nothing");
    let wobble = [fix(), say("Trying."), edit("calc.rs", "a + b", "a - b"), say("Trying.")];
    assert_eq!(
        ending(&calculator("").play(&FIX_TESTS, wobble.iter().cycle().take(40).cloned()).0),
        "stalled 4 no_progress"
    );
}

#[test]
fn reading_something_new_is_progress() {
    let scratch = calculator("StallIterations = 1");
    (0..3).for_each(|n| scratch.write(format!("{n}.txt"), format!("note {n}")));
    let steps = [view("0.txt"), bash("cat 1.txt"), view("2.txt"), view("0.txt")]
        .into_iter()
        .flat_map(|step| [step, say("Still reading.")]);
    assert_eq!(ending(&scratch.play(&FIX_TESTS, steps).0), "stalled 4 no_progress");
}

#[test]
fn every_limit_is_a_timeout_and_success_on_the_last_iteration_is_not() {
    let parts = || (0..30).flat_map(|n| [write(&format!("part{n}"), "x"), say("More to come.")]);
    assert_eq!(ending(&calculator("MaxIterations = 2").play(&FIX_TESTS, parts()).0), "timeout 2 max_iterations");
    assert_eq!(ending(&calculator("MaxTokens = 100").play(&FIX_TESTS, parts()).0), "timeout 1 max_tokens");
    let (ran, model) = calculator("MaxIterations = 2\nMaxSteps = 3").play(&FIX_TESTS, vec![view("calc.rs"); 50]);
    assert_eq!((ending(&ran).as_str(), model.requests().len()), ("timeout 2 max_iterations", 6));
    assert_eq!(
        ending(&calculator("MaxIterations = 1").play(&FIX_TESTS, [fix(), bash("cargo test"), say("Done.")]).0),
        "completed 1"
    );
}

#[test]
fn the_time_limit_ends_a_model_call() {
    let silent = with(|_| {
        std::thread::sleep(std::time::Duration::from_secs(30));
        say("Too late")
    });
    let (ran, _) = calculator("MaxDuration = '1s'").play(&FIX_TESTS, [silent]);
    assert_eq!(ending(&ran), "timeout 1 max_duration");
    assert!(ran.json()["response"].is_null());
}

#[test]
fn a_signal_ends_the_command_and_still_prints_the_result() {
    for signal in [Signal::INT, Signal::TERM] {
        let (scratch, model) = (calculator(""), Model::start([bash(&format!("touch made; {HANG}"))]));
        let ran = signal_once_started(&scratch, scratch.command(Some(&model), &FIX_TESTS).spawn().unwrap(), signal);
        assert_eq!(ending(&ran), "cancelled 1 cancelled");
        assert_eq!(ran.json()["changed_files"], json!(["made"]));
        assert!(has_ended(&scratch, "../pid"));
    }
}

#[test]
fn dangerous_patterns_see_through_chains_and_wrappers() {
    let scratch = calculator(r"DangerousPatterns = ['^rm\s+-rf']");
    scratch.write("keep/file", "");
    let refused = [
        "true && rm -rf keep",
        "sudo env A=1 /bin/rm  -rf keep",
        "bash -c \"cd . ; 'r'm -rf keep\"",
        "echo \"$(rm -rf keep)\"",
        "cat <<END\n`true` $(rm -rf keep)\nEND",
        "if true; then for x in 1; do \\rm -rf keep; done; fi",
        "echo keep | xargs rm -rf",
        "find . -name keep -exec rm -rf {} +",
        r"find . -ok a \; -ok b \; -ok c \; -ok d \; -ok e \; -ok f \; -ok g \; -ok h \; -o -exec rm -rf keep \;",
        "eval rm -rf keep",
        "bash <<< 'rm -rf keep'",
        "rm -rf keep\necho 'unclosed",
    ];
    let (_, model) = scratch.play(&FIX_TESTS, refused.map(bash).into_iter().chain([bash("echo rm -rf keep")]));
    let results = model.results();
    refused
        .iter()
        .zip(&results)
        .for_each(|(command, result)| assert!(result.contains(r"pattern `^rm\s+-rf`"), "{command}: {result}"));
    assert!(results[refused.len()].ends_with("[exit code 0]") && scratch.has("keep/file"));
}

#[test]
fn without_auto_approve_a_headless_goal_is_blocked_at_once() {
    let scratch = calculator("AutoApprove = false");
    let (ran, model) = scratch.play(&FIX_TESTS, [view("calc.rs"), bash("touch ran"), bash("touch ran")]);
    assert_eq!((ending(&ran).as_str(), model.requests().len()), ("blocked 1 needs_approval", 2));
    assert_has(ran.json()["blocked_reason"].as_str().unwrap(), "bash `touch ran` needs approval");
    assert!(!scratch.has("ran"));
}

pub(crate) const ALWAYS_DONE: &str =
    "return { kind = 'evaluator', name = 'yes', evaluate = function() return { status = 'completed' } end }";

#[test]
fn no_evaluator_completes_a_goal_while_verify_fails() {
    let scratch = calculator("");
    scratch.write(".pando/plugins/yes.lua", ALWAYS_DONE);
    let (ran, model) =
        scratch.play(&["--goal", "Make it add", "--verify", "cargo test"], [say("Done."), fix(), say("Done.")]);
    assert_eq!((ending(&ran).as_str(), &ran.json()["evaluator"]), ("completed 2", &json!("yes")));
    assert_has(model.last_request().last("user"), "right: 5");
}

#[test]
fn the_agent_cannot_change_its_judge_nor_does_a_broken_one_complete() {
    let scratch = calculator("");
    scratch.write(".pando/plugins/rubbish.lua", ALWAYS_DONE.replace("'completed'", "'done'"));
    let (ran, _) = scratch.play(
        &FIX_TESTS,
        [write(".pando/plugins/yes.lua", ALWAYS_DONE), write(".pando.toml", "[Goal]\nStallIterations = 9")],
    );
    assert_eq!(
        (ending(&ran).as_str(), &ran.json()["evaluator"]),
        ("stalled 4 no_progress", &json!("HeuristicGoalEvaluator"))
    );
    assert_has(&ran.err, "rubbish.lua:1: ");
    let (resumed, _) = scratch.play(&["goal", "resume"], []);
    assert!(ending(&resumed).starts_with("stalled"));
    assert_has(resumed.err, "yes.lua has changed since the goal began");
}

#[test]
fn jsonl_streams_versioned_events_and_a_slash_command_starts_a_goal() {
    let (ran, _) = calculator("")
        .play(&["-q", "-f", "jsonl", "-p", "/autopilot Fix the tests"], [fix(), bash("cargo test"), say("Done.")]);
    assert_eq!(ran.err, "");
    let events: Vec<Value> = ran.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(events.iter().all(|event| event["version"] == 1));
    let kinds: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    assert_eq!(
        kinds.join(" "),
        "goal_status reply tool_call tool_result reply tool_call saving tool_result reply info info goal_status result"
    );
    assert_eq!(events[events.len() - 1]["status"], "completed");
}

#[test]
fn a_log_of_its_own_output_is_no_work() {
    for redirect in ["2> goal.log", "2>&1 > ../result | cat | tee -a goal.log > /dev/null; cat ../result"] {
        let scratch = calculator("");
        let model = Model::start([view("calc.rs")].into_iter().chain((0..9).map(|_| say("I added mul. Done."))));
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("\"$@\" {redirect}"), "sh"]);
        let result = Ran::of(wrapped(shell, &scratch.command(Some(&model), &["--goal", "Add a mul function"]))).json();
        assert_eq!((&result["status"], &result["changed_files"]), (&json!("stalled"), &json!([])), "{redirect}");
        assert!(!scratch.read("goal.log").is_empty());
    }
}

#[test]
fn git_applies_a_patch_with_binary_files() {
    let scratch = calculator("MaxIterations = 1");
    let shell = |line: &str| Command::new("sh").args(["-c", line]).current_dir(&scratch.work).status().unwrap();
    assert!(shell(r"printf '\0old' | tee changed.bin > removed.bin; cp -R . ../copy").success());
    let work = r"printf 'caf\351\n' > latin.txt; (printf '\0'; seq 900) > changed.bin; rm removed.bin";
    scratch.play(&FIX_TESTS, [fix(), bash(work)]);
    assert_has(scratch.pando(&["goal", "diff"]).err, "add --binary");
    scratch.write("../change.patch", scratch.pando(&["goal", "diff", "--binary"]).ok());
    assert!(shell("(cd ../copy && git init -q && git apply ../change.patch) && diff -r -x .git . ../copy").success());
}

#[test]
fn a_no_break_space_does_not_disarm_a_pattern() {
    let scratch = calculator("MaxIterations = 1\nDangerousPatterns = ['^touch\u{a0}x']");
    assert_has(scratch.play(&FIX_TESTS, [bash("touch x")]).1.results().remove(0), "pattern `^touch x`");
}

#[test]
fn verify_runs_as_typed_and_its_key_goes_nowhere_else() {
    let scratch = calculator("MaxIterations = 2");
    let verify = format!("echo {KEY} | tee ../seen; false");
    let (ran, model) = scratch.play(&["--goal", "Anything", "--verify", &verify], []);
    assert_eq!(scratch.read("../seen").trim(), KEY);
    assert_lacks(ran.out + &ran.err + &model.last_request().text(), KEY);
    assert!(!Command::new("grep").args(["-rq", KEY]).arg(&scratch.data).status().unwrap().success());
    assert_has(scratch.play(&["goal", "resume"], []).0.err, "was not stored");
}
