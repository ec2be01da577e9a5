//! Choosing a model or a conversation, by typing a part of it.

use crossterm::event::{KeyCode, KeyEvent};
use jiff::Timestamp;
use pando_protocol::{Past, Screen};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Span;

use super::list::List;
use crate::draw::{self, theme};
use crate::input::LineInput;
use crate::screens::Action;

pub(crate) struct Picker {
    pub(super) list: List,
    pub(super) error: String,
    input: LineInput,
    subject: Subject,
}

enum Subject {
    Models { known: Vec<String>, current: String },
    Conversations(Vec<Past>),
}

impl Picker {
    pub(crate) fn models(mut known: Vec<String>, current: &str) -> Self {
        known.retain(|name| name != current);
        known.insert(0, current.to_owned());
        let input = LineInput::new("", "Search, or type any <provider>.<model id>");
        let subject = Subject::Models { known, current: current.to_owned() };
        let mut picker = Self { list: List::default(), error: String::new(), input, subject };
        picker.search();
        picker
    }

    pub(crate) fn conversations(words: &str) -> Self {
        let input = LineInput::new(words, "Search prompts and replies");
        Self { list: List::default(), error: String::new(), input, subject: Subject::Conversations(Vec::new()) }
    }

    pub(crate) fn show_found(&mut self, found: Vec<Past>, current: &str, now: Timestamp) {
        let age = |past: &Past| match now.duration_since(past.started_at).as_mins() {
            _ if past.id == current => "this one".to_owned(),
            ..1 => "just now".to_owned(),
            minutes @ ..60 => format!("{minutes} min ago"),
            minutes @ ..2880 => format!("{} h ago", minutes / 60),
            minutes => format!("{} days ago", minutes / 1440),
        };
        self.list = List::new(found.iter().map(|past| (past.title.clone(), age(past))));
        self.subject = Subject::Conversations(found);
    }

    fn search(&mut self) -> Option<Action> {
        let typed = self.input.text();
        let Subject::Models { known, current } = &self.subject else {
            return Some(Action::Open(Screen::Sessions(typed)));
        };
        let words = typed.to_lowercase();
        let found = known.iter().filter(|name| words.split(' ').all(|word| name.to_lowercase().contains(word)));
        let mut rows: Vec<_> =
            found.map(|name| (name.clone(), if name == current { "in use" } else { "" }.into())).collect();
        rows.sort_by_key(|(name, _)| *name != typed);
        if !typed.is_empty() && !known.contains(&typed) {
            // A name that includes its provider is taken literally, even if a longer one starts with it.
            let is_full = typed.contains('.') && rows.iter().any(|(name, _)| name.starts_with(&typed));
            rows.insert(if is_full { 0 } else { rows.len() }, (typed, "as typed".into()));
        }
        self.list = List::new(rows.into_iter().chain([("Set up a provider…".into(), String::new())]));
        None
    }

    pub(super) fn paste(&mut self, text: &str) -> Option<Action> {
        self.input.paste(text);
        self.search()
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Option<Action> {
        self.error.clear();
        let at = self.list.selected;
        match (key.code, &self.subject) {
            (KeyCode::Enter, Subject::Conversations(found)) => Some(Action::Resume(found.get(at)?.id.clone())),
            (KeyCode::Enter, _) if at + 1 == self.list.rows.len() => Some(Action::OpenSetUp),
            (KeyCode::Enter, _) => Some(Action::UseModel(self.list.rows.get(at)?.0.clone())),
            _ if self.list.key(key) => None,
            _ => {
                self.input.key(key);
                self.search()
            }
        }
    }

    pub(super) fn draw(&self, frame: &mut Frame, area: Rect) {
        let title = if matches!(self.subject, Subject::Models { .. }) { "Model" } else { "Conversations" };
        let inside =
            draw::panel(frame, area, Span::styled(title, theme::ACCENT), "↑↓ select · enter chooses · esc closes");
        let error = draw::paragraph(&self.error, theme::BAD, inside.width.into(), "".into());
        let heights = [Constraint::Length(2), Constraint::Min(1), Constraint::Length(draw::height(error.len()))];
        let [input, list, footer] = Layout::vertical(heights).areas(inside);
        self.input.draw(frame, input);
        self.list.draw(frame, list);
        if self.list.rows.is_empty() {
            draw::rows(frame, list, [Span::styled("  None found in this folder.", theme::FAINT).into()]);
        }
        draw::rows(frame, footer, error);
    }
}
