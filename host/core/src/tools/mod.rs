//! The tools that the model can call.

mod agents;
mod bash;
mod capabilities;
mod code;
mod edit;
mod external;
mod fetch;
pub(crate) mod guest;
mod knowledge;
mod nearest;
mod recall;
mod search;
mod stats;
mod view;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use pando_base::{Error, Result, files, text};
use pando_config::Config;
use pando_ledger::Saving;
use pando_shell::{Jobs, Sandbox};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

pub(crate) use self::bash::{run_to_end, typed_command};
pub(crate) use self::external::{Origin, external};
use crate::Host;
use crate::discovery::Source;
use crate::history::Subject;
use crate::output::Shortened;
use crate::provider::{Image, ToolSpec};
use crate::session::Change;

/// What the tools of one conversation share.
pub(crate) struct Context {
    pub host: Arc<Host>,
    pub session_id: String,
    pub agents: crate::session::Agents,
    pub sandbox: Sandbox,
    pub hidden_variables: Vec<String>,
    /// Where a running command's latest lines go, if someone watches.
    pub watcher: Option<Arc<crate::session::Link>>,
    pub jobs: tokio::sync::Mutex<Jobs>,
    /// The hash of each file as the model last saw it, by its path in the project.
    pub seen: Mutex<HashMap<String, String>>,
}

impl Context {
    fn shell(&self) -> pando_shell::Shell {
        self.host.editor.iter().for_each(crate::editor::Editor::note_command);
        let (sandbox, hidden_variables) = (self.sandbox.clone(), self.hidden_variables.clone());
        pando_shell::Shell { sandbox, hidden_variables, ..self.host.config.shell() }
    }

    fn path(&self, typed: &str) -> PathBuf {
        files::expand(typed, &self.host.config.places.cwd, self.host.config.places.home.as_deref())
    }
}

/// What a call would touch, for the permission step.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Access {
    /// Only what is Pando's own, and only to read it.
    Nothing,
    Read(PathBuf),
    Write(PathBuf),
    Command(String),
    /// A request to this host.
    Fetch(String),
    /// An MCP or Lua tool, with the command line that it is given, if any.
    Tool {
        name: String,
        command: Option<String>,
    },
    /// It changes only what is Pando's own: a job, a note, a sub-agent.
    Own,
}

impl Access {
    pub(crate) fn only_reads(&self) -> bool {
        matches!(self, Self::Nothing | Self::Read(_) | Self::Fetch(_))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Output {
    pub text: String,
    pub images: Vec<Image>,
    pub failed: bool,
    pub subject: Subject,
    pub recall_id: Option<String>,
    pub saving: Option<Saving>,
    /// The file that a read or search is mostly about, by its path in the project.
    pub about: Option<String>,
    pub wrote: Option<Written>,
}

#[derive(Debug)]
pub(crate) struct Written {
    /// In the project.
    pub path: String,
    pub before: Option<Vec<u8>>,
    pub hash: String,
    pub diff: String,
    pub change: Change,
}

impl Written {
    pub(crate) fn before_hash(&self) -> Option<String> {
        self.before.as_deref().map(pando_base::hash)
    }
}

impl From<Shortened> for Output {
    fn from(shortened: Shortened) -> Self {
        Self { text: shortened.text, recall_id: shortened.recall_id, saving: shortened.saving, ..Self::default() }
    }
}

impl From<Error> for Output {
    fn from(error: Error) -> Self {
        Self {
            text: format!("Error: {}", text::head(&error.to_string(), crate::output::CAP)),
            failed: true,
            ..Self::default()
        }
    }
}

/// A tool call whose arguments have been parsed.
#[async_trait]
pub(crate) trait Call: Send + Sync {
    /// Its main argument, for people.
    fn title(&self) -> String;

    fn access(&self, context: &Context) -> Access;

    /// The change that it would make, as a patch and as whole texts.
    fn preview(&self, _: &Context) -> Option<(String, Change)> {
        None
    }

    /// Must end soon after `stop` is cancelled.
    async fn run(self: Box<Self>, context: Arc<Context>, stop: CancellationToken) -> Result<Output>;
}

/// A call that does its work without waiting for anything but the disk.
pub(crate) trait BlockingCall: Send + Sync + 'static {
    fn title(&self) -> String;

    fn access(&self, context: &Context) -> Access;

    fn preview(&self, _: &Context) -> Option<(String, Change)> {
        None
    }

    fn run(self, context: &Context, stop: &CancellationToken) -> Result<Output>;
}

#[async_trait]
impl<T: BlockingCall> Call for T {
    fn title(&self) -> String {
        BlockingCall::title(self)
    }

