//! Read modes, dedup and bounces.

use crate::support::*;

pub(crate) const BODY: &str = "total += item.price * 7";

/// A Python module that is large enough for `auto` to shorten.
pub(crate) fn module(seed: usize) -> String {
    let body = format!("        {BODY}\n").repeat(8);
    (0..45)
        .map(|n| {
            format!("def sum_{seed}_{n}(items):\n    total = {n}\n    for item in items:\n{body}    return total\n\n")
        })
        .collect()
}

fn is_whole(result: &str) -> bool {
    result.contains(BODY) && result.len() > 10_000
}

#[test]
fn the_mode_comes_from_the_call_then_the_variable_then_the_config() {
    let mut scratch = Scratch::with_config("[TokenOptimization]\nReadModeDefault = 'MAP'");
    scratch.write("a.py", module(0));
    let read = |scratch: &Scratch, flags: &[&str]| scratch.pando(&[&["read", "a.py"], flags].concat());
    assert_has(read(&scratch, &[]).ok(), "[map of 585 lines");
    scratch.variables.push(("PANDO_READ_MODE_DEFAULT".into(), "signatures".into()));
    let outline = read(&scratch, &[]).ok();
    assert_has(&outline, "14 def sum_0_1(items)");
    assert_eq!(scratch.pando(&["recall", &recall_id(&outline)]).ok(), module(0));
    assert_eq!(read(&scratch, &["--mode", "full"]).ok(), module(0));
    assert_has(read(&scratch, &["--mode", "outline"]).error(), "use one of full, auto, signatures, map");
    let wrong = Scratch::with_config("[TokenOptimization]\nReadModeDefault = 'fast'");
    assert_has(
        wrong.play(&["-p", "Hello"], []).0.error(),
        ".pando.toml:2: ReadModeDefault: \"fast\" is not a read mode",
    );
}

#[test]
fn an_outline_hides_no_code_and_without_one_the_read_is_raw() {
    let scratch = Scratch::new();
    let filler = "    let _ = 1 + 2 + 3 + 4;\n".repeat(40);
    let (broken, tiny) = (module(0) + "def (((\n", "def f(): return 41\n".to_owned());
    scratch.write("a.rs", format!("const G: &str = \"a/*\";\nfn b() {{\n{filler}}}\n"));
    let signatures = |name| scratch.pando(&["read", name, "--mode", "signatures"]).ok();
    assert!(signatures("a.rs").contains("2 fn b()") && !signatures("a.rs").contains("let _"));
    for (name, text) in [("a.unknown", module(0)), ("broken.py", broken), ("tiny.py", tiny)] {
        scratch.write(name, &text);
        assert_eq!(signatures(name), text, "{name}");
    }
}

#[test]
fn a_second_read_is_a_reference_or_a_diff() {
    let mut scratch = Scratch::new();
    scratch.write("a.py", module(0));
    let keeping_time = "cp -p a.py old; sed 's/total = 7$/total = 8/' old > a.py; touch -r old a.py";
    let results = scratch.results([
        view("a.py"),
        view("./a.py"),
        bash(keeping_time),
        view("a.py"),
        view("a.py"),
        bash("cp old a.py"),
        view("a.py"),
    ]);
    assert!(results[1].starts_with("[unchanged") && tokens(&results[1]) < 25);
    assert_has(&results[3], "-    total = 7\n+    total = 8\n");
    assert!(is_whole(&results[4]), "it was asked for again at once");
    assert_has(&results[6], "-    total = 8\n+    total = 7\n");
    scratch.config = "[TokenOptimization]\nReadDedupDisabled = true".into();
    assert!(scratch.results([view("a.py"), view("a.py")]).iter().all(|result| is_whole(result)));
}

#[test]
fn another_view_or_a_large_change_is_sent_whole() {
    let scratch = Scratch::new();
    scratch.write("a.py", module(0));
    let results = scratch.results([
        view_as("a.py", "map"),
        view("a.py"),
        write("a.py", &module(1).replace("price", "cost")),
        view("a.py"),
    ]);
    assert!(is_whole(&results[1]) && results[3].starts_with("def sum_1_0"));
}

#[test]
fn an_outline_is_never_saved_over_its_source() {
    let scratch = Scratch::new();
    scratch.write("a.py", module(0));
    let results = scratch.results([
        view_as("a.py", "map"),
        with(|request| write("a.py", &request.last("tool"))),
        write("doc.md", "[9 lines cut; recall 123456789]"),
    ]);
    assert_has(&results[1], "stands for something that was cut");
    assert_eq!(scratch.read("a.py"), module(0));
    assert!(scratch.has("doc.md"), "a mark that is not ours is text like any other");
}

const AUTO: &str = "[TokenOptimization]\nReadModeDefault = 'auto'\n";

/// Reads each file, and again in full where it bounces.
fn read_all(scratch: &Scratch, mode: &str, files: impl Iterator<Item = (String, bool)>) {
    let steps = files.enumerate().flat_map(|(seed, (name, bounces))| {
        scratch.write(&name, module(seed));
        [Some(view_as(&name, mode)), bounces.then(|| view_as(&name, "full"))]
    });
    scratch.results(steps.flatten().collect::<Vec<_>>());
}

fn is_sent_whole(scratch: &Scratch, name: &str) -> bool {
    scratch.write(name, module(99));
    is_whole(&scratch.pando(&["read", name]).ok())
}

#[test]
fn bounces_in_auto_are_counted_between_runs_and_a_mode_chosen_by_hand_teaches_nothing() {
    let scratch = Scratch::with_config(AUTO);
    let bouncing = |names: std::ops::Range<usize>| names.map(|n| (format!("m{n}.py"), true));
    read_all(&scratch, "signatures", bouncing(0..4));
    assert!(!is_sent_whole(&scratch, "m0.py"));
    read_all(&scratch, "", bouncing(0..1));
    assert!(is_sent_whole(&scratch, "m0.py") && !is_sent_whole(&scratch, "new.py"));
    read_all(&scratch, "", bouncing(1..3));
    assert!(is_sent_whole(&scratch, "new.py"));
}

#[test]
fn learning_predicts_a_bounce_that_counting_would_not() {
    let mut scratch = Scratch::with_config(AUTO);
    read_all(
        &scratch,
        "",
        (1..=16).map(|n| if n % 4 == 0 { (format!("core/m{n}.py"), true) } else { (format!("vendor/m{n}.py"), false) }),
    );
    assert!(!is_sent_whole(&scratch, "core/new.py"), "only a quarter of the .py files bounced");
    scratch.config += "ReadModeLearning = true";
    assert!(is_sent_whole(&scratch, "core/new.py") && !is_sent_whole(&scratch, "vendor/new.py"));
}

#[test]
fn a_part_of_a_file_does_not_stand_for_it_and_a_range_over_all_of_it_is_a_bounce() {
    let scratch = Scratch::new();
    scratch.write("a.py", module(0));
    let lines = |limit: usize| call("view", serde_json::json!({ "file_path": "a.py", "limit": limit }));
    let write_back = with(|request| write("a.py", &request.last("tool")));
    let steps =
        [view_as("a.py", "map"), lines(2000), lines(2), write_back, bash("echo >> a.py"), lines(2), write("a.py", "")];
    let results = scratch.results(steps);
    assert!(results[3].contains("stands for something that was cut") && results[6].contains("has changed since"));
    assert!(scratch.gain()["saved_tokens"].as_i64() < Some(0));
}
