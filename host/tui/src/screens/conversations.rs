//! Choosing a conversation to resume, or to delete.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use jiff::Timestamp;
use pando_base::text;
use pando_protocol::{Past, Screen};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Span;

use super::Action;
use super::list::List;
use crate::draw::{self, theme};
use crate::input::LineInput;

const KEYS: &str = "enter resumes · tab other list · ctrl+d deletes · esc closes";

pub(crate) struct Conversations {
    pub(super) list: List,
    pub(super) error: String,
    input: LineInput,
    /// Each with what is shown beside its title.
    found: Vec<(Past, String)>,
    current: String,
    shows_headless: bool,
    /// The id of the one that the person is being asked about.
    pub(super) deleting: Option<String>,
}

impl Conversations {
    pub(crate) fn new(words: &str) -> Self {
        Self {
            list: List::default(),
            error: String::new(),
            input: LineInput::new(words, "Search names, prompts and replies"),
            found: Vec::new(),
            current: String::new(),
            shows_headless: false,
            deleting: None,
        }
    }

    pub(crate) fn show_found(&mut self, found: Vec<Past>, current: &str, now: Timestamp) {
        let age = |past: &Past| match now.duration_since(past.used_at).as_mins() {
            _ if past.id == current => "this one".to_owned(),
            ..1 => "just now".to_owned(),
            minutes @ ..60 => format!("{minutes} min ago"),
            minutes @ ..2880 => format!("{} h ago", minutes / 60),
            minutes => format!("{} days ago", minutes / 1440),
        };
        self.found = found.into_iter().map(|past| (past.clone(), age(&past))).collect();
        self.current = current.to_owned();
        self.fill_list();
    }

    fn of_kind(&self, is_headless: bool) -> impl Iterator<Item = &(Past, String)> {
        self.found.iter().filter(move |(past, _)| past.is_headless == is_headless)
    }

    fn fill_list(&mut self) {
        self.list = List::new(self.of_kind(self.shows_headless).map(|(past, age)| (past.title.clone(), age.clone())));
    }

    fn selected_id(&self) -> Option<String> {
        self.of_kind(self.shows_headless).nth(self.list.selected).map(|(past, _)| past.id.clone())
    }

    fn search(&self) -> Action {
        Action::Open(Screen::Sessions(self.input.text()))
    }

    pub(super) fn paste(&mut self, text: &str) -> Option<Action> {
        self.deleting = None;
        self.input.paste(text);
        Some(self.search())
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Option<Action> {
        self.error.clear();
        if let Some(id) = self.deleting.take() {
            return matches!(key.code, KeyCode::Char('y' | 'Y'))
                .then(|| Action::Delete { id, words: self.input.text() });
        }
        match (key.modifiers, key.code) {
            (_, KeyCode::Enter) => return self.selected_id().map(Action::Resume),
            (_, KeyCode::Tab | KeyCode::BackTab) => {
                self.shows_headless ^= true;
                self.fill_list();
            }
            (KeyModifiers::CONTROL, KeyCode::Char('d')) => match self.selected_id() {
                Some(id) if id == self.current => self.error = "This one is open; leave it with /new first.".to_owned(),
                id => self.deleting = id,
            },
            _ if self.list.key(key) => {}
            _ => {
                self.input.key(key);
                return Some(self.search());
            }
        }
        None
    }

    pub(super) fn draw(&self, frame: &mut Frame, area: Rect) {
        let inside = draw::panel(frame, area, Span::styled("Resume", theme::ACCENT), KEYS);
        let width = inside.width.into();
        let doomed = self.found.iter().find(|(past, _)| Some(&past.id) == self.deleting.as_ref());
        let question = doomed.map(|(past, _)| {
            format!("Delete \"{}\" for good? y deletes it, and any other key keeps it.", text::brief(&past.title, 60))
        });
        let notice = draw::paragraph(question.as_ref().unwrap_or(&self.error), theme::BAD, width, "".into());
        let heights = [2, 2]
            .map(Constraint::Length)
            .into_iter()
            .chain([Constraint::Min(1), Constraint::Length(draw::height(notice.len()))]);
        let [input, tabs, list, footer] = Layout::vertical(heights).areas(inside);
        let tab = |name: &str, is_headless: bool| {
            let words = format!("{name} ({})", self.of_kind(is_headless).count());
            match is_headless == self.shows_headless {
                true => Span::styled(format!("[{words}] "), theme::ACCENT.bold()),
                false => Span::styled(format!(" {words}  "), theme::FAINT),
            }
        };
        self.input.draw(frame, input);
        draw::rows(frame, tabs, [draw::cut(vec![tab("Conversations", false), tab("Headless runs", true)], width)]);
        self.list.draw(frame, list);
        if self.list.rows.is_empty() {
            let none = if self.found.is_empty() {
                "  None found in this folder."
            } else {
                "  None here; tab shows the others."
            };
            draw::rows(frame, list, [Span::styled(none, theme::FAINT).into()]);
        }
        draw::rows(frame, footer, notice);
    }
}
