//! Each screen as text. `INSTA_UPDATE=always cargo test` accepts a change.

use crossterm::event::{self, KeyCode, KeyEvent, KeyModifiers};
use insta::assert_snapshot;
use jiff::{SignedDuration, Timestamp};
use pando_config::field::Field;
use pando_config::settings::SETTINGS;
use pando_ledger::{Effect, Estimate, Part, Report, Saving, SavingSource, Tally, Usage};
use pando_plugin::Check;
use pando_protocol::chart::{Bar, Chart, Group};
use pando_protocol::goal::{Goal, Status, StopReason};
use pando_protocol::rewind::Point;
use pando_protocol::{Command, Decision, Event, Finished, Outcome, Past, Provider, Question, Totals};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::style::Color;
use unicode_width::UnicodeWidthStr;

use super::*;
use crate::screens::{Conversations, Pager, Picker, SetUp, Settings};

const PATCH: &str =
    "--- a/calc.rs\n+++ b/calc.rs\n@@ -1,3 +1,3 @@\n fn add(a: u8, b: u8) -> u8 {\n-    a - b\n+    a + b\n }\n";
const MARKDOWN: &str = "## 结果 🎉\n\nIt **adds** now; see [the docs](https://example.com).\n\n1. One\n   - nested `code`\n2. Two\n\n\
    ```rust\nfn main() { let 語 = \"é\"; }\n```\n\n> Quoted\n\n| File | Tests |\n|---|---|\n| 計算.rs | 41 |";

fn view(events: impl IntoIterator<Item = Event>) -> View {
    let mut view = View::new("~/calc");
    let used = Usage { fresh: 48_200, ..Usage::default() };
    view.state.totals = Totals {
        model: "local.coder".into(),
        effort: None,
        context_tokens: 12,
        context_window: 100,
        used,
        saved: 9100,
        percent_saved: 12.7,
        cost: Some(0.42),
    };
    events.into_iter().for_each(|event| view.apply(event));
    view
}

fn buffer(view: &mut View, width: u16, height: u16) -> Buffer {
    Terminal::new(TestBackend::new(width, height)).unwrap().draw(|frame| view.draw(frame)).unwrap().buffer.clone()
}

fn sized(view: &mut View, width: u16, height: u16) -> String {
    let row = |cells: &[ratatui::buffer::Cell]| {
        let mut row = String::new();
        for (column, cell) in cells.iter().enumerate() {
            row.extend((row.width() <= column).then(|| cell.symbol()));
        }
        format!("{}\n", row.trim_end())
    };
    buffer(view, width, height).content.chunks(width.into()).map(row).collect()
}

fn screen(view: &mut View) -> String {
    sized(view, 80, 24)
}

fn press(view: &mut View, modifiers: KeyModifiers, code: KeyCode) {
    view.input(event::Event::Key(KeyEvent::new(code, modifiers)));
}

fn control(view: &mut View, letter: char) {
    press(view, KeyModifiers::CONTROL, KeyCode::Char(letter));
}

fn typed(mut view: View, text: &str) -> View {
    let code = |c| if c == '\n' { KeyCode::Enter } else { KeyCode::Char(c) };
    text.chars().for_each(|c| press(&mut view, KeyModifiers::NONE, code(c)));
    view
}

fn sent(view: &mut View) -> Vec<Command> {
    view.actions
        .drain(..)
        .filter_map(|action| if let Action::Send(command) = action { Some(command) } else { None })
        .collect()
}

fn reply(text: &str) -> Event {
    Event::Replied { text: text.into(), usage: Usage::default() }
}

fn call(tool: &str, title: &str, result: Finished) -> [Event; 2] {
    [Event::ToolStarted { call_id: String::new(), tool: tool.into(), title: title.into() }, Event::ToolFinished(result)]
}

fn tools() -> View {
    let saving = Saving {
        source: SavingSource::Bash,
        baseline: 1840,
        actual: 62,
        detail: None,
        mode: Some("cargo-test".into()),
    };
    let text = (1..9).map(|line| format!("line {line}\n")).collect();
    let run =
        Finished { text, failed: true, recall_id: Some("r1".into()), saving: Some(saving), ..Finished::default() };
    let edit = Finished { diff: Some(PATCH.into()), ..Finished::default() };
    view([call("edit", "calc.rs", edit), call("bash", "cargo test", run)].concat())
}

fn question(tool: &str, title: &str, diff: Option<String>) -> Event {
    Event::Permission(Question {
        id: 7,
        tool: tool.into(),
        title: title.into(),
        diff,
        rule: format!("{tool}(={title})"),
        ..Question::default()
    })
}

