//! Starts a conversation's sub-agents, and keeps them within their limits.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use pando_base::{Error, Result, text};
use pando_protocol::{Event, Question};
use pando_workspace::journal::Tracker;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::blocking::off_thread;
use crate::dependencies::Position;
use crate::{Conversation, Dependencies, Limits, Link, Prompt, Stop, SubAgent, SubAgentState, SubAgents};

const BRIEFING: &str = "You work for another agent, which sees only your closing reply. Put all that it needs there.";

pub(super) struct Spawner {
    parent: Mutex<Position>,
    spawned: Mutex<Vec<SubAgent>>,
}

impl Spawner {
    pub(super) fn new(parent: Position) -> Self {
        Self { parent: Mutex::new(parent), spawned: Mutex::default() }
    }

    /// Gives the parent's new position.
    pub(super) fn switch(&self, to: Dependencies) -> Position {
        let mut parent = self.parent.lock();
        parent.tracker = Arc::new(Tracker::new(to.journal.clone()));
        parent.from = to;
        parent.clone()
    }

    pub(super) async fn end_all(&self) {
        let agents = self.all();
        agents.iter().for_each(|agent| agent.stop.cancel());
        join_all(agents.into_iter().map(SubAgent::ended)).await;
    }
}

impl SubAgents for Spawner {
    fn all(&self) -> Vec<SubAgent> {
        self.spawned.lock().clone()
    }

    fn spawn(&self, prompt: &str, timeout: Duration) -> Result<SubAgent> {
        let parent = self.parent.lock().clone();
        check_room(&parent)?;
        let shared = parent.shared.clone();
        shared.sub_agents_running.fetch_add(1, Ordering::Relaxed);
        let number = shared.sub_agents_spawned.fetch_add(1, Ordering::Relaxed) + 1;
        let (set_state, state) = watch::channel(SubAgentState::Running);
        let agent = SubAgent {
            id: format!("task-{number}"),
            prompt: prompt.to_owned(),
            state,
            steps: Arc::default(),
            stop: CancellationToken::new(),
        };
        self.spawned.lock().push(agent.clone());
        let (sender, events) = mpsc::unbounded_channel();
        tokio::spawn(relay(events, agent.clone(), parent.link.clone()));
        let child = Position { depth: parent.depth + 1, link: Arc::new(parent.link.for_sub_agent(sender)), ..parent };
        let own = agent.clone();
        tokio::spawn(async move {
            let (state, words) = work(child, &own, timeout).await;
            own.steps.lock().push(words);
            shared.sub_agents_running.fetch_sub(1, Ordering::Relaxed);
            set_state.send_replace(state);
        });
        Ok(agent)
    }
}

fn check_room(parent: &Position) -> Result<()> {
    let limits = parent.from.config.mesnada.as_ref().ok_or_else(|| Error::unavailable("sub-agents are off"))?;
    let problem = if parent.depth >= limits.max_depth {
        "a sub-agent this deep may not spawn another; do the work yourself".to_owned()
    } else if parent.shared.sub_agents_spawned.load(Ordering::Relaxed) >= limits.max_tasks {
        format!("the limit of {} sub-agents is used up; do the work yourself", limits.max_tasks)
    } else if parent.shared.sub_agents_running.load(Ordering::Relaxed) >= limits.max_parallel {
        format!("{} sub-agents are running, which is the limit; wait for one", limits.max_parallel)
    } else {
        return Ok(());
    };
    Err(Error::limit(problem))
}

/// Gives how it ended, and its closing reply or what went wrong.
fn work(child: Position, agent: &SubAgent, timeout: Duration) -> BoxFuture<'_, (SubAgentState, String)> {
    Box::pin(async move {
        let inherited = child.shared.autonomy.lock().as_ref().map(|policy| policy.limits.clone()).unwrap_or_default();
        let limits = Limits { steps: Some(child.from.config.goal.max_steps), is_closing: None, ..inherited };
        let mut conversation = match off_thread(move || Conversation::at(child, None)).await {
            Ok(conversation) => conversation,
            Err(error) => return (SubAgentState::Failed, error.to_string()),
        };
        let stop = agent.stop.child_token();
        let _alarm = crate::limits::cancel_after(timeout, stop.clone());
        let ended = conversation.turn(Prompt::Host(format!("{}\n\n{BRIEFING}", agent.prompt)), &limits, &stop).await;
        conversation.close().await;
        match ended {
            Ok(reply) => (SubAgentState::Completed, reply),
            Err(Stop::Cancelled) if agent.stop.is_cancelled() => (SubAgentState::Cancelled, String::new()),
            Err(Stop::Cancelled) => (SubAgentState::Failed, "it reached its timeout".to_owned()),
            Err(stop) => (SubAgentState::Failed, stop.to_string()),
        }
    })
}

/// Notes a sub-agent's steps, and passes its questions up to the person.
async fn relay(mut events: mpsc::UnboundedReceiver<Event>, agent: SubAgent, parent: Arc<Link>) {
    while let Some(event) = events.recv().await {
        match event {
            Event::ToolStarted { tool, title, .. } if *agent.state.borrow() == SubAgentState::Running => {
                agent.steps.lock().push(format!("{tool} {}", text::brief(&title, 120)))
            }
            Event::Permission(mut question) => {
                question.tool = format!("{} (sub-agent {})", question.tool, agent.id);
                parent.emit(Event::Permission(Question { call_id: None, ..question }));
            }
            Event::Answered(_) => parent.emit(event),
            _ => {}
        }
    }
}
