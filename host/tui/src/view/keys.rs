//! What each key, paste and click does.

use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEventKind};
use pando_protocol::transcript::Entry;
use pando_protocol::{Command, Screen};

use super::{Action, View};

const QUIT_HINT: &str = "Press ctrl+c again to quit";
const GOAL_HINT: &str = "A goal is running, so input is off; /goal-say steers it, ctrl+c cancels it";
const REPEAT_HINT: &str = "This is a new question; read it, then press the key again";
const ANSWER_HINT: &str = "A question is waiting; read it, then press y, c, a or n";
const REWIND_HINT: &str = "Press esc again to go back to an earlier message";
const WHEEL_ROWS: isize = 3;
/// A question that appears in mid-sentence must not take the next letter for its answer.
const TYPING_PAUSE: Duration = Duration::from_millis(800);
const MISTYPING_PAUSE: Duration = Duration::from_millis(1500);
const DOUBLE_PRESS: Duration = Duration::from_secs(5);

const CONTROL: KeyModifiers = KeyModifiers::CONTROL;

impl View {
    pub(crate) fn input(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.key(key),
            Event::Paste(text) => self.paste(&text),
            Event::Mouse(mouse) => match mouse.kind {
                MouseEventKind::ScrollUp => self.scroll(-WHEEL_ROWS),
                MouseEventKind::ScrollDown => self.scroll(WHEEL_ROWS),
                MouseEventKind::Down(MouseButton::Left) if self.overlay.is_none() => {
                    self.scrollback.click(&self.state, (mouse.column, mouse.row).into())
                }
                _ => {}
            },
            _ => {}
        }
    }

    fn paste(&mut self, text: &str) {
        match (&mut self.overlay, self.permission.as_mut().and_then(|permission| permission.reason.as_mut())) {
            (Some(overlay), _) => self.actions.extend(overlay.paste(text)),
            (None, Some(reason)) => reason.paste(text),
            _ if self.state.goal.is_some() && !text.starts_with('/') => self.hint = Some(GOAL_HINT),
            _ => self.composer.paste(text),
        }
    }

    fn scroll(&mut self, by: isize) {
        if let Some(overlay) = &mut self.overlay {
            overlay.scroll(by);
        } else if !self.permission.as_mut().is_some_and(|permission| permission.scroll(by)) {
            self.scrollback.scroll(&self.state, by);
        }
    }

    fn key(&mut self, key: KeyEvent) {
        let hint = self.hint.take();
        let in_view = self.permission.as_ref().filter(|_| self.overlay.is_none()).map(|shown| shown.question.id);
        let is_stray = self.repeats.is_stray(key.code, Instant::now(), in_view);
        let could_answer = matches!(key.code, KeyCode::Enter | KeyCode::Esc | KeyCode::Char(_));
        if is_stray && could_answer && key.modifiers == KeyModifiers::NONE && !self.is_typing() {
            self.hint = in_view.map(|_| REPEAT_HINT);
            return;
        }
        let is_soon = self.escaped_at.is_some_and(|at| at.elapsed() < DOUBLE_PRESS);
        let is_second_escape = hint == Some(REWIND_HINT) && is_soon && self.state.working_since.is_none();
        match (key.modifiers, key.code, &mut self.overlay) {
            (CONTROL, KeyCode::Char('z'), _) => self.actions.push(Action::Suspend),
            (CONTROL, KeyCode::Char('l'), _) => self.actions.push(Action::Repaint),
            (CONTROL, KeyCode::Char('c'), None) => self.cancel(hint == Some(QUIT_HINT)),
            (CONTROL, KeyCode::Char('c'), Some(_)) => self.overlay = None,
            (_, KeyCode::Esc, Some(overlay)) => {
                if !overlay.go_back() {
                    self.overlay = None;
                }
            }
            (_, _, Some(overlay)) => self.actions.extend(overlay.key(key)),
            (_, KeyCode::Esc, None) if is_second_escape => {
                self.actions.push(Action::Send(Command::Submit("/rewind".to_owned())))
            }
            (_, _, None) => self.chat_key(key),
        }
    }

    fn is_typing(&self) -> bool {
        !self.composer.is_empty() && self.typed_at.is_some_and(|at| at.elapsed() < TYPING_PAUSE)
    }

    fn chat_key(&mut self, key: KeyEvent) {
        match (key.modifiers, key.code) {
            (_, KeyCode::PageUp) => self.scroll(-self.scrollback.page()),
            (_, KeyCode::PageDown) => self.scroll(self.scrollback.page()),
            (CONTROL, KeyCode::Home) => self.scrollback.go_to_start(),
            (CONTROL, KeyCode::End) => self.scrollback.follow(),
            (CONTROL | KeyModifiers::ALT, KeyCode::Up | KeyCode::Down) => {
                self.scrollback.select(&self.state, key.code == KeyCode::Up)
            }
            (CONTROL, KeyCode::Char('o')) => self.scrollback.expand(&self.state),
            (CONTROL, KeyCode::Char('r')) => self.actions.push(Action::FlipOriginal),
            (CONTROL, KeyCode::Char('t')) => self.is_goal_folded ^= true,
            (CONTROL, KeyCode::Char('y')) => match self.last_reply() {
                Some(reply) => self.actions.push(Action::Copy(reply.to_owned())),
                None => self.hint = Some("There is no reply to copy yet"),
            },
            (_, KeyCode::BackTab) => {
                self.mode = self.mode.next();
                self.actions.push(Action::Send(Command::SetMode(self.mode)));
            }
            _ if self.permission.is_some() && !self.is_typing() => self.answer(key),
            (_, KeyCode::Esc) => self.escape(),
            (_, KeyCode::Up) if self.is_input_off() => self.scroll(-1),
            (_, KeyCode::Down) if self.is_input_off() => self.scroll(1),
            (_, code) if self.is_input_off() && code != KeyCode::Char('/') => self.hint = Some(GOAL_HINT),
            (CONTROL, KeyCode::Char('s')) => {
                self.hint = (!self.composer.flip_pastes()).then_some("There is no paste that can be shortened")
            }
            (CONTROL, KeyCode::Char('g')) => self.actions.push(Action::OpenEditor),
            (CONTROL, KeyCode::Char('d')) if self.composer.is_empty() && !self.is_working() => {
                self.actions.push(Action::Open(Screen::Quit))
            }
            _ => self.write(key),
        }
    }

    /// During a goal, only a slash command can be typed.
    pub(super) fn is_input_off(&self) -> bool {
        self.state.goal.is_some() && !self.composer.text().starts_with('/')
    }

    fn write(&mut self, key: KeyEvent) {
        self.typed_at = Some(Instant::now());
        self.actions.extend((key.code == KeyCode::Char('@')).then_some(Action::ListFiles));
        let starts_a_command = key.code == KeyCode::Char('/') && self.composer.is_empty();
        self.actions.extend(starts_a_command.then_some(Action::ListCommands));
        let Some(message) = self.composer.key(key) else { return };
        self.is_goal_folded = false;
        self.scrollback.follow();
        if message.needs_shortening() {
            return self.actions.push(Action::SubmitShortened(message));
        }
        let text = message.whole();
        self.state.typed(&text);
        self.actions.push(Action::Send(Command::Submit(text)));
    }

    fn answer(&mut self, key: KeyEvent) {
        let Some(permission) = &mut self.permission else { return };
        // Someone is typing who has not seen the question. The rest of their word, and their Enter, must not answer it.
        if permission.is_no_answer(key) {
            permission.mistyped_at = Some(Instant::now());
        }
        if key.code != KeyCode::Esc && permission.mistyped_at.is_some_and(|at| at.elapsed() < MISTYPING_PAUSE) {
            self.hint = Some(ANSWER_HINT);
            return;
        }
        let Some(decision) = permission.key(key) else { return };
        let question = permission.question.id;
        self.actions.push(Action::Send(Command::Answer { question, decision }));
        // Immediately, so that a second key press cannot answer the same question.
        self.apply(pando_protocol::Event::Answered(question));
    }

    fn last_reply(&self) -> Option<&str> {
        self.state.entries().iter().rev().find_map(|(_, entry)| match entry {
            Entry::Reply(text) if !text.is_empty() => Some(text.as_str()),
            _ => None,
        })
    }

    fn escape(&mut self) {
        if self.composer.dismiss() {
            return;
        }
        match (&self.state.goal, self.is_working()) {
            (Some(_), _) => self.hint = Some(GOAL_HINT),
            (None, true) => self.actions.push(Action::Send(Command::Interrupt)),
            (None, false) => {
                let has_prompt = self.state.entries().iter().any(|(_, entry)| matches!(entry, Entry::Prompt(_)));
                self.hint = (has_prompt && self.composer.is_empty()).then_some(REWIND_HINT);
                self.escaped_at = Some(Instant::now());
                self.scrollback.follow();
            }
        }
    }

    fn cancel(&mut self, is_repeated: bool) {
        if self.is_working() {
            self.actions.push(Action::Send(Command::Interrupt));
        } else if !self.composer.is_empty() {
            self.composer.remember(&self.composer.unfolded());
            self.composer.set_text("");
        } else if is_repeated {
            self.actions.push(Action::Open(Screen::Quit));
        } else {
            self.hint = Some(QUIT_HINT);
        }
    }
}