fn goal(status: Status, reason: Option<StopReason>) -> View {
    let (mut goal, passed) = (Goal::default(), Some(status == Status::Completed));
    (goal.id, goal.objective, goal.status, goal.stop_reason) =
        ("g1".into(), "Fix the 失败 tests".into(), status, reason);
    (goal.iteration, goal.max_iterations, goal.updated_at) = (3, 20, Timestamp::now());
    // Whole minutes hide the time that the test takes.
    goal.started_at = goal.updated_at - SignedDuration::from_mins(65);
    (goal.progress, goal.next_step) = (Some("Edited calc.rs".into()), Some("Run the tests".into()));
    goal.checks = vec![Check { command: "cargo test".into(), passed, ..Check::default() }];
    goal.blocked_reason = (status == Status::Blocked).then(|| "It needs the database's password".into());
    goal.error = (status == Status::Failed).then(|| "the provider refused the key".into());
    let end = (status != Status::Running).then(|| Event::Finished(Outcome::Goal(goal.clone().into())));
    view([Event::Started, Event::Goal(goal.into())].into_iter().chain(end))
}

fn covered(overlay: Overlay) -> View {
    View { overlay: Some(overlay), ..view([]) }
}

fn report() -> Report {
    let mut report = Report::default();
    let estimate = Estimate {
        saved_tokens: 31_000,
        saved: [(Effect::LeftOut, 3000), (Effect::FetchedBack, -900)].into(),
        spent: [(Part::Prefix, 4000), (Part::Reads, 10_000)].into(),
    };
    report.bill.add_request(Usage { cache_read: 140_000, ..Usage::default() }, Some(0.42), Some(&estimate));
    for (source, baseline, actual) in [("bash", 9000, 1000), ("view", 4000, 1500), ("recall", 0, 900)] {
        let tally = Tally { events: 1, baseline, actual };
        report.in_conversations.by_source.add(Some(source), tally);
        report.in_conversations.total += tally;
    }
    report
}

fn points() -> View {
    let files = ["calc.rs", "src/lib.rs", "README.md", "Cargo.toml"].map(String::from).to_vec();
    let point = |number, text: &str, changed_files| Point { number, text: text.into(), changed_files };
    view([Event::Points(vec![point(1, "修复 the tests", None), point(2, "Now tidy up", Some(files))])])
}

fn chart() -> Chart {
    let files = Bar { detail: "calc.rs 6.0k, lib.rs 3.0k".into(), ..Bar::of_tokens("Files", 9000, 12_000) };
    let bars = vec![Bar::of_tokens("System prompt", 30, 12_000), files];
    let (title, summary) = ("Context: 12.0k of 100.0k tokens (12%)".into(), vec!["88.0k are free.".into()]);
    Chart { title, summary, groups: vec![Group { heading: None, bars }] }
}

fn screens() -> Vec<(&'static str, View)> {
    let (mut conversations, mut settings, mut files) =
        (Conversations::new(""), Settings::default(), typed(view([]), "See @ca"));
    let past = Past { id: "a".into(), title: "修复 the tests".into(), ..Past::default() };
    conversations.show_found(
        vec![past.clone(), Past { is_headless: true, ..past }],
        "b",
        Timestamp::UNIX_EPOCH + SignedDuration::from_hours(3),
    );
    let field = |setting| Field {
        setting,
        value: 5.into(),
        default: 20.into(),
        file: "config.toml".into(),
        overridden_by: None,
        note: None,
    };
    settings.show(SETTINGS.iter().filter(|setting| setting.key == "Goal.MaxIterations").map(field).collect());
    files.composer.set_files(["docs/local.md", "src/calc.rs", "README.md"].map(String::from).into());
    let set_up = || {
        covered(Overlay::SetUp(SetUp::new(vec![Provider {
            name: "acme".into(),
            needs_key: true,
            ..Provider::default()
        }])))
    };
    vec![
        ("welcome", view([])),
        ("markdown", view([Event::Prompted("Fix it".into()), reply(MARKDOWN)])),
        ("tools", tools()),
        ("commands", typed(view([]), "/g")),
        ("files", files),
        ("permission_command", view([question("bash", "rm -r build", None)])),
        ("permission_edit", view([question("edit", "calc.rs", Some(PATCH.repeat(4)))])),
        ("diff", view([Event::Diff(PATCH.into())])),
        ("help", covered(Overlay::Pager(Pager::help(Vec::new())))),
        ("gain", covered(Overlay::Pager(Pager::gain(report())))),
        ("models", typed(covered(Overlay::Picker(Picker::models(vec!["acme.large".into()], "local.coder"))), "l")),
        ("sessions", covered(Overlay::Conversations(conversations))),
        ("settings", typed(covered(Overlay::Settings(settings)), "\n")),
        ("rewind", points()),
        ("rewind_choices", typed(points(), "\n")),
        ("context", view([Event::Chart(chart())])),
        ("set_up", set_up()),
        ("set_up_key", typed(set_up(), "\nsecret")),
        ("goal_running", goal(Status::Running, None)),
        ("goal_completed", goal(Status::Completed, None)),
        ("goal_failed", goal(Status::Failed, Some(StopReason::BadKey))),
        ("goal_blocked", goal(Status::Blocked, None)),
        ("goal_timeout", goal(Status::Timeout, Some(StopReason::MaxDuration))),
        ("goal_stalled", goal(Status::Stalled, Some(StopReason::NoProgress))),
        ("goal_cancelled", goal(Status::Cancelled, Some(StopReason::Cancelled))),
    ]
}

