//! The message being written, with its history and completions.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use pando_base::text;
use pando_protocol::CommandHelp;
use pando_protocol::paste::{self, PasteCost};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;
use ratatui_textarea::{CursorMove, DataCursor, TextArea, WrapMode};

use super::completion::{self, Offer};
use super::pastes::{Message, Pastes};
use crate::draw::{self, Rows, theme};

const MOST_ROWS: usize = 8;
/// How much of a folded text stays in view, where that starts the message.
const LONGEST_START: usize = 200;

pub(crate) struct Composer {
    area: TextArea<'static>,
    pastes: Pastes,
    history: Vec<String>,
    /// How many at its start came from resumed conversations.
    replayed: usize,
    /// While the history is browsed: the place in it, and the draft that was left.
    browsing: Option<(usize, String)>,
    files: Vec<String>,
    custom_commands: Vec<CommandHelp>,
    offers: Vec<Offer>,
    selected: usize,
}

impl Composer {
    pub(crate) fn new() -> Self {
        let mut area = super::text_area();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        Self {
            area,
            pastes: Pastes::default(),
            history: Vec::new(),
            replayed: 0,
            browsing: None,
            files: Vec::new(),
            custom_commands: Vec::new(),
            offers: Vec::new(),
            selected: 0,
        }
    }

