//! `write` over a file that the model may not have seen.

use serde_json::json;

use crate::support::*;

const REFUSAL: &str = "you have not seen all of its text";

fn project() -> Scratch {
    let scratch = Scratch::new();
    let functions =
        (1..=30).map(|n| format!("def case_{n}():\n    value = {n} * 2\n    print(value)\n    return value\n\n"));
    scratch.write("a.py", functions.collect::<String>());
    scratch.write("other", "no line end");
    scratch
}

fn part(offset: usize, limit: usize) -> Step {
    call("view", json!({ "file_path": "a.py", "offset": offset, "limit": limit }))
}

/// What writing `a.py` gives after these steps.
fn write_after(steps: Vec<Step>) -> String {
    project().results(steps.into_iter().chain([write("a.py", "new\n")])).pop().unwrap()
}

#[test]
fn an_unread_file_is_replaced_only_at_the_second_try() {
    let scratch = project();
    let results = scratch.results([write("a.py", "new\n"), bash("wc -l < a.py"), write("a.py", "new\n")]);
    assert_has(&results[0], "a.py already has 150 lines");
    assert_has(&results[1], "150");
    assert_eq!(scratch.read("a.py"), "new\n");
}

#[test]
fn a_part_of_the_text_is_not_enough() {
    for steps in [
        vec![view_as("a.py", "signatures")],
        vec![part(0, 70), part(80, 70)],
        vec![bash("head -100 a.py")],
        vec![bash("cat a.py > /dev/null")],
        vec![bash("seq 9000; cat a.py; seq 9000")],
        vec![edit("a.py", "case_30", "last")],
        vec![bash("cat a.py; date >> a.py")],
    ] {
        assert_has(write_after(steps), REFUSAL);
    }
}

#[test]
fn the_whole_text_counts_however_it_was_seen() {
    for steps in [
        vec![view("a.py")],
        vec![part(70, 80), part(0, 75)],
        vec![bash("cat other *.py other")],
        vec![bash("sed -n '1,90p' a.py"), bash("nl -ba a.py | tail -n +91")],
        vec![bash("cat a.py"), edit("a.py", "case_30", "last")],
        vec![view("a.py"), bash("date >> a.py; cat a.py")],
        vec![bash("cat > a.py <<'END'\nprint('mine')\nEND")],
        vec![bash(": > a.py")],
        vec![bash("rm a.py"), write("a.py", "first\n")],
    ] {
        assert_eq!(write_after(steps), "Wrote 1 line.");
    }
    assert_has(&project().results([write("other", "no line end")])[0], "Nothing changed");
}

#[test]
fn a_result_of_the_same_step_has_not_been_seen_yet() {
    let calls = [bash("cat a.py"), write("a.py", "new\n"), write("a.py", "new\n")].map(|step| match step {
        Step::Calls(mut calls) => calls.remove(0),
        _ => unreachable!(),
    });
    let results = project().results([Step::Calls(calls.into())]);
    assert_has(&results[1], REFUSAL);
    assert_has(&results[2], REFUSAL);
}

#[test]
fn what_was_seen_outlasts_a_resume() {
    let scratch = project();
    scratch.results([bash("cat a.py"), edit("other", "no", "a")]);
    let (ran, _) =
        scratch.play(&["--continue", "--yolo", "-p", "Go on"], [write("a.py", "new"), write("other", "new")]);
    ran.ok();
    assert_eq!([scratch.read("a.py"), scratch.read("other")], ["new", "a line end"]);
}
