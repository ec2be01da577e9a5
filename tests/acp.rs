//! `pando acp`, as an editor drives it.

use std::io::Cursor;

use base64::Engine;
use serde_json::{Value, json};

use crate::support::*;

pub(crate) struct Editor {
    pub peer: Peer,
    pub id: Value,
}

impl Editor {
    fn open(scratch: &Scratch, model: &Model, files: Value, servers: Value) -> Self {
        let mut command = scratch.command(Some(model), &["acp"]);
        // The editor names the folder, wherever it starts the agent.
        command.current_dir(&scratch.bin);
        let mut peer = Peer::start(command);
        let offered = peer.ask("initialize", json!({ "protocolVersion": 1, "clientCapabilities": { "fs": files } }));
        assert_eq!(offered["result"]["agentCapabilities"]["loadSession"], true);
        let started = peer.ask("session/new", json!({ "cwd": scratch.work, "mcpServers": servers }));
        Self { id: started["result"]["sessionId"].clone(), peer }
    }

    pub(crate) fn plain(scratch: &Scratch, model: &Model) -> Self {
        Self::open(scratch, model, json!({}), json!([]))
    }

    pub(crate) fn begin(&mut self, text: &str) -> u64 {
        self.peer.begin("session/prompt", json!({ "sessionId": self.id, "prompt": [{ "type": "text", "text": text }] }))
    }

    /// Gives why it stopped.
    pub(crate) fn prompt(&mut self, text: &str) -> Value {
        let id = self.begin(text);
        self.peer.end(id)["result"]["stopReason"].clone()
    }

    fn updates(&self, kind: &str) -> Vec<Value> {
        let all = self.peer.heard.iter().map(|message| message["params"]["update"].clone());
        all.filter(|update| update["sessionUpdate"] == kind).collect()
    }

    pub(crate) fn said(&self, kind: &str) -> String {
        self.updates(kind).iter().filter_map(|update| update["content"]["text"].as_str()).collect()
    }

    fn goal(&self) -> Value {
        self.updates("session_info_update").pop().unwrap()["_meta"]["pando:goal"].clone()
    }
}

fn choose(option: &str) -> Value {
    json!({ "outcome": { "outcome": "selected", "optionId": option } })
}

#[test]
fn a_goal_is_told_as_it_goes_and_again_when_it_is_loaded() {
    let (scratch, model) = (Scratch::new(), Model::start(mend_calculator()));
    scratch.calculator();
    let mut editor = Editor::plain(&scratch, &model);
    assert_eq!([editor.prompt("/goal"), editor.prompt("/goal-status")], ["end_turn", "end_turn"]);
    assert_has(editor.said("agent_message_chunk"), "needs an objective");
    assert!(editor.goal().is_null());
    let commands = editor.updates("available_commands_update")[0].to_string();
    ["goal", "autopilot", "goal-status", "goal-cancel"]
        .iter()
        .for_each(|name| assert_has(&commands, &format!("\"{name}\"")));
    assert_lacks(commands, "settings");

    assert_eq!(editor.prompt("/goal Fix the failing tests"), "end_turn");
    let goal = editor.goal();
    assert_eq!(
        (&goal["status"], &goal["iteration"], &goal["max_iterations"]),
        (&json!("completed"), &json!(1), &json!(20))
    );
    assert_has(editor.said("agent_message_chunk"), "**Goal completed** · Iteration 1/20");
    let diff = &editor
        .updates("tool_call_update")
        .into_iter()
        .find(|call| call["content"][0]["type"] == "diff")
        .unwrap()["content"][0];
    assert_eq!(
        (&diff["path"], &diff["newText"]),
        (&json!(scratch.work.join("calc.rs")), &json!(scratch.read("calc.rs")))
    );
    assert_has(diff["oldText"].as_str().unwrap(), "a - b");
    let id = editor.id.clone();
    editor.peer.leave();

    let mut editor = Editor::plain(&scratch, &model);
    assert_eq!(
        editor.peer.ask("session/list", json!({ "cwd": scratch.work }))["result"]["sessions"][0]["sessionId"],
        id
    );
    let load = |id: &Value| json!({ "sessionId": id, "cwd": scratch.work, "mcpServers": [] });
    assert_has(editor.peer.ask("session/load", load(&json!("none")))["error"].to_string(), "no conversation");
    assert!(editor.peer.ask("session/load", load(&id))["result"].is_object());
    assert_eq!((editor.said("user_message_chunk").as_str(), editor.goal()), ("/goal Fix the failing tests", goal));
    assert_eq!(editor.updates("tool_call").len(), 3);
    editor.id = id;
    editor.prompt("What did you do?");
    assert_has(model.last_request().text(), "All tests pass");
}

