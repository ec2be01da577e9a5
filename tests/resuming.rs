//! A resumed conversation is the same conversation.

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::acp::Editor;
use crate::rewind::Talk;
use crate::support::*;

/// The same conversation in a new process.
pub(crate) fn loaded(editor: Editor, scratch: &Scratch, model: &Model) -> Editor {
    let id = editor.id.clone();
    editor.peer.leave();
    let mut editor = Editor::plain(scratch, model);
    let answer = editor.peer.ask("session/load", json!({ "sessionId": id, "cwd": scratch.work, "mcpServers": [] }));
    assert!(answer["result"].is_object(), "{answer}");
    editor.id = id;
    editor
}

/// A reply in these pieces, and then the end of the stream.
pub(crate) fn streamed(deltas: &[Value], ending: Option<&str>) -> Step {
    let ending = ending.map(|reason| json!({ "delta": {}, "finish_reason": reason }));
    let choices = deltas.iter().map(|delta| json!({ "delta": delta })).chain(ending);
    Step::Raw(choices.map(|choice| format!("data: {}\n\n", json!({ "choices": [choice] }))).collect())
}

#[test]
fn it_keeps_its_model_unless_the_flag_names_another() {
    let talk = Talk { scratch: Scratch::new(), model: Model::start([]) };
    let model_asked = || talk.model.last_request().0["model"].clone();
    talk.run(&["--model", "openai-compatible.chosen", "-p", "Hi"]).ok();
    assert_has(talk.send("Again"), "Using openai-compatible.chosen");
    assert_eq!(model_asked(), "chosen");
    assert!(talk.model.last_request().messages().starts_with(talk.model.requests()[0].messages()));

    let ran = talk.run(&["--continue", "--model", "openai-compatible.other", "-p", "Once more"]);
    assert_has(&ran.err, "last used openai-compatible.chosen, and goes on with openai-compatible.other");
    talk.send("And again");
    assert_eq!(model_asked(), "other");
    talk.run(&["-p", "A new one"]).ok();
    assert_eq!(model_asked(), "scripted");
}

#[test]
fn a_model_that_is_no_longer_set_up_is_replaced_with_a_warning() {
    let mut talk = Talk { scratch: Scratch::new(), model: Model::start([]) };
    talk.scratch.config = format!("[Providers.ollama]\nBaseURL = '{}/v1'\n", talk.model.url);
    talk.run(&["--model", "ollama.local", "-p", "Hi"]).ok();
    talk.scratch.config += "Disabled = true\n";
    let printed = talk.send("Again");
    assert_has(&printed, "cannot go on with ollama.local");
    assert_has(&printed, "goes on with openai-compatible.scripted");
}

#[test]
fn the_page_keeps_its_model_and_mode_through_a_restart_and_a_change_of_settings() {
    let (scratch, model) = (Scratch::new(), Model::start([]));
    let server = Served::start(&scratch, Some(&model));
    let (id, mut events) = server.chat("", "Hi");
    events.next("done");
    let choices = json!({ "model": "openai-compatible.chosen", "mode": "accept_edits" });
    server.send("PATCH", &format!("sessions/{id}"), choices).json(200);
    server.chat(&id, "/cost").1.next("done");
    let before = server.get(&format!("sessions/{id}/view")).next("view");
    drop(server);

    let server = Served::start(&scratch, Some(&model));
    let after = server.get(&format!("sessions/{id}/view")).next("view");
    assert_eq!((&after["model"], &after["mode"]), (&json!("openai-compatible.chosen"), &json!("accept_edits")));
    assert!(before["usedTokens"].as_u64() > Some(0));
    assert_eq!(after["usedTokens"], before["usedTokens"]);
    server.send("PUT", "settings/Goal.MaxIterations", json!({ "value": 7 })).json(200);
    server.chat(&id, "Again").1.next("done");
    assert_eq!(model.last_request().0["model"], "chosen");
}

#[test]
fn a_headless_run_does_not_inherit_the_mode() {
    let (scratch, model) = (Scratch::new(), Model::start([say("Hello."), write("made", "x\n")]));
    let mut editor = Editor::plain(&scratch, &model);
    editor.peer.ask("session/set_mode", json!({ "sessionId": editor.id, "modeId": "accept_edits" }));
    editor.prompt("Hi");
    editor.peer.leave();
    Ran::of(scratch.command(Some(&model), &["--continue", "-p", "Write"]).spawn().unwrap()).ok();
    assert!(!scratch.has("made"));
}

#[test]
fn it_shows_what_was_shown_and_sends_none_of_that() {
    let thought =
        streamed(&[json!({ "reasoning_content": "Pondering" }), json!({ "content": "Hello." })], Some("stop"));
    let (scratch, model) = (Scratch::new(), Model::start([thought, say(""), fail(400, "no such luck")]));
    let server = Served::start(&scratch, Some(&model));
    let mut id = String::new();
    for prompt in ["Hi", &format!("!echo {KEY} typed; exit 3"), "Fail"] {
        let (given, mut events) = server.chat(&id, prompt);
        events.next("done");
        id = given;
    }
    let entries = |server: &Served| server.get(&format!("sessions/{id}/view")).next("view")["entries"].clone();
    let before = entries(&server);
    let kinds: Vec<_> = before.as_array().unwrap().iter().map(|entry| entry["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["prompt", "reasoning", "reply", "tool", "prompt", "warning", "error"]);
    drop(server);

    let server = Served::start(&scratch, Some(&model));
    assert_eq!(entries(&server), before);
    server.chat(&id, "Again").1.next("done");
    assert!(model.last_request().messages().starts_with(model.requests()[0].messages()));
    // With no reply between them, messages are sent as one.
    assert!(model.last_request().last("user").starts_with(&model.requests()[2].last("user")));
    assert_lacks(model.last_request().text(), "no such luck");
    scratch.shell(&format!("! grep -r {KEY} {}", scratch.data.display()));
}

#[test]
fn a_call_that_was_killed_has_ended() {
    let (scratch, model) = (Scratch::new(), Model::start([bash("touch ../started; sleep 99")]));
    let running = Running(scratch.command(Some(&model), &["--yolo", "-p", "Wait"]).spawn().unwrap());
    wait_until("the command has started", || scratch.has("../started"));
    drop(running);
    let server = Served::start(&scratch, Some(&model));
    let id =
        Connection::open(scratch.data.join("state.sqlite3"))
            .unwrap()
            .query_one("SELECT id FROM sessions", [], |row| row.get::<_, String>(0));
    let view = server.get(&format!("sessions/{}/view", id.unwrap())).next("view");
    assert_has(view["entries"][1]["result"]["text"].as_str().unwrap(), "Pando stopped before this call had a result");
    assert!(view["usedTokens"].as_u64() > Some(0));
}
