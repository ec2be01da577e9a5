//! All that is on the screen. It does no I/O: what it wants done, it lists as actions.

mod events;
pub(crate) mod goal;
mod keys;
mod layout;
mod permission;
mod status;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use pando_core::config::edit::Field;
use pando_core::goal::Goal;
use pando_core::session::{Command, Mode, Screen, Totals};

use self::permission::Permission;
use crate::input::Composer;
use crate::screens::{Answers, Overlay};
use crate::transcript::{Entry, Transcript};

#[derive(Debug)]
pub(crate) enum Action {
    Send(Command),
    Open(Screen),
    OpenSetUp,
    Resume(String),
    UseModel(String),
    Save(Field, String),
    SetUp(Answers),
    FlipOriginal,
    ListFiles,
    Copy(String),
    OpenEditor,
    Repaint,
    Suspend,
    Bell,
}

/// The screen of one conversation.
pub struct View {
    pub(crate) transcript: Transcript,
    pub(crate) composer: Composer,
    pub(crate) overlay: Option<Overlay>,
    pub(crate) actions: Vec<Action>,
    /// Takes the status bar's place until the next key.
    pub(crate) hint: Option<&'static str>,
    pub(crate) mode: Mode,
    pub(crate) totals: Totals,
    pub(crate) is_yolo: bool,
    pub(crate) goals_approve_all: bool,
    pub(crate) has_colour: bool,
    folder: String,
    permission: Option<Permission>,
    /// The one that is running.
    goal: Option<Box<Goal>>,
    is_goal_folded: bool,
    working_since: Option<Instant>,
    /// Typed during a turn, and not yet in the conversation.
    queued: Vec<String>,
    typed_at: Option<Instant>,
}

impl View {
    /// `folder` is the working directory, as it is shown.
    pub fn new(folder: &str) -> Self {
        let mut view = Self {
            transcript: Transcript::default(),
            composer: Composer::new(),
            overlay: None,
            actions: Vec::new(),
            hint: None,
            mode: Mode::default(),
            totals: Totals::default(),
            is_yolo: false,
            goals_approve_all: false,
            has_colour: true,
            folder: folder.to_owned(),
            permission: None,
            goal: None,
            is_goal_folded: false,
            working_since: None,
            queued: Vec::new(),
            typed_at: None,
        };
        view.clear();
        view
    }

    pub(crate) fn clear(&mut self) {
        self.transcript = Transcript::default();
        self.transcript.push(Entry::Welcome(self.folder.clone()));
    }

    pub(crate) fn is_working(&self) -> bool {
        self.working_since.is_some()
    }

    /// How soon the screen changes by itself, if it does.
    pub(crate) fn next_tick(&self) -> Option<Duration> {
        (self.goal.is_some() || self.is_working() && self.permission.is_none()).then_some(status::TICK)
    }

    /// Shows an error where the person is looking.
    pub(crate) fn complain(&mut self, message: String) {
        match self.overlay.as_mut().and_then(Overlay::error) {
            Some(error) => *error = message,
            None => self.transcript.push(Entry::Error(message)),
        }
    }
}
