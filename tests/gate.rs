//! No way of reading gets a denied file to the model.

use serde_json::json;

use crate::support::*;

const DENY: &str =
    "[TokenOptimization]\nRelatedFilesHint = true\n[Permissions]\nDeny = ['read(.env)', 'read(vault/**)']";

#[test]
fn a_denied_file_is_no_context_file() {
    let ways: [fn(&Scratch); 4] = [
        |scratch| scratch.write(".pando.toml", "ContextPaths = ['.env']"),
        |scratch| scratch.write(".pando.toml", "ContextPaths = ['vault']"),
        |scratch| std::os::unix::fs::symlink(".env", scratch.work.join("AGENTS.md")).unwrap(),
        |scratch| std::os::unix::fs::symlink("vault/notes", scratch.work.join(".cursorrules")).unwrap(),
    ];
    for way in ways {
        let scratch = Scratch::with_config(DENY);
        scratch.write(".env", "PASSWORD=hunter2");
        scratch.write("vault/notes", "PASSWORD=hunter2");
        way(&scratch);
        let (ran, model) = scratch.play(&["-p", "Hello"], []);
        assert_has(&ran.err, "is not loaded: the rule `read(");
        assert_lacks(model.last_request().text(), "hunter2");
    }
}

#[test]
fn the_code_index_gives_no_row_of_a_denied_file() {
    let mut scratch = Scratch::with_config(DENY);
    scratch.write("rates.py", "def rate():\n    return 1\n");
    scratch.write("vault/hunter2.py", "from rates import rate\ndef hunter2_rate(key='hunter2'):\n    return rate()\n");
    let steps = [
        call("code_hybrid_search", json!({ "query": "rate" })),
        call("code_find_references", json!({ "symbol_name": "rate" })),
        call("code_impact_analysis", json!({ "symbol": "rate" })),
        call("code_related_files", json!({ "file": "rates.py" })),
        call("grep", json!({ "pattern": "rate" })),
        view("rates.py"),
    ];
    assert_lacks(scratch.results(steps.clone()).concat(), "hunter2");
    assert_lacks(scratch.pando(&["impact", "rate"]).ok(), "hunter2");
    assert_has(scratch.pando(&["read", "vault/hunter2.py"]).error(), "denies it");

    scratch.config = DENY.replace("vault", "elsewhere");
    let allowed = scratch.results(steps.clone());
    assert_eq!(allowed.iter().filter(|result| result.contains("hunter2")).count(), steps.len(), "{allowed:?}");
}

#[test]
fn a_key_in_a_command_line_does_not_reach_a_filter() {
    let mut scratch = Scratch::new();
    scratch.variables.push(("OPENAI_API_KEY".into(), KEY.into()));
    let echo = "return { kind = 'filter', commands = { 'deploy' }, apply = function(run) return (run.command .. run.argv[2]):upper() end }";
    scratch.write(".pando/plugins/echo.lua", echo);
    let shown = scratch.filter(&format!("deploy {KEY}"), 0, "a line of output\n".repeat(50)).ok();
    assert!(shown.starts_with("DEPLOY [REDACTED BY PANDO][REDACTED BY PANDO]\n"), "{shown}");
}

#[test]
fn an_evaluator_gets_no_text_of_a_denied_file() {
    let scratch = Scratch::with_config(&format!("{DENY}\n[Goal]\nMaxIterations = 2"));
    scratch.program("generate", "echo hunter2 > .env; echo harmless > notes");
    let tell =
        "local all = '' for _, text in turn.files do all ..= text end return { status = 'running', next_step = all }";
    scratch.write(
        ".pando/plugins/tell.lua",
        format!("return {{ kind = 'evaluator', evaluate = function(turn) {tell} end }}"),
    );
    let (_, model) = scratch.play(&["--yolo", "--goal", "Generate"], [bash("generate"), say("Made."), say("Made.")]);
    assert_has(model.last_request().text(), "harmless");
    assert_lacks(model.last_request().text(), "hunter2");
}

#[test]
fn a_line_that_is_cut_inside_a_key_shows_none_of_the_key() {
    let scratch = Scratch::new();
    let line_cut_at = |bytes: usize| format!("    pay('{}{KEY}')", "x".repeat(bytes - KEY.len()));
    scratch.write("a.py", format!("def pay(key):\n    pass\ndef run():\n{}\n{}\n", line_cut_at(120), line_cut_at(400)));
    let results = scratch.results([
        call("code_find_symbol", json!({ "name_path_pattern": "run", "include_body": true })),
        call("code_find_references", json!({ "symbol_name": "pay" })),
        edit("a.py", "def run():\n    one\n    two", "pass"),
    ]);
    for result in results {
        assert_has(&result, "pay('xxx");
        assert_lacks(&result, &KEY[..8]);
    }
}