    /// As it is shown, with labels for long pastes.
    pub(crate) fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    /// With the pastes themselves.
    pub(crate) fn unfolded(&self) -> String {
        self.pastes.unfold(&self.text()).whole()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    pub(crate) fn set_text(&mut self, text: &str) {
        self.area.clear();
        self.pastes.clear();
        self.insert(text, true);
    }

    pub(crate) fn paste(&mut self, text: &str) {
        // The person must see that the message has become a command.
        self.insert(text, text.trim_start().starts_with(['!', '/']) && self.area.cursor().0 == 0);
    }

    fn insert(&mut self, text: &str, shows_start: bool) {
        let text = super::pasted(text);
        self.offers.clear();
        if !paste::is_long(&text) {
            self.area.insert_str(text);
            return;
        }
        let first_line = text.split_inclusive('\n').next().filter(|_| shows_start).unwrap_or_default();
        let (start, rest) = text.split_at(text::head(first_line, LONGEST_START).len());
        self.area.insert_str(format!("{start}{}", self.pastes.add(rest)));
    }

    /// The label and text of each new paste, whose cost is to be given to [`Self::set_paste_cost`].
    pub(crate) fn take_unweighed_pastes(&mut self) -> Vec<(String, String)> {
        self.pastes.take_unweighed()
    }

    pub(crate) fn set_paste_cost(&mut self, label: &str, cost: PasteCost) {
        self.pastes.set_cost(label, cost);
    }

    /// Switches the pastes between whole and shortened. False if none can be shortened.
    pub(crate) fn flip_pastes(&mut self) -> bool {
        self.pastes.flip(&self.text())
    }

    /// `window` is the context window's size.
    pub(crate) fn paste_costs(&self, window: usize, width: usize) -> Rows {
        self.pastes.rows(&self.text(), window, width)
    }

    /// Oldest first.
    pub(crate) fn set_history(&mut self, history: Vec<String>) {
        self.history = history;
        self.replayed = 0;
        self.browsing = None;
    }

    /// For a prompt of a resumed conversation, which must not move ahead of what was typed since.
    pub(crate) fn remember_if_new(&mut self, text: &str) {
        if self.history.iter().all(|earlier| earlier != text) {
            self.history.insert(self.replayed.min(self.history.len()), text.to_owned());
            self.replayed += 1;
        }
    }

    pub(crate) fn remember(&mut self, text: &str) {
        if self.browsing.is_none() {
            self.history.retain(|earlier| earlier != text);
            self.history.push(text.to_owned());
        }
    }

    pub(crate) fn set_files(&mut self, files: Vec<String>) {
        self.files = files;
        self.offer();
    }

    pub(crate) fn set_custom_commands(&mut self, commands: Vec<CommandHelp>) {
        self.custom_commands = commands;
        self.offer();
    }

    /// Closes the completions. False if there were none.
    pub(crate) fn dismiss(&mut self) -> bool {
        !std::mem::take(&mut self.offers).is_empty()
    }

    /// Gives the message if the key sends it.
    pub(crate) fn key(&mut self, key: KeyEvent) -> Option<Message> {
        let offers = self.offers.len();
        match (key.modifiers, key.code) {
            (KeyModifiers::NONE, KeyCode::Up) if offers > 0 => self.selected = (self.selected + offers - 1) % offers,
            (KeyModifiers::NONE, KeyCode::Down) if offers > 0 => self.selected = (self.selected + 1) % offers,
            (KeyModifiers::NONE, KeyCode::Tab | KeyCode::Enter) if offers > 0 => {
                let is_whole = self.complete();
                return (is_whole && key.code == KeyCode::Enter).then(|| self.send()).flatten();
            }
            (KeyModifiers::NONE, KeyCode::Enter) if self.word().ends_with('\\') => {
                self.area.delete_char();
                self.area.insert_newline();
            }
            (KeyModifiers::NONE, KeyCode::Enter) => return self.send(),
            (_, KeyCode::Enter) | (KeyModifiers::CONTROL, KeyCode::Char('j')) => self.paste("\n"),
            (_, KeyCode::Backspace) if let Some(label) = self.pastes.label_ending(&self.before_cursor()) => {
                let length = label.chars().count();
                (0..length).for_each(|_| self.area.move_cursor(CursorMove::Back));
                self.area.delete_str(length);
            }
            (KeyModifiers::NONE, KeyCode::Up | KeyCode::Down) => {
                let before = self.area.cursor();
                self.area.input(key);
                if self.area.cursor() == before {
                    self.browse(key.code == KeyCode::Up);
                }
            }
            _ => {
                super::edit(&mut self.area, key);
                self.offer();
            }
        }
        None
    }

    fn send(&mut self) -> Option<Message> {
        let message = self.pastes.unfold(&self.text());
        let text = Some(message.whole()).filter(|text| !text.is_empty())?;
        self.browsing = None;
        self.remember(&text);
        self.set_text("");
        Some(message)
    }

    fn browse(&mut self, is_earlier: bool) {
        let (at, draft) = self.browsing.take().unwrap_or_else(|| (self.history.len(), self.unfolded()));
        let at = if is_earlier { at.saturating_sub(1) } else { at + 1 };
        self.set_text(&self.history.get(at).unwrap_or(&draft).clone());
        self.browsing = (at < self.history.len()).then_some((at, draft));
    }

    /// Of the cursor's line.
    fn before_cursor(&self) -> String {
        let DataCursor(row, column) = self.area.cursor();
        self.area.lines()[row].chars().take(column).collect()
    }

    /// The word that ends at the cursor.
    fn word(&self) -> String {
        self.before_cursor().rsplit(char::is_whitespace).next().unwrap_or_default().to_owned()
    }

    fn offer(&mut self) {
        let word = self.word();
        self.selected = 0;
        self.offers = match word.strip_prefix('@') {
            Some(words) => completion::files(&self.files, words),
            None if word.starts_with('/') && self.area.lines() == [word.as_str()] => {
                completion::commands(&self.custom_commands, &word)
            }
            None => Vec::new(),
        };
    }

    /// True if that makes a whole command.
    fn complete(&mut self) -> bool {
        let offer = self.offers.swap_remove(self.selected);
        for _ in self.word().chars() {
            self.area.delete_char();
        }
        self.paste(&format!("{} ", offer.word));
        offer.is_whole
    }

    pub(crate) fn offers(&self, width: usize) -> Rows {
        let shown = self.offers.iter().enumerate().skip((self.selected + 1).saturating_sub(MOST_ROWS)).take(MOST_ROWS);
        shown.map(|(at, offer)| draw::choice(&offer.label, &offer.help, at == self.selected, width)).collect()
    }

    /// With its border.
    pub(crate) fn height(&self, width: usize) -> u16 {
        // The cursor takes a column after the text.
        let rows = |line: &String| draw::paragraph(&format!("{line}_"), theme::PLAIN, width, "".into()).len();
        draw::height(self.area.lines().iter().take(MOST_ROWS).map(rows).sum::<usize>().min(MOST_ROWS) + 2)
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame, area: Rect, placeholder: &str, is_enabled: bool) {
        let is_command = self.area.lines()[0].starts_with('!');
        let inside =
            draw::panel(frame, area, if is_command { Span::styled("Shell", theme::NOTICE) } else { "".into() }, "");
        self.area.set_placeholder_text(placeholder);
        self.area.set_cursor_style(if is_enabled { theme::PLAIN.reversed() } else { theme::PLAIN });
        if !inside.is_empty() {
            // The widget keeps its scroll offset when it grows, which would hide rows that now fit.
            if self.area.scroll_offset().0 > 0 && self.area.screen_cursor().row < inside.height.into() {
                let DataCursor(row, column) = self.area.cursor();
                self.area.scroll((-i16::MAX, 0));
                self.area.move_cursor(CursorMove::Jump(row as u16, column as u16));
            }
            frame.render_widget(&self.area, inside);
        }
    }
}
