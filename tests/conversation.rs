//! Requests, the provider, and what is stored.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_prefix_is_small() {
    let (_, model) = Scratch::new().play(&["-p", "Hello"], []);
    let request = model.last_request();
    let size = |tools: &[Value]| {
        tokens(&request.last("system")) + tools.iter().map(|tool| tokens(&tool.to_string())).sum::<usize>()
    };
    let tools = request.0["tools"].as_array().unwrap();
    assert!(size(tools) < 1300, "{}", size(tools));
}

#[test]
fn context_files_load_from_the_user_down_to_the_working_directory() {
    let scratch = Scratch::new();
    scratch.write(scratch.home.join(".config/pando/AGENTS.md"), "from the user");
    scratch.write(scratch.home.join("secret"), "from outside");
    for (path, text) in [
        (".git/HEAD", ""),
        ("AGENTS.md", "\u{feff}from the root\r\n"),
        ("CLAUDE.md", "shadowed"),
        ("a/b/claude.md", "from below"),
        ("c/AGENTS.md", "beside"),
    ] {
        scratch.write(path, text);
    }
    std::os::unix::fs::symlink(scratch.home.join("secret"), scratch.work.join("a/AGENTS.md")).unwrap();
    let (ran, model) = scratch.play(&["--cwd", "a/b", "-p", "Hello"], []);
    let system = model.last_request().last("system");
    let loaded: Vec<_> =
        system.lines().filter(|line| line.starts_with("from ") || ["shadowed", "beside"].contains(line)).collect();
    assert_eq!(loaded, ["from the user", "from the root", "from below"]);
    assert_has(ran.err, "a/AGENTS.md leads out of the project");
}

#[test]
fn each_request_extends_the_last_also_after_a_resume() {
    let scratch = Scratch::new();
    scratch.calculator();
    let (first, earlier) =
        scratch.play(&["--yolo", "-f", "json", "-p", "One"], [view("calc.rs"), bash("date +%N"), say("Done")]);
    scratch.write("AGENTS.md", "Rules that came later");
    let id = first.json()["session_id"].as_str().unwrap().to_owned();
    let (_, resumed) = scratch.play(&["--resume", &id, "-p", "Two"], [view("calc.rs")]);
    let (_, continued) = scratch.play(&["--continue", "-p", "Three"], []);
    let requests = [earlier.requests(), resumed.requests(), continued.requests()].concat();
    assert_eq!(requests.len(), 6);
    for pair in requests.windows(2) {
        let (before, after) = (pair[0].0.to_string(), pair[1].0.to_string());
        assert!(after.starts_with(before.strip_suffix("]}").unwrap()), "{before}\n{after}");
    }
    assert_has(scratch.play(&["--resume", "nope", "-p", "x"], []).0.error(), "there is no conversation nope");
}

#[test]
fn malformed_calls_go_back_to_the_model() {
    let calls = [
        ("bash", "{\"command\": "),
        ("bash", "{}"),
        ("view", "{\"file_path\": \"a\", \"offset\": -1}"),
        ("frobnicate", "{}"),
        ("bash", "[1]"),
    ];
    let scratch = Scratch::new();
    let (ran, model) = scratch
        .play(&["--yolo", "-p", "Go"], [Step::Calls(calls.map(|(name, json)| (name.into(), json.into())).into())]);
    ran.ok();
    let expected =
        ["not valid", "missing field `command`", "-1 is not a whole number", "no tool \"frobnicate\"", "bash takes {"];
    assert_eq!(model.results().len(), expected.len());
    model.results().iter().zip(expected).for_each(|(result, part)| assert_has(result, part));
    assert_eq!(model.last_request().messages()[2]["tool_calls"][0]["function"]["arguments"], "{}");
}

#[test]
fn a_partial_call_never_runs() {
    let call =
        json!({ "index": 0, "id": "a", "function": { "name": "bash", "arguments": "{\"command\": \"touch ran\"}" } });
    let broken = format!("data: {}\n\n", json!({ "choices": [{ "delta": { "tool_calls": [call] } }] }));
    let cut_off = format!("{broken}data: {}\n\n", json!({ "choices": [{ "delta": {}, "finish_reason": "length" }] }));
    let scratch = Scratch::new();
    let (ran, model) = scratch.play(&["--yolo", "-p", "Go"], [Step::Raw(broken), Step::Raw(cut_off), say("Recovered")]);
    assert_has(&ran.err, "ended before it was finished");
    assert_eq!(ran.ok(), "Recovered\n");
    assert_has(model.last_request().last("user"), "cut off");
    assert!(!scratch.has("ran"));
}

