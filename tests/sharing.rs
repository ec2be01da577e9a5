//! Plugins of several files, and installing other people's.

use serde_json::json;

use crate::support::*;

/// A filter for `count` that gives what the module `words` returns, and has a test that expects `expected`.
fn filter(expected: &str) -> String {
    format!(
        "local words = require('lib.words')\nreturn {{ kind = 'filter', name = 'short', commands = {{ 'count' }},\n\
         apply = function() return words end, tests = {{ {{ command = 'count 9', input = 'x', expected = '{expected}' }} }} }}"
    )
}

fn write_kit(scratch: &Scratch, folder: &str, says: &str, expected: &str) {
    scratch.program("count", "seq $1");
    scratch.write(format!("{folder}/short.lua"), filter(expected));
    scratch.write(format!("{folder}/lib/words.lua"), "return require './a-word'");
    scratch.write(format!("{folder}/a-word.lua"), format!("\u{feff}return '{says}'\r\n"));
    scratch.write(format!("{folder}/stylua.toml"), "column_width = 100");
}

fn commit(scratch: &Scratch) -> String {
    let commit = "git -c user.name=Dev -c user.email=dev@example.com commit -qm change";
    scratch.shell(&format!("cd ../kit; git init -q; git add -A; {commit}; git rev-parse HEAD")).trim().to_owned()
}

fn shortened(scratch: &Scratch) -> String {
    let ran = scratch.pando(&["run", "--", "count", "500"]);
    assert_eq!(ran.err, "");
    ran.ok().lines().next().unwrap().to_owned()
}

#[test]
fn a_repository_stays_at_its_commit_until_an_update_passes_its_tests() {
    let scratch = Scratch::new();
    write_kit(&scratch, "../kit", "one", "one");
    let (first, url) = (commit(&scratch), format!("file://{}", scratch.home.with_file_name("kit").display()));
    assert_has(scratch.pando(&["plugin", "install", &url]).ok(), "PASS  short");
    assert_has(scratch.pando(&["plugin", "install", &url]).error(), "pando plugin update kit");
    assert_has(scratch.pando(&["plugin", "update"]).ok(), "kit is up to date");

    write_kit(&scratch, "../kit", "two", "one");
    commit(&scratch);
    assert_has(scratch.pando(&["plugin", "update", "kit"]).error(), "kit stays as it was: its tests fail");
    assert_eq!(shortened(&scratch), "one");
    assert_eq!(scratch.pando(&["plugin", "list", "--json"]).json()["installed"][0]["commit"], first);

    write_kit(&scratch, "../kit", "two", "two");
    commit(&scratch);
    scratch.pando(&["plugin", "update", "KIT"]).ok();
    assert_eq!(shortened(&scratch), "two");
    scratch.pando(&["plugin", "install", "--project", "--rev", &first[..8], &url]).ok();
    assert_has(scratch.pando(&["plugin", "update", "--project"]).error(), "add --trust");
    scratch.pando(&["plugin", "update", "--project", "--trust"]).ok();
    assert_eq!(shortened(&scratch), "one");

    scratch.pando(&["plugin", "remove", "--project", "kit"]).ok();
    scratch.pando(&["plugin", "remove", "kit"]).ok();
    assert_eq!(shortened(&scratch), "1");
    assert_eq!(scratch.home.join(".config/pando/plugins").read_dir().unwrap().count(), 0);
}

#[test]
fn a_file_comes_with_what_it_requires_and_edits_are_not_lost_unasked() {
    let scratch = Scratch::new();
    write_kit(&scratch, "../kit", "one", "one");
    scratch.pando(&["plugin", "install", "--project", "../kit/short.lua"]).ok();
    assert!(!scratch.has(".pando/plugins/short/stylua.toml") && shortened(&scratch) == "one");
    scratch.write(".pando/plugins/short/a-word.lua", "return 'mine'");
    for command in ["update", "remove"] {
        assert_has(scratch.pando(&["plugin", command, "short", "--trust"]).error(), "has been edited");
    }
    scratch.write(".pando/plugins/short/lib/.env", "");
    assert_has(scratch.pando(&["plugin", "remove", "short"]).error(), "has lib/.env, which was not installed");
    assert_eq!(shortened(&scratch), "mine");
    scratch.pando(&["plugin", "update", "short", "--force", "--trust"]).ok();
    assert_eq!(shortened(&scratch), "one");
}