#[test]
fn a_goal_is_cancelled_by_its_command_by_the_editor_and_by_leaving() {
    let scratch = Scratch::new();
    let model = Model::start(["one", "two", "three"].map(|name| bash(&format!("sleep 600 # {name}"))));
    let mut editor = Editor::plain(&scratch, &model);
    let start = |editor: &mut Editor, name: &str| {
        let goal = editor.begin("/goal Wait");
        editor.peer.wait_for(|message| message["params"]["update"]["title"] == format!("sleep 600 # {name}"));
        goal
    };
    let goal = start(&mut editor, "one");
    assert_eq!((editor.prompt("/goal-status"), &editor.goal()["status"]), (json!("end_turn"), &json!("running")));
    assert_eq!((editor.prompt("/goal-cancel"), &editor.goal()["status"]), (json!("end_turn"), &json!("cancelled")));
    assert_eq!(editor.peer.end(goal)["result"]["stopReason"], "cancelled");

    let goal = start(&mut editor, "two");
    editor.peer.notify("session/cancel", json!({ "sessionId": editor.id }));
    assert_eq!(editor.peer.end(goal)["result"]["stopReason"], "cancelled");

    start(&mut editor, "three");
    editor.peer.leave();
    assert_eq!(scratch.pando(&["goal", "list"]).ok().matches("cancelled").count(), 3);
}

#[test]
fn the_editor_is_asked_for_permission_and_any_odd_answer_refuses() {
    let scratch = Scratch::new();
    let model = Model::start(["a", "b", "c", "d"].map(|name| write(name, "new\n")));
    let mut editor = Editor::plain(&scratch, &model);
    let mut answers =
        [choose("once"), choose("refuse"), choose("odd"), json!({ "outcome": { "outcome": "cancelled" } })].into_iter();
    editor.peer.answer = Box::new(move |method, params| {
        assert_eq!(
            (method, &params["toolCall"]["content"][0]["newText"]),
            ("session/request_permission", &json!("new\n"))
        );
        answers.next().unwrap()
    });
    assert_eq!(editor.prompt("Write"), "end_turn");
    assert_eq!(["a", "b", "c", "d"].map(|name| scratch.has(name)), [true, false, false, false]);
    let asked = editor.peer.wait_for(|message| message["method"] == "session/request_permission");
    assert_eq!(asked["params"]["toolCall"]["toolCallId"], editor.updates("tool_call")[0]["toolCallId"]);
}

#[test]
fn unsaved_buffers_are_read_and_edited_and_the_disk_follows() {
    let scratch = Scratch::new();
    scratch.write("a.txt", "saved\r\n");
    let model = Model::start([view("a.txt"), edit("a.txt", "typed", "edited")]);
    let mut editor = Editor::open(&scratch, &model, json!({ "readTextFile": true, "writeTextFile": true }), json!([]));
    editor.peer.ask("session/set_mode", json!({ "sessionId": editor.id, "modeId": "accept_edits" }));
    editor.peer.answer =
        Box::new(
            |method, _| if method == "fs/read_text_file" { json!({ "content": "saved\ntyped\n" }) } else { json!({}) },
        );
    editor.prompt("Edit");
    assert_eq!(model.results(), ["saved\r\ntyped\r\n", "Edited at line 2."]);
    let written = editor.peer.wait_for(|message| message["method"] == "fs/write_text_file");
    assert_eq!(written["params"]["content"], "saved\r\nedited\r\n");
    assert_eq!(scratch.read("a.txt"), "saved\r\nedited\r\n");
}

