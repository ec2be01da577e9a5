//! The file tools.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::*;

#[test]
fn view_gives_a_whole_file_as_it_is_and_a_range_with_numbers() {
    let scratch = Scratch::new();
    scratch.write("short", "a\nb\nc\nd\n");
    scratch.write("long", "line\n".repeat(2500));
    let range = |arguments| call("view", arguments);
    let results = scratch.results([
        view("short"),
        range(json!({ "file_path": "short", "offset": 1, "limit": "2" })),
        range(json!({ "file_path": "short", "offset": 2, "limit": 1, "end_line": 4 })),
        range(json!({ "file_path": "short", "offset": 9 })),
        view("long"),
        view("shrot"),
    ]);
    assert_eq!(results[..3], ["a\nb\nc\nd\n", "2|b\n3|c\n[of 4 lines]\n", "3|c\n4|d\n"]);
    assert_has(&results[3], "the file has 4 lines");
    assert_has(&results[4], "2000|line\n[500 lines cut; go on with offset 2000; recall ");
    assert_has(&results[5], "did you mean short?");
}

#[test]
fn edits_keep_line_ends_encoding_and_permissions() {
    let scratch = Scratch::new();
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let files: [(&str, Vec<u8>, Vec<u8>); 4] = [
        ("crlf", "\u{feff}é\r\none\r\ntwo\r\n".into(), "\u{feff}é\r\n1\r\n2\r\n".into()),
        ("mixed", "a\r\none\ntwo\nz\r\n".into(), "a\r\n1\n2\nz\r\n".into()),
        ("latin", b"caf\xe9\none\ntwo".into(), b"caf\xe9\n1\n2".into()),
        ("utf16", utf16("one\r\ntwo"), utf16("1\r\n2")),
    ];
    files.iter().for_each(|(name, before, _)| scratch.write(name, before));
    std::fs::set_permissions(scratch.work.join("crlf"), std::fs::Permissions::from_mode(0o750)).unwrap();
    scratch.write("whole", "\u{feff}old\r\n");
    scratch.results(files.iter().map(|(name, ..)| edit(name, "one\ntwo", "1\n2")).chain([
        view("whole"),
        write("whole", "new\n"),
        edit("a/new", "", "made"),
    ]));
    files
        .iter()
        .for_each(|(name, _, after)| assert_eq!(std::fs::read(scratch.work.join(name)).unwrap(), *after, "{name}"));
    assert_eq!(scratch.work.join("crlf").metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!([scratch.read("whole"), scratch.read("a/new")], ["\u{feff}new\r\n", "made"]);
}

#[test]
fn a_failed_edit_says_what_to_do() {
    let scratch = Scratch::new();
    scratch.write("a", "x = 1\nfn total(items) {\n\treturn sum(items);\n}\nx = 1\n");
    let all =
        call("edit", json!({ "file_path": "a", "old_string": "x = 1", "new_string": "x = 2", "replace_all": true }));
    let results = scratch.results([
        edit("a", "fn total(items) {\nreturn sum(items);", "y"),
        edit("a", "retrun sum(item);", "y"),
        edit("a", "x = 1", "y"),
        all,
    ]);
    assert_has(&results[0], "nearest match is:\n2|fn total(items) {\n3|\treturn sum(items);\n");
    assert_has(&results[1], "3|\treturn");
    assert_has(&results[2], "occurs 2 times, at lines 1, 5");
    assert_eq!(scratch.read("a").matches("x = 2").count(), 2);
}

#[test]
fn a_file_that_changed_since_it_was_read_is_not_overwritten() {
    let scratch = Scratch::new();
    scratch.write("a", "one\n");
    let results = scratch.results([
        view("a"),
        bash("echo theirs >> a"),
        edit("a", "one", "1"),
        write("a", "mine"),
        view("a"),
        write("a", "mine"),
    ]);
    assert_has(&results[2], "other changes since you viewed it");
    assert_has(&results[3], "has changed since you viewed it");
    assert_eq!((results[4].as_str(), scratch.read("a").as_str()), ("1\ntheirs\n", "mine"));
}

#[test]
fn searches_honour_ignore_files_and_mark_what_they_cut() {
    let scratch = Scratch::new();
    for (path, text) in
        [(".gitignore", "out\n"), ("out/b.rs", "needle"), ("src/a.rs", "x\r\nneedle\r\n"), ("src/deep/c.py", "needle(")]
    {
        scratch.write(path, text);
    }
    scratch.write("many.txt", "hay\n".repeat(300));
    let grep = |arguments| call("grep", arguments);
    let results = scratch.results([
        call("glob", json!({ "pattern": "*.rs" })),
        call("ls", json!({})),
        grep(json!({ "pattern": "needle$", "context": 1 })),
        grep(json!({ "pattern": "needle(", "literal_text": true, "include": "*.py", "output_mode": "files_with_matches" })),
        grep(json!({ "pattern": "needle(" })),
        grep(json!({ "pattern": "hay" })),
        with(|request| call("recall", json!({ "id": recall_id(&request.last("tool")), "pattern": "^29[01]:", "limit": 1 }))),
    ]);
    assert_eq!(
        results[..4],
        ["src/a.rs\n", ".gitignore\nmany.txt\nsrc/ a.rs, deep/\n", "src/a.rs\n1-x\n2:needle\n", "src/deep/c.py\n"]
    );
    assert_has(&results[4], "literal_text");
    assert_has(&results[5], "[101 lines cut; recall ");
    assert_eq!(results[6], "291|290:hay\n\n[1 more; go on with offset 1]");
}

#[test]
fn calls_of_one_step_take_effect_in_order() {
    let calls = [write("a", "1"), view("a"), bash("echo 2 > a"), view("a"), view("missing")].map(|step| match step {
        Step::Calls(mut calls) => calls.remove(0),
        _ => unreachable!(),
    });
    let results = Scratch::new().results([Step::Calls(calls.into())]);
    assert_eq!([&results[1], &results[3]], ["1", "2\n"]);
    assert_has(&results[4], "cannot read missing");
}

#[test]
fn an_edit_and_its_revert_reach_every_name_of_a_file() {
    let scratch = Scratch::new();
    scratch.write("a", "a long first text\n");
    std::fs::hard_link(scratch.work.join("a"), scratch.work.join("../b")).unwrap();
    let steps = [edit("a", "a long first", "short"), edit("a", "text", "text that grows")];
    assert_has(&scratch.play(&["--goal", "Edit"], steps).1.results()[0], "hard-linked");
    assert_eq!([scratch.read("a"), scratch.read("../b")], ["short text that grows\n"; 2]);
    scratch.pando(&["goal", "revert"]).ok();
    assert_eq!([scratch.read("a"), scratch.read("../b")], ["a long first text\n"; 2]);
}

#[test]
fn line_ends_can_be_converted_and_no_change_is_not_called_one() {
    let scratch = Scratch::new();
    let convert = |path, old, new| {
        call("edit", json!({ "file_path": path, "old_string": old, "new_string": new, "replace_all": true }))
    };
    for name in ["to_lf", "to_crlf", "written"] {
        scratch.write(name, "a\r\nb\nc\r\n");
    }
    let results = scratch.results([
        view("written"),
        convert("to_lf", "\r\n", "\n"),
        convert("to_crlf", "\n", "\r\n"),
        write("written", "a\nb\nc\n"),
        convert("to_lf", "\r\n", "\n"),
        write("written", "a\nb\nc\n"),
    ]);
    assert_eq!(
        ["to_lf", "to_crlf", "written"].map(|name| scratch.read(name)),
        ["a\nb\nc\n", "a\r\nb\r\nc\r\n", "a\r\nb\r\nc\r\n"]
    );
    assert_has(&results[4], "nothing changed");
    assert_has(&results[5], "Nothing changed, as write keeps");
}
