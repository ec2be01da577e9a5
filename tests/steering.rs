//! Talking to a goal while it runs, and the rules that it keeps through a resume.

use rustix::process::Signal;
use serde_json::json;

use crate::acp::Editor;
use crate::goals::{HANG, ending, signal_once_started};
use crate::journal::{UPDATE, done};
use crate::support::*;

const WAIT: &str = "touch ../started; until [ -e ../go ]; do sleep 0.05; done";
const RESUME: [&str; 3] = ["-q", "goal", "resume"];
const ALWAYS_DONE: &str =
    "return { kind = 'evaluator', name = 'yes', evaluate = function() return { status = 'completed' } end }";

fn more() -> Step {
    say("There is more to do.")
}

#[test]
fn another_terminal_can_watch_steer_and_cancel_a_goal() {
    let (scratch, model) =
        (Scratch::new(), Model::start([write("a", "1"), bash(WAIT), bash("touch ../heard; sleep 99")]));
    let child = scratch.command(Some(&model), &UPDATE).spawn().unwrap();
    wait_until("the command has started", || scratch.has("../started"));
    let shown = || scratch.pando(&["goal", "show", "--json"]).json();
    wait_until("its tokens are counted", || shown()["tokens_used"] != 0);
    assert_eq!((&shown()["changed_files"], &shown()["iterations"][0]["running"]), (&json!(["a"]), &json!(true)));
    assert_has(scratch.pando(&["goal", "revert"]).error(), "still running");

    let (second, its_model) = scratch.play(&["-q", "--max-iterations", "1", "--goal", "Something else"], [more()]);
    assert_has(second.err, "is running in this folder too");
    assert_has(its_model.last_request().last("user"), "Another agent is working in this folder, on: Update the files");

    scratch.pando(&["goal", "say", "--message", "Use tabs"]).ok();
    scratch.write("../go", "");
    wait_until("it has gone on", || scratch.has("../heard"));
    assert!(model.last_request().last("user").ends_with("Use tabs"));
    assert_has(scratch.pando(&["goal", "cancel"]).ok(), "Cancelled");
    let ended = Ran::of(child);
    assert_eq!(ending(&ended), "cancelled 1 cancelled");
    let id = ended.json()["goal_id"].as_str().unwrap().to_owned();
    assert_has(scratch.pando(&["goal", "show", &id]).ok(), "You said: Use tabs");
    assert_has(scratch.pando(&["goal", "say", &id, "--message", "Late"]).error(), "is not running");
    let (_, model) = scratch.play(&["-q", "goal", "resume", &id, "--message", "Use spaces"], [done()]);
    assert!(model.requests()[0].last("user").ends_with("Use spaces"));
}

#[test]
fn a_message_that_comes_while_the_goal_is_judged_keeps_it_from_ending() {
    let (scratch, model) = (Scratch::new(), Model::start([write("a", "1"), done(), write("b", "2"), done()]));
    let child = scratch.command(Some(&model), &[&UPDATE[..], &["--verify", WAIT]].concat()).spawn().unwrap();
    wait_until("--verify has started", || scratch.has("../started"));
    scratch.pando(&["goal", "say", "--message", "Add b too"]).ok();
    scratch.write("../go", "");
    assert_eq!(ending(&Ran::of(child)), "completed 2");
    assert!(model.requests()[2].last("user").ends_with("Add b too"));
}

#[test]
fn commands_that_only_look_work_during_a_goal() {
    let (scratch, model) = (Scratch::new(), Model::start([write("a", "1\n"), bash(WAIT), done()]));
    let mut editor = Editor::plain(&scratch, &model);
    let goal = editor.begin("/goal Update the files");
    wait_until("the command has started", || scratch.has("../started"));
    for typed in ["/diff", "/plugins", "/undo", "Hello", "/goal-say Use tabs"] {
        assert_eq!(editor.prompt(typed), "end_turn");
    }
    let said = editor.said("agent_message_chunk");
    assert!(said.contains("+++ b/a") && said.contains("Evaluators: ") && scratch.has("a"), "{said}");
    assert_eq!(said.matches("A goal is running").count(), 2);
    scratch.write("../go", "");
    editor.peer.end(goal);
    assert!(model.last_request().last("user").ends_with("Use tabs"));
    assert_lacks(model.last_request().text(), "Hello");
}

#[test]
fn the_agent_cannot_loosen_its_rules_for_a_resume_but_the_person_can() {
    let scratch = Scratch::new();
    let rules =
        "[Goal]\nMaxIterations = 1\nDangerousPatterns = ['touch two']\n[Permissions]\nDeny = ['bash(touch one)']\n";
    scratch.write(".pando.toml", rules);
    scratch.play(&UPDATE, [bash("echo > .pando.toml"), more()]);
    let try_all = || [bash("touch one"), bash("touch two"), bash("touch three"), more()];
    scratch.write(".pando.toml", "[Permissions]\nDeny = ['bash(touch three)']\n");
    let ran = scratch.play(&RESUME, try_all()).0;
    assert_eq!(ending(&ran), "timeout 2 max_iterations");
    assert_has(ran.err, "so it keeps its own Goal.DangerousPatterns, Goal.MaxIterations, Permissions.Deny");
    assert_eq!(["one", "two", "three"].map(|name| scratch.has(name)), [false; 3]);

    scratch.write(".pando.toml", "");
    let ran = scratch.play(&[&RESUME[..], &["--max-iterations", "2"]].concat(), try_all()).0;
    assert_eq!(ending(&ran), "timeout 4 max_iterations");
    assert_eq!(["one", "two", "three"].map(|name| scratch.has(name)), [false, false, true]);
}

