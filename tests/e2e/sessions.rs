//! Conversations, pastes and input history in a real terminal.

use super::tmux::Tmux;
use crate::sessions::converse;
use crate::support::*;

fn start(scratch: &Scratch, model: &Model, arguments: &[&str]) -> Tmux {
    Tmux::start(scratch, &scratch.command(Some(model), arguments))
}

#[test]
#[ignore = "needs tmux"]
fn a_first_prompt_is_sent_and_a_bare_resume_opens_the_picker() {
    let (scratch, model) = (Scratch::new(), Model::start([say("On it."), say("Afresh.")]));
    converse(&scratch, "From a script", []);
    let tmux = start(&scratch, &model, &["fix the bug"]);
    tmux.rests_at("On it.");
    tmux.enter("/rename Crème brûlée");
    tmux.rests_at("now named");
    tmux.enter("/clear");
    tmux.shows("shows the keys");
    tmux.enter("Something else");
    tmux.rests_at("Afresh.");
    assert_lacks(model.last_request().text(), "fix the bug");
    tmux.enter("/quit");
    tmux.assert_restored(0);

    let tmux = start(&scratch, &model, &["--resume"]);
    assert_lacks(tmux.shows("[Conversations (2)]"), "From a script");
    tmux.press("Tab");
    tmux.shows("From a script");
    tmux.press("C-d");
    tmux.shows("for good?");
    tmux.press("y");
    tmux.shows("[Headless runs (0)]");
    tmux.press("Tab");
    tmux.enter("BRULEE bug");
    tmux.rests_at("On it.");
    // The history leaves out `/quit`.
    for earlier in ["│ Something else", "│ /clear"] {
        tmux.press("Up");
        tmux.shows(earlier);
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_long_paste_is_folded_weighed_and_shortened() {
    let (scratch, model) = (Scratch::new(), Model::start([say("Seen."), say("Seen again.")]));
    let log: String = (1..=4000).map(|number| format!("12:00:00 INFO request {number} served\n")).collect();
    scratch.write("log", &log);
    let tmux = start(&scratch, &model, &[]);
    tmux.shows("Ask anything");
    let paste = || {
        tmux.run(&["load-buffer", scratch.work.join("log").to_str().unwrap(), ";", "paste-buffer", "-dp"]);
        let screen = tmux.shows("ctrl+s shortens");
        ["[paste ", ": 4000 lines]", "% of the window"].iter().for_each(|part| assert_has(&screen, part));
    };
    paste();
    tmux.press("C-s");
    tmux.shows("ctrl+s restores");
    tmux.enter("Why?");
    tmux.rests_at("Seen.");
    let sent = model.last_request().last("user");
    assert!(sent.len() < log.len() / 4 && sent.ends_with("Why?"), "{sent}");
    assert_eq!(scratch.pando(&["recall", &recall_id(&sent)]).ok(), log);
    paste();
    tmux.press("Enter");
    assert_has(tmux.rests_at("Seen again."), "4000 lines in all");
    assert_eq!(model.last_request().last("user"), log.trim_end());
}

#[test]
#[ignore = "needs tmux"]
fn a_goal_waits_in_view_for_the_turn() {
    let scratch = Scratch::with_config("[Goal]\nMaxIterations = 1");
    let model = Model::start([bash("until [ -e go ]; do sleep 0.1; done")]);
    let tmux = start(&scratch, &model, &["--yolo", "wait for it"]);
    tmux.shows("until");
    tmux.enter("/goal Tidy up");
    tmux.shows("queued: /goal Tidy up");
    scratch.write("go", "");
    assert_lacks(tmux.rests_at("Objective"), "queued");
}

#[test]
#[ignore = "needs tmux"]
fn run_shows_the_latest_line_until_the_command_ends() {
    let (scratch, model) = (Scratch::new(), Model::start([]));
    let line =
        format!("echo early; printf '1%%\\r\\033]2;evil\\007half {KEY}'; until [ -e go ]; do sleep 0.1; done; echo");
    let tmux = start(&scratch, &model, &["run", "--", &line]);
    let screen = tmux.shows("s half");
    ["early", KEY].iter().for_each(|part| assert_lacks(&screen, part));
    assert_lacks(tmux.run(&["display", "-p", "#{pane_title}"]), "evil");
    scratch.write("go", "");
    assert!(tmux.assert_restored(0).starts_with("early\n"));
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_folds_pastes_and_manages_conversations() {
    let (scratch, model) = (Scratch::new(), Model::start(["On it.", "Seen.", "Seen again."].map(say)));
    converse(&scratch, "From a script", []);
    let (_server, node) = super::browser::start(&scratch, Some(&model), "sessions.js", "");
    Ran::of(node).ok();
    let sent = model.last_request().of_role("user");
    let [.., shortened, whole] = &sent[..] else { panic!("{sent:?}") };
    assert!(shortened.contains("\nWhy?\n\n12:00") && shortened.len() < whole.len() / 4, "{shortened}");
    assert_eq!(whole.lines().count(), 4000);
}
