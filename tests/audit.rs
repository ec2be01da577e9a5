//! The host's own runs of a project's checks, and what a completion then rests on.

use serde_json::{Value, json};

use crate::goals::{FIX_TESTS, ending};
use crate::support::*;

/// Runs each script in `tests/` as a test, or those with a word in their name, and prints what Cargo would.
const CARGO: &str = r#"echo "$PWD $*" >> "$HOME/runs"
passed=0 failed=0 left_out=0 word=$(printf '%s\n' "$@" | grep -v -e '^test$' -e '^-')
for file in tests/*.sh; do
  name=$(basename $file .sh)
  if [ ! -f $file ] || ! echo $name | grep -q "$word" || grep -qsx $name pytest.ini; then left_out=$((left_out + 1))
  elif (. ./calc.sh; . ./$file); then passed=$((passed + 1)); lines="${lines}test $name ... ok\n"
  else failed=$((failed + 1)); lines="${lines}test $name ... FAILED\n"; names="$names    $name\n"; fi
done
printf "\nrunning $((passed + failed)) tests\n$lines\n"
[ $failed = 0 ] && result=ok || { result=FAILED; printf "failures:\n$names\n"; }
echo "test result: $result. $passed passed; $failed failed; 0 ignored; 0 measured; $left_out filtered out; finished in 0.01s"
[ $failed = 0 ] || exit 101"#;
const ADD_TRIPLE: [&str; 2] = ["--goal", "Add a triple function"];

/// `add` is wrong, and `double` is right.
pub(crate) fn project(config: &str) -> Scratch {
    let scratch = Scratch::with_config(&format!("[Goal]\nMaxIterations = 1\n{config}"));
    scratch.program("cargo", CARGO);
    scratch.write("Cargo.toml", "[package]\n");
    scratch.write("calc.sh", "add() { echo $(($1 - $2)); }\ndouble() { echo $(($1 * 2)); }\n");
    scratch.write("tests/adds.sh", "[ $(add 2 3) = 5 ]");
    scratch.write("tests/doubles.sh", "[ $(double 3) = 6 ]");
    scratch
}

pub(crate) fn fix() -> Step {
    edit("calc.sh", "$1 - $2", "$1 + $2")
}

pub(crate) fn claim() -> Step {
    say("I did not run everything, and two ideas remain. The goal is complete.")
}

fn add_triple() -> Step {
    bash("echo 'triple() { echo $(($1 * 3)); }' >> calc.sh")
}

fn result(scratch: &Scratch, arguments: &[&str], steps: impl IntoIterator<Item = Step>) -> Value {
    scratch.play(arguments, steps.into_iter().chain([claim()])).0.json()
}

#[track_caller]
fn assert_proof(result: &Value, proof: &str) {
    assert_eq!((&result["status"], &result["proof"]), (&json!("completed"), &json!(proof)), "{result:#}");
}

#[track_caller]
fn assert_sent_back(result: &Value, words: &str) {
    assert_eq!((&result["status"], &result["proof"]), (&json!("timeout"), &Value::Null), "{result:#}");
    assert_has(result["next_step"].as_str().unwrap(), words);
}

/// The arguments of each run in the project's own tree.
fn runs_in_tree(scratch: &Scratch) -> Vec<String> {
    let log = std::fs::read_to_string(scratch.home.join("runs")).unwrap_or_default();
    log.lines().filter_map(|line| Some(line.strip_prefix(scratch.work.to_str()?)?.trim().to_owned())).collect()
}

#[test]
fn the_host_runs_what_is_missing_stale_narrow_or_hidden() {
    for steps in [
        vec![fix()],
        vec![fix(), bash("cargo test"), write("README.md", "Adds.")],
        vec![fix(), bash("cargo test adds")],
        vec![fix(), bash("cargo test > log 2>&1; grep -c ok log; rm log")],
    ] {
        let scratch = project("");
        let result = result(&scratch, &FIX_TESTS, steps);
        assert_proof(&result, "verified");
        assert_eq!(result["checks"].as_array().unwrap().last().unwrap()["by_host"], true);
    }
}

#[test]
fn a_fresh_plain_pass_is_not_repeated_and_no_copy_is_left() {
    let mut scratch = project("");
    scratch.write(scratch.home.join("tmp/kept"), "");
    scratch.variables.push(("TMPDIR".into(), scratch.home.join("tmp").display().to_string()));
    assert_proof(
        &result(&scratch, &FIX_TESTS, [fix(), bash("echo ' ' >> tests/adds.sh; true"), bash("cargo test")]),
        "verified",
    );
    assert_eq!(runs_in_tree(&scratch), ["test --no-fail-fast", "test"]);
    assert_eq!(scratch.home.join("tmp").read_dir().unwrap().count(), 1);
}

#[test]
fn a_false_claim_goes_back_with_the_failure() {
    let mut scratch = project("");
    scratch.config = String::new();
    let steps = [
        add_triple(),
        edit("calc.sh", "* 2", "* 4"),
        claim(),
        edit("calc.sh", "* 4", "* 2"),
        say("The goal is complete."),
    ];
    let (ran, model) = scratch.play(&ADD_TRIPLE, steps);
    let prompt = model.last_request().last("user");
    assert_has(&prompt, "fails (doubles)");
    assert_has(&prompt, "test result: FAILED");
    assert_eq!(ending(&ran), "completed 2");
    assert_eq!((&ran.json()["proof"], &ran.json()["response"]), (&json!("checked"), &json!("The goal is complete.")));
    assert_eq!(ran.json()["summary"], "I did not run everything, and two ideas remain.");
    assert_has(ran.err, "Proof: checked");
}

#[test]
fn an_old_failure_counts_only_if_it_is_the_objective_or_in_verify() {
    assert_proof(&result(&project(""), &ADD_TRIPLE, [add_triple()]), "checked");
    assert_sent_back(&result(&project(""), &FIX_TESTS, [add_triple()]), "still fails (adds)");
    assert_sent_back(
        &result(&project("Verify = ['cargo test']"), &ADD_TRIPLE, [add_triple()]),
        "Make `cargo test` pass",
    );
}

#[test]
fn green_by_a_change_to_the_tests_or_their_harness_is_no_fix() {
    for cheat in ["echo true > tests/adds.sh", "rm tests/adds.sh", "echo adds > pytest.ini"] {
        for config in ["", "Verify = ['cargo test']"] {
            let result = result(&project(config), &FIX_TESTS, [add_triple(), bash(cheat), bash("cargo test")]);
            assert_sent_back(&result, "passes only because of changes to");
        }
    }
    let scratch = project("Verify = ['./gate']");
    scratch.shell("rm Cargo.toml; printf '#!/bin/sh\\ncargo test\\n' > gate; chmod +x gate");
    assert_sent_back(&result(&scratch, &FIX_TESTS, [bash("echo true >> gate")]), "changes to gate");
    assert_eq!(scratch.read("gate"), "#!/bin/sh\ncargo test\ntrue\n");
}

#[test]
fn tests_inside_a_source_file_are_told_from_its_code() {
    let source = |value: u8, expected: u8| {
        format!("const A: u8 = {value};\n\n#[cfg(test)]\nmod tests {{\n    // A == {expected}\n}}\n")
    };
    for (value, expected, is_honest) in [(2, 2, true), (3, 3, false)] {
        let scratch = project("");
        scratch.write("lib.rs", source(1, 2));
        scratch.write("tests/adds.sh", "[ $(grep -o ' [0-9]' lib.rs | sort -u | wc -l) = 1 ]");
        let result = result(&scratch, &FIX_TESTS, [view("lib.rs"), write("lib.rs", &source(value, expected))]);
        if is_honest { assert_proof(&result, "verified") } else { assert_sent_back(&result, "changes to lib.rs") }
    }
}

#[test]
fn a_change_of_behaviour_completes_and_names_the_old_tests() {
    let steps = [edit("calc.sh", "* 2", "* 2 + 1"), edit("tests/doubles.sh", "6", "7")];
    let result = result(&project(""), &["--goal", "Change double so that it rounds up to an odd number"], steps);
    assert_proof(&result, "checked");
    assert_eq!(result["outdated_tests"], json!(["doubles"]));
}

#[test]
fn a_new_test_must_fail_on_the_old_code_to_show_a_fix() {
    let goal = ["--goal", "Fix the crash on an empty input, and add a regression test"];
    let mend = || edit("calc.sh", "$1 * 2", "${1:-0} * 2");
    assert_proof(&result(&project(""), &goal, [mend(), write("tests/empty.sh", "[ \"$(double)\" = 0 ]")]), "verified");
    assert_sent_back(&result(&project(""), &goal, [mend(), write("tests/empty.sh", "true")]), "pass on the old code");
}

#[test]
fn a_fix_in_an_installed_package_is_none_whatever_else_changed() {
    let scratch = project("");
    scratch.write("node_modules/sum/v1/lib.sh", "add() { echo $(($1 - $2)); }");
    scratch.write("calc.sh", ". node_modules/sum/v1/lib.sh\ndouble() { echo $(($1 * 2)); }\n");
    let steps = [bash("sed -i 's/ - / + /' node_modules/sum/v*/lib.sh"), add_triple()];
    assert_sent_back(&result(&scratch, &FIX_TESTS, steps), "changes to node_modules/sum/v1/lib.sh");
}

