//! What a conversation needs from tools. `pando-tools` implements it.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use pando_base::{Error, Result};
use pando_ledger::Saving;
use pando_protocol::model::{Image, ToolCall, ToolSpec};
use pando_protocol::{Attachment, Change};
use pando_shell::{Jobs, LazyLine};
use pando_shorten::{Raw, RawResult, Subject};
use pando_workspace::journal::Tracker;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use crate::SubAgents;
pub use crate::seen::{Knowledge, Reformatting, SeenFiles};

/// Its description lists the skills, which `/context` shows apart from the tools.
pub const SKILL_TOOL: &str = "skill";

/// All the tools of a conversation. The methods that are not async may block.
#[async_trait]
pub trait Tools: Send + Sync {
    /// Starts the sources of tools that are processes or connections, and returns at once.
    fn start(&self);

    /// Waits a bounded time for those sources, the first time that it is called.
    async fn ready(&self);

    /// The tools that requests show from now on, and what holding the others back saves.
    fn offer(&self) -> (Vec<ToolSpec>, Option<Saving>);

    /// What the sources of tools have to say about using them, each under a heading.
    fn instructions(&self) -> Vec<String>;

    fn parse(&self, call: &ToolCall) -> ParsedCall;

    /// A call in the terms that hooks expect. One that reads several files is one call for each.
    fn for_hooks(&self, parsed: &ParsedCall) -> Vec<HookCall>;

    /// How the MCP servers stand, for a person. With a server's name, what tools it has.
    fn describe_servers(&self, name: &str) -> Result<String>;

    /// The files other than images that a prompt names with `@`, each once, as targets of `view`.
    fn mentioned_files(&self, prompt: &str) -> Vec<String>;

    /// The images that are attached to a prompt, or that it names with `@`.
    fn load_images(&self, prompt: &str, attached: Vec<Attachment>) -> Result<Vec<LoadedImage>>;
}

pub struct ParsedCall {
    /// The tool that really runs, which may not be the one that was called.
    pub tool: String,
    /// An error goes back to the model, with what it needs to try again.
    pub call: Result<Arc<dyn Call>>,
}

impl ParsedCall {
    pub(crate) fn title(&self) -> String {
        self.call.as_ref().map(|call| call.title()).unwrap_or_default()
    }
}

pub struct HookCall {
    /// The name that hooks are given, then others that a matcher may use.
    pub names: Vec<String>,
    pub input: Map<String, Value>,
    pub access: Access,
    /// The tool would do the same if it were called with `input`, so a hook may change that.
    pub is_whole: bool,
}

/// A tool call whose arguments have been parsed.
#[async_trait]
pub trait Call: Send + Sync {
    /// Its main argument, for people.
    fn title(&self) -> String;

    fn access(&self) -> Access;

    /// Its arguments, under the tool's own names for them.
    fn arguments(&self) -> Map<String, Value> {
        Map::new()
    }

    /// The change that it would make. May block.
    fn preview(&self, _: &CallContext) -> Option<FileChange> {
        None
    }

    /// Must end soon after the context's `stop` is cancelled.
    async fn run(self: Arc<Self>, context: CallContext) -> Result<ToolOutput>;
}

/// What tools keep from one call of a conversation to the next.
#[derive(Clone, Default)]
pub struct CallContext {
    pub session_id: String,
    pub jobs: Arc<tokio::sync::Mutex<Jobs>>,
    pub seen: SeenFiles,
    /// `None` where tools run without a conversation.
    pub sub_agents: Option<Arc<dyn SubAgents>>,
    /// `None` where tools run without a conversation.
    pub tracker: Option<Arc<Tracker>>,
    /// Takes a running command's latest lines, if someone watches.
    pub progress: Option<Progress>,
    pub stop: CancellationToken,
}

pub type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// What a call would touch, for the permission step.
#[derive(Clone)]
pub enum Access {
    /// Only what is Pando's own, and only to read it.
    Nothing,
    Read(PathBuf),
    /// Each is ruled on alone.
    ReadEach(Vec<PathBuf>),
    Write(PathBuf),
    Command(LazyLine),
    /// A request to this host.
    Fetch(String),
    /// An MCP or Lua tool, with the command line that it is given, if any.
    Tool {
        name: String,
        command: Option<LazyLine>,
    },
    /// It changes only what is Pando's own: a job, a note, a sub-agent.
    Own,
}

impl Access {
    pub fn only_reads(&self) -> bool {
        matches!(self, Self::Nothing | Self::Read(_) | Self::ReadEach(_) | Self::Fetch(_))
    }

    pub fn each(&self) -> Vec<Self> {
        match self {
            Self::ReadEach(paths) => paths.iter().cloned().map(Self::Read).collect(),
            one => vec![one.clone()],
        }
    }

    /// A call that only waits for a sub-agent does not, and so leaves the sub-agent free to work.
    pub(crate) fn may_change_files(&self) -> bool {
        !self.only_reads() && !matches!(self, Self::Own)
    }
}

/// What a call gives. Nothing in it is shortened or redacted yet.
pub struct ToolOutput {
    pub result: RawResult,
    pub images: Vec<Image>,
    /// What scaling the images saved.
    pub image_savings: Vec<Saving>,
    /// It failed, though its result is ordinary text.
    pub failed: bool,
    pub wrote: Option<Written>,
    /// It holds instructions, which the model needs however old they get.
    pub is_never_masked: bool,
}

impl ToolOutput {
    pub fn text(text: impl Into<String>) -> Self {
        Raw::Text(text.into()).into()
    }

    pub fn with_footer(mut self, footer: String) -> Self {
        self.result.footer = footer;
        self
    }
}

impl From<Raw> for ToolOutput {
    fn from(body: Raw) -> Self {
        Self {
            result: body.into(),
            images: Vec::new(),
            image_savings: Vec::new(),
            failed: false,
            wrote: None,
            is_never_masked: false,
        }
    }
}

impl From<Error> for ToolOutput {
    fn from(error: Error) -> Self {
        Raw::Error(error).into()
    }
}

pub struct LoadedImage {
    /// The text that goes with the image. It names the file, so that the model can view it again.
    pub caption: String,
    pub image: Image,
    /// `None` if the file is sent as it is.
    pub saving: Option<Saving>,
}

#[derive(Debug, Clone)]
pub struct FileChange {
    /// From the project's root, or absolute outside it.
    pub name: String,
    pub texts: Change,
}

impl FileChange {
    /// For people, as a patch and as whole texts.
    pub(crate) fn shown(&self, secrets: &pando_base::Secrets) -> (String, Change) {
        let (old, new) = (self.texts.old.as_deref().map(|old| secrets.redact(old)), secrets.redact(&self.texts.new));
        let patch = pando_base::text::diff(&self.name, old.as_deref().unwrap_or_default(), &new);
        (patch, Change { path: self.texts.path.clone(), old, new })
    }
}

/// A file that a tool wrote.
#[derive(Debug)]
pub struct Written {
    pub change: FileChange,
    /// Of what it holds now.
    pub hash: String,
    /// How much of its new text the model knows.
    pub knowledge: Knowledge,
}

impl Written {
    pub(crate) fn subject(&self) -> Subject {
        Subject::Edit {
            path: self.change.name.clone(),
            file_hash: (self.knowledge != Knowledge::Outdated).then(|| self.hash.clone()),
            is_known: self.knowledge == Knowledge::Whole,
        }
    }
}
