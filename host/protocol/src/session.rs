//! A front end's end of a conversation.

use std::any::Any;
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use crate::goal::Goal;
use crate::{Attachment, Command, CommandHelp, Event, Mark, Mode};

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

/// The sending half of a conversation. No call waits for work that is running.
pub trait Controls: Any + Send + Sync {
    fn id(&self) -> &str;

    fn mode(&self) -> Mode;

    /// The conversation's latest goal, running or not.
    fn goal(&self) -> Option<Goal>;

    /// The skills and Markdown commands that can be typed now. Reads their files.
    fn custom_commands(&self) -> Vec<CommandHelp>;

    /// Fails for an `Input::Custom` that is neither one of those nor a path.
    fn check_command(&self, name: &str, arguments: &str) -> pando_base::Result<()>;

    fn send(&self, command: Command);

    /// Sends `Command::Submit`, with what goes with it if it is a prompt or a goal. The mark is reached after the last
    /// event that comes of it.
    fn submit(&self, text: String, attached: Vec<Attachment>) -> Mark;

    /// A mark that is reached once the past has been replayed, and all work so far has ended.
    fn mark(&self) -> Mark;

    /// Stops any work, and ends the conversation. Its last events are still to come.
    fn end(&self);
}

pub type Remote = Arc<dyn Controls>;

/// Dropping it stops the work and ends the conversation.
pub struct Session {
    remote: Remote,
    events: mpsc::UnboundedReceiver<Event>,
    ended: oneshot::Receiver<()>,
}

impl Session {
    /// The conversation drops the other end of `ended` when it has stopped for good.
    pub fn new(remote: Remote, events: mpsc::UnboundedReceiver<Event>, ended: oneshot::Receiver<()>) -> Self {
        Self { remote, events, ended }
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
    type Target = dyn Controls;

    fn deref(&self) -> &dyn Controls {
        &*self.remote
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.end();
    }
}
