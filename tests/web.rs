//! `pando serve`, through its API.

use serde_json::{Value, json};

use crate::support::*;

fn served(scratch: &Scratch, steps: impl IntoIterator<Item = Step>) -> (Served, Model) {
    let model = Model::start(steps);
    (Served::start(scratch, Some(&model)), model)
}

#[test]
fn the_api_needs_the_token_the_host_and_the_origin() {
    let scratch = Scratch::new();
    let server = Served::start(&scratch, None);
    let (host, own) = (format!("Host: {}\r\n", server.address), server.headers());
    assert!(server.address.starts_with("127.0.0.1:"));
    for request in ["GET /api/v1/info", "POST /api/v1/chat/stream", "GET /api/v1/sessions/a/goal", "GET /api/none"] {
        for (headers, status) in [
            (host.clone(), 401),
            (format!("{host}X-Pando-Token: {}\r\n", &server.token[1..]), 401),
            (own.replace(&server.address, "other.test"), 403),
            (format!("{own}Origin: http://other.test\r\n"), 403),
            (format!("{own}Origin: http://127.0.0.1:1\r\n"), 403),
            (format!("{own}Origin: null\r\n"), 403),
        ] {
            assert!(server.raw(request, &headers, "").json(status)["error"].is_string());
        }
    }
    let info = server.raw("GET /api/v1/info", &format!("{own}Origin: http://{}\r\n", server.address), "").json(200);
    assert!(info["model"].is_null() && info["problem"].is_string());

    let page = server.raw("GET /", &host, "");
    assert_has(&page.head, "content-security-policy: default-src 'none'; script-src 'self';");
    assert_lacks(page.text(), &server.token);
    assert_eq!(server.raw("GET /", "Host: other.test\r\n", "").status, 403);
    assert_eq!(server.raw("GET /../../../tests/e2e/node/browser.js", &host, "").status, 404);
}

#[test]
fn a_bad_request_is_told_what_is_wrong() {
    let scratch = Scratch::new();
    let (server, _model) = served(&scratch, []);
    let post = |body: &str| server.raw("POST /api/v1/chat/stream", &server.headers(), body);
    for (body, status, words) in [
        ("{".to_owned(), 400, "not the JSON"),
        ("{}".to_owned(), 400, "prompt"),
        ("[".repeat(100_000), 400, "not the JSON"),
        (json!({ "prompt": " " }).to_string(), 400, "empty"),
        (json!({ "prompt": "Hi", "mode": "wild" }).to_string(), 400, "ask, accept_edits, plan"),
        (json!({ "prompt": "Hi", "sessionId": "../none" }).to_string(), 404, "no such conversation"),
        ("x".repeat((4 << 20) + 1), 413, "4 MiB"),
    ] {
        assert_has(post(&body).json(status)["error"].as_str().unwrap(), words);
    }
    assert_has(server.get("savings?days=many").json(400).to_string(), "days");
    assert_eq!(server.get("sessions").json(200), json!({ "sessions": [] }));
    let port = server.address.rsplit(':').next().unwrap();
    assert_has(scratch.pando(&["app", "--port", port]).error(), "choose another with --port");
}

#[test]
fn a_goal_goes_on_without_its_client_and_outlasts_the_server() {
    let scratch = Scratch::new();
    scratch.calculator();
    let (server, model) =
        served(&scratch, [bash("until [ -e go ]; do sleep 0.05; done; rm go")].into_iter().chain(mend_calculator()));
    let (id, mut events) = server.chat("", "/goal Fix the failing tests");
    let first = events.next("goal_status")["goal"].clone();
    assert_eq!(
        (&first["status"], &first["iteration"], &first["maxIterations"]),
        (&json!("running"), &json!(1), &json!(20))
    );
    assert!(first["startedAt"].is_u64() && first.get("completedAt").is_none());
    drop(events);
    assert_eq!(server.chat(&id, "/goal").1.next("goal_status")["goal"]["status"], "running");
    scratch.write("go", "");
    let goal = |server: &Served| server.get(&format!("sessions/{id}/goal")).json(200)["goal"].clone();
    wait_until("the goal ends", || goal(&server)["status"] != "running");
    let (ended, seen) = (goal(&server), server.get(&format!("sessions/{id}/view")).next("view"));
    assert!(ended["status"] == "completed" && ended["completedAt"].is_u64(), "{ended}");

    drop(server);
    let server = Served::start(&scratch, Some(&model));
    assert_eq!(goal(&server), ended);
    assert_eq!(server.get("sessions").json(200)["sessions"][0]["title"], "/goal Fix the failing tests");
    let again = server.get(&format!("sessions/{id}/view")).next("view");
    // What the host said in passing is not stored.
    let stored = seen["entries"].as_array().unwrap().iter().filter(|entry| !entry.to_string().contains("Pando runs"));
    let stored = stored.enumerate().map(|(index, entry)| {
        let mut entry = entry.clone();
        entry["index"] = index.into();
        entry
    });
    assert_eq!(again["entries"], stored.collect::<serde_json::Value>());
    assert_has(again["entries"][3]["result"]["diff"].as_str().unwrap(), "+    a + b");
    assert!(again["entries"][4]["result"]["saving"]["baselineTokens"].is_u64());
}

