//! `/rewind` and `/fork`. Each command is a run of its own, so all that it needs must have been stored.

use rusqlite::Connection;

use crate::acp::Editor;
use crate::support::*;

pub(crate) struct Talk {
    pub scratch: Scratch,
    pub model: Model,
}

impl Talk {
    pub(crate) fn begin(scratch: Scratch, steps: impl IntoIterator<Item = Step>, prompt: &str) -> Self {
        let talk = Self { scratch, model: Model::start(steps) };
        talk.run(&["-p", prompt]).ok();
        talk
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.scratch.command(Some(&self.model), &[&["--yolo"], arguments].concat()).spawn().unwrap())
    }

    /// Gives all that it printed.
    #[track_caller]
    pub(crate) fn send(&self, text: &str) -> String {
        let ran = self.run(&["--continue", "-p", text]);
        ran.err.clone() + &ran.ok()
    }

    /// What the next request holds.
    #[track_caller]
    fn next_request(&self) -> String {
        self.send("Go on");
        self.model.last_request().text()
    }

    fn files(&self) -> (String, bool) {
        (self.scratch.read("notes"), self.scratch.has("made/by/command"))
    }
}

/// Three messages, each of which changes the files.
fn three_turns() -> Talk {
    let steps = [
        write("notes", "one\n"),
        say("Wrote one."),
        edit("notes", "one", "two"),
        say("Wrote two."),
        bash("mkdir -p made/by; touch made/by/command; echo three > notes"),
        say("Wrote three."),
    ];
    let talk = Talk::begin(Scratch::new(), steps, "First");
    talk.send("Second");
    talk.send("Third");
    talk
}

#[test]
fn both_go_back_the_request_extends_the_old_one_and_an_undo_returns() {
    let talk = three_turns();
    let rows = || {
        let database = Connection::open(talk.scratch.data.join("state.sqlite3")).unwrap();
        let mut query = database.prepare("SELECT item FROM items ORDER BY position").unwrap();
        query.query_map([], |row| row.get(0)).unwrap().collect::<Result<Vec<String>, _>>().unwrap()
    };
    let (before, listed) = (rows(), talk.send("/rewind"));
    ["1  First  (2 files changed since)", "2  Second  (2 files changed since)", "3  Third"]
        .iter()
        .for_each(|row| assert_has(&listed, row));
    assert_has(talk.send("/rewind 2"), "back to before message 2.\nRemoved made/by/command.\nRestored notes.");
    assert_eq!((talk.files(), talk.scratch.has("made")), (("one\n".to_owned(), false), false));
    assert!(talk.send("/diff").trim_end().ends_with("+++ b/notes\n@@ -0,0 +1 @@\n+one"));

    talk.send("Another way");
    let (old, new) = (&talk.model.requests()[2], talk.model.last_request());
    let kept = old.messages().len() - 1;
    assert_eq!((&new.messages()[..kept], new.messages().len()), (&old.messages()[..kept], kept + 1));
    assert!(rows().starts_with(&before));

    talk.send("/rewind undo");
    assert_eq!(talk.files(), ("three\n".to_owned(), true));
    let request = talk.next_request();
    assert_has(&request, "Wrote three.");
    assert_lacks(request, "Another way");
    talk.send("/rewind undo");
    assert_has(talk.next_request(), "Another way");
    assert_eq!(talk.files(), ("one\n".to_owned(), false));
}

#[test]
fn either_goes_back_alone_and_the_model_hears_of_the_other() {
    let talk = three_turns();
    talk.send("/rewind last FILES");
    assert_eq!(talk.files(), ("two\n".to_owned(), false));
    let request = talk.next_request();
    ["Wrote three.", "took back changes", "Restored notes"].iter().for_each(|part| assert_has(&request, part));

    assert_has(talk.send("/rewind 2 conversation"), "Changes to 1 file are kept");
    assert_eq!(talk.scratch.read("notes"), "two\n");
    let request = talk.next_request();
    assert_has(&request, "not in this history]\nnotes");
    assert_lacks(request, "Second");
}

#[test]
fn undo_after_a_rewind_takes_back_the_turn_that_is_now_last() {
    let talk = three_turns();
    talk.send("/rewind 2");
    assert_has(talk.send("/undo"), "Removed notes");
    talk.send("/redo");
    assert_eq!(talk.scratch.read("notes"), "one\n");
}

#[test]
fn an_edit_of_the_persons_is_never_overwritten() {
    let talk = three_turns();
    talk.scratch.write("notes", "mine\n");
    assert_has(talk.send("/rewind 1"), "Left notes as it is");
    assert_eq!(talk.files(), ("mine\n".to_owned(), false));
    assert_has(talk.next_request(), "Left notes as it is");
}

