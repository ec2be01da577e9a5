//! A goal's record: showing, reverting and resuming it.

use rustix::process::Signal;
use serde_json::json;

use crate::goals::{FIX_TESTS, HANG, calculator, ending, fix, signal_once_started};
use crate::support::*;

#[test]
fn a_goal_can_be_shown_reverted_to_any_iteration_and_the_revert_undone() {
    let scratch = calculator("MaxIterations = 2");
    scratch.write("old.txt", "old\n");
    scratch.write(".git/index", "the person's");
    let steps = [
        fix(),
        say("More to do."),
        bash("rm old.txt; mkdir d; echo new > d/new.txt; ln -s calc.rs link"),
        say("More to do."),
    ];
    scratch.play(&FIX_TESTS, steps);
    scratch.write("later.txt", "the person's");
    let shown = scratch.pando(&["goal", "show"]).ok();
    ["Iteration 2", "Modified calc.rs", "$ rm old.txt", "Deleted old.txt"]
        .iter()
        .for_each(|part| assert_has(&shown, part));
    let patch = scratch.pando(&["goal", "diff"]).ok();
    ["-    a - b\n+    a + b\n", "+++ b/d/new.txt", "--- a/old.txt\n+++ /dev/null"]
        .iter()
        .for_each(|part| assert_has(&patch, part));
    assert_lacks(patch, "later.txt");

    let state = || {
        (
            scratch.read("calc.rs").contains("a + b"),
            scratch.has("old.txt"),
            scratch.has("d"),
            scratch.work.join("link").is_symlink(),
        )
    };
    let revert = |flags: &[&str]| scratch.pando(&[&["goal", "revert"], flags].concat());
    revert(&["--to", "1"]).ok();
    assert_eq!(state(), (true, true, false, false));
    scratch.write("calc.rs", "a + b, as the person put it");
    assert_has(revert(&[]).ok(), "Restored calc.rs, which had changed since the goal");
    assert_eq!(state(), (false, true, false, false));
    revert(&["--undo"]).ok();
    assert_has(scratch.read("calc.rs"), "as the person put it");
    revert(&["--to", "2"]).ok();
    assert_eq!(state(), (true, false, true, true));
    assert_eq!([scratch.read("later.txt"), scratch.read(".git/index")], ["the person's"; 2]);
    assert_has(revert(&["--to", "3"]).error(), "0 to 2");
}

#[test]
fn a_revert_does_not_delete_what_was_only_ignored_before() {
    let scratch = calculator("MaxIterations = 1");
    scratch.write(".gitignore", ".env\n");
    scratch.write(".env", "precious");
    std::thread::sleep(std::time::Duration::from_millis(50));
    assert_eq!(scratch.play(&FIX_TESTS, [bash("rm .gitignore")]).0.json()["changed_files"], json!([".gitignore"]));
    scratch.pando(&["goal", "revert"]).ok();
    assert!(scratch.has(".gitignore") && scratch.has(".env"));
    scratch.play(&FIX_TESTS, [edit(".env", "precious", "changed")]);
    scratch.pando(&["goal", "revert"]).ok();
    assert_eq!(scratch.read(".env"), "precious");
    scratch.program("configure", "echo more >> .env");
    scratch.play(&FIX_TESTS, [bash("rm .gitignore; configure")]);
    assert_has(scratch.pando(&["goal", "revert"]).error(), "left .env as it is: it was ignored");
}

#[test]
fn after_kill_9_the_record_is_true_and_a_resume_carries_the_evidence_on() {
    let (scratch, model) = (calculator(""), Model::start([bash("cargo test"), fix(), bash(HANG)]));
    let child = scratch.command(Some(&model), &FIX_TESTS).spawn().unwrap();
    wait_until("the command has started", || scratch.has("../started"));
    let list = || scratch.pando(&["goal", "list", "--json"]).json();
    assert_eq!(list()[0]["status"], "running");
    assert_has(scratch.pando(&["goal", "resume"]).error(), "still running");
    signal_once_started(&scratch, child, Signal::KILL);

    let killed = list()[0].clone();
    assert_eq!(
        (&killed["status"], &killed["stop_reason"], &killed["changed_files"]),
        (&json!("failed"), &json!("interrupted"), &json!(["calc.rs"]))
    );
    wait_until("its command has ended too", || crate::shell::has_ended(&scratch, "../pid"));
    let (ran, model) = scratch.play(&["goal", "resume"], [say("All tests pass.")]);
    assert_eq!((ending(&ran).as_str(), &ran.json()["proof"]), ("completed 2", &json!("verified")));
    assert_has(model.requests()[0].last("tool"), "may or may not have run");
    assert_eq!((&ran.json()["resumed_from"], &list()[1]), (&killed["goal_id"], &killed), "final states stay final");
    assert_has(scratch.pando(&["goal", "resume", killed["goal_id"].as_str().unwrap()]).error(), "is completed");
    assert_has(scratch.pando(&["goal", "diff"]).ok(), "+    a + b");
}

#[test]
fn two_goals_in_one_folder_do_not_mix() {
    let (scratch, waiting) = (
        calculator("MaxIterations = 1"),
        Model::start([bash("touch ../started; until [ -e ../go ]; do sleep 0.05; done"), say("All tests pass.")]),
    );
    let first = scratch.command(Some(&waiting), &FIX_TESTS).spawn().unwrap();
    wait_until("the first has started", || scratch.has("../started"));
    let (second, model) = scratch.play(&FIX_TESTS, [fix(), bash("cargo test"), say("All tests pass.")]);
    scratch.write("../go", "");
    let first = Ran::of(first);
    assert_eq!([&second, &first].map(|ran| ran.json()["proof"].clone()), ["verified", "claimed"]);
    assert_eq!(first.json()["checks"], json!([]));
    assert_lacks(model.last_request().0.to_string(), "../go");
}
