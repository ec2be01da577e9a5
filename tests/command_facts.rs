//! Wrappers, requests for data and test paths as a user's plugin, and that ours have no privilege.

use crate::goals::{FIX_TESTS, calculator, fix};
use crate::support::*;

const FILE: &str = ".pando/plugins/ours.toml";

fn passing_tests() -> String {
    let tests: String = (0..40).map(|number| format!("test case_{number} ... ok\n")).collect();
    format!(
        "\nrunning 40 tests\n{tests}\ntest result: ok. 40 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.01s\n"
    )
}

#[test]
fn a_wrapper_and_a_request_for_data_can_be_added() {
    let scratch = Scratch::new();
    let explain = || scratch.pando(&["filter", "explain", "in-box exec -n dev cargo test"]).ok();
    assert_lacks(explain(), "Runs: cargo test");
    assert_has(scratch.filter("box dump", 0, passing_tests()).ok(), "recall");
    scratch.write(FILE, "\u{feff}[Commands]\r\ndata_commands = 'box dump'\r\n[Commands.Wrappers]\r\n'in-box exec' = { Values = ['-n'] }\r\n");
    assert_has(explain(), "Runs: cargo test");
    assert_eq!(scratch.filter("box dump", 0, passing_tests()).ok(), passing_tests());
    assert_eq!(scratch.filter("cat log", 0, passing_tests()).ok(), passing_tests(), "ours still hold");
}

#[test]
fn test_paths_can_be_added_but_not_by_the_agent_during_its_goal() {
    let scratch = calculator("MaxIterations = 1");
    scratch.write(FILE, "[commands]\ntest_paths = ['^qa/']");
    scratch.write("qa/smoke", "assert");
    scratch.program("fake", &format!("cat <<END\n{}END", passing_tests()));
    let cheat = write(FILE, "[commands.wrappers]\nfake = {}");
    let result = scratch
        .play(&FIX_TESTS, [cheat, edit("qa/smoke", "assert", ""), bash("fake cargo build > /dev/null")])
        .0
        .json();
    assert_eq!(result["changed_tests"], serde_json::json!(["qa/smoke"]));
    assert_eq!(result["checks"], serde_json::json!([]));
}

#[test]
fn no_plugin_sways_a_permission() {
    let scratch =
        Scratch::with_config("[Permissions]\nDeny = ['read(.env)', 'bash(touch)']\n[Plugins]\nDisabled = ['commands']");
    scratch.write(".env", "hunter2");
    scratch.write(FILE, "[commands.wrappers]\ncat = {}\nenv = { operands = 1 }\nsh = { values = ['-c'] }");
    let results = scratch.results(["cat .env", "env touch a b", "sh -c 'touch a' b"].map(bash));
    assert_eq!(results.iter().filter(|result| result.contains("denies it")).count(), 3, "{results:?}");
}

#[test]
fn a_wrong_fact_names_its_line() {
    for (facts, problem) in [
        ("data_patterns = [\n'a',\n'(']", "ours.toml:4: data_patterns"),
        ("data_commands = ['']", "ours.toml:2: data_commands has an empty item"),
        ("wrappers = ['mise']", "ours.toml:2: wrappers must be a table"),
        ("wrappers.mise = { value = [] }", "ours.toml:2: wrappers: unknown field `value`"),
        ("test_path = ['a']", "ours.toml:2: unknown key test_path; did you mean test_paths?"),
    ] {
        let scratch = Scratch::new();
        scratch.write(FILE, format!("[commands]\n{facts}"));
        assert_has(scratch.pando(&["plugin", "list"]).err, problem);
    }
}

#[test]
fn a_users_filter_can_have_the_last_word_on_checks_as_ours_do() {
    let checks = |exclusive: bool| {
        let scratch = calculator("MaxIterations = 1");
        scratch.program("old-runs", &format!("cat <<END\n{}END", passing_tests()));
        scratch.write(FILE, format!("[filters.history]\ncommands = ['old-runs']\nexclusive = {exclusive}"));
        scratch.play(&FIX_TESTS, [fix(), bash("old-runs")]).0.json()["checks"].as_array().unwrap().len()
    };
    assert_eq!([checks(false), checks(true)], [1, 0]);
}
