//! A page to read.

use crossterm::event::{KeyCode, KeyEvent};
use pando_ledger::Report;
use pando_protocol::CommandHelp;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::{gain, help};
use crate::draw::{self, Rows, diff, theme};

pub(crate) struct Pager {
    title: &'static str,
    lay_out: Box<dyn Fn(usize) -> Rows>,
    rows: Rows,
    /// Where the rows were last shown.
    area: Rect,
    top: usize,
}

impl Pager {
    fn new(title: &'static str, lay_out: impl Fn(usize) -> Rows + 'static) -> Self {
        Self { title, lay_out: Box::new(lay_out), rows: Rows::new(), area: Rect::ZERO, top: 0 }
    }

    pub(crate) fn help(custom_commands: Vec<CommandHelp>) -> Self {
        Self::new("Help", move |width| help::rows(&custom_commands, width))
    }

    pub(crate) fn gain(report: Report) -> Self {
        Self::new("Usage and savings", move |width| gain::rows(&report, width))
    }

    pub(crate) fn diff(patch: String) -> Self {
        Self::new("Edits so far", move |width| diff::rows(&patch, width, &"".into()))
    }

    pub(super) fn scroll(&mut self, by: isize) {
        self.top = self.top.saturating_add_signed(by).min(self.rows.len().saturating_sub(self.area.height.into()));
    }

    pub(super) fn key(&mut self, key: KeyEvent) {
        self.scroll(match key.code {
            KeyCode::Up | KeyCode::Char('k') => -1,
            KeyCode::Down | KeyCode::Char('j') => 1,
            KeyCode::PageUp => -(self.area.height as isize),
            KeyCode::PageDown | KeyCode::Char(' ') => self.area.height as isize,
            KeyCode::Home => isize::MIN,
            KeyCode::End => isize::MAX,
            _ => 0,
        });
    }

    pub(super) fn draw(&mut self, frame: &mut Frame, area: Rect) {
        let inside = draw::panel(frame, area, Span::styled(self.title, theme::ACCENT), "↑↓ scroll · esc closes");
        if std::mem::replace(&mut self.area, inside).width != inside.width {
            self.rows = (self.lay_out)(inside.width.into());
        }
        self.scroll(0);
        draw::rows(frame, inside, self.rows[self.top..].iter().cloned());
        draw::scrollbar(frame, inside, self.top, self.rows.len());
    }
}