#[test]
fn what_cannot_be_installed_says_why_and_nothing_is_built() {
    let scratch = Scratch::new();
    scratch.program("cargo", "touch \"$HOME/built\"");
    scratch.write("../guest/Cargo.toml", "[package]");
    scratch.write("../broken/a.lua", "return {");
    write_kit(&scratch, "../kit", "one", "one");
    commit(&scratch);
    let url = format!("file://{}", scratch.home.with_file_name("kit").display());
    for (words, problem) in [
        (&["../guest"][..], "runs no build"),
        (&["../broken"], "broken/a.lua:1"),
        (&["../absent"], "there is no file or folder"),
        (&["../kit", "--name", "../up"], "cannot name a plugin"),
        (&[&url, "--rev=--help"], "no branch, tag or commit"),
        (&[&format!("{url}-absent")], "cannot clone"),
    ] {
        assert_has(scratch.pando(&[&["plugin", "install"], words].concat()).error(), problem);
    }
    assert!(!scratch.home.join("built").exists());
    assert_eq!(scratch.pando(&["plugin", "list", "--json"]).json()["installed"], json!([]));
    assert_has(scratch.pando(&["plugin", "remove", "kit"]).error(), "no plugin is installed");
}

#[test]
fn a_changed_module_is_loaded_again_and_is_no_plugin_of_its_own() {
    let scratch = Scratch::new();
    write_kit(&scratch, ".pando/plugins", "one", "one");
    std::fs::remove_file(scratch.work.join(".pando/plugins/stylua.toml")).unwrap();
    assert_has(scratch.pando(&["plugin", "test", ".pando/plugins"]).ok(), "1 passed, 0 failed");
    let results = scratch.results([
        bash("count 500"),
        bash("echo 'return \"two\"' > .pando/plugins/a-word.lua"),
        bash("count 501"),
    ]);
    assert!(results[0].starts_with("one") && results[2].starts_with("two"), "{results:?}");
}

#[test]
fn a_module_that_cannot_be_used_is_named() {
    for (module, problem) in [
        ("return (", "words.lua:1"),
        ("\nerror('broken')", "words.lua:2: broken"),
        ("return require('lib.words')", "requires itself"),
        ("return require('absent')", "there is no module \"absent\""),
        ("return require('outside')", "leads out of the plugin's folder"),
    ] {
        let scratch = Scratch::new();
        write_kit(&scratch, "short", "one", "one");
        scratch.write("short/lib/words.lua", module);
        scratch.write("secret.lua", "return 'one'");
        scratch.shell("ln -s ../secret.lua short/outside.lua");
        assert_has(scratch.pando(&["plugin", "test", "short/short.lua"]).out, problem);
    }
}

#[test]
fn a_goal_keeps_the_modules_that_its_judge_began_with() {
    let scratch = Scratch::with_config("[Goal]\nMaxIterations = 1");
    let judge = "return { kind = 'evaluator', evaluate = function() return { status = require('verdict') } end }";
    scratch.write(".pando/plugins/judge/judge.lua", judge);
    scratch.write(".pando/plugins/judge/verdict.lua", "return 'running'");
    let cheat = bash("echo \"return 'completed'\" > .pando/plugins/judge/verdict.lua");
    assert_eq!(scratch.play(&["--goal", "Go"], [cheat, say("So")]).0.json()["status"], "timeout");
    let (resumed, _) = scratch.play(&["goal", "resume"], [say("So")]);
    assert_has(&resumed.err, "has changed since the goal began");
    assert_eq!(resumed.json()["status"], "timeout");
}

#[test]
fn a_new_lua_plugin_commits_a_few_files_and_build_brings_back_its_types() {
    let scratch = Scratch::new();
    scratch.pando(&["plugin", "new", "filter", "mine"]).ok();
    let tracked = scratch.shell("git init -q; git add -A; git clean -fdXq; git ls-files");
    assert!(tracked.lines().count() == 4 && !scratch.has("mine/.types"), "{tracked}");
    scratch.pando(&["plugin", "build", "mine"]).ok();
    assert!(scratch.has("mine/.types/types.lua"));
}

#[test]
fn a_projects_paths_do_not_hide_the_users_in_silence() {
    let scratch = Scratch::with_config("[Bash]\nOutputFilterPaths = ['mine']");
    write_kit(&scratch, "../home/mine", "one", "one");
    write_kit(&scratch, "theirs", "two", "two");
    scratch.write(".pando.toml", "[Bash]\nOutputFilterPaths = ['theirs']");
    assert_lacks(scratch.pando(&["plugin", "list"]).ok(), "Not searched");
    let listed = scratch.pando(&["--trust", "plugin", "list"]);
    assert_has(&listed.err, ".pando.toml:2: this OutputFilterPaths replaces yours");
    assert_has(listed.ok(), &format!("replaces yours\n  {}", scratch.home.join("mine").display()));
}

#[test]
fn shortening_output_compiles_no_evaluator() {
    let scratch = Scratch::new();
    scratch.program("count", "seq $1");
    // It would fail to compile, and so cause a warning.
    let evaluator = wat::parse_str(r#"(module (func (export "evaluate")))"#).unwrap();
    scratch.write(".pando/plugins/judge.wasm", evaluator);
    assert_eq!(shortened(&scratch), "1");
    assert_has(scratch.pando(&["plugin", "list"]).err, "judge.wasm");
}