#[test]
fn each_screen_looks_as_recorded() {
    for (name, mut view) in screens() {
        assert_snapshot!(name, format!("{}\n{}", screen(&mut view), sized(&mut view, 30, 10)));
    }
}

#[test]
fn each_screen_survives_any_size_and_can_do_without_colour() {
    for (name, mut view) in screens() {
        let before = screen(&mut view);
        view.has_colour = false;
        for (width, height) in [0, 1, 2, 5, 6, 13, 200].into_iter().flat_map(|w| [0, 1, 3, 4, 7, 50].map(|h| (w, h))) {
            let cells = buffer(&mut view, width, height).content;
            assert!(cells.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)), "{name}");
        }
        assert_eq!(screen(&mut view), before, "{name}");
    }
}

#[test]
fn escape_codes_never_reach_a_cell_and_hide_nothing_from_a_question() {
    let evil = "a\x1b]0;hidden\x07b\x1b[2J\u{9b}c&#27;";
    let output = Finished { text: evil.into(), diff: Some(evil.into()), ..Finished::default() };
    let mut view =
        view([Event::Text(evil.into()), Event::Warning(evil.into())].into_iter().chain(call(evil, evil, output)));
    assert!(!screen(&mut view).contains("hidden"));
    view.apply(question("bash", evil, None));
    assert!(screen(&mut view).contains("hidden"));
    assert!(sized(&mut view, 80, 50).chars().all(|c| c == '\n' || !c.is_control()));
}

#[test]
fn a_goal_turns_input_off_and_ctrl_c_cancels_it() {
    let mut view = typed(goal(Status::Running, None), "hello\n/goal-status\n");
    control(&mut view, 'c');
    control(&mut view, 'c');
    assert!(
        matches!(&sent(&mut view)[..], [Command::Submit(text), Command::Interrupt, Command::Interrupt] if text == "/goal-status")
    );
    assert!(matches!(goal(Status::Stalled, None).actions[..], [Action::Bell]));
}

#[test]
fn a_question_takes_each_answer_but_not_from_a_sentence_being_typed() {
    let refusal = Decision::Refuse { reason: Some("use make".into()) };
    for (keys, wanted) in
        [("y", Decision::Once), ("c", Decision::Conversation), ("a", Decision::Always), ("nuse make\n", refusal)]
    {
        let answers = sent(&mut typed(view([question("bash", "ls", None)]), keys));
        assert!(matches!(&answers[..], [Command::Answer { question: 7, decision }] if *decision == wanted));
    }
    let mut mistyped = typed(view([question("bash", "ls", None)]), "/cost\n");
    assert!(sent(&mut mistyped).is_empty() && screen(&mut mistyped).contains("A question is waiting"));
    mistyped.permission.as_mut().unwrap().mistyped_at = Some(Instant::now() - Duration::from_secs(2));
    assert_eq!(sent(&mut typed(mistyped, "y")).len(), 1);
    let mut view = typed(view([]), "w");
    view.typed_at = Some(Instant::now() + Duration::from_secs(60));
    view.apply(question("bash", "ls", None));
    let mut view = typed(view, "a");
    assert!(sent(&mut view).is_empty() && view.composer.text() == "wa");
    let mut view = covered(Overlay::Conversations(Conversations::new("")));
    view.apply(question("bash", "ls", None));
    let mut view = typed(view, "a");
    assert!(sent(&mut view).is_empty() && screen(&mut view).contains("A question is waiting"));
}

