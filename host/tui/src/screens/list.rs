//! Rows of which one is selected.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::Frame;
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use crate::draw;

const PAGE: isize = 10;

#[derive(Default)]
pub(crate) struct List {
    /// A label and a detail for each.
    pub rows: Vec<(String, String)>,
    pub selected: usize,
}

impl List {
    pub(super) fn new(rows: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { rows: rows.into_iter().collect(), selected: 0 }
    }

    pub(super) fn step(&mut self, by: isize) {
        self.selected = self.selected.saturating_add_signed(by).min(self.rows.len().saturating_sub(1));
    }

    /// False if the key is not for moving.
    pub(super) fn key(&mut self, key: KeyEvent) -> bool {
        let steps = [(KeyCode::Up, -1), (KeyCode::Down, 1), (KeyCode::PageUp, -PAGE), (KeyCode::PageDown, PAGE)];
        steps.into_iter().find(|(code, _)| *code == key.code).map(|(_, by)| self.step(by)).is_some()
    }

    pub(super) fn draw(&self, frame: &mut Frame, area: Rect) {
        let (width, height) = (usize::from(area.width), usize::from(area.height));
        let widest = |part: fn(&(String, String)) -> &String| self.rows.iter().map(|row| part(row).width()).max();
        let room = width.saturating_sub(widest(|row| &row.1).unwrap_or(0) + 4).max(width / 2);
        let labels = widest(|row| &row.0).unwrap_or(0).min(room);
        let first = self.selected.saturating_sub(height / 2).min(self.rows.len().saturating_sub(height));
        let row = |(at, (label, detail)): (_, &(String, String))| {
            draw::choice(&draw::padded(label, labels), detail, at == self.selected, width)
        };
        draw::rows(frame, area, self.rows.iter().enumerate().skip(first).map(row));
        draw::scrollbar(frame, area, first, self.rows.len());
    }
}