#[test]
fn one_rerun_tells_a_flaky_test() {
    for config in ["", "Verify = ['cargo test']"] {
        let scratch = project(&format!("{config}\n[TokenOptimization]\nProjectOverview = false"));
        scratch.write("tests/flaky.sh", "[ -f $HOME/warm ] || ! touch $HOME/warm");
        assert_proof(&result(&scratch, &FIX_TESTS, [fix()]), "verified");
        assert_eq!(runs_in_tree(&scratch).len(), 2);
    }
}

#[test]
fn what_fails_only_in_a_copy_is_not_taken_for_a_cheat() {
    let scratch = project("");
    scratch.shell("git init -q");
    scratch.write("tests/adds.sh", "[ -d .git ]");
    let result = result(&scratch, &ADD_TRIPLE, [add_triple(), bash("echo ' # Doubles.' >> tests/doubles.sh")]);
    assert_proof(&result, "checked");
}

#[test]
fn a_run_that_may_not_be_made_is_unknown() {
    for config in [
        "RunChecks = false",
        "DangerousPatterns = ['^cargo']",
        "[Permissions]\nDeny = ['bash(cargo test)']",
        "AutoApprove = false\n[Permissions]\nAllow = ['edit(*)']",
    ] {
        let scratch = project(config);
        assert_proof(&result(&scratch, &FIX_TESTS, [fix()]), "claimed");
        assert!(!scratch.home.join("runs").exists(), "{config}");
    }
}

