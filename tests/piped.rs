//! Standard input and output of a run without the TUI.

use std::fs::File;
use std::io::Read;

use serde_json::json;

use crate::support::*;

/// Gives what was left unread too.
fn run_with_input(flags: &[&str], input: &str) -> (Ran, Model, String) {
    let (scratch, model) = (Scratch::new(), Model::start([say("The goal is blocked.")]));
    scratch.write("../input", input);
    let mut file = File::open(scratch.work.join("../input")).unwrap();
    let ran = Ran::of(scratch.command(Some(&model), flags).stdin(file.try_clone().unwrap()).spawn().unwrap());
    let mut left = String::new();
    file.read_to_string(&mut left).unwrap();
    (ran, model, left)
}

#[test]
fn input_goes_with_a_prompt_or_an_objective_only_when_asked() {
    for flag in ["-p", "--goal"] {
        let (ran, model, left) = run_with_input(&["--stdin", flag, "Explain"], "\u{feff}disk\r\nfull\r\n");
        assert_has(model.last_request().text(), "[Standard input]\ndisk\nfull");
        assert!(left.is_empty() && !ran.err.contains("--stdin"));

        let (ran, model, left) = run_with_input(&[flag, "Explain"], "disk full\n");
        assert_lacks(model.last_request().text(), "disk full");
        assert_eq!((left.as_str(), ran.err.matches("--stdin sends it").count()), ("disk full\n", 1));
    }
    assert_lacks(run_with_input(&["-p", "Explain"], "").0.err, "--stdin");
    assert_has(run_with_input(&["--stdin", "-p", "Explain"], " \n").0.error(), "standard input is empty");
}

#[test]
fn a_reply_that_is_tried_again_leaves_no_half() {
    let half = Step::Raw(format!("data: {}\n\n", json!({ "choices": [{ "delta": { "content": "The tot" } }] })));
    assert_eq!(Scratch::new().play(&["-p", "Go"], [half, say("The total is 4.")]).0.ok(), "The total is 4.\n");
}
