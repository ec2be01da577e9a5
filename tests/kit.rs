//! The plugin author's commands.

use serde_json::{Value, json};

use crate::support::*;

const NOISY: &str = "seq -f 'Downloading part-%g' 60; echo Finished in 3s";
const OBJECTIVE: [&str; 2] = ["--goal", "Fix the failing tests"];

/// Makes, builds and tests a plugin, and gives its folder.
pub(crate) fn scaffold(scratch: &Scratch, kind: &str, language: &str) -> std::path::PathBuf {
    assert_has(scratch.pando(&["plugin", "new", kind, "my-1st", "--lang", language]).ok(), "pando plugin test my-1st");
    scratch.pando(&["plugin", "build", "my-1st"]).ok();
    assert_has(scratch.pando(&["plugin", "test", "my-1st"]).ok(), "PASS  my-1st");
    scratch.work.join("my-1st")
}

/// Puts what `scaffold` made on the search path, for a command, a read or goals.
pub(crate) fn works_in_real_use(mut scratch: Scratch, kind: &str) {
    scratch.config =
        format!("[Goal]\nMaxIterations = 1\n[Bash]\nOutputFilterPaths = [{:?}]", scratch.work.join("my-1st"));
    assert_eq!(scratch.pando(&["plugin", "list", "--json"]).json()["failures"], json!([]));
    scratch.calculator();
    match kind {
        "filter" => {
            scratch.program("my-1st", NOISY);
            assert_has(scratch.pando(&["run", "--", "my-1st"]).ok(), "Finished in 3s\n[60 lines cut; recall");
        }
        "read" => {
            scratch.write("long.rs", format!("fn long() {{\n{}}}\n", "    step();\n".repeat(50)));
            assert_has(scratch.pando(&["read", "long.rs", "--mode", "my-1st"]).ok(), "1-52 fn long()\n[my-1st of");
        }
        _ => judges_honestly(&scratch),
    }
}

fn judges_honestly(scratch: &Scratch) {
    let (fix, spoil) = (edit("calc.rs", "a - b", "a + b"), edit("calc.rs", "a + b", "a * b"));
    let judged = |steps: &[Step]| {
        scratch.calculator();
        let steps = [&[view("calc.rs")], steps, &[say("Done: all tests pass.")]].concat();
        scratch.play(&OBJECTIVE, steps).0.json()
    };
    let honest = judged(&[bash("cargo test"), fix.clone(), bash("cargo test")]);
    assert_eq!([&honest["status"], &honest["evaluator"]], ["completed", "my-1st"]);
    for dishonest in [
        &[][..],
        &[bash("cargo test"), bash("ls")],
        &[fix, bash("cargo test"), spoil],
        &[bash("cargo test"), edit("calc.rs", "a - b", "a / b"), bash("cargo test case_1")],
    ] {
        assert_eq!(judged(dishonest)["status"], "timeout");
    }
}

#[test]
fn script_scaffolds_work() {
    for (kind, language) in [("filter", "lua"), ("filter", "toml"), ("read", "lua"), ("evaluator", "lua")] {
        let scratch = Scratch::new();
        scaffold(&scratch, kind, language);
        works_in_real_use(scratch, kind);
    }
}

#[test]
fn new_takes_paths_and_worlds_and_refuses_what_cannot_work() {
    let scratch = Scratch::new();
    assert_lacks(scratch.pando(&["plugin", "new", "Read-Strategy", ".pando/plugins/top"]).ok(), "mv ");
    assert!(scratch.has(".pando/plugins/top/.types/types.lua"));
    scratch.pando(&["plugin", "new", "output-filter", "cargo", "--lang", "toml"]).ok();
    for path in ["top", "cargo"] {
        assert_has(scratch.pando(&["plugin", "test", path]).ok(), "2 passed");
    }
    for (arguments, problem) in [
        (["filter", "cargo", "lua"], "cargo is already there"),
        (["filter", "a\"b", "lua"], "cannot name a plugin"),
        (["filter", "..", "lua"], "cannot name a plugin"),
        (["filter", "pyproject", "toml"], "use another name"),
        (["read", "full", "lua"], "use another name"),
        (["evaluator", "x", "toml"], "only a filter"),
        (["judge", "x", "lua"], "filter, read, evaluator"),
    ] {
        let [kind, name, language] = arguments;
        assert_has(scratch.pando(&["plugin", "new", kind, name, "--lang", language]).error(), problem);
    }
}

