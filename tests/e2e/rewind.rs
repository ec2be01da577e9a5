//! Going back and resuming, in a real terminal and in Chromium.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use super::browser::start;
use super::tmux::Tmux;
use crate::resuming::streamed;
use crate::support::*;

fn two_turns() -> [Step; 4] {
    [write("notes.md", "one\n"), say("Wrote one."), edit("notes.md", "one", "two"), say("Wrote two.")]
}

fn thoughtful() -> Step {
    streamed(&[json!({ "reasoning_content": "Pondering" }), json!({ "content": "Hello." })], Some("stop"))
}

/// Starts the TUI, and waits until the conversation has reported its totals.
fn open(scratch: &Scratch, model: &Model, arguments: &[&str]) -> Tmux {
    let tmux = Tmux::start(scratch, &scratch.command(Some(model), arguments));
    tmux.rests_at("% saved");
    tmux
}

#[test]
#[ignore = "needs tmux"]
fn escape_twice_goes_back_and_a_fork_keeps_the_old_line() {
    let (scratch, model) = (Scratch::new(), Model::start(two_turns()));
    let tmux = open(&scratch, &model, &["--yolo"]);
    for (prompt, reply) in [("Write one", "Wrote one."), ("Make it two", "Wrote two.")] {
        tmux.enter(prompt);
        tmux.rests_at(reply);
    }
    tmux.press("Escape");
    tmux.shows("esc again");
    tmux.press("Escape");
    assert_has(tmux.shows("before which message?"), "› 2  Make it two");
    tmux.press("Enter");
    tmux.shows("Takes back notes.md");
    tmux.press("Enter");
    assert_lacks(tmux.shows("back to before message 2"), "Wrote two.");
    assert_eq!(scratch.read("notes.md"), "one\n");
    tmux.enter(" again");
    tmux.rests_at("Nothing more to add.");
    assert_eq!(model.last_request().last("user"), "Make it two again");
    assert_lacks(model.last_request().text(), "Wrote two.");

    tmux.enter("/rewind undo");
    assert_has(tmux.rests_at("before the last rewind"), "Wrote two.");
    assert_eq!(scratch.read("notes.md"), "two\n");
    tmux.enter("/fork 1 conversation");
    let screen = tmux.shows("is kept.");
    assert_lacks(&screen, "Wrote one.");
    let copy = screen.split("--resume").nth(1).unwrap().split_whitespace().next().unwrap();
    open(&scratch, &model, &["--resume", copy]).shows("Wrote two.");
}

#[test]
#[ignore = "needs tmux"]
fn a_conversation_that_was_killed_comes_back_as_it_was() {
    let steps = [thoughtful(), fail(400, "no such luck"), bash("touch ../started; sleep 99")];
    let (scratch, model) = (Scratch::new(), Model::start(steps));
    let tmux = open(&scratch, &model, &["--allow", "bash"]);
    tmux.press("BTab");
    for (typed, shown) in [
        ("/model openai-compatible.chosen", "chosen"),
        ("/effort high", "(high)"),
        ("Hi", "Hello."),
        ("!echo typed-$((6 * 7))", "typed-42"),
        ("Fail", "no such luck"),
    ] {
        tmux.enter(typed);
        tmux.rests_at(shown);
    }
    tmux.enter("Wait");
    wait_until("the command has started", || scratch.has("../started"));
    let status = |screen: &str| screen.lines().last().unwrap().to_owned();
    let before = status(&tmux.shows("sleep 99"));
    scratch.shell(&format!("kill -9 $(pgrep -P {})", tmux.run(&["display", "-p", "#{pane_pid}"]).trim()));

    let tmux = open(&scratch, &model, &["--continue"]);
    assert_eq!(status(&tmux.shows("Pando stopped before this call")), before);
    assert_has(before, "accept edits · chosen (high)");
    tmux.run(&["resize-window", "-y", "50"]);
    let screen = tmux.shows("› Hi");
    ["Pondering", "typed-42", "no such luck"].iter().for_each(|part| assert_has(&screen, part));
    tmux.enter("/context");
    tmux.shows("Command output");
    tmux.enter("/cost");
    tmux.shows("in 2 requests");
}

#[test]
#[ignore = "needs tmux"]
fn an_interrupted_reply_is_shown_again() {
    let (provider, mut model) = (TcpListener::bind("127.0.0.1:0").unwrap(), Model::start([]));
    model.url = format!("http://{}", provider.local_addr().unwrap());
    let scratch = Scratch::new();
    let tmux = open(&scratch, &model, &[]);
    tmux.enter("Tell me");
    let mut request = provider.incoming().flatten().find(|stream| {
        BufReader::new(stream).lines().next().is_some_and(|line| line.unwrap().contains("chat/completions"))
    });
    let piece = json!({ "choices": [{ "delta": { "content": "Once upon a time " } }] });
    write!(request.as_mut().unwrap(), "HTTP/1.1 200 OK\r\n\r\ndata: {piece}\n\n").unwrap();
    tmux.shows("Once upon a time");
    tmux.press("Escape");
    tmux.rests_at("Interrupted.");
    tmux.press("C-d");
    tmux.assert_restored(0);
    assert_has(open(&scratch, &model, &["--continue"]).shows("Interrupted."), "Once upon a time");
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_goes_back_and_shows_the_same_conversation_after_a_restart() {
    let steps =
        two_turns().into_iter().chain([thoughtful(), fail(400, "no such luck"), bash("touch ../started; sleep 99")]);
    let (scratch, model) = (Scratch::with_config("[Permissions]\nAllow = ['bash']\n"), Model::start(steps));
    scratch.write("AGENTS.md", "Keep notes short.\n".repeat(50));
    for story in ["goBack", "resume"] {
        let (_server, node) = start(&scratch, Some(&model), "rewind.js", story);
        Ran::of(node).ok();
    }
}
