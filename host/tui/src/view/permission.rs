//! The permission prompt for a tool call.

use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use pando_base::text::{hunks, spelt_out};
use pando_protocol::{Decision, Question};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Span;

use crate::draw::{self, Rows, diff, theme};
use crate::input::LineInput;

/// One for each of `Decision::CHOICES`.
const KEYS: [char; 4] = ['y', 'c', 'a', 'n'];

pub(super) struct Permission {
    pub question: Question,
    pub reason: Option<LineInput>,
    /// When a character that is no answer was last typed.
    pub mistyped_at: Option<Instant>,
    selected: usize,
    scrolled: usize,
    /// How many of the call's rows were last in view.
    shown: usize,
    /// The call's rows, and the width that they are for.
    call: (usize, Rows),
}

impl Permission {
    pub(super) fn new(question: Question) -> Self {
        Self {
            question,
            reason: None,
            mistyped_at: None,
            selected: 0,
            scrolled: 0,
            shown: 0,
            call: (usize::MAX, Rows::new()),
        }
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Option<Decision> {
        match (&mut self.reason, key.code) {
            (Some(reason), KeyCode::Enter) => {
                return Some(Decision::Refuse { reason: Some(reason.text()).filter(|text| !text.is_empty()) });
            }
            (Some(_), KeyCode::Esc) => self.reason = None,
            (Some(reason), _) => reason.key(key),
            (None, KeyCode::Esc) => return Some(Decision::Refuse { reason: None }),
            (None, KeyCode::Up) => self.selected = self.selected.saturating_sub(1),
            (None, KeyCode::Down) => self.selected = (self.selected + 1).min(KEYS.len() - 1),
            (None, KeyCode::Enter) => return self.choose(self.selected),
            (None, KeyCode::Char(letter)) if key.modifiers == KeyModifiers::NONE => {
                return self.choose(KEYS.iter().position(|key| *key == letter)?);
            }
            _ => {}
        }
        None
    }

    /// A character that picks no choice, and is no part of a reason.
    pub(super) fn is_no_answer(&self, key: KeyEvent) -> bool {
        let is_plain = key.modifiers.difference(KeyModifiers::SHIFT).is_empty();
        self.reason.is_none() && is_plain && matches!(key.code, KeyCode::Char(typed) if !KEYS.contains(&typed))
    }

    fn choose(&mut self, index: usize) -> Option<Decision> {
        let decision =
            Some(Decision::CHOICES[index].2.clone()).filter(|chosen| !matches!(chosen, Decision::Refuse { .. }));
        self.reason = decision.is_none().then(|| LineInput::new("", "What should it do instead? (optional)"));
        decision
    }

    /// Returns false if it cannot scroll any further.
    pub(super) fn scroll(&mut self, by: isize) -> bool {
        let by = by.clamp(-(self.shown as isize), self.shown as isize);
        let to = self.scrolled.saturating_add_signed(by).min(self.call.1.len().saturating_sub(self.shown));
        std::mem::replace(&mut self.scrolled, to) != to
    }

    fn choices(&self, width: usize) -> Rows {
        let choice = |(at, (_, label, decision))| {
            let more = if matches!(decision, Decision::Refuse { .. }) { ", and say why" } else { "" };
            draw::choice(&format!("{}  {label}{more}", KEYS[at]), "", at == self.selected, width)
        };
        let mut rows: Rows = Decision::CHOICES.into_iter().enumerate().map(choice).collect();
        let rule = format!("Rule for c and a: {}", spelt_out(&self.question.rule).replace('\n', " "));
        rows.extend(draw::paragraph(&rule, theme::FAINT, width, "  ".into()).into_iter().take(2));
        rows
    }

    /// With its border.
    pub(super) fn height(&mut self, width: usize) -> u16 {
        if self.call.0 != width {
            let mut rows = draw::paragraph(&spelt_out(&self.question.title), theme::STRONG, width, "".into());
            let patch = self.question.diff.as_deref().unwrap_or_default().replace("\r\n", "\n");
            rows.extend(diff::rows(&spelt_out(hunks(&patch)), width, &"".into()));
            self.call = (width, rows);
        }
        draw::height(self.call.1.len() + self.choices(width).len() + 3)
    }

    pub(super) fn draw(&mut self, frame: &mut Frame, area: Rect) {
        let title = Span::styled(format!("Allow {}?", spelt_out(&self.question.tool)), theme::NOTICE);
        let hint =
            if self.reason.is_some() { "enter refuses · esc goes back" } else { "enter chooses · esc refuses" };
        let inside = draw::panel(frame, area, title, hint);
        let choices = self.choices(inside.width.into());
        let heights = [Constraint::Min(1), Constraint::Length(1), Constraint::Length(draw::height(choices.len()))];
        let [call, gap, answer] = Layout::vertical(heights).areas(inside);
        self.shown = call.height.into();
        self.scroll(0);
        draw::rows(frame, call, self.call.1[self.scrolled..].iter().cloned());
        let below = self.call.1.len().saturating_sub(self.scrolled + self.shown);
        if below > 0 {
            let more = format!("↓ {} · pgdn", pando_base::text::plural(below, "more line"));
            draw::rows(frame, gap, [Span::styled(more, theme::NOTICE.bold()).into()]);
        }
        match &self.reason {
            Some(reason) => reason.draw(frame, answer),
            None => draw::rows(frame, answer, choices),
        }
    }
}
