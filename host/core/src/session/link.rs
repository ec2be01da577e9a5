//! What a conversation shares with its `Remote`, which answers some commands while work runs.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{Decision, Event, Mode};
use crate::Host;
use crate::goal::Goal;

pub(crate) struct Link {
    pub(super) events: mpsc::UnboundedSender<Event>,
    /// Cancels all the work that has been sent so far.
    pub(super) stop: Mutex<CancellationToken>,
    pub(super) questions: Arc<Mutex<Questions>>,
    /// The conversation's latest.
    pub(super) goal: Mutex<Option<Goal>>,
    pub(super) mode: Arc<Mutex<Mode>>,
    /// What the person has typed into the ordinary turn that is running, if one is.
    pub(super) inbox: Mutex<Option<Vec<String>>>,
}

#[derive(Default)]
pub(super) struct Questions {
    pub asked: u64,
    pub open: HashMap<u64, oneshot::Sender<Decision>>,
}

impl Link {
    pub(super) fn new(events: mpsc::UnboundedSender<Event>) -> Self {
        Self {
            events,
            stop: Mutex::default(),
            questions: Arc::default(),
            goal: Mutex::default(),
            mode: Arc::default(),
            inbox: Mutex::default(),
        }
    }

    /// The person's mode and answers reach a sub-agent too.
    pub(super) fn for_sub_agent(&self, events: mpsc::UnboundedSender<Event>) -> Arc<Self> {
        Arc::new(Self { questions: self.questions.clone(), mode: self.mode.clone(), ..Self::new(events) })
    }

    /// Starts the host's servers, and turns its warnings into events.
    pub(super) fn take_up(&self, host: &Host) {
        host.servers.iter().for_each(|servers| servers.start());
        let events = self.events.clone();
        host.notices.listen(move |message| drop(events.send(Event::Warning(message.to_owned()))));
    }

    pub(super) fn goal_status(&self) -> Event {
        self.goal
            .lock()
            .clone()
            .map_or_else(|| Event::Info("No goal is running.".to_owned()), |goal| Event::Goal(goal.into()))
    }

    pub(crate) fn emit(&self, event: Event) {
        if let Event::Goal(goal) = &event {
            *self.goal.lock() = Some((**goal).clone());
        }
        // A front end that has gone has also stopped the work.
        let _ = self.events.send(event);
    }
}