#[test]
fn cancelling_ends_a_goal_and_says_when_there_is_none() {
    let scratch = Scratch::new();
    let (server, _model) = served(&scratch, [bash("sleep 600"), bash("sleep 600")]);
    let id = server.send("POST", "sessions", json!({})).json(200)["sessionId"].as_str().unwrap().to_owned();
    let cancel = || server.send("POST", &format!("sessions/{id}/goal/cancel"), Value::Null);
    assert_eq!(cancel().json(404), json!({ "error": "no active goal" }));
    assert_eq!(server.get(&format!("sessions/{id}/goal")).json(200), json!({ "goal": null }));
    assert_eq!(server.chat(&id, "/goal").1.next("goal_status"), json!({ "goal": null }));
    let (_, mut events) = server.chat(&id, "/autopilot Wait");
    events.next("tool_call");
    assert_eq!(cancel().json(200)["goal"]["status"], "cancelled");
    assert_eq!(events.next("goal_status")["goal"]["status"], "cancelled");
    events.next("done");
    assert_eq!(cancel().status, 404);
    let resumed = server.chat(&id, "/goal-resume").1.next("goal_status")["goal"].clone();
    assert_eq!((&resumed["objective"], &resumed["iteration"]), (&json!("Wait"), &json!(2)));
}

#[test]
fn a_question_waits_for_a_page_that_comes_later_and_no_key_leaves() {
    let scratch = Scratch::new();
    let steps = [write("a.txt", "new\n"), bash("touch b.txt"), bash("cat ~/.pando.toml"), say(&format!("It is {KEY}"))];
    let (server, model) = served(&scratch, steps);
    let (id, mut events) = server.chat("", "Write");
    let answer = |ruling| server.send("POST", &format!("sessions/{id}/permission"), ruling);
    let asked = events.next("permission_request");
    assert_eq!(server.get(&format!("sessions/{id}/view")).next("view")["questions"], json!([asked]));
    assert_has(asked["diff"].as_str().unwrap(), "+new");
    assert_eq!(answer(json!({ "id": 99, "decision": "once" })).status, 404);
    answer(json!({ "id": asked["id"], "decision": "once" })).json(200);
    answer(json!({ "id": events.next("permission_request")["id"], "decision": "refuse", "reason": "not b" })).json(200);
    answer(json!({ "id": events.next("permission_request")["id"], "decision": "once" })).json(200);
    let told = events.text() + &server.get(&format!("sessions/{id}/view")).next("view").to_string();
    assert!(scratch.has("a.txt") && !scratch.has("b.txt"));
    assert_has(&model.results()[1], "not b");
    assert_has(&told, "APIKey");
    ["settings", "info", "sessions"]
        .map(|route| server.get(route).text())
        .iter()
        .chain([&told])
        .for_each(|text| assert_lacks(text, KEY));
}

