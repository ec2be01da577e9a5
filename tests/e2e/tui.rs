//! The TUI in a real terminal.

use std::process::Command;
use std::sync::Arc;

use pando::wiring::{OpenProject, Parts};
use pando_protocol::{Launcher, Overrides, Project, Provider};

use super::tmux::Tmux;
use crate::goals::{HANG, calculator, fix};
use crate::shell::has_ended;
use crate::support::*;

fn open(scratch: &Scratch, model: &Model, arguments: &[&str]) -> Tmux {
    let tmux = Tmux::start(scratch, &scratch.command(Some(model), arguments));
    tmux.shows("Ask anything");
    tmux
}

#[test]
#[ignore = "needs tmux"]
fn a_goal_completes_and_ctrl_c_cancels_another() {
    let scratch = calculator("");
    let model = Model::start([bash("cargo test"), fix(), bash("cargo test"), say("It adds now."), bash(HANG)]);
    let tmux = open(&scratch, &model, &["--yolo"]);
    tmux.enter("/goal Fix the failing tests");
    assert_has(tmux.rests_at("Goal completed"), "`cargo test` passed");
    wait_until("the bell rings", || tmux.run(&["display", "-p", "#{window_bell_flag}"]) == "1\n");
    tmux.press("C-r");
    tmux.shows("test case_1 ... ok");
    tmux.enter("/autopilot Wait");
    wait_until("the command has started", || scratch.has("../started"));
    assert_has(tmux.shows("Goal running"), "Iteration 1/20");
    tmux.enter("hello");
    tmux.shows("input is off");
    tmux.press("C-c");
    tmux.rests_at("Goal cancelled");
    wait_until("the command has ended", || has_ended(&scratch, "../pid"));
    assert_lacks(model.last_request().text(), "hello");
    tmux.enter("/gain");
    tmux.shows("Where the cost went");
    tmux.press("C-c");
    tmux.enter("/quit");
    tmux.assert_restored(0);
}

#[test]
#[ignore = "needs tmux"]
fn questions_are_answered_and_the_conversation_is_resumed() {
    let scratch = calculator("");
    let model = Model::start([bash("touch made"), fix(), say("As you \x1b]2;evil\x07wish.")]);
    let tmux = open(&scratch, &model, &[]);
    tmux.enter("Tidy up");
    assert_has(tmux.shows("Allow bash?"), "touch made");
    tmux.enter("nleave it");
    assert_has(tmux.shows("Allow edit?"), "+    a + b");
    tmux.press("y");
    tmux.rests_at("As you wish.");
    assert_has(&model.results()[0], "leave it");
    assert!(!scratch.has("made") && scratch.read("calc.rs").contains("a + b"));
    assert_lacks(tmux.run(&["display", "-p", "#{pane_title}"]), "evil");
    tmux.press("C-d");
    assert_has(tmux.assert_restored(0), "pando --resume");

    let tmux = open(&scratch, &model, &["--continue"]);
    tmux.shows("As you wish.");
    tmux.enter("/new");
    tmux.shows("shows the keys");
    tmux.enter("/sessions wish");
    tmux.shows("Tidy up");
    tmux.press("Enter");
    tmux.rests_at("As you wish.");
    tmux.enter("/model openai-compatible.other");
    tmux.rests_at("openai-compatible.other");
    tmux.run(&["resize-window", "-x", "40", "-y", "12"]);
    tmux.enter("And now?");
    tmux.shows("Nothing more to add.");
    assert_has(model.last_request().text(), "Tidy up");
    assert_eq!(model.last_request().0["model"], "other");
}

