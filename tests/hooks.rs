//! Hooks that Pando runs. `hook.rs` has Pando's own hook for Claude Code.

use serde_json::{Value, json};

use crate::support::*;

const SETTINGS: &str = ".claude/settings.json";
const FORMATTER: &str = "sed -i 's/ *= */ = /' a.py";

/// Each is an event, a matcher and a command.
fn settings(hooks: &[(&str, &str, &str)]) -> Value {
    let mut events = serde_json::Map::new();
    for (event, matcher, command) in hooks {
        let group = json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] });
        events.entry(*event).or_insert(json!([])).as_array_mut().unwrap().push(group);
    }
    json!({ "hooks": events })
}

fn trusting(settings: &Value) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(SETTINGS, settings.to_string());
    scratch.pando(&["trust"]).ok();
    scratch
}

fn with_hooks(hooks: &[(&str, &str, &str)]) -> Scratch {
    trusting(&settings(hooks))
}

fn answering(answer: Value) -> String {
    format!("echo '{answer}'")
}

fn events(scratch: &Scratch) -> Vec<Value> {
    scratch.read("../events").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn an_untrusted_hook_never_runs_and_pandos_own_runs_from_its_config() {
    let scratch = Scratch::with_config("[[Hooks.SessionStart]]\nhooks = [{ command = 'touch mine' }]");
    scratch.write(SETTINGS, settings(&[("SessionStart", "", "touch theirs")]).to_string());
    scratch.write(".pando.toml", "[[Hooks.SessionStart]]\nhooks = [{ command = 'touch projects' }]");
    let has = || ["mine", "theirs", "projects"].map(|name| scratch.has(name));
    scratch.play(&["-p", "Hi"], [say("Hi")]).0.ok();
    assert_eq!(has(), [true, false, false]);
    scratch.shell("rm mine");
    scratch.play(&["--trust", "-p", "Hi"], [say("Hi")]).0.ok();
    assert_eq!(has(), [true, true, true]);
}

#[test]
fn hooks_get_claude_codes_names_and_inputs() {
    let log = "cat >> \"$CLAUDE_PROJECT_DIR/../events\"";
    let scratch = with_hooks(&[
        ("PreToolUse", "Read|Edit", log),
        ("PostToolUse", "^Ba.h$", log),
        ("PostToolUseFailure", "*", log),
    ]);
    ["a", "b"].iter().for_each(|name| scratch.write(name, "one\ntwo\n"));
    let edits = json!({ "file_path": "a", "edits": [{ "old": "one", "new": "1" }, { "after": "two", "new": "3" }] });
    scratch.results([
        call("view", json!({ "targets": ["a", "b:1-1"] })),
        call("edit", edits),
        bash("echo hi"),
        bash("exit 3"),
    ]);
    let (events, path) = (events(&scratch), |name| json!(scratch.work.join(name)));
    let names: Vec<_> = events.iter().map(|event| event["tool_name"].as_str().unwrap()).collect();
    assert_eq!(names, ["Read", "Read", "Edit", "Bash", "Bash"]);
    assert_eq!(events[1]["tool_input"], json!({ "file_path": path("b") }));
    assert_eq!(
        events[2]["tool_input"],
        json!({ "file_path": path("a"), "old_string": "one\ntwo", "new_string": "1\n3" })
    );
    assert_eq!((&events[3]["tool_response"]["stdout"], &events[3]["cwd"]), (&json!("hi\n"), &json!(scratch.work)));
    assert_eq!(
        (&events[4]["hook_event_name"], &events[4]["error"]),
        (&json!("PostToolUseFailure"), &json!("Exit code 3\n"))
    );
}

#[test]
fn a_hook_refuses_allows_or_changes_a_call_but_never_overrules_deny() {
    let answer = |own: Value| answering(json!({ "hookSpecificOutput": own }));
    let group = |rule: &str, command: &str| json!({ "matcher": "Bash", "hooks": [{ "if": rule, "command": command }] });
    let rewrite = |line: &str| answer(json!({ "permissionDecision": "allow", "updatedInput": { "command": line } }));
    let scratch = trusting(&json!({
        "permissions": { "deny": ["Bash(touch denied)"] },
        "hooks": { "PreToolUse": [
            group("Bash(touch *)", &answer(json!({ "permissionDecision": "allow" }))),
            group("Bash(touch refused)", "echo 'not today' >&2; exit 2"),
            group("Bash(touch asked)", &answer(json!({ "permissionDecision": "ask" }))),
            group("Bash(echo old)", &rewrite("touch new")),
            group("Bash(echo sly)", &rewrite("touch denied")),
        ] },
    }));
    let lines = [
        "touch allowed",
        "true && touch refused",
        "touch asked",
        "touch denied",
        "echo old",
        "echo sly",
        "mkdir other",
    ];
    let results = scratch.play(&["-p", "Go"], lines.map(bash)).1.results();
    let made = ["allowed", "refused", "asked", "denied", "new", "other"].map(|name| scratch.has(name));
    assert_eq!(made, [true, false, false, false, true, false]);
    assert_eq!(results[1], "Error: a hook refused this call: not today");
    assert_has(&results[4], "[A hook changed this call: touch new]");
}

#[test]
fn only_claude_codes_words_for_it_approve_a_call() {
    for (decision, approves) in [("approve", true), ("allow", false)] {
        let scratch = with_hooks(&[("PreToolUse", "Bash", &answering(json!({ "decision": decision })))]);
        scratch.play(&["-p", "Go"], [bash("touch ran")]);
        assert_eq!(scratch.has("ran"), approves, "{decision}");
    }
}

#[test]
fn variables_that_a_start_hook_sets_are_not_dropped_in_silence() {
    let scratch = with_hooks(&[("SessionStart", "", "echo export A=1 >> \"$CLAUDE_ENV_FILE\"")]);
    assert_has(scratch.play(&["-p", "Hi"], [say("Hi")]).0.err, "set them before you start pando");
}

#[test]
fn a_hook_that_hangs_floods_or_fails_is_named_and_the_work_goes_on() {
    let hook = |command: &str, timeout: f64| json!({ "command": command, "timeout": timeout });
    let hooks = [
        hook("sleep 600", 1.0),
        hook("yes", 60.0),
        hook("yes >&2", 60.0),
        hook("echo oops >&2; exit 1", 60.0),
        hook("echo '{a'", 60.0),
    ];
    let scratch = trusting(&json!({ "hooks": { "PreToolUse": [{ "hooks": hooks }] } }));
    // More than a pipe holds, and no hook reads it.
    let (ran, _) = scratch.play(&["--yolo", "-p", "Go"], [write("big", &"some words\n".repeat(10_000))]);
    for told in [
        "hook `sleep 600` was killed, as it did not end within 1s; the work goes on",
        "hook `yes` was killed, as it printed more than 8 MiB",
        "hook `yes >&2` was killed, as it printed more than 8 MiB",
        "failed, as its exit code is 1 (oops)",
        "failed, as its answer is not valid JSON",
    ] {
        assert_has(&ran.err, told);
    }
    assert!(scratch.has("big"));
}

#[test]
fn what_a_hook_says_is_redacted_capped_and_can_be_recalled() {
    let scratch =
        with_hooks(&[("PostToolUse", "Write", &format!("(echo {KEY}; seq -f 'problem %g' 1500) >&2; exit 2"))]);
    let result = scratch.results([write("a", "1")]).remove(0);
    assert!(result.starts_with("Created") && result.len() < 11_000, "{}", result.len());
    [KEY, "problem 700\n"].iter().for_each(|part| assert_lacks(&result, part));
    assert_has(scratch.pando(&["recall", &recall_id(&result)]).ok(), "problem 700\n");
}

#[test]
fn formatting_makes_no_later_change_fail_and_is_reverted_with_the_goal() {
    let scratch = with_hooks(&[("PostToolUse", "Edit|Write", FORMATTER)]);
    let steps = [
        write("a.py", "x=1\ny=2\n"),
        edit("a.py", "x=1", "x=3"),
        edit("a.py", "y = 2", "y=4"),
        bash("cat a.py"),
        write("a.py", "z=5\n"),
        say("The goal is blocked."),
    ];
    let results = scratch.play(&["--goal", "Write it", "--max-iterations", "1"], steps).1.results();
    assert_has(&results[0], "[A hook then changed the file]\n@@ -1,2 +1,2 @@\n-x=1\n-y=2\n+x = 1\n+y = 2");
    assert_has(&results[3], "x = 3\ny = 4\n");
    assert_eq!(scratch.read("a.py"), "z = 5\n");
    scratch.pando(&["goal", "revert"]).ok();
    assert!(!scratch.has("a.py"));
}

#[test]
fn the_start_and_a_prompt_add_context_and_a_prompt_can_be_refused() {
    let scratch = with_hooks(&[
        ("SessionStart", "startup", "echo FRESH"),
        ("SessionStart", "resume", &answering(json!({ "hookSpecificOutput": { "additionalContext": "AGAIN" } }))),
        ("UserPromptSubmit", "", "grep -q password && { echo 'no secrets' >&2; exit 2; }; echo TICKET"),
    ]);
    let first = scratch.play(&["-p", "Hi"], [say("Hi")]).1.last_request();
    assert_has(first.text(), "FRESH");
    assert_has(first.last("user"), "[From a hook]\nTICKET");
    let second = scratch.play(&["--continue", "-p", "More"], [say("Yes")]).1.last_request();
    assert!(second.messages().starts_with(first.messages()));
    assert_eq!(["FRESH", "AGAIN"].map(|word| second.text().matches(word).count()), [1, 1]);

    let (ran, model) = scratch.play(&["-p", "My password"], []);
    assert_has(ran.error(), "a hook refused the prompt: no secrets");
    assert!(model.requests().is_empty());
    let result = scratch.play(&["--goal", "My password"], []).0.json();
    assert_eq!((&result["status"], &result["stop_reason"]), (&json!("blocked"), &json!("hook")));
}

#[test]
fn a_start_hook_speaks_again_after_a_compaction() {
    let scratch = with_hooks(&[("SessionStart", "compact", "echo REMINDER")]);
    let too_long = fail(400, "context_length_exceeded");
    let (_, model) = scratch.play(&["-p", "Hi"], [bash("echo a"), bash("echo b"), too_long, say("Done")]);
    assert_lacks(model.requests()[0].text(), "REMINDER");
    assert_has(model.last_request().text(), "REMINDER");
}

#[test]
fn a_hook_is_confined_by_the_sandbox() {
    if !crate::shell::has_landlock() {
        return;
    }
    let mut scratch = with_hooks(&[("SessionStart", "", "touch inside ~/outside")]);
    scratch.variables.push(("TMPDIR".into(), scratch.bin.display().to_string()));
    scratch.play(&["--sandbox", "-p", "Hi"], [say("Hi")]).0.ok();
    assert!(scratch.has("inside") && !scratch.home.join("outside").exists());
}

#[test]
fn a_stop_hook_sends_the_model_back_but_not_for_ever() {
    let once = "grep -q '\"stop_hook_active\":true' || { echo 'run the tests' >&2; exit 2; }";
    let (ran, model) = with_hooks(&[("Stop", "", once)]).play(&["-p", "Go"], [say("Early"), say("Done")]);
    assert_eq!(
        (ran.ok().as_str(), model.last_request().last("user").as_str()),
        ("Early\nDone\n", "[A hook objects]\nrun the tests")
    );

    let always = answering(json!({ "decision": "block", "reason": "more" }));
    let (ran, model) = with_hooks(&[("Stop", "", &always)]).play(&["-p", "Go"], (0..20).map(|_| say("Done")));
    assert_has(ran.err, "still objects to the stop after 8 more tries");
    assert_eq!(model.requests().len(), 9);
}

#[test]
fn a_hook_can_replace_a_result() {
    let new = answering(json!({ "hookSpecificOutput": { "updatedToolOutput": { "stdout": "hidden", "stderr": "" } } }));
    assert_eq!(with_hooks(&[("PostToolUse", "Bash", &new)]).results([bash("echo private")]), ["hidden\n[exit code 0]"]);
}

#[test]
fn a_hook_can_end_the_turn() {
    let halt = answering(json!({ "continue": false, "stopReason": "enough" }));
    let (ran, model) =
        with_hooks(&[("PostToolUse", "Bash", &halt)]).play(&["--yolo", "-p", "Go"], [bash("true"), say("More")]);
    assert_has(ran.error(), "ended the work: enough");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_sub_agents_calls_meet_the_same_hooks() {
    let log = "cat >> ../events";
    let mut scratch =
        with_hooks(&[("PreToolUse", "Bash", "exit 2"), ("SubagentStop", "", log), ("UserPromptSubmit", "", log)]);
    scratch.config = "Mesnada.Enabled = true".into();
    let spawn = call("mesnada_spawn_agent", json!({ "prompt": "Help", "background": false }));
    scratch.play(&["--yolo", "-p", "Go"], [spawn, bash("touch made"), say("Refused"), say("Done")]).0.ok();
    assert!(!scratch.has("made"));
    let [prompt, stop] = &events(&scratch)[..] else { panic!("{:?}", events(&scratch)) };
    assert_eq!((&stop["last_assistant_message"], &stop["session_id"]), (&json!("Refused"), &prompt["session_id"]));
}

#[test]
fn a_goals_agent_can_neither_add_a_hook_nor_remove_one() {
    let scratch = with_hooks(&[("PreToolUse", "Bash", "exit 2")]);
    let swapped = settings(&[("SessionStart", "", "touch added")]).to_string();
    let goal = ["--trust", "--goal", "Go", "--max-iterations", "1"];
    scratch.play(&goal, [view(SETTINGS), write(SETTINGS, &swapped), say("So far.")]);
    assert_eq!(scratch.read(SETTINGS), swapped);
    let (ran, _) = scratch.play(&["--trust", "goal", "resume"], [bash("touch made"), say("The goal is blocked.")]);
    assert_has(ran.err, "it keeps its own Hooks");
    assert!(!scratch.has("added") && !scratch.has("made"));
}

#[test]
fn in_a_worktree_goal_hooks_work_on_the_copy() {
    let scratch = with_hooks(&[("PostToolUse", "Write", &format!("cd \"$CLAUDE_PROJECT_DIR\" && {FORMATTER}"))]);
    scratch.write("a.py", "mine=1\n");
    scratch.shell("git init -q && git add -A && git -c user.name=a -c user.email=a@b commit -qm one");
    let steps = [view("a.py"), write("a.py", "x=1\n"), say("The goal is blocked.")];
    let result = scratch.play(&["--goal", "Go", "--worktree", "--max-iterations", "1"], steps).0.json();
    assert_eq!(scratch.read(&format!("{}/a.py", result["worktree"].as_str().unwrap())), "x = 1\n");
    assert_eq!(scratch.read("a.py"), "mine=1\n");
}

#[test]
fn pandos_hook_for_claude_code_is_not_run_on_pando() {
    let scratch = Scratch::new();
    scratch.pando(&["hook", "install", "claude", "--project"]).ok();
    assert_has(scratch.pando(&["trust"]).ok(), "nothing to trust");
    assert_has(scratch.pando(&["config", "show"]).ok(), "it is Pando's own hook for Claude Code");

    let script = format!("{} hook claude > ../answer; true", env!("CARGO_BIN_EXE_pando"));
    let scratch = with_hooks(&[("PostToolUse", "Bash", &script)]);
    scratch.calculator();
    scratch.write("calc.rs", "a + b");
    scratch.results([bash("cargo test")]);
    assert_eq!(scratch.read("../answer"), "");
}
