//! Choosing a model, by typing a part of its name.

use crossterm::event::{KeyCode, KeyEvent};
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
    known: Vec<String>,
    current: String,
}

impl Picker {
    pub(crate) fn models(mut known: Vec<String>, current: &str) -> Self {
        known.retain(|name| name != current);
        known.insert(0, current.to_owned());
        let input = LineInput::new("", "Search, or type any <provider>.<model id>");
        let mut picker =
            Self { list: List::default(), error: String::new(), input, known, current: current.to_owned() };
        picker.search();
        picker
    }

    fn search(&mut self) {
        let (typed, known, current) = (self.input.text(), &self.known, &self.current);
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
    }

    pub(super) fn paste(&mut self, text: &str) {
        self.input.paste(text);
        self.search();
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Option<Action> {
        self.error.clear();
        let at = self.list.selected;
        match key.code {
            KeyCode::Enter if at + 1 == self.list.rows.len() => Some(Action::OpenSetUp),
            KeyCode::Enter => Some(Action::UseModel(self.list.rows.get(at)?.0.clone())),
            _ if self.list.key(key) => None,
            _ => {
                self.input.key(key);
                self.search();
                None
            }
        }
    }

    pub(super) fn draw(&self, frame: &mut Frame, area: Rect) {
        let inside =
            draw::panel(frame, area, Span::styled("Model", theme::ACCENT), "↑↓ select · enter chooses · esc closes");
        let error = draw::paragraph(&self.error, theme::BAD, inside.width.into(), "".into());
        let heights = [Constraint::Length(2), Constraint::Min(1), Constraint::Length(draw::height(error.len()))];
        let [input, list, footer] = Layout::vertical(heights).areas(inside);
        self.input.draw(frame, input);
        self.list.draw(frame, list);
        draw::rows(frame, footer, error);
    }
}
