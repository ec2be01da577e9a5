//! Choosing an earlier message, and then what goes back to it.

use crossterm::event::{KeyCode, KeyEvent};
use pando_protocol::Command;
use pando_protocol::rewind::{Choice, Point};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use super::Action;
use super::list::List;
use crate::draw::{self, theme};

pub(crate) struct RewindPicker {
    points: Vec<Point>,
    messages: List,
    /// Those for the selected message, once it is chosen.
    choices: Option<(Vec<Choice>, List)>,
}

impl RewindPicker {
    pub(crate) fn new(points: Vec<Point>) -> Self {
        let digits = points.len().to_string().len();
        let row = |point: &Point| (format!("{:>digits$}  {}", point.number, point.text), point.changes());
        let mut messages = List::new(points.iter().map(row));
        messages.step(isize::MAX);
        Self { points, messages, choices: None }
    }

    pub(super) fn list(&mut self) -> &mut List {
        self.choices.as_mut().map_or(&mut self.messages, |(_, list)| list)
    }

    /// Returns to the messages. False if they are showing.
    pub(super) fn go_back(&mut self) -> bool {
        self.choices.take().is_some()
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Option<Action> {
        match (key.code, &self.choices) {
            (KeyCode::Enter, Some((choices, list))) => {
                return Some(Action::CloseAndSend(Command::Submit(choices.get(list.selected)?.command.clone())));
            }
            (KeyCode::Enter, None) => {
                let choices = self.points.get(self.messages.selected)?.choices();
                let list = List::new(choices.iter().map(|choice| (choice.label.to_owned(), choice.help.clone())));
                self.choices = Some((choices, list));
            }
            (KeyCode::Home, _) => self.list().step(isize::MIN),
            (KeyCode::End, _) => self.list().step(isize::MAX),
            _ => _ = self.list().key(key),
        }
        None
    }

    pub(super) fn draw(&self, frame: &mut Frame, area: Rect) {
        let escape = if self.choices.is_some() { "esc returns" } else { "esc closes" };
        let hint = format!("↑↓ select · enter chooses · {escape}");
        let inside = draw::panel(frame, area, Span::styled("Rewind", theme::ACCENT), &hint);
        let paragraph = |words: &str, style| draw::paragraph(words, style, inside.width.into(), "".into());
        let (mut heading, list) = match (&self.choices, self.points.get(self.messages.selected)) {
            (Some((_, list)), Some(point)) => {
                let question = format!("What goes back to before message {}?", point.number);
                ([paragraph(&question, theme::STRONG), paragraph(&point.text, theme::FAINT)].concat(), list)
            }
            _ => (paragraph("Go back to before which message?", theme::STRONG), &self.messages),
        };
        heading.push(Line::default());
        let heights = [Constraint::Length(draw::height(heading.len())), Constraint::Min(1)];
        let [top, rest] = Layout::vertical(heights).areas(inside);
        draw::rows(frame, top, heading);
        list.draw(frame, rest);
    }
}
