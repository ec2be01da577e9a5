//! Where each part goes.

use pando_base::text;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Color;
use ratatui::text::{Line, Span};

use super::{View, status};
use crate::draw::{self, PANEL_MARGIN, Rows, goal, theme};

const MOST_QUEUED: usize = 3;

/// Takes rows from the bottom, so that the lowest parts are served first on a small screen.
fn take(room: &mut Rect, height: u16) -> Rect {
    let height = height.min(room.height);
    room.height -= height;
    Rect { y: room.bottom(), height, ..*room }
}

fn stack(frame: &mut Frame, room: &mut Rect, rows: Rows) {
    draw::rows(frame, take(room, draw::height(rows.len())), rows);
}

impl View {
    pub fn draw(&mut self, frame: &mut Frame) {
        let mut room = frame.area();
        let width = room.width.into();
        if !self.state.totals.model.is_empty() {
            // A question waits under an open screen, as a key meant for that must not answer it.
            let is_covered = self.permission.is_some() && self.overlay.is_some();
            let hint = self
                .hint
                .or(is_covered.then_some("A question is waiting; esc shows it"))
                .map(|hint| Line::styled(format!(" {hint}"), theme::ACCENT));
            let is_auto = self.state.goal.as_ref().is_some_and(|goal| goal.auto_approve);
            let unasked = if self.is_yolo { Some("yolo") } else { is_auto.then_some("auto-approve") };
            let bar = hint.unwrap_or_else(|| status::bar(&self.state.totals, self.mode, unasked, width));
            stack(frame, &mut room, vec![bar]);
        }
        match &mut self.overlay {
            Some(overlay) => overlay.draw(frame, room),
            None => self.draw_chat(frame, room),
        }
        if !self.has_colour {
            frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
        }
    }

    fn draw_chat(&mut self, frame: &mut Frame, mut room: Rect) {
        let (width, inside) = (room.width.into(), room.width.saturating_sub(PANEL_MARGIN).into());
        if let Some(permission) = &mut self.permission {
            let height = permission.height(inside).min(room.height.saturating_sub(4).max(12));
            permission.draw(frame, take(&mut room, height));
        } else {
            let placeholder = match (&self.state.goal, self.is_working()) {
                (Some(_), _) => "Input is off while the goal runs · ctrl+c cancels it",
                (None, true) => "Type to steer; it is sent after the current tool call",
                (None, false) => "Ask anything, or set a /goal",
            };
            let (area, is_enabled) = (take(&mut room, self.composer.height(inside)), !self.is_input_off());
            self.composer.draw(frame, area, placeholder, is_enabled);
            stack(frame, &mut room, self.composer.offers(width));
            stack(frame, &mut room, self.composer.paste_costs(self.state.totals.context_window, width));
        }
        let queued = |text: &str| {
            draw::cut(vec![Span::styled(format!("↳ queued: {}", text::head(text, 4 * width)), theme::FAINT)], width)
        };
        stack(frame, &mut room, self.state.queue().into_iter().rev().take(MOST_QUEUED).rev().map(queued).collect());
        self.draw_work(frame, &mut room);
        self.scrollback.draw(&self.state, frame, room);
        if self.scrollback.is_scrolled() {
            let note = Line::styled(" ↓ more · ctrl+end ", theme::ACCENT.reversed());
            let width = room.width.min(note.width() as u16);
            frame.render_widget(note, Rect { x: room.right() - width, width, ..take(&mut room, 1) });
        }
    }

    fn draw_work(&self, frame: &mut Frame, room: &mut Rect) {
        let width = room.width.into();
        let Some(record) = &self.state.goal else {
            let since = self.state.working_since.filter(|_| self.permission.is_none());
            return stack(
                frame,
                room,
                since.map(|since| status::working(since.elapsed(), width)).into_iter().collect(),
            );
        };
        let details = goal::details(record, room.width.saturating_sub(PANEL_MARGIN).into());
        let (mut title, height) = (goal::label(record), draw::height(details.len() + 2));
        title.content = format!("{} · {}", title.content, goal::figures(record)).into();
        if self.is_goal_folded || height > room.height {
            return stack(frame, room, vec![draw::cut(vec![title], width)]);
        }
        let inside = draw::panel(frame, take(room, height), title, "ctrl+t folds");
        draw::rows(frame, inside, details);
    }
}
