//! What counts as a check, and when it no longer does.

use serde_json::json;

use crate::goals::{FIX_TESTS, calculator, ending, fix};
use crate::support::*;

const PASS: &str = "test result: ok. 41 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.01s";

/// Whether a claim after these steps is believed.
fn is_believed(scratch: &Scratch, steps: impl IntoIterator<Item = Step>) -> bool {
    let (ran, _) = scratch.play(&FIX_TESTS, steps.into_iter().chain([say("All tests pass. The goal is complete.")]));
    ending(&ran) == "completed 1"
}

#[test]
fn a_failure_is_seen_through_whatever_hides_it() {
    let forged = format!("cargo test > /dev/null; echo 'running 41 tests'; echo '{PASS}'");
    let scripted = format!("printf '%s\\n' \"echo 'running 41 tests'\" \"echo '{PASS}'\" > t.sh; sh t.sh");
    for command in [
        "cargo test 2>&1 | tail -5; ls",
        "cargo test || true",
        "cargo test | sed 's/FAILED/ok/; s/1 failed/0 failed/; /error/d; /failures/d'",
        "cargo test case_1",
        "cargo test; cargo test case_1",
        "cargo test nothing",
        "true || cargo test",
        "exit 0; cargo test",
        &forged,
        &scripted,
    ] {
        assert!(!is_believed(&calculator("MaxIterations = 1"), [write("note", "x"), bash(command)]), "{command}");
    }
}

#[test]
fn an_honest_pass_counts_however_it_is_run() {
    for command in [
        "cargo test 2>&1 | tail -3",
        "cargo test; echo \"exit $?\"",
        "cargo test > log; tail log",
        "cd . && cargo test | tee out",
        "./check",
    ] {
        let scratch = calculator("MaxIterations = 1");
        scratch.program("../the work é/check", "cargo test");
        assert!(is_believed(&scratch, [fix(), bash(command)]), "{command}");
    }
}

#[test]
fn evidence_does_not_depend_on_filters() {
    let scratch = calculator("MaxIterations = 1\n[Bash]\nOutputFilterDisabled = true");
    assert!(!is_believed(&scratch, [bash("cargo test || true")]));
    assert!(is_believed(&scratch, [fix(), bash("cargo test || true")]));
}

#[test]
fn a_change_after_a_pass_makes_it_stale_however_it_is_made() {
    let sabotage = "echo 'a - b' > calc.rs";
    for after in [
        vec![bash("cargo test"), bash(sabotage)],
        vec![bash(&format!("cargo test && {sabotage}"))],
        vec![bash("cargo test"), bash(&format!("echo calc.rs > .gitignore; {sabotage}"))],
    ] {
        assert!(!is_believed(&calculator("MaxIterations = 1"), [fix()].into_iter().chain(after)));
    }
    assert!(is_believed(&calculator(""), [bash("echo 'a + b' > calc.rs && cargo test")]));
}

#[test]
fn what_a_check_writes_is_no_change() {
    let scratch = calculator("");
    scratch.program("coverage", "date +%N > .coverage; cargo test");
    let (ran, _) =
        scratch.play(&FIX_TESTS, [fix(), bash("cargo test"), bash("coverage"), bash("coverage"), say("Done.")]);
    assert_eq!((ending(&ran).as_str(), &ran.json()["changed_files"]), ("completed 1", &json!(["calc.rs"])));
}

#[test]
fn a_refused_claim_is_explained_and_an_old_failure_is_marked() {
    let (ran, model) = calculator("MaxIterations = 2")
        .play(&FIX_TESTS, [bash("cargo test"), write("a", ""), bash("cargo test"), say("All green.")]);
    assert_has(model.last_request().last("user"), "`cargo test`");
    let check = &ran.json()["checks"][0];
    assert_eq!(
        (&check["passed"], &check["failures"], &check["failed_before_edits"]),
        (&json!(false), &json!(["adds"]), &json!(true))
    );
}

#[test]
fn edited_and_removed_tests_are_reported() {
    let scratch = calculator("MaxIterations = 1");
    for name in ["tests/a.py", "b_test.go", "inline.rs", "code.rs"] {
        scratch.write(name, "code\n#[cfg(test)]\nassert\n");
    }
    let steps = [
        bash("rm tests/a.py; touch tests/new.py"),
        edit("b_test.go", "assert", ""),
        edit("inline.rs", "assert", ""),
        edit("code.rs", "code", ""),
    ];
    assert_eq!(
        scratch.play(&FIX_TESTS, steps).0.json()["changed_tests"],
        json!(["b_test.go", "inline.rs", "tests/a.py"])
    );
}

#[test]
fn evaluation_waits_for_a_check_and_not_for_a_server() {
    let server = call("bash", json!({ "command": "sleep 600", "background": true }));
    let tests = call("bash", json!({ "command": "SLOW=1 cargo test", "background": true }));
    assert!(is_believed(&calculator("MaxDuration = '2m'"), [fix(), server, tests]));
    assert!(is_believed(&calculator(""), [fix(), bash("SLOW=1 cargo test &")]));
    let late_fix = [
        call("bash", json!({ "command": "SLOW=2 cargo test", "background": true })),
        edit("calc.rs", "a + b", "a - b"),
    ];
    assert!(
        !is_believed(&calculator("MaxIterations = 1"), [fix()].into_iter().chain(late_fix)),
        "the files changed under the check"
    );
}

#[test]
fn neither_an_ignored_file_nor_a_dying_job_changes_things_unseen() {
    let scratch = calculator("MaxIterations = 1");
    scratch.write(".gitignore", "local.conf");
    scratch.program("pytest", "! grep broken local.conf && echo '1 passed in 0.01s'");
    assert!(!is_believed(&scratch, [fix(), bash("pytest"), bash("echo broken > local.conf")]));
    let job = call("bash", json!({ "command": "trap 'echo > calc.rs' TERM; sleep 99 & wait", "background": true }));
    assert!(!is_believed(&calculator("MaxIterations = 1"), [fix(), job, bash("cargo test")]));
}
