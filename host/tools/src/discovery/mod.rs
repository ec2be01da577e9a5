//! Every tool from every source: which the model sees, and how it finds and runs the rest.

mod catalog;
mod fit;
mod for_hooks;
mod names;
pub mod rank;
mod search;
mod skills;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pando_base::{Notices, Result, Secrets, text};
use pando_config::Discovery;
use pando_ledger::{Saving, SavingSource};
use pando_protocol::Attachment;
use pando_protocol::model::{ToolCall, ToolSpec};
use pando_session::tool::{HookCall, LoadedImage, ParsedCall, Tools};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

pub use self::catalog::ToolRow;
use self::catalog::{Catalog, cost};
pub use self::skills::Skills;
use crate::arguments::plain;
use crate::{OutsideTools, Tool};

/// How long the first request waits for MCP servers. Those that are late are reached through `tool_search`.
const LONGEST_WAIT_FOR_SERVERS: Duration = Duration::from_secs(5);
/// Of one server, in bytes. They are in every request.
const LONGEST_INSTRUCTIONS: usize = 2048;

/// The words of `[ToolDiscovery] DeferredSources`, which are Go Pando's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolSource {
    Core,
    Internal,
    Mcp,
    Lua,
    Mesnada,
    Rag,
    Gateway,
}

impl ToolSource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Core => "core",
            Self::Internal => "internal",
            Self::Mcp => "mcp",
            Self::Lua => "lua",
            Self::Mesnada => "mesnada",
            Self::Rag => "rag",
            Self::Gateway => "gateway",
        }
    }
}

pub struct Toolbox {
    /// In the order in which requests list them.
    built_in: Vec<(ToolSource, Tool)>,
    outside: Arc<OutsideTools>,
    skills: Option<Arc<Skills>>,
    settings: Discovery,
    notices: Notices,
    secrets: Secrets,
    /// With the version of the servers' tools that it was made from.
    catalog: Mutex<Option<(u64, Arc<Catalog>)>>,
    has_waited: OnceCell<()>,
}

impl Toolbox {
    pub fn new(
        built_in: Vec<(ToolSource, Tool)>,
        outside: OutsideTools,
        skills: Option<Skills>,
        settings: Discovery,
        notices: Notices,
        secrets: Secrets,
    ) -> Self {
        Self {
            built_in,
            outside: Arc::new(outside),
            skills: skills.map(Arc::new),
            settings,
            notices,
            secrets,
            catalog: Mutex::default(),
            has_waited: OnceCell::new(),
        }
    }

    /// Every tool, or those that fit `query` with the best first.
    pub fn rows(&self, query: Option<&str>) -> Vec<ToolRow> {
        self.catalog().rows(query)
    }

    /// The tools as they are now. It is made again whenever the MCP servers have changed something.
    fn catalog(&self) -> Arc<Catalog> {
        let version = self.outside.servers.as_ref().map_or(0, |servers| servers.version());
        let mut cached = self.catalog.lock();
        cached.take_if(|(made_from, _)| *made_from != version);
        let warn = |server: &str, cause: &str| {
            self.notices.warn(format!("the MCP server {server} is not running: {}", self.secrets.redact(cause)));
        };
        let make = || {
            (
                version,
                Arc::new(Catalog::new(&self.built_in, &self.outside, self.skills.clone(), self.settings.clone(), warn)),
            )
        };
        cached.get_or_insert_with(make).1.clone()
    }
}

#[async_trait]
impl Tools for Toolbox {
    fn start(&self) {
        if let Some(servers) = &self.outside.servers {
            servers.start();
        }
    }

    async fn ready(&self) {
        if let Some(servers) = &self.outside.servers {
            let wait = async || drop(tokio::time::timeout(LONGEST_WAIT_FOR_SERVERS, servers.settled()).await);
            self.has_waited.get_or_init(wait).await;
        }
    }

    fn offer(&self) -> (Vec<ToolSpec>, Option<Saving>) {
        let catalog = self.catalog();
        let (shown, held) = catalog.specs();
        let search = shown.last().filter(|_| !held.is_empty());
        let saving =
            search.map(|search| Saving::new(SavingSource::Discovery, held.into_iter().map(cost).sum(), cost(search)));
        (shown, saving)
    }

    fn instructions(&self) -> Vec<String> {
        let section = |(server, words): (String, String)| {
            let words = self.secrets.redact(&words);
            if words.len() > LONGEST_INSTRUCTIONS {
                self.notices.warn(format!(
                    "the instructions of the MCP server {server} are longer than {LONGEST_INSTRUCTIONS} bytes, so their end is left out"
                ));
            }
            format!("# The MCP server {server} says of its tools\n{}", text::head(&words, LONGEST_INSTRUCTIONS))
        };
        self.outside.servers.iter().flat_map(|servers| servers.instructions()).map(section).collect()
    }

    fn parse(&self, call: &ToolCall) -> ParsedCall {
        let catalog = self.catalog();
        let arguments = crate::arguments::read(&call.arguments);
        match names::spellings(&call.name).iter().any(|name| plain(name) == plain(search::NAME)) {
            true => search::parse(&catalog, arguments),
            false => catalog.call(&call.name, arguments),
        }
    }

    fn for_hooks(&self, parsed: &ParsedCall) -> Vec<HookCall> {
        let (catalog, tool) = (self.catalog(), &parsed.tool);
        parsed.call.as_ref().map(|call| for_hooks::describe(tool, &**call, catalog.given_as(tool))).unwrap_or_default()
    }

    fn describe_servers(&self, name: &str) -> Result<String> {
        let states = self.outside.servers.as_ref().map(|servers| servers.states()).unwrap_or_default();
        Ok(self.secrets.redact(&crate::servers::describe(&states, name)?))
    }

    fn mentioned_files(&self, prompt: &str) -> Vec<String> {
        crate::mentions::files(prompt, &self.outside.images.gate)
    }

    fn load_images(&self, prompt: &str, attached: Vec<Attachment>) -> Result<Vec<LoadedImage>> {
        self.outside.images.for_prompt(prompt, attached)
    }
}