#[test]
#[ignore = "needs tmux"]
fn a_first_run_sets_up_a_model_and_settings_keep_comments() {
    let (mut scratch, model) = (Scratch::with_config("# Mine"), Model::start([say("Hello there.")]));
    scratch.program("editor", "echo 'From the editor' > \"$1\"");
    scratch.variables.push(("EDITOR".into(), "editor".into()));
    let tmux = Tmux::start(&scratch, &scratch.command(None, &[]));
    tmux.shows("Which provider");
    let types = pando_providers::provider_types();
    types.iter().take_while(|kind| kind.name != "openai-compatible").for_each(|_| tmux.press("Down"));
    tmux.press("Enter");
    tmux.enter(&format!("{}/v1", model.url));
    tmux.run(&["send-keys", "-l", KEY]);
    assert_lacks(tmux.shows("••••"), "sk-");
    tmux.press("Enter");
    tmux.enter("scripted");
    tmux.rests_at("is saved in");
    tmux.press("C-g");
    tmux.shows("From the editor");
    tmux.press("Enter");
    tmux.rests_at("Hello there.");
    tmux.enter("/settings");
    tmux.shows("enter changes");
    let config = || std::fs::read_to_string(scratch.home.join(".pando.toml")).unwrap();
    let before = config();
    tmux.press("Enter");
    tmux.press("Enter");
    wait_until("the setting is saved", || config() != before);
    [KEY, MODEL, "# Mine"].iter().for_each(|part| assert_has(config(), part));
}

#[test]
#[ignore = "needs tmux"]
fn a_signal_restores_the_terminal_and_no_color_is_heeded() {
    let (mut scratch, model) = (Scratch::with_config("Unknown = 1"), Model::start([]));
    scratch.variables.push(("NO_COLOR".into(), "1".into()));
    let tmux = open(&scratch, &model, &[]);
    tmux.shows("Unknown");
    let styled = tmux.run(&["capture-pane", "-p", "-e"]);
    assert!(!regex::Regex::new(r"\x1b\[(\d+;)*[349][0-8][;m]").unwrap().is_match(&styled), "{styled:?}");
    tmux.enter("!kill -TERM $PPID");
    assert_lacks(tmux.assert_restored(130), "Unknown");
}

#[test]
#[ignore = "needs tmux"]
fn a_message_typed_during_a_turn_steers_it_and_the_reply_is_copied() {
    let scratch = Scratch::new();
    let model = Model::start([bash("echo live-$((1 + 1)); until [ -e go ]; do sleep 0.1; done"), say("Steered.")]);
    let tmux = open(&scratch, &model, &["--yolo"]);
    tmux.run(&["set", "-g", "set-clipboard", "on", ";", "set-buffer", "one\ntwo", ";", "paste-buffer", "-dp"]);
    tmux.press("Enter");
    tmux.shows("live-2");
    tmux.enter("Use tabs");
    tmux.shows("queued: Use tabs");
    scratch.write("go", "");
    assert_lacks(tmux.rests_at("Steered."), "queued");
    ["one\ntwo", "Use tabs"].iter().for_each(|part| assert_has(model.requests()[1].text(), part));
    tmux.press("C-y");
    wait_until("the reply is copied", || tmux.run(&["show-buffer"]) == "Steered.");
}

/// Panics as soon as the first-run set-up has been answered.
struct Faulty;

impl Launcher for Faulty {
    fn open(&self, overrides: &Overrides) -> pando_base::Result<Arc<dyn Project>> {
        assert!(overrides.model.is_none(), "a fault");
        let notices = pando_base::Notices::default();
        let config = pando_config::Config::load(pando_config::Places::of_process(None)?, false, &notices)?;
        Ok(Arc::new(OpenProject::new(Parts::new(config, notices, Default::default()))))
    }

    fn providers(&self) -> Vec<Provider> {
        vec![Provider::default()]
    }
}

/// It runs itself in tmux.
#[tokio::test]
#[ignore = "needs tmux"]
async fn a_panic_restores_the_terminal() {
    if std::env::var_os("IS_INSIDE").is_some() {
        pando_tui::run(&Faulty, Default::default(), Default::default(), std::future::pending()).await.unwrap();
        return;
    }
    let (scratch, mut itself) = (Scratch::new(), Command::new(std::env::current_exe().unwrap()));
    itself.args(["--ignored", "--nocapture", "a_panic_restores"]).env("IS_INSIDE", "1").env("HOME", &scratch.home);
    let tmux = Tmux::start(&scratch, &itself);
    tmux.shows("Which provider");
    tmux.press("Enter");
    tmux.enter("any");
    assert_has(tmux.assert_restored(101), "a fault");
}
