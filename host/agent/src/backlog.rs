//! The commands that the agent has been sent and has not finished, so that a front end can show those that wait.

use std::collections::VecDeque;

use pando_protocol::{Command, Event};
use pando_session::Link;
use parking_lot::Mutex;

/// The first is being carried out. Each has its text, if the person typed it.
#[derive(Default)]
pub(crate) struct Backlog(Mutex<VecDeque<Option<String>>>);

impl Backlog {
    pub(crate) fn add(&self, command: &Command, link: &Link) {
        match command {
            Command::Attach(_) => {}
            Command::Submit(text) => self.change(link, |commands| commands.push_back(Some(text.clone()))),
            _ => self.change(link, |commands| commands.push_back(None)),
        }
    }

    pub(crate) fn finish_first(&self, link: &Link) {
        self.change(link, |commands| drop(commands.pop_front()));
    }

    fn change(&self, link: &Link, change: impl FnOnce(&mut VecDeque<Option<String>>)) {
        let mut commands = self.0.lock();
        let had_waiting = commands.len() > 1;
        change(&mut commands);
        if had_waiting || commands.len() > 1 {
            link.emit(Event::Queued(commands.iter().skip(1).flatten().cloned().collect()));
        }
    }
}
