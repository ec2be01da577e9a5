//! The line between a conversation and its front end. Either side may use it while work runs.

use std::collections::HashMap;
use std::sync::Arc;

use pando_protocol::{Decision, Event, Mode, Question};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

pub struct Link {
    events: mpsc::UnboundedSender<Event>,
    questions: Arc<Mutex<Questions>>,
    mode: Arc<Mutex<Mode>>,
    /// What the person has typed into the turn that is running, if that turn takes such messages.
    inbox: Mutex<Option<Vec<String>>>,
    activity: Mutex<Option<String>>,
    streamed: Mutex<Streamed>,
}

/// What the front end has been sent of the reply that is being written.
#[derive(Default)]
pub(crate) struct Streamed {
    pub reasoning: String,
    pub text: String,
}

#[derive(Default)]
struct Questions {
    asked: u64,
    open: HashMap<u64, oneshot::Sender<Decision>>,
}

impl Link {
    pub fn new(events: mpsc::UnboundedSender<Event>) -> Self {
        Self {
            events,
            questions: Arc::default(),
            mode: Arc::default(),
            inbox: Mutex::default(),
            activity: Mutex::default(),
            streamed: Mutex::default(),
        }
    }

    /// The person's mode and answers reach a sub-agent too.
    pub(crate) fn for_sub_agent(&self, events: mpsc::UnboundedSender<Event>) -> Self {
        Self { questions: self.questions.clone(), mode: self.mode.clone(), ..Self::new(events) }
    }

    /// The call that is running, or what the conversation waits for, going by its events.
    pub fn activity(&self) -> Option<String> {
        self.activity.lock().clone()
    }

    pub fn set_activity(&self, activity: Option<String>) {
        *self.activity.lock() = activity;
    }

    pub fn emit(&self, event: Event) {
        match &event {
            Event::ToolStarted { tool, title, .. } => *self.activity.lock() = Some(format!("{tool} {title}")),
            Event::Reasoning(piece) => self.streamed.lock().reasoning.push_str(piece),
            Event::Text(piece) => self.streamed.lock().text.push_str(piece),
            Event::Retrying { reason, wait } => {
                self.take_streamed();
                *self.activity.lock() = Some(pando_protocol::retry_notice(reason, *wait))
            }
            Event::ToolFinished(_) | Event::Replied { .. } | Event::Finished(_) => *self.activity.lock() = None,
            _ => {}
        }
        // A front end that has gone has also stopped the work.
        let _ = self.events.send(event);
    }

    /// Sends an event of the conversation's past, which says nothing of what it does now.
    pub fn replay(&self, event: Event) {
        let _ = self.events.send(event);
    }

    pub(crate) fn take_streamed(&self) -> Streamed {
        std::mem::take(&mut self.streamed.lock())
    }

    pub fn mode(&self) -> Mode {
        *self.mode.lock()
    }

    pub fn set_mode(&self, mode: Mode) {
        *self.mode.lock() = mode;
    }

    /// Gives the question an id and puts it to the person. A stop counts as a refusal.
    pub(crate) async fn ask(&self, question: Question, stop: &CancellationToken) -> Decision {
        let (sender, answer) = oneshot::channel();
        let id = {
            let questions = &mut *self.questions.lock();
            questions.asked += 1;
            questions.open.insert(questions.asked, sender);
            questions.asked
        };
        self.emit(Event::Permission(Question { id, ..question }));
        let answer = stop.run_until_cancelled(answer).await.and_then(Result::ok);
        self.questions.lock().open.remove(&id);
        self.emit(Event::Answered(id));
        answer.unwrap_or(Decision::Refuse { reason: None })
    }

    pub fn answer(&self, question: u64, decision: Decision) {
        if let Some(asker) = self.questions.lock().open.remove(&question) {
            // The turn may have been stopped meanwhile.
            let _ = asker.send(decision);
        }
    }

    /// Hands a message to the running turn. False if none takes messages.
    pub fn join_turn(&self, message: &str) -> bool {
        self.inbox.lock().as_mut().map(|inbox| inbox.push(message.to_owned())).is_some()
    }

    pub fn open_inbox(&self) {
        *self.inbox.lock() = Some(Vec::new());
    }

    pub fn is_in_turn(&self) -> bool {
        self.inbox.lock().is_some()
    }

    pub fn has_messages(&self) -> bool {
        self.inbox.lock().as_ref().is_some_and(|inbox| !inbox.is_empty())
    }

    pub(crate) fn take_messages(&self) -> Vec<String> {
        self.inbox.lock().as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Closing the inbox and finding it empty are one step, or a message could fall between them.
    pub fn close_inbox_if_empty(&self) -> bool {
        let mut inbox = self.inbox.lock();
        inbox.take_if(|messages| messages.is_empty());
        inbox.is_none()
    }

    /// Gives the messages that were still in it.
    pub(crate) fn close_inbox(&self) -> Vec<String> {
        self.inbox.lock().take().unwrap_or_default()
    }
}