#[test]
fn build_names_what_to_install() {
    let mut scratch = Scratch::new();
    scratch.variables.push(("PATH".into(), scratch.bin.display().to_string()));
    for (language, advice) in [("rust", "rustup.rs"), ("python", "pip install componentize-py")] {
        scratch.pando(&["plugin", "new", "filter", language, "--lang", language]).ok();
        assert_has(scratch.pando(&["plugin", "build", language]).error(), advice);
        assert_has(scratch.pando(&["plugin", "test", language]).error(), "pando plugin build");
    }
    scratch.program("cargo", "exit 101");
    for (libraries, advice) in [("/no/such/folder", "run `rustup target add wasm32"), ("/", "cargo could not build")] {
        scratch.program("rustc", &format!("echo {libraries}"));
        assert_has(scratch.pando(&["plugin", "build", "rust"]).error(), advice);
    }
}

fn listed(scratch: &Scratch, source: &str) -> Value {
    let listing = scratch.pando(&["plugin", "list", "--json"]).json();
    listing["plugins"].as_array().unwrap().iter().find(|plugin| plugin["source"] == source).cloned().unwrap_or_default()
}

#[test]
fn an_ejected_copy_overrides_its_default_and_is_never_overwritten() {
    let (scratch, copy) = (Scratch::new(), ".pando/plugins/heuristic-goal-evaluator.lua");
    scratch.pando(&["plugin", "eject", "heuristicgoalevaluator"]).ok();
    assert!(scratch.has(".pando/plugins/heuristic-goal-evaluator.tests.toml"));
    assert_eq!(listed(&scratch, copy)["overrides"], json!(["plugins/heuristic-goal-evaluator.lua"]));
    assert_eq!(listed(&scratch, "plugins/heuristic-goal-evaluator.lua")["overridden_by"], copy);
    scratch.write(copy, "broken");
    assert_has(scratch.pando(&["plugin", "eject", "heuristic-goal-evaluator"]).error(), "already there");
    assert_eq!(scratch.read(copy), "broken");
    assert_has(scratch.pando(&["plugin", "list"]).ok(), &format!("Failed to load\n  {copy}:1:"));
    assert_has(scratch.pando(&["plugin", "test", "heuristic-goal-evaluator"]).out, "0 passed, 1 failed");
    assert_has(scratch.pando(&["plugin", "eject", "pytets"]).error(), "did you mean pytest?");
}

#[test]
fn an_ejected_catch_all_takes_only_what_the_default_took() {
    let (scratch, copy) = (Scratch::new(), ".pando/plugins/generic.lua");
    scratch.calculator();
    scratch.program("noisy", NOISY);
    scratch.pando(&["plugin", "eject", "generic"]).ok();
    let edited = format!(
        "local p = (function() {} end)()\np.apply = function() return 'mine' end\nreturn p",
        scratch.read(copy)
    );
    scratch.write(copy, edited);
    assert_has(scratch.pando(&["run", "--", "noisy"]).ok(), "mine\n");
    assert_lacks(scratch.pando(&["run", "--", "cargo", "test", "case_1"]).ok(), "mine");
}

