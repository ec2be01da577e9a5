//! `kill -9` at random points of a goal.

use std::time::Duration;

use super::sound_database;
use crate::support::*;

const KILLS: usize = 100;
const KILLS_A_GOAL: usize = 10;

fn version(letter: char) -> String {
    format!("{letter}\n{}", "a line that is always there\n".repeat(2000))
}

/// Edits, looks and claims too little, for far longer than it lives.
fn busy_model() -> Model {
    let round = [edit("file", "A\n", "B\n"), bash("true"), edit("file", "B\n", "A\n"), say("There is more to do.")];
    Model::start(round.into_iter().cycle().take(2000))
}

#[test]
fn a_hundred_kills_leave_whole_files_and_a_conversation_that_resumes() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..KILLS / KILLS_A_GOAL {
        let scratch = Scratch::with_config("[Goal]\nMaxIterations = 999\nStallIterations = 999");
        scratch.write("file", version('A'));
        let goals = || scratch.pando(&["goal", "list", "--json"]).json().as_array().unwrap().clone();
        for _ in 0..KILLS_A_GOAL {
            let model = busy_model();
            let arguments = if goals().is_empty() { ["-q", "--goal", "Go on"] } else { ["-q", "goal", "resume"] };
            let mut child = scratch.command(Some(&model), &arguments).spawn().unwrap();
            // After no request, it is still starting or setting up its stores.
            let requests = random.usize(0..6);
            wait_until("it has got that far", || model.requests().len() >= requests);
            std::thread::sleep(Duration::from_micros(random.u64(0..40_000)));
            child.kill().unwrap();
            let ran = Ran::of(child);
            assert_eq!((ran.code, ran.err.as_str()), (None, ""), "it ran until it was killed, without a warning");
            assert!(['A', 'B'].map(version).contains(&scratch.read("file")));
        }
        assert!(goals().iter().all(|goal| goal["stop_reason"] == "interrupted"));
        // The model refuses a request in which a call lacks its result.
        let (ran, model) = scratch.play(&["--continue", "-p", "Where were we?"], [say("Here.")]);
        assert_eq!(ran.ok(), "Here.\n");
        assert_has(model.last_request().text(), "Goal: Go on");
        sound_database(&scratch.data);
        scratch.pando(&["goal", "revert"]).ok();
        assert_eq!(scratch.read("file"), version('A'));
    }
}
