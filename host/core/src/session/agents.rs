//! Sub-agents: conversations with a context of their own, which run beside the one that spawned them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use pando_base::{Error, Result, text};
use pando_config::rules::Rule;
use pando_ledger::Usage;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::{Conversation, Event, Limits, Link, Options, Question, Resume, Stop};
use crate::Host;
use crate::provider::Model;

const BRIEFING: &str = "You work for another agent, which sees only your closing reply. Put all that it needs there.";

/// What a conversation shares with all its sub-agents.
#[derive(Default)]
pub(crate) struct Family {
    /// Held while any of them edits or runs a command.
    pub workspace: tokio::sync::Mutex<()>,
    pub used: Mutex<Usage>,
    /// In USD, at the prices of the model that each request went to.
    pub spent: Mutex<f64>,
    /// What the person has allowed beyond the config.
    pub approved: Mutex<Vec<Rule>>,
    /// Those of the running goal, if there is one.
    pub goal_limits: Mutex<Option<Limits>>,
    spawned: AtomicU32,
    running: AtomicU32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Running,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone)]
pub(crate) struct Task {
    pub id: String,
    pub prompt: String,
    pub state: watch::Receiver<State>,
    /// Its steps so far, then its closing reply or what went wrong.
    pub steps: Arc<Mutex<Vec<String>>>,
    pub stop: CancellationToken,
}

impl Task {
    pub(crate) async fn ended(mut self) {
        // A task that has gone without a word has ended too.
        let _ = self.state.wait_for(|state| *state != State::Running).await;
    }
}

/// One conversation's sub-agents.
#[derive(Default)]
pub(crate) struct Agents {
    pub family: Arc<Family>,
    pub tasks: Mutex<Vec<Task>>,
    /// `None` where tools run without a conversation.
    pub(super) parent: Option<Parent>,
}

/// What a new sub-agent inherits.
#[derive(Clone)]
pub(super) struct Parent {
    pub depth: u32,
    pub model: Arc<dyn Model>,
    pub options: Options,
    pub link: Arc<Link>,
}

impl Agents {
    pub(crate) fn spawn(&self, host: &Arc<Host>, prompt: &str, timeout: Duration) -> Result<Task> {
        let (Some(settings), Some(parent)) = (&host.config.mesnada, &self.parent) else {
            return Err(Error::invalid("sub-agents are off"));
        };
        let family = self.family.clone();
        if parent.depth >= settings.max_depth {
            return Err(Error::invalid("a sub-agent this deep may not spawn another; do the work yourself"));
        } else if family.spawned.load(Ordering::Relaxed) >= settings.max_tasks {
            return Err(Error::limit(format!(
                "the limit of {} sub-agents is used up; do the work yourself",
                settings.max_tasks
            )));
        } else if family.running.load(Ordering::Relaxed) >= settings.max_parallel {
            return Err(Error::limit(format!(
                "{} sub-agents are running, which is the limit; wait for one",
                settings.max_parallel
            )));
        }
        let (sender, events) = mpsc::unbounded_channel();
        let options = Options { resume: Resume::Nothing, ..parent.options.clone() };
        let child = Conversation::open(
            host.clone(),
            parent.model.clone(),
            options,
            parent.link.for_sub_agent(sender),
            family.clone(),
            parent.depth + 1,
        )?;
        let ((ending, state), number) =
            (watch::channel(State::Running), family.spawned.fetch_add(1, Ordering::Relaxed) + 1);
        let task = Task {
            id: format!("task-{number}"),
            prompt: prompt.to_owned(),
            state,
            steps: Arc::default(),
            stop: CancellationToken::new(),
        };
        family.running.fetch_add(1, Ordering::Relaxed);
        self.tasks.lock().push(task.clone());
        tokio::spawn(relay(events, task.clone(), parent.link.clone()));
        let own = task.clone();
        tokio::task::spawn_local(async move {
            let (state, words) = work(child, &own, timeout).await;
            own.steps.lock().push(words);
            family.running.fetch_sub(1, Ordering::Relaxed);
            ending.send_replace(state);
        });
        Ok(task)
    }

    pub(crate) async fn end_all(&self) {
        let tasks = self.tasks.lock().clone();
        tasks.iter().for_each(|task| task.stop.cancel());
        futures_util::future::join_all(tasks.into_iter().map(Task::ended)).await;
    }
}

async fn work(mut child: Conversation, task: &Task, timeout: Duration) -> (State, String) {
    let of_goal = child.tools.agents.family.goal_limits.lock().clone().unwrap_or_default();
    let (limits, stop) = (Limits { steps: Some(child.host.config.goal.max_steps), ..of_goal }, task.stop.child_token());
    let alarm = stop.clone();
    let alarm = tokio::spawn(async move {
        tokio::time::sleep(timeout).await;
        alarm.cancel();
    });
    let ended = child.turn(&format!("{}\n\n{BRIEFING}", task.prompt), false, &limits, &stop).await;
    alarm.abort();
    child.end_background().await;
    match ended {
        Ok(reply) => (State::Completed, reply),
        Err(Stop::Cancelled) if task.stop.is_cancelled() => (State::Cancelled, String::new()),
        Err(Stop::Cancelled) => (State::Failed, "it reached its timeout".to_owned()),
        Err(stop) => (State::Failed, stop.to_string()),
    }
}

/// Notes a sub-agent's steps, and passes its questions up to the person.
async fn relay(mut events: mpsc::UnboundedReceiver<Event>, task: Task, parent: Arc<Link>) {
    while let Some(event) = events.recv().await {
        match event {
            Event::ToolStarted { tool, title, .. } if *task.state.borrow() == State::Running => {
                task.steps.lock().push(format!("{tool} {}", text::brief(&title, 120)))
            }
            Event::Permission(mut question) => {
                question.tool = format!("{} (sub-agent {})", question.tool, task.id);
                parent.emit(Event::Permission(Question { call_id: None, ..question }));
            }
            Event::Answered(_) => parent.emit(event),
            _ => {}
        }
    }
}