#[test]
fn what_was_read_on_another_line_counts_as_unseen() {
    let (scratch, text) = (Scratch::new(), (0..40).map(|n| format!("precious line {n}\n")).collect::<String>());
    scratch.write("notes", &text);
    let steps = [view("notes"), say("Read."), write("notes", "gone\n"), view("notes"), say("Again.")];
    let model = Model::start(steps);
    let mut editor = Editor::plain(&scratch, &model);
    editor.peer.ask("session/set_mode", serde_json::json!({ "sessionId": editor.id, "modeId": "accept_edits" }));
    for prompt in ["Read it", "/rewind", "/rewind 1", "Replace it"] {
        assert_eq!(editor.prompt(prompt), "end_turn");
    }
    let said = editor.said("agent_message_chunk");
    assert_has(&said, "1  Read it  (no changes)");
    assert_eq!(said.matches("Read.").count(), 1);
    assert_eq!((scratch.read("notes"), model.results().pop().unwrap()), (text.clone(), text));
}

#[test]
fn a_rewind_reaches_past_a_summary() {
    let talk = three_turns();
    talk.send("/compact");
    assert_has(talk.next_request(), SUMMARY);
    talk.send("/rewind 3");
    let request = talk.next_request();
    assert_has(&request, "Wrote one.");
    assert_lacks(request, SUMMARY);
}

#[test]
fn a_goal_goes_back_with_its_message() {
    let (scratch, model) = (Scratch::new(), Model::start([say("Hello.")].into_iter().chain(mend_calculator())));
    scratch.calculator();
    let mut editor = Editor::plain(&scratch, &model);
    for prompt in ["Hi", "/goal Fix the failing tests", "/rewind 2", "/goal-status"] {
        editor.prompt(prompt);
    }
    assert_has(scratch.read("calc.rs"), "a - b");
    assert_has(editor.said("agent_message_chunk"), "No goal is running");
    assert_has(scratch.pando(&["goal", "diff"]).ok(), "+    a + b");
    let loaded = crate::resuming::loaded(editor, &scratch, &model);
    assert_eq!(loaded.said("user_message_chunk"), "Hi");
    assert_lacks(loaded.said("agent_message_chunk"), "Goal completed");
}

#[test]
fn a_fork_keeps_the_old_line_as_a_conversation_of_its_own() {
    let talk = three_turns();
    let copy = talk.send("/fork 3").split_whitespace().last().unwrap().to_owned();
    assert_eq!(talk.files(), ("two\n".to_owned(), false));
    assert_lacks(talk.next_request(), "Third");
    assert_has(talk.run(&["--resume", &copy, "-p", "/cost"]).ok(), "no request yet");
    assert_has(talk.run(&["session", "list"]).ok(), "Before a fork: First");
    assert_has(talk.run(&["--resume", &copy, "-p", "/rewind 1"]).error(), "no record of the files");
    talk.run(&["--resume", &copy, "-p", "Back here"]).ok();
    let (old, new) = (&talk.model.requests()[5], talk.model.last_request());
    assert!(new.messages().starts_with(old.messages()));
    assert_has(new.text(), "taken back some of your changes");
    assert_lacks(new.text(), "Go on");
}

#[test]
fn a_rewound_goal_comes_back_with_its_options_and_is_not_resumed() {
    let talk = Talk::begin(Scratch::with_config("[Goal]\nMaxIterations = 1\nVerify = ['true']"), [say("Hello.")], "Hi");
    let typed = "/goal --verify 'test -f done' --review Make it";
    talk.run(&["--continue", "-p", typed]);
    assert_has(talk.send("/rewind"), typed);
    talk.send("/rewind 2");
    assert_has(talk.send("/goal-resume"), "no goal that is left to do");
}

#[test]
fn continue_stays_with_the_conversation_that_was_forked() {
    let talk = Talk::begin(Scratch::new(), [say("Hello.")], "Hi");
    talk.send("/fork");
    assert_has(talk.send("/cost"), "in 1 request");
}

#[test]
fn a_wrong_argument_changes_nothing() {
    let talk = three_turns();
    for (command, advice) in [
        ("/rewind 0", "there is no message 0"),
        ("/fork 4", "lists your 3 messages"),
        ("/rewind two", "takes a message's number"),
        ("/rewind 99999999999999999999", "takes a message's number"),
        ("/rewind 2 files now", "as in: /rewind 2 files"),
        ("/fork undo", "as in: /fork 2 files"),
    ] {
        assert_has(talk.run(&["--continue", "-p", command]).error(), advice);
    }
    assert_has(talk.send("/rewind undo"), "no /rewind to take back");
    assert_eq!(talk.files(), ("three\n".to_owned(), true));
    assert_has(talk.run(&["-p", "/rewind 1"]).error(), "no earlier message");
}

#[test]
fn a_conversation_of_an_earlier_release_goes_back_without_its_files_and_keeps_its_totals() {
    let talk = three_turns();
    let as_it_was = "DELETE FROM items WHERE item ->> 'type' IN ('choices', 'spent');
        UPDATE items SET item = json_remove(item, '$.journal_position'), position = -1 - position;
        UPDATE items SET position = (SELECT count(*) FROM items AS other WHERE other.rowid < items.rowid)";
    Connection::open(talk.scratch.data.join("state.sqlite3")).unwrap().execute_batch(as_it_was).unwrap();
    assert_has(talk.send("/cost"), "in 6 requests");
    assert_has(talk.run(&["--continue", "-p", "/rewind 2"]).error(), "use `/rewind 2 conversation`");
    talk.send("/rewind 2 conversation");
    assert_lacks(talk.next_request(), "Second");
}
