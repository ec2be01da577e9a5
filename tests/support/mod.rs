mod model;
mod peer;
mod scratch;
mod served;

use std::process::{Child, Command, Stdio};

pub(crate) use model::*;
pub(crate) use peer::*;
pub(crate) use scratch::*;
pub(crate) use served::*;

/// Asserts that a text holds another, and shows it if not.
#[track_caller]
pub(crate) fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "no {part:?} in:\n{}", text.as_ref());
}

#[track_caller]
pub(crate) fn assert_lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "{part:?} is in:\n{}", text.as_ref());
}

pub(crate) fn tokens(text: &str) -> usize {
    pando_tokenizer::count(text)
}

/// The id in the last recall mark.
#[track_caller]
pub(crate) fn recall_id(text: &str) -> String {
    let (_, rest) = text.rsplit_once("recall ").unwrap_or_else(|| panic!("no recall mark in:\n{text}"));
    rest.chars().take_while(char::is_ascii_alphanumeric).collect()
}

/// What the model does to complete a goal on `Scratch::calculator`.
pub(crate) fn mend_calculator() -> [Step; 4] {
    [
        bash("cargo test"),
        edit("calc.rs", "a - b", "a + b"),
        bash("cargo test"),
        say("All tests pass. The goal is complete."),
    ]
}

/// Starts `wrapper` with `inner` as its last arguments, and in the surroundings of that.
pub(crate) fn wrapped(mut wrapper: Command, inner: &Command) -> Child {
    wrapper.arg(inner.get_program()).args(inner.get_args());
    in_place_of(&mut wrapper, inner).spawn().unwrap()
}

/// Gives `command` the folder and variables of one that `Scratch::command` made.
pub(crate) fn in_place_of<'a>(command: &'a mut Command, other: &Command) -> &'a mut Command {
    command.env_clear().envs(other.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
        .current_dir(other.get_current_dir().unwrap())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
}

/// A child that is killed when the test ends, however it does.
pub(crate) struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// Waits for something that another process does.
#[track_caller]
pub(crate) fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let started = std::time::Instant::now();
    while !holds() {
        assert!(started.elapsed().as_secs() < 60, "waited in vain until {what}");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}
