//! A field of one line.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui_textarea::TextArea;

pub(crate) struct LineInput(Box<TextArea<'static>>);

impl LineInput {
    pub(crate) fn new(text: &str, placeholder: &str) -> Self {
        let mut input = Self(super::text_area().into());
        input.0.set_placeholder_text(placeholder);
        input.paste(text);
        input
    }

    pub(crate) fn masked(mut self) -> Self {
        self.0.set_mask_char('•');
        self
    }

    pub(crate) fn text(&self) -> String {
        self.0.lines().concat().trim().to_owned()
    }

    pub(crate) fn key(&mut self, key: KeyEvent) {
        if !matches!(key.code, KeyCode::Enter | KeyCode::Tab) {
            super::edit(&mut self.0, key);
        }
    }

    pub(crate) fn paste(&mut self, text: &str) {
        self.0.insert_str(super::pasted(text).trim_end_matches('\n').replace('\n', " "));
    }

    pub(crate) fn draw(&self, frame: &mut Frame, area: Rect) {
        if !area.is_empty() {
            // A copy, as the widget would stay scrolled once the terminal has been narrow.
            frame.render_widget(&*self.0.clone(), area);
        }
    }
}
