//! Paths that are no text files, or that lead out of the project.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::*;

#[test]
fn view_answers_at_once_for_what_is_no_text_file() {
    let scratch = Scratch::new();
    scratch.write("binary", b"\x7fELF\0\0\0\0\0");
    std::os::unix::fs::symlink("loop", scratch.work.join("loop")).unwrap();
    std::fs::File::create(scratch.work.join("huge")).unwrap().set_len(1 << 33).unwrap();
    let results = scratch.results([
        bash("mkfifo fifo"),
        view("fifo"),
        view("/dev/zero"),
        view("binary"),
        view("loop"),
        view("huge"),
        view("."),
    ]);
    let expected =
        ["not a regular file", "not a regular file", "binary file", "symbolic links", "use grep", "it is a folder"];
    results[1..].iter().zip(expected).for_each(|(result, part)| assert_has(result, part));
}

#[test]
fn every_file_tool_needs_permission_outside_the_project_through_links_too() {
    let scratch = Scratch::with_config("[Permissions]\nAllow = ['edit(**)']");
    scratch.write(scratch.home.join("private.py"), "def outside(): pass\n");
    symlink(&scratch.home, scratch.work.join("folder")).unwrap();
    symlink(scratch.home.join("private.py"), scratch.work.join("file.py")).unwrap();
    symlink(scratch.home.join("new.py"), scratch.work.join("dangling.py")).unwrap();
    let mut steps = vec![write("dangling.py", ""), write("folder/new.py", "")];
    for file in ["../home/private.py", "~/private.py", "folder/private.py", "file.py", "folder/../home/private.py"] {
        let overview = call("code_get_symbols_overview", json!({ "relative_path": file }));
        let grep = call("grep", json!({ "pattern": "def", "path": file }));
        steps.extend([view(file), edit(file, "pass", "fail"), write(file, ""), overview, grep]);
    }
    steps.extend(["ls", "glob", "grep"].map(|tool| call(tool, json!({ "pattern": ".*", "path": "folder" }))));
    let asked = steps.len();
    steps.extend([call("grep", json!({ "pattern": "def" })), call("glob", json!({ "pattern": "folder/*.py" }))]);
    let results = scratch.play(&["-p", "Go"], steps).1.results();
    results[..asked].iter().for_each(|result| assert_has(result, "needs permission"));
    assert!(
        results[asked..].iter().all(|result| !result.contains("outside()") && !result.contains("private.py")),
        "{results:?}"
    );
    assert!(scratch.read("file.py") == "def outside(): pass\n" && !scratch.home.join("new.py").exists());
}