#[test]
fn retries_are_bounded_and_only_for_what_may_pass() {
    for (failure, requests, reason) in [
        (fail(401, KEY), 1, "bad_key"),
        (fail(429, "You exceeded your current quota"), 1, "quota_spent"),
        (fail(501, "Not implemented"), 1, "provider_error"),
    ] {
        let (ran, model) = Scratch::new().play(&["--goal", "Anything"], vec![failure; 9]);
        let result = ran.json();
        assert_eq!((ran.code, &result["status"], &result["stop_reason"]), (Some(2), &json!("failed"), &json!(reason)));
        assert_eq!(model.requests().len(), requests);
        assert_lacks(ran.out + &ran.err, KEY);
    }
    assert_eq!(Scratch::new().play(&["-q", "-p", "Go"], [fail(503, "Blip"), say("Fine")]).0.ok(), "Fine\n");
    for status in [429, 503] {
        let (ran, model) = Scratch::new().play(&["-p", "Go"], vec![fail(status, "Not now"); 9]);
        assert!(ran.error().contains("Not now") && model.requests().len() == 5);
    }
}

#[test]
fn a_goal_waits_out_an_outage_but_not_an_address_that_never_answered() {
    let steps = vec![fail(503, "Down"); 5].into_iter().chain([say("It is back.")]);
    let (ran, _) = Scratch::with_config("[Goal]\nMaxIterations = 1").play(&["--goal", "Anything"], steps);
    assert_eq!((&ran.json()["response"], ran.err.matches("Down").count()), (&json!("It is back."), 5));

    // It takes each connection and drops it, so that no other test can get its port.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let scratch = Scratch::with_config(&format!("[Providers.openai-compatible]\nBaseURL = '{url}'"));
    let ran = scratch.pando(&["--goal", "Anything", "--model", MODEL]);
    assert_eq!(crate::goals::ending(&ran), "failed 1 provider_error");
}

#[test]
fn the_key_reaches_neither_commands_nor_the_model_nor_the_disk() {
    let mut scratch = Scratch::new();
    scratch.variables.push(("MY_KEY".into(), KEY.into()));
    scratch.write("keys.env", format!("KEY={KEY}\n{}", "filler line\n".repeat(4000)));
    let steps = [
        bash("echo \"<$MY_KEY>\""),
        bash("cat keys.env"),
        view("keys.env"),
        call("grep", json!({ "pattern": "KEY" })),
        write("keys.env", "KEY=[redacted by pando]"),
    ];
    let (_, model) = scratch.play(&["--goal", &format!("Look at {KEY}")], steps);
    assert_has(&model.results()[0], "<>");
    assert_has(&model.results()[4], "writing it would lose that");
    assert_lacks(model.last_request().0.to_string(), KEY);
    let found = std::process::Command::new("grep").args(["-r", KEY]).arg(&scratch.data).output().unwrap();
    assert_eq!(found.status.code(), Some(1));

    scratch.config = "[Bash]\nPassEnv = ['MY_KEY']".into();
    assert_has(&scratch.results([bash("echo \"<$MY_KEY>\"")])[0], "<[redacted by pando]>");
}

#[test]
fn without_yolo_only_reads_in_the_project_run() {
    let scratch = Scratch::new();
    scratch.calculator();
    scratch.write(scratch.home.join("private"), "outside");
    std::os::unix::fs::symlink(scratch.home.join("private"), scratch.work.join("link")).unwrap();
    let (_, model) = scratch.play(
        &["-p", "Go"],
        [view("calc.rs"), view("link"), view("../home/private"), bash("touch ran"), write("new", "")],
    );
    let results = model.results();
    assert_has(&results[0], "a - b");
    assert!(results[1..].iter().all(|result| result.contains("needs permission")) && results.len() == 5);
    assert!(!scratch.has("ran") && !scratch.has("new"));
}

#[test]
fn a_model_that_repeats_a_failing_call_is_told_and_then_stopped() {
    let (ran, model) = Scratch::new().play(&["-p", "Go"], vec![view("gone"); 20]);
    assert_has(ran.error(), "kept repeating");
    let told: Vec<_> = model.requests().iter().map(|request| request.text().contains("same call")).collect();
    assert_eq!(told, [false, false, false, true, true, true]);
    let (ran, _) = Scratch::new().play(&["--goal", "Look"], vec![view("gone"); 20]);
    assert_eq!(crate::goals::ending(&ran), "stalled 1 no_progress");

    let with_work_between = vec![[view("gone"), view("gone"), bash("ls")]; 5].concat();
    let poll_with_news = vec![bash("echo >> done; wc -l done; false"); 8];
    for steps in [with_work_between, poll_with_news] {
        let (ran, model) = Scratch::new().play(&["--yolo", "-p", "Go"], steps);
        ran.ok();
        assert_lacks(model.last_request().text(), "same call");
    }
}
