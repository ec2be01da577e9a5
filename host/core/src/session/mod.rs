//! A conversation behind the Command/Event protocol.
//!
//! It runs on a thread of its own, so a slow plugin or disk never holds up a front end.

mod agents;
mod attachments;
mod calls;
mod conversation;
mod edits;
mod launch;
mod link;
mod past;
mod permission;
mod prompt;
mod protocol;
mod remote;
mod requests;
pub mod slash;
pub mod transcript;
mod turn;
mod upkeep;

use std::sync::Arc;

use pando_base::{Error, Result};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

pub(crate) use self::agents::{Agents, State, Task};
pub(crate) use self::conversation::Conversation;
pub use self::launch::{Launcher, Provider, Wishes};
pub(crate) use self::link::Link;
pub use self::past::{Past, is_stored, search};
pub(crate) use self::permission::forbidden;
pub use self::protocol::*;
pub use self::remote::Remote;
use self::remote::Work;
pub use self::slash::{SLASH_COMMANDS, SlashCommand};
pub(crate) use self::turn::{Limits, Stop};
use crate::provider::Model;
use crate::{Host, goal};

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub resume: Resume,
    /// Every tool call is approved.
    pub yolo: bool,
    /// A person is there, who answers questions and sees commands run.
    pub attended: bool,
}

/// The stored conversation to carry on.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Resume {
    #[default]
    Nothing,
    /// The one that was last used in the working directory.
    Latest,
    /// By its id, or the start of it.
    Id(String),
}

/// Dropping it stops the work and ends the conversation.
pub struct Session {
    remote: Remote,
    events: mpsc::UnboundedReceiver<Event>,
    ended: oneshot::Receiver<()>,
}

impl Session {
    pub fn start(host: Arc<Host>, model: Arc<dyn Model>, options: Options) -> Result<Self> {
        let ((sender, events), (work, queue), (end, ended)) =
            (mpsc::unbounded_channel(), mpsc::unbounded_channel(), oneshot::channel());
        let link = Arc::new(Link::new(sender));
        let conversation = Conversation::open(host.clone(), model, options, link.clone(), Arc::default(), 0)?;
        *conversation.tools.agents.family.approved.lock() = permission::remembered(&host.config);
        let remote = Remote::new(&conversation, work);
        let cannot_start = |cause| Error::system(format!("cannot start the conversation: {cause}"));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(cannot_start)?;
        link.take_up(&host);
        let serve = move || {
            tokio::task::LocalSet::new().block_on(&runtime, serve(conversation, queue));
            runtime.shutdown_background();
            drop(end);
        };
        std::thread::Builder::new().name("session".into()).stack_size(8 << 20).spawn(serve).map_err(cannot_start)?;
        Ok(Self { remote, events, ended })
    }

    /// `None` if the conversation has stopped for good.
    pub async fn next_event(&mut self) -> Option<Event> {
        if self.ended.is_terminated() {
            return self.events.try_recv().ok();
        }
        tokio::select! {
            biased;
            event = self.events.recv() => event,
            _ = &mut self.ended => self.events.try_recv().ok(),
        }
    }

    /// Stops any work, and waits until the conversation's jobs have ended.
    pub async fn close(mut self) {
        self.end();
        while self.next_event().await.is_some() {}
    }

    pub fn remote(&self) -> Remote {
        self.remote.clone()
    }
}

impl std::ops::Deref for Session {
    type Target = Remote;

    fn deref(&self) -> &Remote {
        &self.remote
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.end();
    }
}

async fn serve(mut conversation: Conversation, mut queue: mpsc::UnboundedReceiver<Work>) {
    if conversation.options.attended {
        conversation.replay();
    }
    conversation.report_totals();
    let mut outcome = Outcome::Done(String::new());
    while let Some(work) = queue.recv().await {
        match work {
            Work::Do(Command::Attach(image), _) => conversation.attached.push(image),
            Work::Do(command, stop) => outcome = conversation.carry_out(command, &stop).await,
            Work::Reach(mark) => conversation.link.emit(Event::Reached(mark, outcome.clone())),
            Work::Switch(host, model, sandbox) => conversation.switch(host, model, sandbox).await,
            Work::End => break,
        }
    }
    conversation.end_background().await;
}

impl Conversation {
    async fn carry_out(&mut self, command: Command, stop: &CancellationToken) -> Outcome {
        self.link.emit(Event::Started);
        let outcome = match command {
            Command::Submit(_) if stop.is_cancelled() => Outcome::Interrupted,
            Command::Submit(text) => self.submit(&text, stop).await,
            Command::StartGoal { objective, verify } => goal::start(self, &objective, verify, stop).await,
            Command::ResumeGoal(earlier) => goal::resume(self, &earlier, stop).await,
            Command::Attach(_) | Command::Interrupt | Command::Answer { .. } | Command::SetMode(_) => {
                Outcome::Done(String::new())
            }
        };
        // What it had no use for must not go with a later prompt.
        self.attached.clear();
        if stop.is_cancelled() {
            self.tools.agents.end_all().await;
        }
        self.report_totals();
        self.link.emit(Event::Finished(outcome.clone()));
        outcome
    }
}
