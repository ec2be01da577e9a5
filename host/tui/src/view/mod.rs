//! All that is on the screen. It does no I/O: what it wants done, it lists as actions.

mod events;
mod keys;
mod layout;
mod permission;
mod repeats;
mod status;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use pando_protocol::Mode;
use pando_protocol::transcript::{Entry, Transcript};

use self::permission::Permission;
use crate::input::Composer;
use crate::screens::{Action, Overlay};
use crate::scrollback::Scrollback;

/// The screen of one conversation.
pub struct View {
    pub(crate) state: Transcript,
    pub(crate) scrollback: Scrollback,
    pub(crate) composer: Composer,
    pub(crate) overlay: Option<Overlay>,
    pub(crate) actions: Vec<Action>,
    /// Takes the status bar's place until the next key.
    pub(crate) hint: Option<&'static str>,
    pub(crate) mode: Mode,
    pub(crate) is_yolo: bool,
    pub(crate) has_colour: bool,
    /// For the oldest question.
    permission: Option<Permission>,
    is_goal_folded: bool,
    typed_at: Option<Instant>,
    escaped_at: Option<Instant>,
    repeats: repeats::Repeats,
}

impl View {
    /// `folder` is the working directory, as it is shown.
    pub fn new(folder: &str) -> Self {
        Self {
            state: Transcript::default(),
            scrollback: Scrollback::new(folder),
            composer: Composer::new(),
            overlay: None,
            actions: Vec::new(),
            hint: None,
            mode: Mode::default(),
            is_yolo: false,
            has_colour: true,
            permission: None,
            is_goal_folded: false,
            typed_at: None,
            escaped_at: None,
            repeats: Default::default(),
        }
    }

    pub(crate) fn clear(&mut self) {
        (self.state, self.permission) = (Transcript::default(), None);
        self.scrollback.clear();
    }

    pub(crate) fn is_working(&self) -> bool {
        self.state.working_since.is_some()
    }

    /// How soon the screen changes by itself, if it does.
    pub(crate) fn next_tick(&self) -> Option<Duration> {
        (self.state.goal.is_some() || self.is_working() && self.permission.is_none()).then_some(status::TICK)
    }

    /// Shows an error where the person is looking.
    pub(crate) fn complain(&mut self, message: String) {
        match self.overlay.as_mut().and_then(Overlay::error) {
            Some(error) => *error = message,
            None => self.state.push(Entry::Error(message)),
        }
    }
}