    fn access(&self, context: &Context) -> Access {
        BlockingCall::access(self, context)
    }

    fn preview(&self, context: &Context) -> Option<(String, Change)> {
        BlockingCall::preview(self, context)
    }

    async fn run(self: Box<Self>, context: Arc<Context>, stop: CancellationToken) -> Result<Output> {
        let work = tokio::task::spawn_blocking(move || BlockingCall::run(*self, &context, &stop));
        work.await.map_err(|cause| Error::system(format!("the tool stopped: {cause}")))?
    }
}

type Parser = Box<dyn Fn(Map<String, Value>) -> serde_json::Result<Box<dyn Call>> + Send + Sync>;

pub(crate) struct Tool {
    pub spec: ToolSpec,
    parse: Parser,
}

impl Tool {
    fn new<T: Call + DeserializeOwned + 'static>(name: &str, description: &str, parameters: &[(&str, Value)]) -> Self {
        Self {
            spec: spec(name, description, parameters),
            parse: Box::new(|arguments| Ok(Box::new(serde_json::from_value::<T>(arguments.into())?))),
        }
    }

    pub(crate) fn parse(&self, arguments: Map<String, Value>) -> Result<Box<dyn Call>, String> {
        (self.parse)(arguments).map_err(|cause| cause.to_string())
    }
}

/// Each parameter is a name, with `*` after it if it is required, and its schema.
fn spec(name: &str, description: &str, parameters: &[(&str, Value)]) -> ToolSpec {
    let properties: Value =
        parameters.iter().map(|(name, schema)| (name.trim_end_matches('*'), schema.clone())).collect();
    let required: Vec<_> = parameters.iter().filter_map(|(name, _)| name.strip_suffix('*')).collect();
    let mut parameters = json!({ "type": "object", "properties": properties });
    if !required.is_empty() {
        parameters["required"] = required.into();
    }
    ToolSpec { name: name.to_owned(), description: description.to_owned(), parameters }
}

fn typed(kind: &str) -> Value {
    json!({ "type": kind })
}

fn described(kind: &str, description: &str) -> Value {
    json!({ "type": kind, "description": description })
}

/// A whole number, which models also send as `"30"` or `30.0`.
pub(crate) fn number<'de, D: Deserializer<'de>>(from: D) -> Result<Option<usize>, D::Error> {
    let value = Value::deserialize(from)?;
    match value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()) {
        Some(number) if (0.0..1e12).contains(&number) => Ok(Some(number as usize)),
        _ if value.is_null() => Ok(None),
        _ => Err(serde::de::Error::custom(format!(
            "{} is not a whole number of 0 or more",
            text::brief(&value.to_string(), 40)
        ))),
    }
}

/// Pando's own tools, in the order in which requests list them.
pub(crate) fn built_in(config: &Config) -> Vec<(Source, Tool)> {
    let core = [
        bash::bash(),
        view::tool(),
        edit::edit(),
        edit::write(),
        search::glob(),
        search::grep(),
        search::ls(),
        recall::tool(),
        bash::job(),
    ];
    let sources = [
        (Source::Core, Vec::from(core)),
        (Source::Internal, vec![fetch::tool(), stats::tool()]),
        (Source::Rag, code::tools().into()),
        (Source::Rag, if config.knowledge_base { knowledge::tools().into() } else { Vec::new() }),
        (Source::Mesnada, if config.mesnada.is_some() { agents::tools().into() } else { Vec::new() }),
    ];
    sources.into_iter().flat_map(|(source, tools)| tools.into_iter().map(move |tool| (source, tool))).collect()
}
