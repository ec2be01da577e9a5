//! The screens that cover the chat.

mod action;
mod conversations;
mod gain;
mod help;
mod list;
mod pager;
mod picker;
mod rewind;
mod set_up;
mod settings;

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::Rect;

pub(crate) use self::action::Action;
pub(crate) use self::conversations::Conversations;
pub(crate) use self::pager::Pager;
pub(crate) use self::picker::Picker;
pub(crate) use self::rewind::RewindPicker;
pub(crate) use self::set_up::{Answers, SetUp};
pub(crate) use self::settings::Settings;

pub(crate) enum Overlay {
    Pager(Pager),
    Picker(Picker),
    Rewind(RewindPicker),
    Conversations(Conversations),
    Settings(Settings),
    SetUp(SetUp),
}

impl Overlay {
    pub(crate) fn key(&mut self, key: KeyEvent) -> Option<Action> {
        match self {
            Self::Pager(pager) => pager.key(key),
            Self::Picker(picker) => return picker.key(key),
            Self::Rewind(picker) => return picker.key(key),
            Self::Conversations(conversations) => return conversations.key(key),
            Self::Settings(settings) => return settings.key(key),
            Self::SetUp(set_up) => return set_up.key(key),
        }
        None
    }

    pub(crate) fn paste(&mut self, text: &str) -> Option<Action> {
        match self {
            Self::Picker(picker) => picker.paste(text),
            Self::Conversations(conversations) => return conversations.paste(text),
            Self::Settings(Settings { input: Some(input), .. }) | Self::SetUp(SetUp { input: Some(input), .. }) => {
                input.paste(text)
            }
            _ => {}
        }
        None
    }

    pub(crate) fn scroll(&mut self, by: isize) {
        match self {
            Self::Pager(pager) => pager.scroll(by),
            Self::Rewind(picker) => picker.list().step(by.signum()),
            Self::Picker(Picker { list, .. })
            | Self::Conversations(Conversations { list, .. })
            | Self::Settings(Settings { list, input: None, .. })
            | Self::SetUp(SetUp { list, input: None, .. }) => list.step(by.signum()),
            _ => {}
        }
    }

    /// Leaves the field that is being filled in. False if there is none.
    pub(crate) fn go_back(&mut self) -> bool {
        if let Some(error) = self.error() {
            error.clear();
        }
        match self {
            Self::Settings(Settings { input, .. }) | Self::SetUp(SetUp { input, .. }) => input.take().is_some(),
            Self::Rewind(picker) => picker.go_back(),
            Self::Conversations(Conversations { deleting, .. }) => deleting.take().is_some(),
            _ => false,
        }
    }

    /// Where it shows an error, if it can.
    pub(crate) fn error(&mut self) -> Option<&mut String> {
        match self {
            Self::Pager(_) | Self::Rewind(_) => None,
            Self::Picker(Picker { error, .. })
            | Self::Conversations(Conversations { error, .. })
            | Self::Settings(Settings { error, .. })
            | Self::SetUp(SetUp { error, .. }) => Some(error),
        }
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame, area: Rect) {
        match self {
            Self::Pager(pager) => pager.draw(frame, area),
            Self::Picker(picker) => picker.draw(frame, area),
            Self::Rewind(picker) => picker.draw(frame, area),
            Self::Conversations(conversations) => conversations.draw(frame, area),
            Self::Settings(settings) => settings.draw(frame, area),
            Self::SetUp(set_up) => set_up.draw(frame, area),
        }
    }
}
