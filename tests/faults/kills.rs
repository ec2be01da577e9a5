//! `kill -9` at random points of a goal, and in the middle of a command.

use std::time::Duration;

use super::sound_database;
use crate::shell::has_ended;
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

/// Starts processes in groups and a session of their own, which ignore SIGTERM. Each writes its id to a file.
const SCATTER: &str = r#"stay='trap "" TERM HUP; echo $$ > $0.new; mv $0.new $0; exec sleep 99'
timeout 99 sh -c "$stay" timed | cat &
setsid sh -c "$stay" session &
(set -m; sh -c "$stay" orphan &)
until [ -e timed ] && [ -e session ] && [ -e orphan ]; do sleep 0.01; done; touch started; wait"#;

#[track_caller]
fn assert_scattered_processes_end(scratch: &Scratch) {
    wait_until("they have ended", || ["timed", "session", "orphan"].iter().all(|name| has_ended(scratch, name)));
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_to_pando_ends_processes_that_left_their_group() {
    use rustix::process::{Pid, Signal, kill_process};
    for signal in [Signal::KILL, Signal::INT] {
        for arguments in [["--yolo", "-p", "Go"], ["run", "--", &format!("sleep 0.5; {SCATTER}")]] {
            let (scratch, model) = (Scratch::new(), Model::start([bash(SCATTER)]));
            let child = scratch.command(Some(&model), &arguments).spawn().unwrap();
            wait_until("they have started", || scratch.has("started"));
            kill_process(Pid::from_child(&child), signal).unwrap();
            Ran::of(child).error();
            assert_scattered_processes_end(&scratch);
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn killing_a_job_ends_processes_that_left_their_group() {
    let scratch = Scratch::new();
    scratch.results([
        call("bash", serde_json::json!({ "command": SCATTER, "background": true })),
        bash("until [ -e started ]; do sleep 0.01; done"),
        call("job", serde_json::json!({ "id": 1, "action": "kill" })),
    ]);
    assert_scattered_processes_end(&scratch);
}