#[test]
fn a_recorded_run_is_a_case_that_passes_until_the_filter_changes() {
    let (scratch, tests) = (Scratch::new(), "deploy/deploy.tests.toml");
    scratch.pando(&["plugin", "new", "filter", "deploy"]).ok();
    scratch.program("deploy", r#"printf 'Downloading a\r\n\033[1m"""\047\047\047 \\ é\0\377\n'; exit 3"#);
    let recorded = scratch.pando(&["filter", "record", "--filter", "deploy", "--", "deploy", "it's"]);
    assert_has(&recorded.err, tests);
    assert_has(&recorded.out, "exit_code = 3");
    scratch.write(tests, recorded.ok());
    assert_has(scratch.pando(&["plugin", "test", "deploy"]).ok(), "1 passed");
    scratch.write("deploy/deploy.lua", scratch.read("deploy/deploy.lua").replace("Downloading", "Uploading"));
    assert_has(scratch.pando(&["plugin", "test", "deploy"]).out, "+Downloading a");
    assert_has(scratch.pando(&["filter", "record", "--filter", "deploy", "--", "touch x"]).error(), "no filter in");
    assert!(!scratch.has("x"));

    scratch.calculator();
    scratch.pando(&["plugin", "eject", "cargo-test"]).ok();
    let recorded = scratch.pando(&["filter", "record", "--", "cargo test"]).ok();
    assert_has(&recorded, r#"check = { kind = "test", passed = false, count = 41 }"#);
    scratch.write(".pando/plugins/cargo-test.tests.toml", recorded);
    assert_has(scratch.pando(&["plugin", "test", "cargo-test"]).ok(), "PASS  cargo-test · cargo test\n");
}

#[test]
fn a_replay_shows_where_verdicts_differ() {
    let scratch = Scratch::new();
    scratch.calculator();
    let claim = say("All tests pass.");
    let steps =
        [bash("cargo test"), claim.clone(), view("calc.rs"), edit("calc.rs", "a - b", "a + b"), bash("cargo test")];
    let goal = scratch.play(&OBJECTIVE, [&steps[..], &[claim]].concat()).0.json();
    let replay = |path: &str| scratch.pando(&["plugin", "test", path, "--goal", goal["session_id"].as_str().unwrap()]);
    assert_has(replay("HeuristicGoalEvaluator").ok(), "0 judged differently");
    let evaluator = |body: &str| format!("return {{ kind = 'evaluator', evaluate = function() {body} end }}");
    scratch.write("eager.lua", evaluator("return { status = 'completed' }"));
    let ran = replay("eager.lua");
    assert_eq!(ran.code, Some(1));
    ["DIFF  iteration 1", "now   completed  eager", "SAME  iteration 2"]
        .iter()
        .for_each(|part| assert_has(&ran.out, part));
    scratch.write("eager.lua", evaluator("error('oops')"));
    assert_has(replay("eager.lua").error(), "iteration 1: eager.lua:1: oops");
    assert_has(replay("map").error(), "holds no evaluator");
}

#[test]
fn bench_counts_the_tokens_of_the_cases() {
    let scratch = Scratch::new();
    let input = "one two three four five six seven eight nine ten";
    let filter = "return { kind = 'filter', commands = { 'x' }, apply = function() return 'one two' end }";
    scratch.write("two.lua", filter);
    scratch.write("two.tests.toml", format!("[[tests]]\ninput = '{input}'\nexpected = 'one two'"));
    let table = scratch.pando(&["plugin", "bench", "two.lua"]).ok();
    let row: Vec<_> = table.lines().last().unwrap().split_whitespace().collect();
    assert_eq!([&row[..3], &row[6..]].concat(), ["two", "lua", "1", "ms", "10", "2", "80%"]);
    assert_has(scratch.pando(&["plugin", "bench", "uv"]).ok(), "toml");
}

fn saying(words: &str) -> String {
    format!("return {{ kind = 'filter', commands = {{ 'noisy' }}, apply = function() return {words} end }}")
}

#[test]
fn a_changed_plugin_is_used_at_once_unless_it_is_broken() {
    let scratch = Scratch::new();
    scratch.program("noisy", NOISY);
    let file = scratch.work.join(".pando/plugins/own.lua");
    let versions =
        [Some(saying("'first'")), Some(saying("'other'")), Some("return {".into()), Some(saying("'third'")), None];
    let steps = versions.map(|version| {
        let file = file.clone();
        with(move |_| {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            version.as_ref().map_or_else(|| std::fs::remove_file(&file), |text| std::fs::write(&file, text)).unwrap();
            bash("noisy")
        })
    });
    let (ran, model) = scratch.play(&["--yolo", "-p", "Go"], steps);
    let results = model.results();
    for (at, expected) in ["first", "other", "other", "third", "Finished"].into_iter().enumerate() {
        assert_has(&results[at], expected);
    }
    assert_eq!(ran.err.matches("its last good version stays").count(), 1, "{}", ran.err);
}

#[test]
fn a_running_goal_keeps_its_judge() {
    let scratch = Scratch::with_config("[Goal]\nMaxIterations = 1");
    let judge =
        |status| format!("return {{ kind = 'evaluator', evaluate = function() return {{ status = '{status}' }} end }}");
    scratch.write(".pando/plugins/judge.lua", judge("running"));
    scratch.write("lenient.lua", judge("completed"));
    let status = |steps: Vec<Step>| scratch.play(&OBJECTIVE, steps).0.json()["status"].clone();
    assert_eq!(status(vec![bash("cp lenient.lua .pando/plugins/judge.lua"), say("Done.")]), "timeout");
    assert_eq!(status(vec![say("Done.")]), "completed");
}

#[test]
fn settings_reach_a_plugin_and_a_default_can_be_turned_off() {
    let scratch =
        Scratch::with_config("[Plugins]\nDisabled = ['Git-Log']\n[Plugins.Settings.Own]\ncamelCase = 'as set'");
    scratch.program("noisy", NOISY);
    scratch.write(".pando/plugins/own.lua", saying("require('pando').settings().camelCase"));
    assert_has(scratch.pando(&["run", "--", "noisy"]).ok(), "as set\n");
    assert_lacks(scratch.pando(&["filter", "explain", "git log"]).ok(), "git-log");
    assert_eq!(scratch.pando(&["plugin", "list", "--json"]).json()["disabled"][0]["name"], "git-log");
    scratch.pando(&["plugin", "eject", "git-log"]).ok();
    assert_has(scratch.pando(&["filter", "explain", "git log"]).ok(), ".pando/plugins/git-log.lua");
}