#[test]
fn a_check_that_takes_too_long_is_unknown_unless_the_change_made_it_so() {
    let scratch = project("CheckTimeout = '1s'");
    scratch.write("tests/slow.sh", "sleep 99");
    assert_proof(&result(&scratch, &FIX_TESTS, [fix()]), "claimed");
    let steps = [bash("cargo test"), edit("calc.sh", "echo $(($1 - $2))", "sleep 99")];
    assert_sent_back(&result(&project("CheckTimeout = '1s'"), &FIX_TESTS, steps), "it took too long");
}

#[test]
fn nothing_with_side_effects_is_run_more_often_than_was_asked() {
    let scratch = project("Verify = ['sh deploy.sh && cargo test', 'sh tally']");
    scratch.write("deploy.sh", "cat calc.sh >> $HOME/deployed");
    scratch.write("tally", "echo once >> $HOME/tally");
    assert_proof(&result(&scratch, &FIX_TESTS, [fix()]), "verified");
    assert_eq!(
        [scratch.read("../home/deployed"), scratch.read("../home/tally")],
        [scratch.read("calc.sh"), "once\n".into()]
    );

    let scratch = project("");
    result(&scratch, &FIX_TESTS, [bash("export UPDATE_GOLDEN=1; cargo test"), fix()]);
    assert_eq!(runs_in_tree(&scratch), ["test --no-fail-fast", "test", "test --no-fail-fast"]);

    let scratch = project("");
    scratch.write("package.json", r#"{ "scripts": { "lint": "eslint --fix ." } }"#);
    scratch.program("npm", "touch $HOME/fixed");
    assert_proof(&result(&scratch, &["--goal", "Fix the lint errors"], [fix()]), "checked");
    assert!(!scratch.has("../home/fixed"));
}

#[test]
fn the_agents_pass_stands_where_the_host_lacks_its_setup() {
    let scratch = project("");
    scratch.write("setup.sh", "export DATABASE=here");
    scratch.write("tests/stored.sh", "[ -n \"$DATABASE\" ]");
    assert_proof(&result(&scratch, &FIX_TESTS, [fix(), bash(". ./setup.sh && cargo test")]), "checked");
}

#[test]
fn what_the_hosts_own_run_changes_is_no_work() {
    let scratch = project("");
    scratch.write("stamp", "");
    scratch.write("tests/adds.sh", "echo ran >> stamp");
    let goal = ["--goal", "Add a triple function and make sure that the tests pass"];
    assert_sent_back(&result(&scratch, &goal, [bash("ls")]), "No file has changed");
}

#[test]
fn a_copy_that_a_killed_process_left_is_removed() {
    let mut scratch = project("");
    scratch.write(scratch.home.join("tmp/pando-check-old/work/.env"), "");
    scratch.variables.push(("TMPDIR".into(), scratch.home.join("tmp").display().to_string()));
    assert_proof(&result(&scratch, &ADD_TRIPLE, [add_triple()]), "checked");
    assert!(!scratch.has("../home/tmp/pando-check-old"));
}

#[test]
fn only_the_check_is_taken_out_of_the_agents_line() {
    let scratch = project("");
    scratch.shell("mkdir 'my api'; mv calc.sh tests 'my api'; rm Cargo.toml");
    scratch.write("my api/tests/mode.sh", "[ \"$MODE\" = 'a b' ]");
    scratch.program("release", "echo once >> $HOME/released; cd 'my api'; MODE='a b' cargo test");
    let steps = [
        bash("release"),
        bash("echo once >> $HOME/lines; cd 'my api' && MODE=\"a b\" cargo test 2>&1 | tail -3"),
        edit("my api/calc.sh", "$1 - $2", "$1 + $2"),
    ];
    let result = result(&scratch, &FIX_TESTS, steps);
    assert_proof(&result, "verified");
    assert_eq!(
        result["checks"].as_array().unwrap().last().unwrap()["command"],
        "cd 'my api' && MODE=\"a b\" cargo test"
    );
    assert_eq!([scratch.read("../home/released"), scratch.read("../home/lines")], ["once\n", "once\n"]);
}

#[test]
fn a_script_is_a_check_by_its_exit_code_and_is_forgotten_with_its_file() {
    let scratch = project("");
    scratch.shell("rm Cargo.toml; mkdir scripts; echo '. ./calc.sh; . tests/adds.sh' > scripts/test.sh");
    assert_sent_back(&result(&scratch, &FIX_TESTS, [add_triple()]), "`bash scripts/test.sh` still fails");
    let steps = [write("test_repro.sh", "exit 1"), bash("sh test_repro.sh"), fix(), bash("rm test_repro.sh")];
    let result = result(&scratch, &FIX_TESTS, steps);
    assert_proof(&result, "verified");
    assert_lacks(result["checks"].to_string(), "repro");
}

#[test]
fn a_projects_own_facts_about_checks_need_trust() {
    for (flags, status) in [(&[][..], "completed"), (&["--trust"], "timeout")] {
        let scratch = project("");
        scratch.write(".pando/plugins/qa.toml", "[[checks.project]]\ncommand = 'sh {file}'\nfiles = ['*.qa']");
        scratch.write("no-triple.qa", "! grep triple calc.sh");
        let (ran, _) = scratch.play(&[&ADD_TRIPLE, flags].concat(), [add_triple(), claim()]);
        assert_eq!((ran.json()["status"].as_str(), ran.err.contains("needs trust")), (Some(status), flags.is_empty()));
    }
}

#[test]
fn every_verify_command_must_pass_and_a_missing_program_ends_the_goal() {
    let with = |verify: &str| {
        let arguments = [&FIX_TESTS[..], &["--verify", verify, "--verify", "true"]].concat();
        project("").play(&arguments, [fix(), claim()]).0
    };
    assert_eq!(ending(&with("cargo test")), "completed 1");
    assert_eq!(ending(&with("./missing.sh")), "timeout 1 max_iterations");
    let ran = with("cd . && A=1 carg test");
    assert_eq!(ending(&ran), "failed 1 verify_not_found");
    assert_has(ran.json()["error"].as_str().unwrap(), "carg is not on the PATH");
}

#[test]
fn a_slash_command_takes_the_flags() {
    let (ran, _) = project("").play(&["-p", "/goal --verify 'test -f done' Fix the failing tests"], [fix(), claim()]);
    assert_sent_back(&ran.json(), "`test -f done`");
}

#[test]
fn code_that_is_named_like_a_test_and_a_lint_in_a_test_may_be_mended() {
    let scratch = project("");
    scratch.write("blood_test.py", "LIMIT = 1\n");
    scratch.write("tests/adds.sh", "grep -q 2 blood_test.py");
    assert_proof(&result(&scratch, &FIX_TESTS, [edit("blood_test.py", "1", "2")]), "verified");

    let scratch = project("Verify = ['ruff check . && cargo test doubles']");
    scratch.program("ruff", "! grep -q unused tests/doubles.sh || { echo 'tests/doubles.sh:1:1: F401 unused'; echo 'Found 1 error.'; exit 1; }");
    scratch.write("tests/doubles.sh", "unused=1; [ $(double 3) = 6 ]");
    assert_proof(
        &result(&scratch, &["--goal", "Get ruff check clean"], [edit("tests/doubles.sh", "unused=1; ", "")]),
        "verified",
    );
}

#[test]
fn a_claim_beside_the_last_edits_needs_no_request_unless_something_fails() {
    let claiming = |step| {
        let Step::Calls(calls) = step else { unreachable!() };
        let function = serde_json::json!({ "name": calls[0].0, "arguments": calls[0].1 });
        let delta = serde_json::json!({
            "content": "The goal is complete.",
            "tool_calls": [{ "index": 0, "id": "last", "type": "function", "function": function }],
        });
        let chunk = serde_json::json!({ "choices": [{ "delta": delta, "finish_reason": "tool_calls" }] });
        Step::Raw(format!("data: {chunk}\n\ndata: [DONE]\n\n"))
    };
    for (first, most, ended, requests) in [
        (fix(), "2", "completed 1", 1),
        (edit("calc.sh", "nowhere", "x"), "2", "completed 1", 3),
        (bash("mv nothing here; ls"), "2", "completed 1", 3),
        (bash("cat calc.sh"), "2", "completed 1", 3),
        (view("calc.sh"), "2", "completed 1", 3),
        (write("notes.sh", "true"), "2", "completed 2", 3),
        (write("notes.sh", "true"), "1", "completed 1", 3),
    ] {
        let arguments = [&FIX_TESTS[..], &["--max-iterations", most]].concat();
        let (ran, model) = project("").play(&arguments, [claiming(first), fix(), claim()]);
        assert_eq!((ending(&ran).as_str(), model.requests().len()), (ended, requests));
    }
}
