//! A conversation behind the Command/Event protocol.
//!
//! It runs on a thread of its own, so a slow plugin or disk never holds up a front end.

mod calls;
mod conversation;
mod permission;
mod prompt;
mod protocol;
mod slash;
mod turn;
mod upkeep;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

pub(crate) use self::conversation::Conversation;
pub use self::protocol::{Command, Decision, Event, Outcome};
use self::slash::Input;
pub(crate) use self::turn::{Limits, Stop};
use crate::goal::{self, Goal, Status};
use crate::provider::Model;
use crate::{Error, Host, Result, locked};

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub resume: Resume,
    /// Every tool call is approved.
    pub yolo: bool,
    /// Someone answers `Event::Permission`.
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

pub struct Session {
    id: String,
    link: Arc<Link>,
    work: mpsc::UnboundedSender<(Command, CancellationToken)>,
    events: mpsc::UnboundedReceiver<Event>,
    ended: oneshot::Receiver<()>,
}

/// What a conversation shares with its handle, which answers some commands while work runs.
pub(crate) struct Link {
    events: mpsc::UnboundedSender<Event>,
    /// Cancels all the work that has been sent so far.
    stop: Mutex<CancellationToken>,
    questions: Mutex<HashMap<u64, oneshot::Sender<Decision>>>,
    goal: Mutex<Option<Goal>>,
}

impl Link {
    pub(crate) fn emit(&self, event: Event) {
        if let Event::Goal(goal) = &event {
            *locked(&self.goal) = Some((**goal).clone());
        }
        // A front end that has gone has also stopped the work.
        let _ = self.events.send(event);
    }
}

impl Session {
    pub fn start(host: Arc<Host>, model: Arc<dyn Model>, options: Options) -> Result<Self> {
        let ((sender, events), (work, queue), (end, ended)) =
            (mpsc::unbounded_channel(), mpsc::unbounded_channel(), oneshot::channel());
        let link = Arc::new(Link {
            events: sender,
            stop: Mutex::default(),
            questions: Mutex::default(),
            goal: Mutex::default(),
        });
        let conversation = Conversation::open(host.clone(), model, options, link.clone())?;
        let (id, listener) = (conversation.id.clone(), link.clone());
        let cannot_start = |cause| Error::new(format!("cannot start the conversation: {cause}"));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(cannot_start)?;
        host.notices.listen(move |message| listener.emit(Event::Warning(message.to_owned())));
        let serve = move || {
            runtime.block_on(serve(conversation, queue));
            runtime.shutdown_background();
            drop(end);
        };
        std::thread::Builder::new().name("session".into()).stack_size(8 << 20).spawn(serve).map_err(cannot_start)?;
        Ok(Self { id, link, work, events, ended })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn send(&self, command: Command) {
        let is_in_goal = locked(&self.link.goal).as_ref().is_some_and(|goal| goal.status == Status::Running);
        match command {
            Command::Interrupt => self.interrupt(),
            Command::Answer { question, decision } => {
                drop(locked(&self.link.questions).remove(&question).map(|asker| asker.send(decision)))
            }
            Command::Submit(text) if is_in_goal => match slash::parse(&text) {
                Input::GoalCancel => self.interrupt(),
                Input::GoalStatus => {
                    drop(locked(&self.link.goal).clone().map(|goal| self.link.events.send(Event::Goal(goal.into()))))
                }
                _ => self.link.emit(Event::Info("A goal is running; /goal-cancel ends it.".to_owned())),
            },
            work => drop(self.work.send((work, locked(&self.link.stop).clone()))),
        }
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
        self.interrupt();
        self.work = mpsc::unbounded_channel().0;
        while self.next_event().await.is_some() {}
    }

    fn interrupt(&self) {
        std::mem::take(&mut *locked(&self.link.stop)).cancel();
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.interrupt();
    }
}

async fn serve(mut conversation: Conversation, mut queue: mpsc::UnboundedReceiver<(Command, CancellationToken)>) {
    while let Some((command, stop)) = queue.recv().await {
        let outcome = match command {
            Command::Submit(text) => submit(&mut conversation, &text, &stop).await,
            Command::StartGoal { objective, verify } => goal::start(&mut conversation, &objective, verify, &stop).await,
            Command::ResumeGoal(earlier) => goal::resume(&mut conversation, &earlier, &stop).await,
            Command::Interrupt | Command::Answer { .. } => continue,
        };
        conversation.link.emit(Event::Finished(outcome));
    }
    conversation.tools.jobs.lock().await.kill_all().await;
}

async fn submit(conversation: &mut Conversation, text: &str, stop: &CancellationToken) -> Outcome {
    let ended = match slash::parse(text) {
        Input::Prompt(prompt) => conversation.turn(prompt, true, &Limits::default(), stop).await,
        Input::Goal(objective) => return goal::start(conversation, objective, None, stop).await,
        Input::Compact => conversation.compact(0, stop).await.map(|_| String::new()),
        Input::Wrong(advice) => return Outcome::Failed(advice),
        Input::GoalStatus | Input::GoalCancel => {
            let last = locked(&conversation.link.goal).clone();
            conversation.link.emit(
                last.map_or_else(|| Event::Info("No goal is running.".to_owned()), |goal| Event::Goal(goal.into())),
            );
            Ok(String::new())
        }
    };
    match ended {
        Ok(reply) => Outcome::Done(reply),
        Err(Stop::Cancelled) => Outcome::Interrupted,
        Err(stop) => Outcome::Failed(stop.to_string()),
    }
}