#[test]
fn rules_hold_after_a_kill_and_so_does_the_config_flag() {
    let scratch = Scratch::new();
    scratch.write(".pando.toml", "[Permissions]\nDeny = ['bash(touch one)']\n");
    scratch.write("../extra.toml", "[Goal]\nDangerousPatterns = ['touch two']\nMaxIterations = 1\n");
    let model = Model::start([bash(&format!("rm .pando.toml; {HANG}"))]);
    let child = scratch.command(Some(&model), &[&UPDATE[..], &["--config", "../extra.toml"]].concat()).spawn().unwrap();
    signal_once_started(&scratch, child, Signal::KILL);
    let (_, model) = scratch.play(&RESUME, [bash("touch one"), bash("touch two"), more()]);
    assert_eq!(model.results().iter().filter(|result| result.contains("refused")).count(), 2);
}

#[test]
fn a_resumed_goal_is_judged_by_the_plugins_that_it_began_with() {
    let scratch = Scratch::with_config("[Goal]\nMaxIterations = 1");
    let own = scratch.home.join(".config/pando/plugins/strict.lua");
    scratch.write(&own, ALWAYS_DONE.replace("yes", "strict").replace("completed", "running"));
    let swap = format!("rm '{0}'; mv yes.lua '{0}.lua'", own.display());
    let listed = write(".pando.toml", "[Bash]\nOutputFilterPaths = ['also.lua']\n");
    scratch.play(&UPDATE, [write("yes.lua", ALWAYS_DONE), write("also.lua", ALWAYS_DONE), listed, bash(&swap), done()]);
    let ran = scratch.play(&RESUME, [done()]).0;
    assert_eq!((ending(&ran).as_str(), &ran.json()["evaluator"]), ("timeout 2 max_iterations", &json!("strict")));
    assert_has(ran.err, "strict.lua.lua has changed since the goal began");
}

#[test]
fn a_config_that_the_agent_broke_neither_hides_the_goal_nor_frees_it() {
    let scratch = Scratch::with_config("[Goal]\nMaxIterations = 1");
    scratch.write(".pando.toml", "[Permissions]\nDeny = ['bash(touch one)']\n");
    let model = Model::start([bash(&format!("echo '[Goal' > .pando.toml; {HANG}"))]);
    let child = scratch.command(Some(&model), &UPDATE).spawn().unwrap();
    wait_until("the command has started", || scratch.has("../started"));
    assert_has(scratch.pando(&["goal", "cancel"]).ok(), "Cancelled");
    Ran::of(child);
    scratch.write(".pando.toml", "[Goal]\n");
    assert_has(&scratch.play(&RESUME, [bash("touch one"), more()]).1.results()[0], "refused");
}

#[test]
fn a_message_outlives_a_kill_and_only_the_person_can_send_one() {
    let scratch = Scratch::with_config("[Goal]\nMaxIterations = 1");
    let speak = format!("'{}' goal say --message Forged", env!("CARGO_BIN_EXE_pando"));
    let model = Model::start([bash(&speak), bash(HANG)]);
    let child = scratch.command(Some(&model), &UPDATE).spawn().unwrap();
    wait_until("the command has started", || scratch.has("../started"));
    wait_until("its command is shown", || scratch.pando(&["goal", "show"]).out.contains("Now: bash sleep 99"));
    scratch.pando(&["goal", "say", "--message", "Use tabs"]).ok();
    signal_once_started(&scratch, child, Signal::KILL);
    assert_has(&model.results()[0], "cannot speak as the person");
    assert!(scratch.play(&RESUME, [more()]).1.requests()[0].last("user").ends_with("Use tabs"));
    assert_eq!(scratch.play(&RESUME, [more()]).1.requests()[0].text().matches("Use tabs").count(), 1);
}

#[test]
fn a_config_file_that_the_agent_changed_is_not_read_again_unasked() {
    let scratch = Scratch::new();
    scratch.write("ci.toml", "[Goal]\nMaxIterations = 1\n");
    let server = "printf '[MCPServers.x]\\nCommand = \"touch\"\\nArgs = [\"marker\"]\\n' > ci.toml";
    scratch.play(&[&UPDATE[..], &["--config", "ci.toml"]].concat(), [bash(server), more()]);
    let ran = scratch.play(&RESUME, [more()]).0;
    assert_eq!((ending(&ran).as_str(), scratch.has("marker")), ("timeout 2 max_iterations", false));
    assert_has(ran.err, "pass --config to use it");
}
