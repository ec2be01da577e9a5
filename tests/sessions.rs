//! Listing, searching, naming, exporting and deleting stored conversations.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::acp::Editor;
use crate::goals::{FIX_TESTS, calculator, ending};
use crate::journal::done;
use crate::support::*;

/// Gives the conversation's id.
pub(crate) fn converse(scratch: &Scratch, prompt: &str, steps: impl IntoIterator<Item = Step>) -> String {
    let (ran, _) = scratch.play(&["--yolo", "-f", "json", "-p", prompt], steps);
    ran.json()["session_id"].as_str().unwrap().to_owned()
}

fn listed(scratch: &Scratch, arguments: &[&str]) -> Vec<Value> {
    scratch.pando(&[&["session", "list", "--json"], arguments].concat()).json().as_array().unwrap().clone()
}

fn titles(scratch: &Scratch, arguments: &[&str]) -> Vec<String> {
    listed(scratch, arguments).iter().map(|past| past["title"].as_str().unwrap().to_owned()).collect()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// The files of the data folder that hold `words`, in any case.
fn traces(scratch: &Scratch, words: &str) -> Vec<PathBuf> {
    let holds = |file: &PathBuf| {
        String::from_utf8_lossy(&fs::read(file).unwrap()).to_lowercase().contains(&words.to_lowercase())
    };
    files_in(&scratch.data).into_iter().filter(holds).collect()
}

fn database(scratch: &Scratch, name: &str) -> Connection {
    Connection::open(scratch.data.join(format!("{name}.sqlite3"))).unwrap()
}

/// Of every table but those of the notes, which belong to the project.
fn tables_with_rows(scratch: &Scratch) -> Vec<String> {
    let of_file = |name| {
        let database = database(scratch, name);
        let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'notes%' AND name NOT LIKE 'sqlite%'";
        let mut tables: Vec<String> =
            database.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().flatten().collect();
        tables.retain(|table| database.prepare(&format!("SELECT 1 FROM {table}")).unwrap().exists([]).unwrap());
        tables
    };
    [of_file("state"), of_file("checkpoints")].concat()
}

const NO_FILES: [PathBuf; 0] = [];
const LONG_OUTPUT: &str = "seq -f 'zebra line %g' 9000";

#[test]
fn search_takes_words_in_any_order_case_and_accent_and_only_what_was_shown() {
    let scratch = calculator("");
    scratch.write("hidden_name.txt", "attached words");
    converse(&scratch, "Fix the Cafe\u{301} menu in @hidden_name.txt", [say("ÜBER the Straße")]);
    scratch.play(&["--continue", "-p", "Now the 100% case"], []).0.ok();
    scratch.play(&FIX_TESTS, mend_calculator());
    for words in [&["MENU café"][..], &["uber", "fix", "STRASSE"], &["100%", "über"]] {
        assert_eq!(titles(&scratch, words), ["Fix the Cafe\u{301} menu in @hidden_name.txt"], "{words:?}");
    }
    for words in ["Nobody is watching", "calc.rs", "attached", "menu failing", "c_se"] {
        assert_eq!(titles(&scratch, &[words]), [""; 0], "{words}");
    }
    scratch.play(&["--continue", "-p", "A later word: quince"], []).0.ok();
    assert_eq!(titles(&scratch, &["quince"]), ["/goal Fix the failing tests"]);
}

#[test]
fn headless_runs_are_listed_apart_until_a_person_goes_on_with_them() {
    let scratch = Scratch::with_config("[Mesnada]\nEnabled = true");
    let spawn = call("mesnada_spawn_agent", json!({ "prompt": "Look", "background": false }));
    let id = converse(&scratch, "From a script", [spawn]);
    let model = Model::start([]);
    let server = Served::start(&scratch, Some(&model));
    server.chat("", "By hand").1.next("done");
    let kinds = || listed(&scratch, &[]).iter().map(|past| json!([past["title"], past["headless"]])).collect::<Value>();
    assert_eq!(kinds(), json!([["By hand", false], ["From a script", true]]));
    let text = scratch.pando(&["session", "list"]).ok();
    assert_has(text, &format!("By hand\n\nHeadless runs\n{id}"));
    assert_eq!(server.get("sessions").json(200)["sessions"][1]["headless"], true);
    // The commands above have written a config without the provider.
    scratch.command(Some(&model), &[]);
    server.chat(&id, "More").1.next("done");
    assert_eq!(kinds(), json!([["From a script", false], ["By hand", false]]));
    scratch.shell("mkdir other");
    assert_eq!([&["-c", "other"][..], &["-c", "other", "--all"]].map(|flags| listed(&scratch, flags).len()), [0, 2]);
}

#[test]
fn a_name_is_listed_searched_and_resumed() {
    let scratch = Scratch::new();
    let id = converse(&scratch, "The first prompt", []);
    let (ran, model) = scratch.play(&["--continue", "-p", "/rename  Größe \x1b[31mof\nit"], []);
    assert!(ran.err.contains("now named \"Größe of it\"") && model.requests().is_empty(), "{}", ran.err);
    converse(&scratch, "Another", []);
    assert_eq!(titles(&scratch, &["grosse"]), ["Größe of it"]);
    assert_has(
        scratch.play(&["--resume", "größe OF it", "-p", "Go on"], []).1.last_request().text(),
        "The first prompt",
    );
    assert_has(scratch.pando(&["session", "rename", &id, &"x".repeat(201)]).error(), "1 to 200 characters");
    assert_has(scratch.play(&["--resume", "-p", "Go on"], []).0.error(), "pando session list");
    for wanted in ["nothing", " ", "../locks"] {
        assert_has(scratch.pando(&["session", "delete", wanted]).error(), "there is no conversation");
    }
}

#[test]
fn an_export_has_what_was_shown_and_overwrites_nothing() {
    let scratch = calculator("");
    scratch.play(&FIX_TESTS, mend_calculator());
    let steps = [bash(&format!("printf '```\\n<b>'; echo {KEY}")), say("It **adds**.")];
    scratch.play(&["--yolo", "--continue", "-p", "And <img src=x>?"], steps).0.ok();
    let markdown = scratch.pando(&["session", "export"]).ok();
    for part in [
        "# /goal Fix the failing tests\n",
        "+    a + b",
        "**Goal completed**",
        "> And \\<img",
        "````\n> printf",
        "It **adds**.",
    ] {
        assert_has(&markdown, part);
    }
    [KEY, "Nobody is watching", "[The project]"].iter().for_each(|part| assert_lacks(&markdown, part));
    let exported = scratch.pando(&["session", "export", "--json"]).json();
    let kinds: Vec<_> =
        exported["entries"].as_array().unwrap().iter().map(|entry| entry["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["prompt", "tool", "tool", "tool", "reply", "goal", "prompt", "tool", "reply"]);

    let export = |command: &str| scratch.play(&["--continue", "-p", command], []).0;
    assert_has(export("/export calc.rs").error(), "exists, and was left as it is");
    assert_has(scratch.read("calc.rs"), "a + b");
    ["/export", "/export", "/export \"my talk.JSON\""].into_iter().for_each(|command| _ = export(command).ok());
    let id = exported["id"].as_str().unwrap();
    assert!(scratch.read(&format!("pando-{id}.md")).starts_with(&markdown) && scratch.has(&format!("pando-{id}-2.md")));
    assert_eq!(serde_json::from_str::<Value>(&scratch.read("my talk.JSON")).unwrap()["id"], id);
}

#[test]
fn deleting_the_only_conversation_leaves_nothing_but_the_ledger() {
    let scratch = calculator("[Mesnada]\nEnabled = true");
    let spawn = call("mesnada_spawn_agent", json!({ "prompt": "Zebra task", "background": false }));
    let steps = [
        write("notes.txt", "zebra notes"),
        bash(LONG_OUTPUT),
        spawn,
        bash("seq -f 'zebra %g' 9000"),
        say("Zebra found."),
    ];
    let id = converse(&scratch, "Zebra prompt", steps);
    assert_eq!(ending(&scratch.play(&["--continue", FIX_TESTS[0], FIX_TESTS[1]], mend_calculator()).0), "completed 1");
    let model = Model::start([]);
    let server = Served::start(&scratch, Some(&model));
    for typed in ["!echo zebra > made", "/compact"] {
        server.chat(&id, typed).1.next("done");
    }
    assert_has(scratch.pando(&["session", "delete", &id]).error(), "open in a running pando");
    drop(server);
    assert_eq!(titles(&scratch, &["zebra"]).len(), 1);
    assert!(traces(&scratch, "zebra").len() >= 4);

    assert_has(scratch.pando(&["session", "delete", &id[..3]]).error(), "type all of it");
    assert_has(scratch.pando(&["-c", "..", "session", "delete", &id[..5]]).error(), "in another folder");
    scratch.pando(&["session", "delete", &id[..5].to_uppercase()]).ok();
    assert_eq!(traces(&scratch, "zebra"), NO_FILES);
    assert_eq!(tables_with_rows(&scratch), [""; 0]);
    for folder in ["recall", "locks", "steering", "running"] {
        assert!(files_in(&scratch.data.join(folder)).iter().all(|file| file.ends_with(".pruned")), "{folder}");
    }
    assert_eq!(scratch.read("notes.txt"), "zebra notes");
    assert!(scratch.gain()["usage"]["requests"].as_u64() > Some(5));
}

#[test]
fn deleting_harms_nothing_that_another_uses() {
    let scratch = Scratch::new();
    scratch.write("poem", "first\n");
    let outside = recall_id(&scratch.pando(&["run", "--", "seq 9000"]).ok());
    let steps = [bash(LONG_OUTPUT), bash("seq 9000"), bash("echo second > poem; echo okapi > own")];
    let doomed = converse(&scratch, "Doomed", steps);
    let (_, model) = scratch.play(&["--yolo", "-p", "Kept"], [bash(LONG_OUTPUT), bash("echo third > poem")]);
    scratch.pando(&["session", "delete", &doomed]).ok();
    assert_eq!((titles(&scratch, &[]), traces(&scratch, "okapi")), (vec!["Kept".to_owned()], vec![]));
    for id in [outside, recall_id(&model.results()[0])] {
        assert_has(scratch.pando(&["recall", &id]).ok(), "4500\n");
    }
    // The copy of `own` has gone, so it must be made again before the file is changed.
    scratch.play(&["--yolo", "--continue", "-p", "More"], [bash("echo changed > own")]).0.ok();
    (0..2).for_each(|_| _ = scratch.play(&["--continue", "-p", "/undo"], []).0.ok());
    assert_eq!([scratch.read("poem"), scratch.read("own")], ["second\n", "okapi\n"]);
}

#[test]
fn a_worktree_with_changes_left_to_apply_needs_force() {
    let scratch = Scratch::new();
    scratch.write("poem", "first\n");
    scratch.shell("git init -q; git add .; git -c user.name=x -c user.email=x@example.com commit -qm start");
    let result = scratch.play(&["--worktree", "--goal", "Update the files"], [write("new", "zebra"), done()]).0.json();
    let (id, worktree) = (result["session_id"].as_str().unwrap(), Path::new(result["worktree"].as_str().unwrap()));
    assert_has(scratch.pando(&["session", "delete", id]).error(), "pando goal apply");
    assert_has(scratch.pando(&["session", "prune", "--older-than", "0"]).ok(), "has a worktree");
    assert!(worktree.join("new").exists());
    scratch.pando(&["session", "delete", "--force", id]).ok();
    assert!(!worktree.exists() && scratch.shell("git worktree list").lines().count() == 1);
    assert_eq!((traces(&scratch, "zebra"), tables_with_rows(&scratch)), (vec![], vec![]));
}

#[test]
fn prune_goes_by_the_last_use_and_keeps_named_ones() {
    let scratch = Scratch::new();
    let [_, named, resumed] = ["Old", "Old too", "Resumed"].map(|prompt| converse(&scratch, prompt, []));
    scratch.pando(&["session", "rename", &named, "Keep", "me"]).ok();
    let age = "UPDATE sessions SET started_at = started_at - 40 * 86400, used_at = used_at - 40 * 86400";
    database(&scratch, "state").execute(age, []).unwrap();
    scratch.play(&["--resume", &resumed, "-p", "Again"], []).0.ok();
    let prune = |flags: &[&str]| scratch.pando(&[&["session", "prune"], flags].concat());
    assert_has(prune(&["--dry-run"]).ok(), "Would delete 1 conversation unused for 30 days");
    assert_has(prune(&["--older-than", "41d"]).ok(), "Deleted 0");
    assert_has(prune(&["--older-than", "1m"]).error(), "a number of days");
    assert_eq!(titles(&scratch, &[]).len(), 3);
    assert_has(prune(&[]).ok(), "is named \"Keep me\"");
    assert_eq!(titles(&scratch, &[]), ["Resumed", "Keep me"]);
}

#[test]
fn the_page_renames_exports_and_deletes_and_its_input_history_outlives_the_server() {
    let (scratch, model) = (Scratch::new(), Model::start([]));
    let server = Served::start(&scratch, Some(&model));
    let ids = [["common", "zebra"], ["other", "common"]].map(|[first, second]| {
        let (id, mut events) = server.chat("", first);
        events.next("done");
        server.chat(&id, second).1.next("done");
        id
    });
    server.chat(&ids[1], &format!("!true {KEY}")).1.next("done");
    drop(server);
    let server = Served::start(&scratch, Some(&model));
    let inputs = || server.get("inputs").json(200)["inputs"].as_array().unwrap().clone();
    assert_eq!(inputs()[..3], ["zebra", "other", "common"]);
    assert_eq!(traces(&scratch, KEY), NO_FILES);

    let route = |more: &str| format!("sessions/{}{more}", ids[0]);
    server.send("PUT", &route("/name"), json!({ "name": " " })).json(400);
    server.send("PUT", &route("/name"), json!({ "name": "Stripes" })).json(200);
    assert_eq!(server.get(&route("/view")).next("view")["name"], "Stripes");
    assert_has(server.get(&route("/export")).json(200)["text"].as_str().unwrap(), "# Stripes");
    server.send("DELETE", &route(""), json!({})).json(200);
    server.send("DELETE", &route(""), json!({})).json(404);
    assert_eq!((inputs()[..2].to_vec(), traces(&scratch, "zebra")), (vec![json!("other"), json!("common")], vec![]));
}

#[test]
fn an_editor_renames_clears_and_deletes() {
    let (scratch, model) = (Scratch::new(), Model::start([]));
    let mut editor = Editor::plain(&scratch, &model);
    for typed in ["About zebras", "/rename Stripes", "/clear", "Afresh"] {
        assert_eq!(editor.prompt(typed), "end_turn");
    }
    assert_lacks(model.last_request().text(), "zebras");
    assert!(editor.peer.heard.iter().any(|message| message["params"]["update"]["title"] == "Stripes"));
    let listed = editor.peer.ask("session/list", json!({ "cwd": scratch.work }))["result"]["sessions"][0].clone();
    assert_eq!(listed["title"], "Stripes");
    for _ in 0..2 {
        assert!(editor.peer.ask("session/delete", json!({ "sessionId": listed["sessionId"] }))["result"].is_object());
    }
    assert_eq!(traces(&scratch, "zebra"), NO_FILES);
}
