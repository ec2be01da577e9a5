//! A conversation behind the Command/Event protocol.
//!
//! It runs on a thread of its own, so a slow plugin or disk never holds up a front end.

mod attachments;
mod calls;
mod conversation;
mod edits;
mod past;
mod permission;
mod prompt;
mod protocol;
mod requests;
mod slash;
mod turn;
mod upkeep;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

pub(crate) use self::conversation::Conversation;
pub use self::past::{Past, search};
pub use self::protocol::*;
use self::slash::Input;
pub use self::slash::{SLASH_COMMANDS, SlashCommand};
pub(crate) use self::turn::{Limits, Stop};
use crate::goal::{self, Goal, Status};
use crate::provider::Model;
use crate::{Error, Host, Result, locked};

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

pub struct Session {
    id: String,
    attended: bool,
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
    mode: Mutex<Mode>,
    /// What the person has typed into the ordinary turn that is running, if one is.
    inbox: Mutex<Option<Vec<String>>>,
}

impl Link {
    fn goal_status(&self) -> Event {
        locked(&self.goal)
            .clone()
            .map_or_else(|| Event::Info("No goal is running.".to_owned()), |goal| Event::Goal(goal.into()))
    }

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
            mode: Mutex::default(),
            inbox: Mutex::default(),
        });
        let conversation = Conversation::open(host.clone(), model, options, link.clone())?;
        let (id, attended, listener) = (conversation.id.clone(), conversation.options.attended, link.clone());
        let cannot_start = |cause| Error::new(format!("cannot start the conversation: {cause}"));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(cannot_start)?;
        host.notices.listen(move |message| listener.emit(Event::Warning(message.to_owned())));
        let serve = move || {
            runtime.block_on(serve(conversation, queue));
            runtime.shutdown_background();
            drop(end);
        };
        std::thread::Builder::new().name("session".into()).stack_size(8 << 20).spawn(serve).map_err(cannot_start)?;
        Ok(Self { id, attended, link, work, events, ended })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn send(&self, command: Command) {
        match command {
            Command::Interrupt => self.interrupt(),
            Command::SetMode(mode) => *locked(&self.link.mode) = mode,
            Command::Answer { question, decision } => {
                drop(locked(&self.link.questions).remove(&question).map(|asker| asker.send(decision)))
            }
            Command::Submit(text) if self.answers_at_once(&text) => {}
            work => drop(self.work.send((work, locked(&self.link.stop).clone()))),
        }
    }

    /// Handles what must not wait for the running work to end.
    fn answers_at_once(&self, text: &str) -> bool {
        let is_in_goal = locked(&self.link.goal).as_ref().is_some_and(|goal| goal.status == Status::Running);
        let answer = match slash::parse(text, self.attended) {
            Input::GoalCancel if is_in_goal => {
                self.interrupt();
                return true;
            }
            Input::GoalStatus if is_in_goal => self.link.goal_status(),
            _ if is_in_goal => Event::Info("A goal is running; /goal-cancel ends it.".to_owned()),
            Input::Open(screen) if self.attended => Event::Open(screen),
            Input::Prompt(prompt) => {
                return locked(&self.link.inbox).as_mut().map(|inbox| inbox.push(prompt.to_owned())).is_some();
            }
            _ => return false,
        };
        self.link.events.send(answer).is_ok()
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
    if conversation.options.attended {
        conversation.replay();
    }
    conversation.report_totals();
    while let Some((command, stop)) = queue.recv().await {
        if let Command::Attach(path) = command {
            conversation.attached.push(path);
            continue;
        }
        conversation.link.emit(Event::Started);
        let outcome = match command {
            Command::Submit(text) => conversation.submit(&text, &stop).await,
            Command::StartGoal { objective, verify } => goal::start(&mut conversation, &objective, verify, &stop).await,
            Command::ResumeGoal(earlier) => goal::resume(&mut conversation, &earlier, &stop).await,
            Command::Attach(_) | Command::Interrupt | Command::Answer { .. } | Command::SetMode(_) => {
                Outcome::Done(String::new())
            }
        };
        conversation.report_totals();
        conversation.link.emit(Event::Finished(outcome));
    }
    conversation.tools.jobs.lock().await.kill_all().await;
}