#[test]
fn resumed_prompts_go_before_the_stored_history_in_their_order() {
    let mut view = view([]);
    view.composer.set_history(vec!["second".into(), "/cost".into()]);
    for prompt in ["first", "second", "third"] {
        view.apply(Event::Prompted(prompt.into()));
    }
    for earlier in ["/cost", "second", "third", "first"] {
        press(&mut view, KeyModifiers::NONE, KeyCode::Up);
        assert_eq!(view.composer.text(), earlier);
    }
}

#[test]
fn a_folded_paste_is_deleted_whole_and_never_hides_a_command() {
    let (mut view, long) = (typed(view([]), "See "), "line\n".repeat(30));
    view.input(event::Event::Paste(long.clone()));
    assert_eq!(view.composer.text(), "See [paste 1: 30 lines]");
    press(&mut view, KeyModifiers::NONE, KeyCode::Backspace);
    assert_eq!(view.composer.text(), "See ");
    control(&mut view, '_');
    let mut view = typed(view, "Why?\n");
    assert!(matches!(&sent(&mut view)[..], [Command::Submit(text)] if *text == format!("See {long}Why?")));
    view.input(event::Event::Paste(format!("!rm x\n{long}")));
    assert_eq!(view.composer.text(), "!rm x\n[paste 2: 30 lines]");
}

#[test]
fn input_has_lines_paste_history_and_a_queue() {
    let mut view = typed(view([Event::Started]), "one\\\n");
    view.input(event::Event::Paste("two\rthree".into()));
    let mut view = typed(view, "\ndraft");
    assert!(matches!(&sent(&mut view)[..], [Command::Submit(text)] if text == "one\ntwo\nthree"));
    assert!(screen(&mut view).contains("queued: one two three"));
    view.apply(Event::Prompted("one\ntwo\nthree".into()));
    assert!(!screen(&mut view).contains("queued"));
    for (code, text) in [(KeyCode::Up, "one\ntwo\nthree"), (KeyCode::Down, "draft")] {
        press(&mut view, KeyModifiers::NONE, code);
        assert_eq!(view.composer.text(), text);
    }
}

#[test]
fn a_card_expands_and_flips_to_the_original() {
    let mut view = tools();
    assert!(!screen(&mut view).contains("line 1"));
    control(&mut view, 'o');
    assert!(screen(&mut view).contains("line 1"));
    for shown in ["all of r1", "line 1"] {
        assert!(view.scrollback.flip(&view.state, |id| format!("all of {id}")) && screen(&mut view).contains(shown));
    }
}

#[test]
fn a_scrolled_view_stays_put_while_a_reply_streams_and_is_replaced() {
    let mut view = view((0..100).map(|number| reply(&format!("Reply {number}"))));
    screen(&mut view);
    press(&mut view, KeyModifiers::NONE, KeyCode::PageUp);
    let scrolled = screen(&mut view);
    [Event::Text("Dra".into()), Event::Text("ft".into()), reply("Whole")]
        .into_iter()
        .for_each(|event| view.apply(event));
    assert_eq!(screen(&mut view), scrolled);
    press(&mut view, KeyModifiers::CONTROL, KeyCode::End);
    assert!(screen(&mut view).contains("Whole") && !screen(&mut view).contains("Draft"));
    assert_eq!(view.next_tick(), None);
}

#[test]
fn the_escape_that_interrupts_is_not_the_first_of_two() {
    let mut view = view([Event::Started, Event::Prompted("Go".into())]);
    press(&mut view, KeyModifiers::NONE, KeyCode::Esc);
    view.apply(Event::Finished(Outcome::Interrupted));
    press(&mut view, KeyModifiers::NONE, KeyCode::Esc);
    assert!(matches!(sent(&mut view)[..], [Command::Interrupt]));
    press(&mut view, KeyModifiers::NONE, KeyCode::Esc);
    assert!(matches!(&sent(&mut view)[..], [Command::Submit(text)] if text == "/rewind"));
}

#[test]
fn a_rewind_replaces_the_transcript_but_not_what_is_being_written() {
    let mut view =
        typed(view([Event::Prompted("Old".into()), reply("Gone"), Event::Prompted("Gone too".into())]), "Mine");
    screen(&mut view);
    view.apply(Event::Rewound { past: vec![Event::Prompted("Kept".into())], draft: Some("Draft".into()) });
    let shown = screen(&mut view);
    assert!(shown.contains("Kept") && !shown.contains("Gone") && view.composer.text() == "Mine", "{shown}");
}
