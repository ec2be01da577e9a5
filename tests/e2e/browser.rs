//! The page in real browsers. Each test sets the scene, and a script in `node/` holds its assertions.

use std::process::Child;

use serde_json::json;

use super::clients::{client, script};
use super::tmux::Tmux;
use crate::support::*;

/// Starts a server, and on it the script `name` of `node/`.
pub(super) fn start(scratch: &Scratch, model: Option<&Model>, name: &str, story: &str) -> (Served, Child) {
    let server = Served::start(scratch, model);
    let mut node = client(scratch, model, "node");
    node.arg(script("node").join(name)).args([&server.url, story]);
    node.envs(std::env::var_os("PANDO_SCREENSHOTS").map(|folder| ("PANDO_SCREENSHOTS", folder)));
    (server, node.spawn().unwrap())
}

/// Plays a story of `faults.js`.
#[track_caller]
pub(super) fn play(scratch: &Scratch, model: Option<&Model>, story: &str) {
    let (_server, node) = start(scratch, model, "faults.js", story);
    Ran::of(node).ok();
}

/// Several commands in one reply.
fn commands(lines: &[&str]) -> Step {
    Step::Calls(lines.iter().map(|line| ("bash".to_owned(), json!({ "command": line }).to_string())).collect())
}

#[track_caller]
fn main_flow(name: &str) {
    let scratch = Scratch::with_config("# My own notes\n");
    scratch.calculator();
    scratch.program("make", "echo 'Checking calc'; until [ -e ../go ]; do sleep 0.1; done");
    let markup = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>";
    let markdown = "[a link](javascript:window.ran=1) ![a picture](https://example.com/a.png)\n\n# Result\n\n\
        | File | Lines |\n|---|---|\n| page.html | 1 |\n\n\
        ```sh\ncargo test --workspace --all-targets --no-fail-fast -- --include-ignored\n```";
    let model = Model::start([
        bash("cargo test"),
        say("`add` subtracts, so I will **change the sign**."),
        edit("calc.rs", "a - b", "a + b"),
        bash("make lint"),
        bash("cargo test"),
        say("All tests pass. The goal is complete."),
        bash("sleep 600"),
        write("page.html", &format!("{markup}\n")),
        bash("sh -c 'cat page.html; touch ../seen'"),
        say(&format!("It says {markup}\n\n{markdown}")),
    ]);
    let (_server, node) = start(&scratch, Some(&model), name, "");
    Ran::of(node).ok();
}

#[test]
#[ignore = "needs Chromium"]
fn every_page_works_in_chromium() {
    main_flow("browser.js");
}

#[test]
#[ignore = "needs Firefox"]
fn every_page_works_in_firefox() {
    main_flow("firefox.js");
}

fn two_questions() -> (Scratch, Model) {
    let scratch = Scratch::new();
    scratch.write("keep/file", "");
    (scratch, Model::start([commands(&["touch made", "rm -r keep"]), say("Done.")]))
}

#[test]
#[ignore = "needs Chromium"]
fn a_double_click_answers_one_question() {
    let (scratch, model) = two_questions();
    play(&scratch, Some(&model), "doubleClick");
}

#[test]
#[ignore = "needs tmux"]
fn a_held_key_answers_one_question_in_the_tui() {
    for key in ["y", "Enter"] {
        let (scratch, model) = two_questions();
        let tmux = Tmux::start(&scratch, &scratch.command(Some(&model), &[]));
        tmux.shows("Ask anything");
        tmux.enter("Tidy up");
        tmux.shows("Allow bash?");
        tmux.press("Up");
        wait_until("the next question refuses the key", || {
            let screen = tmux.run(&["send-keys", key, ";", "capture-pane", "-p"]);
            assert!(scratch.has("keep"), "{screen}");
            screen.contains("This is a new question")
        });
        tmux.press("Escape");
        tmux.rests_at("Done.");
        assert!(scratch.has("made") && scratch.has("keep"));
    }
}

#[test]
#[ignore = "needs Chromium and tmux"]
fn the_page_connects_once_a_terminal_lets_go_of_the_conversation() {
    let (scratch, model) = (Scratch::new(), Model::start([say("Hello there."), bash("touch made"), say("Made.")]));
    let tmux = Tmux::start(&scratch, &scratch.command(Some(&model), &[]));
    tmux.shows("Ask anything");
    tmux.enter("Hello");
    tmux.rests_at("Hello there.");
    let (_server, mut node) = start(&scratch, Some(&model), "faults.js", "heldByATerminal");
    while !scratch.has("../opened") && node.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    tmux.enter("/quit");
    tmux.assert_restored(0);
    scratch.write("../released", "");
    Ran::of(node).ok();
    assert!(scratch.has("made"));
}

#[test]
#[ignore = "needs Chromium"]
fn the_mode_control_shows_the_truth() {
    let scratch = Scratch::new();
    let model = Model::start([say("Hello there."), write("new", ""), say("I would."), bash("sleep 600")]);
    play(&scratch, Some(&model), "mode");
    assert!(!scratch.has("new"));
}

#[test]
#[ignore = "needs Chromium"]
fn the_keyboard_alone_answers_questions_and_scrolls() {
    let model = Model::start([commands(&["sleep 0.2; touch one", "touch two"]), say("Done.")]);
    play(&Scratch::new(), Some(&model), "keyboard");
}

#[test]
#[ignore = "needs Chromium"]
fn a_goal_is_readable_on_a_narrow_screen() {
    let mut scratch = Scratch::new();
    scratch.calculator();
    scratch.variables.push(("PANDO_MODEL".into(), "openai-compatible.Qwen3-Coder-30B-A3B-Instruct".into()));
    let model =
        Model::start([bash("cargo test"), say("`add` subtracts, so I will change the sign."), bash("sleep 600")]);
    play(&scratch, Some(&model), "narrowGoal");
}

#[test]
#[ignore = "needs Chromium"]
fn savings_tell_an_empty_period_from_one_that_failed_to_load() {
    let scratch = Scratch::new();
    let row = json!({ "ts": "2020-03-04T10:00:00Z", "source": "bash", "mode": "go-test",
        "baseline_tokens": 800, "actual_tokens": 200, "saved": 600 });
    scratch.write(scratch.data.join("savings/ledger.jsonl"), format!("{row}\n"));
    play(&scratch, None, "savings");
}
