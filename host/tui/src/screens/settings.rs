//! The settings that have a label. Each change is saved at once.

use crossterm::event::{KeyCode, KeyEvent};
use pando_config::field::{Field, in_words};
use pando_config::settings::Kind;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Span;

use super::list::List;
use crate::draw::{self, theme};
use crate::input::LineInput;
use crate::screens::Action;

#[derive(Default)]
pub(crate) struct Settings {
    pub(super) list: List,
    pub(super) input: Option<LineInput>,
    pub(super) error: String,
    fields: Vec<Field>,
}

impl Settings {
    /// Keeps the selection.
    pub(crate) fn show(&mut self, fields: Vec<Field>) {
        let row = |field: &Field| {
            let changed = match field.overridden_by {
                Some(name) => format!(" (from {name})"),
                None if field.value == field.default => String::new(),
                None => " (changed)".to_owned(),
            };
            (field.setting.label.to_owned(), format!("{}{changed}", or_none(in_words(&field.value))))
        };
        (self.list.rows, self.input) = (fields.iter().map(row).collect(), None);
        self.fields = fields;
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Option<Action> {
        self.error.clear();
        let field = self.fields.get(self.list.selected)?;
        match (&mut self.input, key.code) {
            (Some(input), KeyCode::Enter) => return Some(Action::Save(field.clone(), input.text())),
            (Some(input), _) => input.key(key),
            (None, KeyCode::Enter | KeyCode::Char(' ')) if field.overridden_by.is_some() => {}
            (None, KeyCode::Enter | KeyCode::Char(' ')) if field.setting.kind == Kind::Switch => {
                return Some(Action::Save(field.clone(), if field.value == true { "off" } else { "on" }.to_owned()));
            }
            (None, KeyCode::Enter) => {
                self.input = Some(LineInput::new(&field.as_typed(), "Leave empty for the default"))
            }
            (None, _) => _ = self.list.key(key),
        }
        None
    }

    pub(super) fn draw(&self, frame: &mut Frame, area: Rect) {
        let hint = if self.input.is_some() {
            "enter saves · esc goes back"
        } else {
            "↑↓ select · enter changes · esc closes"
        };
        let inside = draw::panel(frame, area, Span::styled("Settings", theme::ACCENT), hint);
        let [list, _, editor, about] =
            Layout::vertical([Constraint::Min(1), 1.into(), u16::from(self.input.is_some()).into(), 5.into()])
                .areas(inside);
        self.list.draw(frame, list);
        if let Some(input) = &self.input {
            let [lead, editor] = Layout::horizontal([11.into(), Constraint::Fill(1)]).areas(editor);
            frame.render_widget(Span::styled("New value:", theme::ACCENT.bold()), lead);
            input.draw(frame, editor);
        }
        let Some(field) = self.fields.get(self.list.selected) else { return };
        let place =
            format!("{} · default {} · {}", field.setting.key, or_none(in_words(&field.default)), field.file.display());
        let parts = [
            (self.error.clone(), theme::BAD),
            (field.note.clone().unwrap_or_default(), theme::NOTICE),
            (field.setting.help.replace('`', ""), theme::PLAIN),
            (place, theme::FAINT),
        ];
        let rows =
            parts.iter().flat_map(|(words, style)| draw::paragraph(words, *style, about.width.into(), "".into()));
        draw::rows(frame, about, rows);
    }
}

fn or_none(value: String) -> String {
    if value.is_empty() { "none".to_owned() } else { value }
}
