//! The sending half of a session.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pando_base::{Error, Result};
use pando_shell::Sandbox;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::slash::{self, Input};
use super::{Attachment, Command, Conversation, Event, Link, Mark, Mode, Outcome};
use crate::goal::{Goal, Status};
use crate::provider::Model;
use crate::{Host, read};

/// What the conversation's thread does, one after the other.
pub(super) enum Work {
    Do(Command, CancellationToken),
    Reach(Mark),
    Switch(Arc<Host>, Arc<dyn Model>, Sandbox),
    End,
}

#[derive(Clone)]
pub struct Remote {
    id: String,
    attended: bool,
    data_folder: PathBuf,
    link: Arc<Link>,
    work: mpsc::UnboundedSender<Work>,
    marks: Arc<AtomicU64>,
}

impl Remote {
    pub(super) fn new(conversation: &Conversation, work: mpsc::UnboundedSender<Work>) -> Self {
        Self {
            id: conversation.id.clone(),
            attended: conversation.options.attended,
            data_folder: conversation.host.config.data_folder.clone(),
            link: conversation.link.clone(),
            work,
            marks: Arc::default(),
        }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn mode(&self) -> Mode {
        *self.link.mode.lock()
    }

    /// The conversation's latest goal, running or not.
    pub fn goal(&self) -> Option<Goal> {
        self.link.goal.lock().clone()
    }

    pub fn send(&self, command: Command) {
        match command {
            Command::Interrupt => std::mem::take(&mut *self.link.stop.lock()).cancel(),
            Command::SetMode(mode) => *self.link.mode.lock() = mode,
            Command::Answer { question, decision } => {
                drop(self.link.questions.lock().open.remove(&question).map(|asker| asker.send(decision)))
            }
            Command::Submit(text) => _ = self.take(text, Vec::new()),
            command => self.start(command),
        }
    }

    /// Sends `Command::Submit`, with what goes with it if it is a prompt or a goal. The mark is reached once all that comes of it has been told.
    pub fn submit(&self, text: String, attached: Vec<Attachment>) -> Mark {
        if !self.take(text, attached) {
            return self.mark();
        }
        let mark = self.new_mark();
        self.link.emit(Event::Reached(mark, Outcome::Done(String::new())));
        mark
    }

    /// A mark that is reached once the past has been replayed, and all work so far has ended.
    pub fn mark(&self) -> Mark {
        let mark = self.new_mark();
        self.queue(Work::Reach(mark));
        mark
    }

    /// Goes on with another config or model once the work so far has ended. Jobs and edits are kept.
    pub fn switch(&self, host: Arc<Host>, model: Arc<dyn Model>) -> Result<()> {
        if host.config.data_folder != self.data_folder {
            return Err(Error::invalid("the config names another data folder now; start pando again"));
        }
        read::check_default_mode(&host)?;
        let sandbox = host.config.start_sandbox()?;
        self.queue(Work::Switch(host, model, sandbox));
        Ok(())
    }

    /// Stops any work, and ends the conversation. Its last events are still to come.
    pub fn end(&self) {
        self.send(Command::Interrupt);
        self.queue(Work::End);
    }

    /// Handles what must not wait for the running work, and queues the rest. True if it is answered in full.
    fn take(&self, text: String, attached: Vec<Attachment>) -> bool {
        // Held until the answer is sent, or a goal that ends meanwhile would be told last as running.
        let latest = self.link.goal.lock();
        let running = latest.as_ref().filter(|goal| goal.status == Status::Running);
        let answer = match (slash::parse(&text, self.attended), running) {
            (Input::GoalCancel, Some(_)) => {
                self.send(Command::Interrupt);
                return false;
            }
            (Input::GoalStatus, Some(goal)) => Event::Goal(goal.clone().into()),
            (_, Some(_)) => Event::Info("A goal is running; /goal-cancel ends it.".to_owned()),
            (Input::Open(screen), _) if self.attended => Event::Open(screen),
            (Input::Prompt(prompt), _) if attached.is_empty() && self.joins_turn(prompt) => return false,
            _ => {
                attached.into_iter().for_each(|attachment| self.start(Command::Attach(attachment)));
                self.start(Command::Submit(text));
                return false;
            }
        };
        self.link.events.send(answer).is_ok()
    }

    fn joins_turn(&self, prompt: &str) -> bool {
        self.link.inbox.lock().as_mut().map(|inbox| inbox.push(prompt.to_owned())).is_some()
    }

    fn start(&self, command: Command) {
        let stop = self.link.stop.lock().clone();
        self.queue(Work::Do(command, stop));
    }

    fn queue(&self, work: Work) {
        // A conversation that has ended says so by the end of its events.
        let _ = self.work.send(work);
    }

    fn new_mark(&self) -> Mark {
        Mark(self.marks.fetch_add(1, Ordering::Relaxed))
    }
}