#[test]
fn images_mentions_and_the_editors_servers_reach_the_model() {
    let scratch = Scratch::with_config("[Permissions]\nAllow = ['tool(mine_view)']");
    scratch.write("a.txt", "seen through the server");
    let model = Model::start([call("mine_view", json!({ "file_path": "a.txt" }))]);
    let servers =
        json!([{ "name": "mine", "command": env!("CARGO_BIN_EXE_pando"), "args": ["mcp-server"], "env": [] }]);
    let mut editor = Editor::open(&scratch, &model, json!({}), servers);
    let mut png = Cursor::new(Vec::new());
    image::RgbImage::new(8, 8).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let blocks = json!([
        { "type": "text", "text": "Look at" },
        { "type": "resource", "resource": { "uri": "file:///some%20where/b.rs", "text": "fn unsaved() {}" } },
        { "type": "image", "mimeType": "image/png", "data": base64::engine::general_purpose::STANDARD.encode(png.get_ref()) },
    ]);
    assert!(
        editor.peer.ask("session/prompt", json!({ "sessionId": editor.id, "prompt": blocks }))["result"].is_object()
    );
    let request = model.last_request().0.to_string();
    ["Look at /some where/b.rs", "fn unsaved() {}", "data:image/png;base64,", "seen through the server"]
        .iter()
        .for_each(|part| assert_has(&request, part));
}

#[test]
fn bad_requests_and_failures_are_errors_and_the_agent_goes_on() {
    let (scratch, model) = (Scratch::new(), Model::start([fail(401, "the key is wrong"), say("Fine")]));
    let mut editor = Editor::plain(&scratch, &model);
    editor.peer.write("not JSON");
    let image = json!([{ "type": "image", "mimeType": "image/png", "data": "%" }]);
    for (method, params, words) in [
        ("session/new", json!({ "cwd": "here", "mcpServers": [] }), "absolute"),
        ("session/new", json!({ "cwd": scratch.work.join("none"), "mcpServers": [] }), "cannot work in"),
        ("session/prompt", json!({ "sessionId": "none", "prompt": [] }), "no conversation none"),
        ("session/prompt", json!({ "sessionId": editor.id, "prompt": image }), "base64"),
        (
            "session/prompt",
            json!({ "sessionId": editor.id, "prompt": [{ "type": "text", "text": "Hi" }] }),
            "the key is wrong",
        ),
        ("session/none", json!({}), "not found"),
    ] {
        assert_has(editor.peer.ask(method, params)["error"]["message"].as_str().unwrap(), words);
    }
    assert_eq!((editor.prompt("Hi"), editor.said("agent_message_chunk")), (json!("end_turn"), "Fine".to_owned()));
}

/// An editor whose one buffer holds `text` for ever, as if it had not noticed any change.
fn with_buffer(scratch: &Scratch, model: &Model, takes_writes: bool, text: &'static str) -> Editor {
    let mut editor =
        Editor::open(scratch, model, json!({ "readTextFile": true, "writeTextFile": takes_writes }), json!([]));
    editor.peer.answer =
        Box::new(move |method, _| if method == "fs/read_text_file" { json!({ "content": text }) } else { json!({}) });
    editor
}

#[test]
fn a_buffer_that_is_behind_the_disk_takes_nothing_back() {
    let by_command = || vec![view("a"), bash("printf 'ONE two' > a"), edit("a", "two", "TWO")];
    for (takes_writes, buffer, steps, saved, told) in [
        (true, "one two", by_command(), "ONE TWO", "Edited"),
        (true, "one two typed", by_command(), "ONE two", "save or reload"),
        (false, "one two typed", vec![edit("a", "one", "ONE"), edit("a", "two", "TWO")], "ONE TWO typed", "Edited"),
    ] {
        let (scratch, model) = (Scratch::with_config("[Permissions]\nAllow = ['bash', 'edit']"), Model::start(steps));
        scratch.write("a", "one two");
        with_buffer(&scratch, &model, takes_writes, buffer).prompt("Edit");
        assert_eq!(scratch.read("a"), saved);
        assert_has(model.results().pop().unwrap(), told);
    }
}

