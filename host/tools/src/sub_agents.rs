//! The `mesnada_*` tools, which run sub-agents.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pando_base::{Error, Result, duration, text};
use pando_session::tool::{Access, Call, CallContext, ToolOutput};
use pando_session::{SubAgent, SubAgentState, SubAgents};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Tool;
use crate::tool::number;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const DEFAULT_TAIL: usize = 20;

pub fn tools() -> [Tool; 5] {
    [
        Tool::new(
            "mesnada_spawn_agent",
            "Delegate a task to a sub-agent, which sees only this prompt.",
            AgentCall::Spawn,
        ),
        Tool::new("mesnada_list_tasks", "List sub-agents.", |List {}| AgentCall::List),
        Tool::new("mesnada_wait_task", "Wait for a sub-agent, and get its reply.", AgentCall::Wait),
        Tool::new("mesnada_get_task_output", "See a sub-agent's steps so far.", AgentCall::Steps),
        Tool::new("mesnada_cancel_task", "Stop a sub-agent.", AgentCall::Cancel),
    ]
}

enum AgentCall {
    Spawn(Spawn),
    List,
    Wait(Wait),
    Steps(Steps),
    Cancel(Cancel),
}

#[derive(Deserialize, JsonSchema)]
struct Spawn {
    prompt: String,
    /// Default true
    background: Option<bool>,
    /// As in 5m
    timeout: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct List {}

#[derive(Deserialize, JsonSchema)]
struct Wait {
    task_id: String,
    /// As in 5m
    timeout: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Steps {
    task_id: String,
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true))]
    tail: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Cancel {
    task_id: String,
}

#[async_trait]
impl Call for AgentCall {
    fn title(&self) -> String {
        match self {
            Self::Spawn(spawn) => spawn.prompt.clone(),
            Self::List => String::new(),
            Self::Wait(Wait { task_id, .. })
            | Self::Steps(Steps { task_id, .. })
            | Self::Cancel(Cancel { task_id }) => task_id.clone(),
        }
    }

    /// Each call of a sub-agent goes through the permission step by itself.
    fn access(&self) -> Access {
        Access::Own
    }

    async fn run(self: Arc<Self>, context: CallContext) -> Result<ToolOutput> {
        let agents = context.sub_agents.as_deref().ok_or_else(|| Error::unavailable("sub-agents are off"))?;
        let (agent, wait) = match &*self {
            Self::List if agents.all().is_empty() => return Ok(ToolOutput::text("There are no sub-agents.")),
            Self::List => return Ok(ToolOutput::text(listing(agents))),
            Self::Steps(Steps { task_id, tail }) => {
                return Ok(report(&find(agents, task_id)?, tail.unwrap_or(DEFAULT_TAIL)));
            }
            Self::Spawn(spawn) if spawn.prompt.trim().is_empty() => {
                return Err(Error::invalid("give the sub-agent a prompt"));
            }
            Self::Spawn(Spawn { prompt, background, timeout }) => {
                (agents.spawn(prompt, parse_timeout(timeout)?)?, (*background == Some(false)).then_some(Duration::MAX))
            }
            Self::Wait(Wait { task_id, timeout }) => (find(agents, task_id)?, Some(parse_timeout(timeout)?)),
            Self::Cancel(Cancel { task_id }) => {
                let agent = find(agents, task_id)?;
                agent.stop.cancel();
                (agent, Some(Duration::MAX))
            }
        };
        if let Some(wait) = wait {
            context.stop.run_until_cancelled(tokio::time::timeout(wait, agent.clone().ended())).await;
        }
        // The last step of one that has ended is its reply.
        let has_ended = *agent.state.borrow() != SubAgentState::Running;
        Ok(report(&agent, has_ended.into()))
    }
}

fn parse_timeout(given: &Option<String>) -> Result<Duration> {
    let timeout = given.as_deref().map_or(Some(DEFAULT_TIMEOUT), duration::parse);
    timeout.ok_or_else(|| Error::invalid("timeout must be a duration such as 90s or 5m"))
}

fn find(agents: &dyn SubAgents, id: &str) -> Result<SubAgent> {
    let found = agents.all().into_iter().find(|agent| agent.id == id);
    found.ok_or_else(|| Error::not_found(format!("there is no such task_id\n{}", listing(agents))))
}

fn heading(agent: &SubAgent) -> String {
    format!("{} is {}", agent.id, format!("{:?}", *agent.state.borrow()).to_lowercase())
}

fn listing(agents: &dyn SubAgents) -> String {
    agents.all().iter().map(|agent| format!("{}: {}\n", heading(agent), text::brief(&agent.prompt, 80))).collect()
}

fn report(agent: &SubAgent, last_steps: usize) -> ToolOutput {
    let steps = agent.steps.lock();
    let report = format!("[{}]\n{}", heading(agent), steps[steps.len().saturating_sub(last_steps)..].join("\n"));
    ToolOutput { failed: *agent.state.borrow() == SubAgentState::Failed, ..ToolOutput::text(report.trim_end()) }
}
