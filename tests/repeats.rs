//! Nothing that the request already holds is sent again, whichever tool gives it.

use crate::audit;
use crate::support::*;

fn module() -> String {
    (0..60).map(|n| format!("value_{n} = compute(first, second, {n})\n")).collect()
}

fn results(config: &str, steps: impl IntoIterator<Item = Step>) -> Vec<String> {
    let scratch = Scratch::with_config(config);
    scratch.write("a.py", module());
    scratch.results(steps)
}

#[test]
fn a_stretch_that_was_sent_becomes_a_reference_until_it_is_asked_for_again() {
    let part = || bash("sed -n 11,50p a.py");
    let sent = results("", [view("a.py"), part(), part(), bash("cat -n a.py"), bash("nl -ba a.py | head -30")]);
    let (start, end) = sent[1].split_once("; recall ").unwrap();
    assert_eq!(start, "value_10 = compute(first, second, 10)\n[38 lines cut, as in your view of a.py above");
    assert!(end.ends_with("]\nvalue_49 = compute(first, second, 49)\n[exit code 0]"));
    assert_eq!([sent[2].lines().count(), sent[3].lines().count(), sent[4].lines().count()], [41, 61, 4]);
    assert_has(&sent[4], "as in `cat -n a.py` above");
}

#[test]
fn what_the_model_wrote_counts_and_the_switch_turns_it_all_off() {
    let steps = || [write("b.py", &module()), bash("cat b.py")];
    assert_has(&results("", steps())[1], "as in your own call above");
    assert_eq!(results("[TokenOptimization]\nReadDedupDisabled = true", steps())[1], module() + "[exit code 0]");
}

#[test]
fn a_check_that_is_run_again_says_what_changed() {
    let scratch = audit::project("");
    scratch.write("tests/legacy.sh", "false");
    let steps = [
        bash("cargo test"),
        audit::fix(),
        edit("calc.sh", "* 2", "* 3"),
        bash("cargo test doubles"),
        bash("cargo test"),
    ];
    let results = scratch.results(steps);
    assert_lacks(&results[3], "since the last run");
    assert!(
        results[4].starts_with("[since the last run: 1 fixed; new: doubles; 1 failing as before]\n"),
        "{}",
        results[4]
    );
}

#[test]
fn a_column_of_numbers_is_no_label() {
    let sent = results("", [bash("awk '{ print NR \"\\t\" $0 }' a.py"), bash("cat a.py")]);
    assert_eq!(sent[1], module() + "[exit code 0]");
}

#[test]
fn a_reference_says_when_its_text_was_compacted() {
    let scratch = Scratch::new();
    scratch.write("a.py", module());
    let steps = [view("a.py"), bash("sed -n 11,50p a.py"), fail(400, "context_length_exceeded")];
    let text = scratch.play(&["--yolo", "-p", "Read"], steps).1.last_request().text();
    assert_has(&text, "38 lines cut");
    assert_has(&text, "the earlier text that this refers to is gone");
}
