//! The settings screens of the page and the TUI.

use super::browser::play;
use super::tmux::Tmux;
use crate::support::*;

/// The project's limit is below the user's, and a variable sets the read mode.
fn limited_project(is_trusted: bool) -> Scratch {
    let mut scratch = Scratch::with_config("[Goal]\nMaxIterations = 10");
    scratch.variables.push(("PANDO_READ_MODE_DEFAULT".into(), "map".into()));
    scratch.write(".pando.toml", "[Goal]\nMaxIterations = 5\n[Permissions]\nAllow = ['bash']\n");
    if is_trusted {
        scratch.pando(&["trust"]).ok();
    }
    scratch
}

fn is_trusted(scratch: &Scratch) -> bool {
    !scratch.pando(&["config", "show"]).err.contains("is not trusted")
}

/// Opens the settings, and moves down to the one with this key.
fn select(tmux: &Tmux, key: &str) {
    let labelled = pando_config::settings::SETTINGS.iter().filter(|setting| !setting.label.is_empty());
    tmux.enter("/settings");
    tmux.shows("enter changes");
    labelled.take_while(|setting| setting.key != key).for_each(|_| tmux.press("Down"));
    tmux.shows(key);
}

/// Replaces what the editor of a setting holds.
fn retype(tmux: &Tmux, text: &str) {
    tmux.shows("New value");
    tmux.run(&["send-keys", "-N", "60", "BSpace"]);
    tmux.enter(text);
}

#[test]
#[ignore = "needs Chromium"]
fn a_value_chosen_on_the_page_holds_or_nothing_is_written() {
    for was_trusted in [false, true] {
        let scratch = limited_project(was_trusted);
        play(&scratch, None, "limitOfTheProject");
        assert_eq!(is_trusted(&scratch), was_trusted);
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_value_chosen_in_the_tui_holds_or_nothing_is_written() {
    for (was_trusted, refusal) in [(false, "needs trust"), (true, "would end the project's trust")] {
        let (scratch, model) = (limited_project(was_trusted), Model::start([]));
        let before = scratch.read(".pando.toml");
        let tmux = Tmux::start(&scratch, &scratch.command(Some(&model), &[]));
        tmux.shows("Ask anything");
        select(&tmux, "TokenOptimization.ReadModeDefault");
        tmux.shows("map (from PANDO_READ_MODE_DEFAULT)");
        tmux.press("C-c");
        select(&tmux, "Goal.MaxIterations");
        tmux.press("Enter");
        retype(&tmux, "50");
        tmux.shows(refusal);
        assert_eq!(scratch.read(".pando.toml"), before);
        retype(&tmux, "8");
        tmux.shows("8 (changed)");
        assert_eq!(is_trusted(&scratch), was_trusted);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_names_the_file_in_use_and_warns_of_a_hidden_one() {
    play(&Scratch::new(), None, "noConfig");
}

#[test]
#[ignore = "needs tmux"]
fn the_tui_warns_of_a_hidden_file() {
    let (scratch, model) = (Scratch::new(), Model::start([]));
    scratch.write(scratch.home.join(".config/pando/config.toml"), "Goal.MaxCost = 5");
    Tmux::start(&scratch, &scratch.command(Some(&model), &[])).shows("~/.config/pando/config.toml is not read");
}

fn commented_lists() -> Scratch {
    let patterns = "[\n  '^git push', # shared\n  'x{1,2}', # odd\n  'dd ', # disks\n]";
    let scratch = Scratch::with_config(&format!("[Goal]\nDangerousPatterns = {patterns}"));
    let tools = "[\n  \"a\", // first\n  \"b\", // second\n  \"c\" // third\n]";
    scratch.write(".pando.json", format!(r#"{{"toolDiscovery": {{"nonDeferredTools": {tools}}}}}"#));
    scratch
}

#[test]
#[ignore = "needs Chromium"]
fn comments_stay_with_their_items_on_the_page() {
    play(&commented_lists(), None, "lists");
}

#[test]
#[ignore = "needs tmux"]
fn comments_stay_with_their_items_in_the_tui() {
    let (scratch, model) = (commented_lists(), Model::start([]));
    let tmux = Tmux::start(&scratch, &scratch.command(Some(&model), &[]));
    tmux.shows("Ask anything");
    select(&tmux, "Goal.DangerousPatterns");
    tmux.press("Enter");
    tmux.shows(r#"["^git push", "x{1,2}", "dd "]"#);
    retype(&tmux, "['x{1,2}', 'dd ']");
    let saved = || std::fs::read_to_string(scratch.home.join(".pando.toml")).unwrap();
    wait_until("the list is saved", || saved().contains("[\n  'x{1,2}', # odd\n  'dd ', # disks\n]"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_typed_value_is_saved_or_its_field_is_named() {
    play(&Scratch::new(), None, "unsavedValues");
}
