//! What earlier versions stored opens whole, and what a later one stored is left alone.
//!
//! Each folder in `fixtures/stored` was written by a released version, and never changes. When a format gains
//! something, use it in `make`, and run this test with `KEEP_AS=N` to add the folder `N`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rusqlite::Connection;
use serde_json::json;

use crate::goals::{FIX_TESTS, ending, fix};
use crate::support::*;

/// Stands for the project's folder in a fixture.
const PROJECT: &str = "/project";
const CONFIG: &str = "[KnowledgeBase]\nEnabled = true\n[Goal]\nMaxIterations = 1\n";

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/stored")
}

fn copy(from: &Path, to: &Path) {
    assert!(Command::new("cp").arg("-R").args([from, to]).status().unwrap().success());
}

fn relocate(data: &Path, from: &str, to: &str) {
    let database = Connection::open(data.join("state.sqlite3")).unwrap();
    let columns = [
        ("sessions", "cwd"),
        ("items", "item"),
        ("goals", "project"),
        ("goals", "record"),
        ("notes", "project"),
        ("auto_reads", "project"),
    ];
    for (table, column) in columns {
        database.execute(&format!("UPDATE {table} SET {column} = replace({column}, ?, ?)"), [from, to]).unwrap();
    }
    database.execute_batch("VACUUM").unwrap();
    for file in ["savings/ledger.jsonl", "savings/usage.jsonl"].map(|name| data.join(name)) {
        fs::write(&file, fs::read_to_string(&file).unwrap().replace(from, to)).unwrap();
    }
    let journal = Connection::open(data.join("checkpoints.sqlite3")).unwrap();
    if journal.table_exists(None, "changes").unwrap() {
        for table in ["changes", "trees", "folders"] {
            journal.execute(&format!("UPDATE {table} SET root = ?"), [to.as_bytes()]).unwrap();
        }
        journal
            .execute_batch("UPDATE changes SET at = unixepoch(); UPDATE trees SET used_at = unixepoch(); VACUUM")
            .unwrap();
    }
}

/// A goal that was cut short, and a named, compacted and rewound conversation with a note and an image.
fn make() -> Scratch {
    let scratch = Scratch::with_config(CONFIG);
    scratch.calculator();
    image::RgbImage::new(4, 4).save(scratch.work.join("dot.png")).unwrap();
    let note = call("kb_add_document", json!({ "file_path": "habits", "content": "We prefer tabs." }));
    scratch.play(&["--yolo", "--image", "dot.png", "-p", "Take a note"], [note, say("Noted.")]).0.ok();
    for command in ["/compact", "/rewind 1 conversation", "/rewind undo", "/rename Habits"] {
        scratch.play(&["--continue", "-p", command], []).0.ok();
    }
    let steps = [bash("cargo test"), view("calc.rs"), fix(), say("It is half done.")];
    assert_eq!(ending(&scratch.play(&FIX_TESTS, steps).0), "timeout 1 max_iterations");
    scratch
}

fn assert_opens_whole(scratch: &Scratch) {
    let goal = scratch.pando(&["goal", "show", "--json"]).json();
    assert_eq!((&goal["changed_files"], &goal["checks"][0]["failures"]), (&json!(["calc.rs"]), &json!(["adds"])));
    assert_eq!(goal["iterations"][0]["response"], "It is half done.");
    assert_has(scratch.pando(&["goal", "diff"]).ok(), "-    a - b\n+    a + b");
    let gain = scratch.pando(&["gain", "--json"]);
    assert_eq!(
        (&*gain.err, &gain.json()["by_filter"][0]["filter"], &gain.json()["usage"]["requests"]),
        ("", &json!("cargo-test"), &json!(7))
    );
    assert_eq!(scratch.pando(&["gain", "--json", "--project"]).json()["bill"], gain.json()["bill"]);

    let first = "SELECT id FROM sessions ORDER BY rowid";
    let first: String =
        Connection::open(scratch.data.join("state.sqlite3")).unwrap().query_row(first, [], |row| row.get(0)).unwrap();
    let (ran, model) = scratch
        .play(&["-q", "--resume", &first, "-p", "Go on"], [call("kb_search_documents", json!({ "query": "tabs" }))]);
    assert_eq!(ran.err, "");
    assert_has(model.requests()[0].text(), SUMMARY);
    assert_has(model.last_request().last("tool"), "We prefer tabs.");

    let (ran, model) = scratch.play(&["-q", "goal", "resume"], [bash("cargo test"), say("All tests pass.")]);
    assert_eq!((ending(&ran).as_str(), ran.err.as_str()), ("completed 2", ""));
    assert_has(
        scratch.pando(&["recall", &recall_id(&model.requests()[0].of_role("tool")[0])]).ok(),
        "test case_17 ... ok",
    );
    scratch.pando(&["goal", "revert"]).ok();
    assert_has(scratch.read("calc.rs"), "a - b");
}

#[test]
fn todays_formats_open_whole() {
    let scratch = make();
    if let Ok(name) = std::env::var("KEEP_AS") {
        copy(&scratch.data, &fixtures().join(&name));
        relocate(&fixtures().join(name), scratch.work.to_str().unwrap(), PROJECT);
    }
    assert_opens_whole(&scratch);
}

#[test]
fn every_released_format_opens_whole() {
    let folders: Vec<_> = fixtures().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let scratch = Scratch::with_config(CONFIG);
        scratch.calculator();
        scratch.write("calc.rs", scratch.read("calc.rs").replace("a - b", "a + b"));
        image::RgbImage::new(4, 4).save(scratch.work.join("dot.png")).unwrap();
        copy(&folder, &scratch.data);
        relocate(&scratch.data, PROJECT, scratch.work.to_str().unwrap());
        // Originals and checkpoints are kept for 30 days, so they are made new.
        assert!(
            Command::new("sh").args(["-c", "touch recall/*"]).current_dir(&scratch.data).status().unwrap().success()
        );
        let checkpoints = Connection::open(scratch.data.join("checkpoints.sqlite3")).unwrap();
        checkpoints.execute("UPDATE checkpoints SET taken_at = ?", [jiff::Timestamp::now().to_string()]).unwrap();
        assert_opens_whole(&scratch);
    }
}

#[test]
fn a_database_from_a_newer_version_is_refused_and_not_touched() {
    for name in ["state.sqlite3", "checkpoints.sqlite3"] {
        let scratch = Scratch::new();
        copy(&fixtures().join("1"), &scratch.data);
        let file = scratch.data.join(name);
        Connection::open(&file).unwrap().pragma_update(None, "user_version", 999).unwrap();
        let before = fs::read(&file).unwrap();
        let (ran, model) = scratch.play(&FIX_TESTS, []);
        assert_has(ran.error(), "upgrade pando");
        assert_has(scratch.pando(&["doctor"]).out, "upgrade pando");
        assert!(model.requests().is_empty() && fs::read(&file).unwrap() == before);
    }
}
