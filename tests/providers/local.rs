//! Local servers: their windows, strict chat templates, and the slips of small models.

use serde_json::json;

use super::service::{Act, Service, chunk, fails, runs, says};
use crate::support::*;

#[test]
fn each_server_is_asked_for_its_window_and_a_small_one_is_a_warning() {
    let found = |answer| Act::Json(200, answer);
    let running = || found(json!({ "models": [{ "name": "m:latest", "context_length": 4096 }] }));
    let props = found(json!({ "default_generation_settings": { "n_ctx": 4096 } }));
    let loaded = found(json!({ "data": [{ "id": "m", "loaded_context_length": 4096 }] }));
    let cases: [(_, Vec<Act>, &[&str], _); 4] = [
        ("llama-cpp", vec![props], &["/props?model=m"], "-c 32768"),
        ("lmstudio", vec![loaded], &["/api/v0/models"], "context length"),
        (
            "ollama",
            vec![found(json!({ "models": [] })), found(json!({})), running()],
            &["/api/ps", "/api/generate", "/api/ps"],
            "OLLAMA_CONTEXT_LENGTH",
        ),
        (
            "local",
            vec![fails(404, ""), fails(404, ""), running()],
            &["/props?model=m", "/api/v0/models", "/api/ps"],
            "OLLAMA_CONTEXT_LENGTH",
        ),
    ];
    for (provider, answers, paths, advice) in cases {
        let service = Service::start(answers.into_iter().chain([runs(&["seq 5000"])]));
        let said = service.scratch("").pando(&["--yolo", "-m", &format!("{provider}.m"), "-p", "Go"]).err;
        assert_eq!(said.matches("a window of 4096 tokens, too small").count(), 1, "{said}");
        assert_has(said, advice);
        let seen = service.seen();
        assert_eq!(seen[..seen.len() - 2].iter().map(|request| &request.path).collect::<Vec<_>>(), paths);
        assert!(tokens(&seen.last().unwrap().text) < 4096, "{provider}: the output was not cut to fit");
    }
}

#[test]
fn no_setting_widens_the_window_that_the_server_has() {
    let props = Act::Json(200, json!({ "default_generation_settings": { "n_ctx": 20_000 } }));
    let service = Service::start([props, runs(&["seq 5000"])]);
    let said = service
        .scratch("[Agents.coder]\nContextWindow = 99000")
        .pando(&["--yolo", "-m", "llama-cpp.m", "-p", "Go"])
        .err;
    assert_has(said, "20000 tokens, less than the ContextWindow of 99000");
    assert_has(&service.asked()[1].text, "lines cut; recall");
}

#[test]
fn reads_are_paged_to_fit_the_window_and_nothing_is_lost() {
    let scratch = Scratch::with_config("[Agents.coder]\nContextWindowOverride = 8000");
    let rows: String = (0..1800).map(|n| format!("row {n} holds some plain words\n")).collect();
    ["a.txt", "b.txt", "c.txt"].iter().for_each(|name| scratch.write(name, rows.replace("plain", name)));
    let go_on = with(|request| {
        let offset = request.last("tool").split("offset ").nth(1).unwrap().split(';').next().unwrap().to_owned();
        call("view", json!({ "file_path": "a.txt", "offset": offset }))
    });
    let results = scratch.results([view("a.txt"), go_on, write("a.txt", "gone")]);
    let last_row = results[0].lines().rev().nth(1).unwrap().split("row ").nth(1).unwrap().split(' ').next().unwrap();
    assert_has(results[1].lines().next().unwrap(), &format!("row {} ", last_row.parse::<usize>().unwrap() + 1));
    assert!(results[..2].iter().all(|page| (500..2400).contains(&tokens(page))));
    assert!(scratch.read("a.txt").len() > 4, "a page was taken for the whole file: {}", results[2]);

    let several = scratch.results([call("view", json!({ "targets": ["a.txt", "b.txt", "c.txt"] }))]).remove(0);
    assert!(tokens(&several) < 2400 && several.contains("view the last 2 files again"), "{several}");
}

#[test]
fn our_name_for_the_window_wins_and_a_wrong_older_one_is_only_a_warning() {
    let shown = |lines: &str| Scratch::with_config(&format!("[Agents.coder]\n{lines}")).pando(&["config", "show"]);
    assert_has(shown("ContextWindow = 9000\ncontextWindowOverride = 32000").ok(), "ContextWindow = 9000");
    assert_has(shown("ContextWindowOverride = -1").ok(), "ContextWindow = 0");
}

#[test]
fn turns_alternate_whatever_comes_between_them() {
    let repeats = std::iter::repeat_n(runs(&["false"]), 3);
    let steps = [runs(&["sleep 0.4"]), runs(&["sleep 0.1"]), runs(&["sleep 1"]), says("")].into_iter().chain(repeats);
    let service = Service::start(steps.chain([runs(&["true"]), fails(400, "Stop here")]));
    let scratch = service.scratch("[Bash]\nWait = '300ms'");
    assert_has(scratch.pando(&["--yolo", "-m", "groq.strict", "-p", "Go"]).error(), "Stop here");
    scratch.pando(&["-m", "groq.strict", "--continue", "-p", "More"]).ok();
    let last = service.seen().pop().unwrap().text;
    ["job 1", "Your reply was empty", "three times", "More"].iter().for_each(|part| assert_has(&last, part));
}

const CALL_AS_TEXT: &str = "<tool_call>{\"name\": \"bash\", \"arguments\": {\"command\": \"ls\"}}</tool_call>";

#[test]
fn a_slip_is_asked_for_again_and_never_ends_a_run_as_a_success() {
    for (slip, advice) in [("", "window"), (CALL_AS_TEXT, "--jinja")] {
        let scratch = Scratch::new();
        assert_eq!(scratch.play(&["-p", "Go"], [say(slip), say(slip), say("Done.")]).0.ok(), "Done.\n");
        let (ran, _) = scratch.play(&["-p", "Go"], std::iter::repeat_n(say(slip), 3));
        assert_eq!(ran.out, "");
        assert_has(ran.error(), advice);
        assert_eq!(scratch.play(&["--goal", "Go"], std::iter::repeat_n(say(slip), 3)).0.json()["status"], "failed");
    }
}

#[test]
fn text_that_is_streamed_as_parts_is_kept() {
    let parts = json!([{ "type": "text", "text": "The total" }, " is", { "type": "output_text", "text": " 4." }]);
    let service = Service::start([chunk(json!({ "content": parts }), json!(null))]);
    assert_eq!(service.scratch("").pando(&["-m", "groq.m", "-p", "Go"]).ok(), "The total is 4.\n");
}