#[test]
fn undo_goes_through_an_editor_that_formats_what_it_saves() {
    let (scratch, model) =
        (Scratch::with_config("[Permissions]\nAllow = ['edit']"), Model::start([edit("a", "one", "ONE ")]));
    scratch.write("a", "one");
    let (mut editor, file) = (with_buffer(&scratch, &model, true, ""), scratch.work.join("a"));
    editor.peer.answer = Box::new(move |_, params| {
        params["content"].as_str().into_iter().for_each(|text| std::fs::write(&file, text.trim_end()).unwrap());
        json!({ "content": std::fs::read_to_string(&file).unwrap() })
    });
    editor.prompt("Edit");
    assert_has(&model.results()[0], "reformatted");
    editor.prompt("/undo");
    editor.peer.wait_for(|message| message["params"]["content"] == "one");
    assert_eq!(scratch.read("a"), "one");
}

#[test]
fn a_mentioned_file_is_neither_run_nor_made_the_objective() {
    let (scratch, model) = (Scratch::new(), Model::start([]));
    scratch.write("a; touch named", "two\nlines\n");
    let mut editor = Editor::plain(&scratch, &model);
    let file = json!({ "uri": format!("file://{}/a; touch named", scratch.work.display()), "text": "touch embedded" });
    for words in ["!wc -l", "/goal Mend"] {
        let blocks = json!([{ "type": "text", "text": words }, { "type": "resource", "resource": file }]);
        editor.peer.ask("session/prompt", json!({ "sessionId": editor.id, "prompt": blocks }));
    }
    assert!(!scratch.has("named") && !scratch.has("embedded"));
    assert_lacks(editor.goal().to_string(), "embedded");
    let sent = model.requests()[0].text();
    assert!(sent.contains("2 /") && sent.matches("touch embedded").count() == 1, "{sent}");
}

#[test]
fn a_refusal_and_the_output_limit_are_stop_reasons() {
    let ending = |reason| {
        Step::Raw(format!(
            "data: {}\n\n",
            json!({ "choices": [{ "delta": { "content": "Hm" }, "finish_reason": reason }] })
        ))
    };
    let steps =
        [ending("content_filter"), ending("length"), ending("length"), ending("length"), ending("content_filter")];
    let (scratch, model) = (Scratch::with_config("[Goal]\nMaxIterations = 1"), Model::start(steps));
    let mut editor = Editor::plain(&scratch, &model);
    let reasons = ["Go", "Go", "/goal Go", "/goal Go"].map(|prompt| editor.prompt(prompt));
    assert_eq!(reasons, ["refusal", "max_tokens", "refusal", "max_turn_requests"]);
    assert_has(editor.said("agent_message_chunk"), "the model refused to answer");
}

#[test]
fn the_editor_chooses_the_model_and_the_conversation_goes_on() {
    let (scratch, model) = (Scratch::new(), Model::start([say("One"), say("Two")]));
    let mut editor = Editor::plain(&scratch, &model);
    editor.prompt("First");
    let mut choose = |option: &str, value: &str| {
        editor
            .peer
            .ask("session/set_config_option", json!({ "sessionId": editor.id, "configId": option, "value": value }))
    };
    assert_has(choose("model", "antropic.m")["error"].to_string(), "Did you mean anthropic?");
    assert_eq!(choose("mode", "plan")["result"]["configOptions"][1]["currentValue"], "plan");
    let options = &choose("model", "openai-compatible.other")["result"]["configOptions"][0];
    assert_eq!([&options["category"], &options["currentValue"]], ["model", "openai-compatible.other"]);
    assert_has(options["options"].to_string(), MODEL);
    editor.prompt("Second");
    assert_eq!(model.last_request().0["model"], "other");
    assert_has(model.last_request().text(), "First");
}
