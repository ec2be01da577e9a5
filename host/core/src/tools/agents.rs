//! The `mesnada_*` tools, which run sub-agents.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pando_base::{Error, Result, duration, text};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{Access, Call, Context, Output, Tool, described, number, typed};
use crate::output;
use crate::session::{State, Task};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const DEFAULT_TAIL: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Spawn,
    List,
    Wait,
    Output,
    Cancel,
}

pub(super) fn tools() -> [Tool; 5] {
    let (id, timeout) = (|| ("task_id*", typed("string")), || ("timeout", described("string", "As in 5m")));
    let spawn = [("prompt*", typed("string")), ("background", described("boolean", "Default true")), timeout()];
    let tool = |name, description, parameters: &[_], verb| Tool {
        parse: Box::new(move |arguments| Ok(Box::new(AgentCall(verb, serde_json::from_value(arguments.into())?)))),
        spec: super::spec(name, description, parameters),
    };
    [
        tool(
            "mesnada_spawn_agent",
            "Delegate a task to a sub-agent, which sees only this prompt.",
            &spawn,
            Verb::Spawn,
        ),
        tool("mesnada_list_tasks", "List sub-agents.", &[], Verb::List),
        tool("mesnada_wait_task", "Wait for a sub-agent, and get its reply.", &[id(), timeout()], Verb::Wait),
        tool("mesnada_get_task_output", "See a sub-agent's steps so far.", &[id()], Verb::Output),
        tool("mesnada_cancel_task", "Stop a sub-agent.", &[id()], Verb::Cancel),
    ]
}

struct AgentCall(Verb, Arguments);

#[derive(Deserialize)]
struct Arguments {
    prompt: Option<String>,
    task_id: Option<String>,
    background: Option<bool>,
    timeout: Option<String>,
    #[serde(default, deserialize_with = "number")]
    tail: Option<usize>,
}

fn heading(task: &Task) -> String {
    format!("{} is {}", task.id, format!("{:?}", *task.state.borrow()).to_lowercase())
}

#[async_trait]
impl Call for AgentCall {
    fn title(&self) -> String {
        self.1.prompt.clone().or(self.1.task_id.clone()).unwrap_or_default()
    }

    /// Each call of a sub-agent meets the permission step by itself.
    fn access(&self, _: &Context) -> Access {
        Access::Own
    }

    async fn run(self: Box<Self>, context: Arc<Context>, stop: CancellationToken) -> Result<Output> {
        let (Self(verb, given), agents) = (*self, &context.agents);
        let timeout = given.timeout.map(|text| {
            duration::parse(&text).ok_or_else(|| Error::invalid("timeout must be a duration such as 90s or 5m"))
        });
        let (timeout, tasks) = (timeout.transpose()?.unwrap_or(DEFAULT_TIMEOUT), agents.tasks.lock().clone());
        let listing = || {
            tasks
                .iter()
                .map(|task| format!("{}: {}\n", heading(task), text::brief(&task.prompt, 80)))
                .collect::<String>()
        };
        let task = match (verb, given.prompt.filter(|prompt| !prompt.trim().is_empty())) {
            (Verb::List, _) => {
                return Ok(Output {
                    text: if tasks.is_empty() { "There are no sub-agents.".to_owned() } else { listing() },
                    ..Output::default()
                });
            }
            (Verb::Spawn, Some(prompt)) => agents.spawn(&context.host, &prompt, timeout)?,
            (Verb::Spawn, None) => return Err(Error::invalid("give the sub-agent a prompt")),
            _ => {
                let task = tasks.iter().find(|task| Some(&task.id) == given.task_id.as_ref());
                task.cloned().ok_or_else(|| Error::not_found(format!("there is no such task_id\n{}", listing())))?
            }
        };
        if verb == Verb::Cancel {
            task.stop.cancel();
        }
        if verb == Verb::Wait {
            stop.run_until_cancelled(tokio::time::timeout(timeout, task.clone().ended())).await;
        } else if verb == Verb::Cancel || verb == Verb::Spawn && given.background == Some(false) {
            stop.run_until_cancelled(task.clone().ended()).await;
        }
        let (steps, state) = (task.steps.lock(), *task.state.borrow());
        let shown = if verb == Verb::Output {
            given.tail.unwrap_or(DEFAULT_TAIL)
        } else {
            usize::from(state != State::Running)
        };
        let report = format!("[{}]\n{}", heading(&task), steps[steps.len().saturating_sub(shown)..].join("\n"));
        Ok(Output {
            failed: state == State::Failed,
            ..output::capped(&context.host, report.trim_end().to_owned()).into()
        })
    }
}
