//! Leads the person through setting up a model: a provider, its address, a key and a model.

use crossterm::event::{KeyCode, KeyEvent};
use pando_protocol::Provider;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use super::list::List;
use crate::draw::{self, theme};
use crate::input::LineInput;
use crate::screens::Action;

#[derive(Debug, Clone, Default)]
pub(crate) struct Answers {
    pub provider: String,
    pub base_url: String,
    pub key: String,
    /// With its provider.
    pub model: String,
}

#[derive(Clone, Copy)]
enum Step {
    BaseUrl,
    Key,
    Model,
}

pub(crate) struct SetUp {
    pub(super) list: List,
    /// `None` while the provider is being chosen.
    pub(super) input: Option<LineInput>,
    pub(super) error: String,
    providers: Vec<Provider>,
    step: Step,
    answers: Answers,
}

impl SetUp {
    pub(crate) fn new(providers: Vec<Provider>) -> Self {
        let row = |provider: &Provider| {
            let needs = match (provider.needs_base_url, provider.needs_key) {
                (true, _) => "asks for an address",
                (false, true) => "asks for an API key",
                (false, false) => "needs no API key",
            };
            (provider.name.clone(), needs.to_owned())
        };
        let list = List::new(providers.iter().map(row));
        Self { list, input: None, error: String::new(), providers, step: Step::BaseUrl, answers: Answers::default() }
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Option<Action> {
        self.error.clear();
        match (&mut self.input, key.code) {
            (_, KeyCode::Enter) => return self.advance(),
            (Some(input), _) => input.key(key),
            (None, _) => _ = self.list.key(key),
        }
        None
    }

    fn advance(&mut self) -> Option<Action> {
        let provider = self.providers.get(self.list.selected)?.clone();
        let after_address = if provider.needs_key || provider.needs_base_url { Step::Key } else { Step::Model };
        match (self.input.as_ref().map(LineInput::text), self.step) {
            (None, _) => {
                self.answers = Answers { provider: provider.name.clone(), ..Answers::default() };
                self.ask(if provider.needs_base_url { Step::BaseUrl } else { after_address }, &provider);
            }
            (Some(url), Step::BaseUrl) if url.starts_with("http://") || url.starts_with("https://") => {
                self.answers.base_url = url;
                self.ask(after_address, &provider);
            }
            (_, Step::BaseUrl) => self.error = "An address starts with https:// or http://".into(),
            (Some(key), Step::Key) if key.is_empty() && provider.needs_key => {
                self.error = "This provider needs a key".into()
            }
            (Some(key), Step::Key) => {
                self.answers.key = key;
                self.ask(Step::Model, &provider);
            }
            (Some(id), Step::Model) if id.is_empty() => self.error = "Type a model's id".into(),
            (Some(id), Step::Model) => {
                let prefix = format!("{}.", provider.name);
                self.answers.model = format!("{prefix}{}", id.strip_prefix(&prefix).unwrap_or(&id));
                return Some(Action::SetUp(self.answers.clone()));
            }
        }
        None
    }

    fn ask(&mut self, step: Step, provider: &Provider) {
        self.step = step;
        self.input = Some(match step {
            Step::BaseUrl => LineInput::new("", "https://HOST/v1"),
            Step::Key if provider.needs_key => LineInput::new("", "Paste it here").masked(),
            Step::Key => LineInput::new("", "Leave empty if it needs none").masked(),
            Step::Model => LineInput::new(provider.default_model.as_deref().unwrap_or_default(), "The model's id"),
        });
    }

    fn question(&self) -> (String, String) {
        let Some(Provider { name, instead_of_key, .. }) =
            self.providers.get(self.list.selected).filter(|_| self.input.is_some())
        else {
            return (
                "Which provider serves your model?".into(),
                "To see Pando work without one, run: pando demo".into(),
            );
        };
        let instead = instead_of_key.as_ref().map(|way| format!(" Or quit, and {way}.")).unwrap_or_default();
        match self.step {
            Step::BaseUrl => (format!("What is the address of {name}?"), "The base URL of its API.".into()),
            Step::Key => {
                (format!("What is your API key for {name}?"), format!("It is saved in your own config file.{instead}"))
            }
            Step::Model => (format!("Which model of {name}?"), "/model changes it later.".into()),
        }
    }

    pub(super) fn draw(&self, frame: &mut Frame, area: Rect) {
        let hint = if self.input.is_some() {
            "enter goes on · esc starts over"
        } else {
            "↑↓ select · enter goes on · esc closes"
        };
        let inside = draw::panel(frame, area, Span::styled("Set up a model", theme::GOOD), hint);
        let ((question, note), width) = (self.question(), inside.width.into());
        let mut heading = vec![Line::default(), Line::styled(question, theme::STRONG)];
        heading.extend(draw::paragraph(&note, theme::FAINT, width, "".into()));
        let answer = if self.input.is_some() { 2 } else { draw::height(self.list.rows.len()) };
        let heights = [draw::height(heading.len() + 1).into(), Constraint::Max(answer), Constraint::Fill(1)];
        let [top, answer, footer] = Layout::vertical(heights).areas(inside);
        draw::rows(frame, top, heading);
        match &self.input {
            Some(input) => input.draw(frame, answer),
            None => self.list.draw(frame, answer),
        }
        draw::rows(frame, footer, draw::paragraph(&self.error, theme::BAD, width, "".into()));
    }
}
