//! Sub-agents: conversations with a context of their own, which run beside the one that spawned them.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use pando_base::{Error, Result, text};
use pando_protocol::{Event, Options, Question};
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::blocking::off_thread;
use crate::shared::SharedAgentState;
use crate::{Conversation, Dependencies, Limits, Link, Prompt, Stop};

const BRIEFING: &str = "You work for another agent, which sees only your closing reply. Put all that it needs there.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SubAgentState {
    Running,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone)]
pub struct SubAgent {
    pub id: String,
    pub prompt: String,
    pub state: watch::Receiver<SubAgentState>,
    /// Its steps so far, then its closing reply or what went wrong.
    pub steps: Arc<Mutex<Vec<String>>>,
    pub stop: CancellationToken,
}

impl SubAgent {
    pub async fn ended(mut self) {
        // A task that has gone without setting its state has ended too.
        let _ = self.state.wait_for(|state| *state != SubAgentState::Running).await;
    }
}

/// One conversation's sub-agents.
pub struct SubAgents {
    parent: Mutex<Parent>,
    spawned: Mutex<Vec<SubAgent>>,
}

/// What a new sub-agent inherits.
#[derive(Clone)]
pub(crate) struct Parent {
    /// 0 for the person's own conversation.
    pub depth: u32,
    pub from: Dependencies,
    pub options: Options,
    pub link: Arc<Link>,
    pub shared: Arc<SharedAgentState>,
}

impl SubAgents {
    pub(crate) fn new(parent: Parent) -> Self {
        Self { parent: Mutex::new(parent), spawned: Mutex::default() }
    }

    pub(crate) fn parent(&self) -> Parent {
        self.parent.lock().clone()
    }

    pub(crate) fn switch(&self, to: Dependencies) {
        self.parent.lock().from = to;
    }

    pub fn all(&self) -> Vec<SubAgent> {
        self.spawned.lock().clone()
    }

    pub fn spawn(&self, prompt: &str, timeout: Duration) -> Result<SubAgent> {
        let parent = self.parent();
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
        let child = Parent { depth: parent.depth + 1, link: Arc::new(parent.link.for_sub_agent(sender)), ..parent };
        let own = agent.clone();
        tokio::spawn(async move {
            let (state, words) = work(child, &own, timeout).await;
            own.steps.lock().push(words);
            shared.sub_agents_running.fetch_sub(1, Ordering::Relaxed);
            set_state.send_replace(state);
        });
        Ok(agent)
    }

    pub(crate) async fn end_all(&self) {
        let agents = self.all();
        agents.iter().for_each(|agent| agent.stop.cancel());
        join_all(agents.into_iter().map(SubAgent::ended)).await;
    }
}

fn check_room(parent: &Parent) -> Result<()> {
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
fn work(child: Parent, agent: &SubAgent, timeout: Duration) -> BoxFuture<'_, (SubAgentState, String)> {
    Box::pin(async move {
        let inherited = child.shared.autonomy.lock().as_ref().map(|policy| policy.limits.clone()).unwrap_or_default();
        let limits = Limits { steps: Some(child.from.config.goal.max_steps), ..inherited };
        let mut conversation = match off_thread(move || Conversation::below(child, None)).await {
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
