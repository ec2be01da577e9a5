//! `pando demo`: a real goal on a throwaway project, with recorded replies for a model.

mod projects;

use std::process::{ExitCode, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use pando_base::{files, tokens};
use pando_config::Places;
use pando_ledger::Usage;
use pando_protocol::goal::{NewGoal, Status};
use pando_protocol::model::{Delta, Message, Model, ModelError, ModelInfo, Reply, Request, ToolCall};
use pando_protocol::{Command, Outcome, Resume};
use parking_lot::Mutex;
use serde_json::{Value, json};

use self::projects::Project;
use super::{Setup, gain, headless};
use crate::commands::args::{AgentArgs, GainArgs};
use crate::terminal::say;

const OBJECTIVE: &str = "Fix the failing tests";

pub(super) fn run(setup: &Setup) -> Result<ExitCode> {
    let works = |project: &&Project| {
        let version = std::process::Command::new(project.program)
            .arg("--version")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status();
        version.is_ok_and(|status| status.success())
    };
    let project = projects::ALL
        .iter()
        .find(works)
        .context("the demo runs real tests, so it needs cargo or python3 on the PATH")?;
    let folder =
        tempfile::Builder::new().prefix("pando-demo-").tempdir().context("cannot make a folder for the demo")?;
    let (home, root) = (folder.path().canonicalize()?, folder.path().canonicalize()?.join("shop"));
    for (name, text) in (project.files)() {
        files::write_atomically(&root.join(name), text.as_bytes())?;
    }
    // None of the person's settings, plugins or data take part.
    let mut variables = setup.places.variables.clone();
    variables.retain(|name, _| !name.starts_with("PANDO_"));
    let places = Places {
        cwd: root,
        config: home.join("config"),
        data: home.join("data"),
        cache: home.join("cache"),
        home: Some(home),
        variables,
        ..Places::default()
    };
    let parts = Setup { places, extra_config: None, ..setup.clone() }.parts()?;

    say("A small project has two bugs. The model's replies are recorded, so this needs no key.");
    say("Its usage is counted as by a provider with a cache.");
    say("Everything else is real: the tools, the test runs, the filters, the evaluator and the ledger.\n");
    say(&format!("$ pando --goal \"{OBJECTIVE}\""));
    let model = Arc::new(Recorded {
        info: ModelInfo::assumed("recorded.demo"),
        replies: Mutex::new(replies(project).into_iter()),
        cached: Mutex::default(),
    });
    let goal = Command::StartGoal(NewGoal { objective: OBJECTIVE.to_owned(), ..NewGoal::default() });
    match headless::converse(&parts, model, &AgentArgs::default(), Resume::Nothing, goal)?.1 {
        Outcome::Goal(goal) if goal.status == Status::Completed => {}
        Outcome::Failed(error) => bail!("{error}"),
        _ => bail!("the demo's goal did not complete; check that `{}` works on this machine", project.test),
    }
    say("\n$ pando gain");
    gain::run(&parts, &GainArgs::default())?;
    say("\nTest output is most of this short run. Expect a much smaller saving on real work.");
    say(&format!(
        "\nWith a real model, in your own project:\n\n  {}",
        pando_providers::EXAMPLE.replace("OBJECTIVE", OBJECTIVE)
    ));
    Ok(ExitCode::SUCCESS)
}

/// Half way, the model claims success without running the tests. The host runs them, and sends it back to work.
fn replies(project: &Project) -> Vec<Reply> {
    let call = |name: &str, arguments: Value| Reply {
        calls: vec![ToolCall { name: name.to_owned(), arguments: arguments.to_string(), ..ToolCall::default() }],
        ..Reply::default()
    };
    let words = |text: &str| Reply { text: text.to_owned(), ..Reply::default() };
    let (test, view) =
        (call("bash", json!({ "command": project.test })), call("view", json!({ "file_path": project.source })));
    let [first, second] = project
        .fixes
        .map(|(old, new)| call("edit", json!({ "file_path": project.source, "old_string": old, "new_string": new })));
    vec![
        test,
        view.clone(),
        first,
        words("Tax now rounds half up. All tests pass. The goal is complete."),
        view,
        second,
        words("Free shipping now starts at the threshold too. All tests pass. The goal is complete."),
    ]
}

struct Recorded {
    info: ModelInfo,
    replies: Mutex<std::vec::IntoIter<Reply>>,
    /// The tokens of the last request.
    cached: Mutex<u64>,
}

#[async_trait]
impl Model for Recorded {
    fn info(&self) -> ModelInfo {
        self.info.clone()
    }

    async fn reply(&self, request: &Request<'_>, _: &(dyn for<'a> Fn(Delta<'a>) + Sync)) -> Result<Reply, ModelError> {
        let mut reply = self.replies.lock().next().unwrap_or_default();
        reply.calls.iter_mut().for_each(|call| call.id = format!("call_{}", request.messages.len()));
        let input = request_tokens(request) as u64;
        let cache_read = std::mem::replace(&mut *self.cached.lock(), input).min(input);
        let output = message_tokens(&Message::Assistant(&reply)) as u64;
        reply.usage = Usage { fresh: 0, cache_read, cache_write: input - cache_read, output };
        Ok(reply)
    }
}

fn request_tokens(request: &Request) -> usize {
    let messages: usize = request.messages.iter().map(message_tokens).sum();
    tokens::count(request.system) + tokens::count(&json!(request.tools).to_string()) + messages
}

fn message_tokens(message: &Message) -> usize {
    match message {
        Message::User { text, .. } | Message::ToolResult { text, .. } => tokens::count(text),
        Message::Assistant(reply) => {
            let calls = reply.calls.iter().map(|call| tokens::count(&call.name) + tokens::count(&call.arguments));
            tokens::count(&reply.text) + calls.sum::<usize>()
        }
    }
}