#[test]
fn a_setting_is_saved_with_comments_kept_and_holds_in_an_open_conversation() {
    let scratch = Scratch::with_config(
        "# Mine\n[Bash]\nOutputFilterPaths = ['mine'] # relative\n[Permissions]\nAllow = ['bash']",
    );
    scratch.calculator();
    scratch.write(scratch.home.join("mine/none.toml"), "");
    let job = call("bash", json!({ "command": "sleep 600", "background": true }));
    let (server, model) =
        served(&scratch, [job, bash("cargo test"), say("One"), bash("cargo test"), call("job", json!({ "id": 1 }))]);
    let (id, mut events) = server.chat("", "Test");
    events.next("done");
    let save = |key: &str, value: Value| server.send("PUT", &format!("settings/{key}"), json!({ "value": value }));
    let saved = save("Bash.OutputFilterDisabled", false.into()).json(200);
    let setting =
        |label: &str| saved["settings"].as_array().unwrap().iter().find(|it| it["label"] == label).unwrap().clone();
    assert_eq!(
        (&setting("Enable output compression")["value"], &setting("Enable output compression")["default"]),
        (&json!(false), &json!(true))
    );
    assert_eq!(setting("Extra filter files")["value"], json!(["mine"]));
    let file = || std::fs::read_to_string(scratch.home.join(".pando.toml")).unwrap();
    let written = file();
    assert_has(&written, "# Mine\n[Bash]\nOutputFilterPaths = ['mine'] # relative\nOutputFilterDisabled = true\n");

    assert_has(save("Goal.MaxDuration", "1 hour".into()).json(400).to_string(), "write a duration");
    assert_has(save("TokenOptimization.ReadModeDefault", "none".into()).json(400).to_string(), "not a read mode");
    assert_eq!(save("Goal.MaxIterations", json!({ "a": 1 })).status, 400);
    assert_eq!(save("ModelsDev.URL", "http://127.0.0.1:1".into()).status, 404);
    assert_eq!(file(), written);

    server.chat(&id, "Again").1.next("done");
    let results = model.results();
    assert_lacks(&results[1], "case_17");
    assert_has(&results[2], "case_17");
    assert_has(&results[3], "still running");
}

#[test]
fn the_playground_shows_what_the_model_would_get_and_records_nothing() {
    let scratch = Scratch::new();
    let server = Served::start(&scratch, None);
    let output =
        format!("running 50 tests\n{}\ntest result: ok. 50 passed; 0 failed\n", "test a::b ... ok\n".repeat(50));
    let filter =
        |command: &str| server.send("POST", "filter", json!({ "command": command, "output": output })).json(200);
    let shortened = filter("cargo test");
    assert_eq!(shortened["text"], scratch.filter("cargo test", 0, &output).ok());
    assert_eq!(shortened["saving"]["baselineTokens"], tokens(&output));
    let id = recall_id(shortened["text"].as_str().unwrap());
    assert_eq!(server.get(&format!("recall/{id}")).json(200)["text"], output);
    assert!(filter("cat log")["text"] == output && filter("cat log")["reason"].is_string());
    assert_eq!(server.get("savings").json(200), scratch.gain());
    assert_eq!(scratch.gain()["events"], 0);
    scratch.play(&["-p", "Here"], []).0.ok();
    scratch.play(&["--cwd", "../bin", "-p", "Elsewhere"], []).0.ok();
    let here = server.get("savings?project=true").json(200);
    assert!(here == scratch.pando(&["gain", "--json", "--project"]).json() && here["bill"]["requests"] == 1);
    server.get("savings?session=none").json(404);
}

#[test]
fn a_signal_cancels_the_goal_and_ends_the_server() {
    let scratch = Scratch::new();
    let (mut server, _model) = served(&scratch, [bash("sleep 600")]);
    let (_, mut events) = server.chat("", "/goal Wait");
    events.next("tool_call");
    rustix::process::kill_process(rustix::process::Pid::from_child(&server.process.0), rustix::process::Signal::TERM)
        .unwrap();
    assert!(server.process.0.wait().unwrap().success());
    assert_eq!(scratch.pando(&["goal", "show", "--json"]).json()["status"], "cancelled");
}

#[test]
fn a_goal_can_be_cancelled_at_once_and_a_closed_conversation_keeps_its_choices() {
    let scratch = Scratch::new();
    let (server, _model) = served(&scratch, [say("Hello"), bash("sleep 600")]);
    let (id, mut events) = server.chat("", "Hi");
    events.next("done");
    server.send("POST", "messages", json!({ "sessionId": id, "prompt": "/goal Wait" })).json(200);
    assert_ne!(
        server.send("POST", &format!("sessions/{id}/goal/cancel"), Value::Null).json(200)["goal"]["status"],
        "running"
    );

    let choices = json!({ "model": "openai-compatible.other", "mode": "plan" });
    server.send("PATCH", &format!("sessions/{id}"), choices.clone()).json(200);
    wait_until("others have taken its place", || {
        server.send("POST", "sessions", json!({})).text();
        !scratch.data.join("locks").join(&id).exists()
    });
    wait_until("there is room", || server.send("PATCH", &format!("sessions/{id}"), json!({})).status == 200);
    let view = server.get(&format!("sessions/{id}/view")).next("view");
    assert_eq!((&view["model"], &view["mode"]), (&choices["model"], &choices["mode"]));
}
