//! Every tool from every source: which the model sees, and how it finds and runs the rest.

mod fit;
pub mod rank;
mod search;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use pando_base::{Error, Result, text, tokens};
use pando_config::DiscoveryMode;
use serde_json::{Map, Value};

use self::rank::{Document, Ranker};
use crate::Host;
use crate::external::{ExternalTool, ServerState};
use crate::provider::{ToolCall, ToolSpec};
use crate::tools::{self, Call, Origin, Tool};

/// How long the first request waits for MCP servers.
const PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_DESCRIPTION: usize = 4000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Core,
    Internal,
    Mcp,
    Lua,
    Mesnada,
    Rag,
    Gateway,
}

impl Source {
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

struct Listed {
    tool: Tool,
    source: Source,
    /// For an outside tool: its server, and the tool as that gave it.
    given: Option<(String, ExternalTool)>,
}

impl Listed {
    fn name(&self) -> &str {
        &self.tool.spec.name
    }

    /// Whether a word of the config or of a search names its source or its server.
    fn is_from(&self, word: &str) -> bool {
        let is = |name: &str| name.eq_ignore_ascii_case(word.trim());
        is(self.source.name())
            || self.source == Source::Gateway && is("mcp")
            || self.given.as_ref().is_some_and(|(server, _)| is(server))
    }
}

/// The tools at one moment.
pub struct Toolbox {
    tools: Vec<Listed>,
    /// Servers that have no tools to give, each with the reason.
    absent: BTreeMap<String, String>,
    /// That of the servers when it was made.
    pub(crate) version: u64,
    ranker: OnceLock<Ranker>,
}

/// A tool as `pando tools` shows it.
#[derive(Debug, Clone)]
pub struct Row {
    pub name: String,
    pub source: Source,
    pub is_visible: bool,
    /// What its definition costs in each request that shows it.
    pub tokens: usize,
    pub summary: String,
}

pub(crate) fn cost(spec: &ToolSpec) -> usize {
    tokens::count(&serde_json::to_string(spec).unwrap_or_default())
}

/// Starts the MCP servers, and waits a bounded time for them.
pub async fn wait_for_servers(host: &Host) {
    if let Some(servers) = &host.servers {
        // Those that are late are reached through `tool_search`.
        let _ = tokio::time::timeout(PATIENCE, servers.settled()).await;
    }
}

impl Toolbox {
    pub fn now(host: &Host) -> Arc<Self> {
        let version = host.servers.as_ref().map_or(0, |servers| servers.version());
        let own = tools::built_in(&host.config).into_iter().map(|(source, tool)| Listed { tool, source, given: None });
        let mut toolbox = Self { tools: own.collect(), absent: BTreeMap::new(), version, ranker: OnceLock::new() };
        let mut taken: HashSet<_> =
            toolbox.tools.iter().map(Listed::name).chain([search::NAME]).map(str::to_lowercase).collect();
        toolbox.add(Source::Lua, "", host.script_tools.iter().flat_map(|script| script.tools()).collect(), &mut taken);
        for (server, state) in host.servers.iter().flat_map(|servers| servers.states()) {
            match state {
                ServerState::Ready(tools) => toolbox.add(Source::Mcp, &server, tools, &mut taken),
                ServerState::Starting => drop(toolbox.absent.insert(server, "is still starting".to_owned())),
                ServerState::Dead(cause) => {
                    host.notices
                        .warn(format!("the MCP server {server} is not running: {}", host.secrets.redact(&cause)));
                    toolbox.absent.insert(server, "is not running".to_owned());
                }
            }
        }
        toolbox.mark_favourites(host);
        Arc::new(toolbox)
    }

    fn add(&mut self, source: Source, server: &str, mut tools: Vec<ExternalTool>, taken: &mut HashSet<String>) {
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools.dedup_by(|a, b| a.name == b.name);
        for given in tools {
            let name = fit::name(server, &given.name, |name| taken.contains(&name.to_lowercase()));
            taken.insert(name.to_lowercase());
            let spec = ToolSpec {
                name,
                description: text::head(given.description.trim(), LONGEST_DESCRIPTION).to_owned(),
                parameters: fit::schema(&given.parameters),
            };
            let origin = if source == Source::Lua { Origin::Script } else { Origin::Server(server.to_owned()) };
            self.tools.push(Listed {
                tool: tools::external(spec, origin, &given.name),
                source,
                given: Some((server.to_owned(), given)),
            });
        }
    }

    fn mark_favourites(&mut self, host: &Host) {
        let Some(gateway) = host.config.gateway.as_ref().filter(|_| host.servers.is_some()) else { return };
        let most_called = host.or_warn(host.store.favourites(gateway)).unwrap_or_default();
        let present = most_called.iter().filter_map(|name| self.tools.iter().position(|listed| listed.name() == name));
        present
            .take(gateway.most)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|at| self.tools[at].source = Source::Gateway);
    }

    /// For each tool, whether requests show it.
    fn visibility(&self, host: &Host) -> Vec<bool> {
        let settings = &host.config.discovery;
        let is_listed = |listed: &Listed| settings.deferred_sources.iter().any(|word| listed.is_from(word));
        let is_active = settings.mode == DiscoveryMode::Always
            || self.tools.iter().filter(|listed| !is_listed(listed)).count() > settings.max_direct_tools;
        let is_visible = |listed: &Listed| {
            let is_wanted = settings.non_deferred_tools.iter().any(|name| name.eq_ignore_ascii_case(listed.name()));
            settings.mode == DiscoveryMode::Off
                || matches!(listed.source, Source::Core | Source::Gateway)
                || is_wanted
                || !is_active && !is_listed(listed)
        };
        self.tools.iter().map(is_visible).collect()
    }

    /// The tool list of a new epoch, and what it leaves out.
    pub(crate) fn specs(&self, host: &Host) -> (Vec<ToolSpec>, Vec<&ToolSpec>) {
        let (shown, held): (Vec<_>, Vec<_>) =
            self.tools.iter().zip(self.visibility(host)).partition(|(_, is_visible)| *is_visible);
        let held: Vec<_> = held.into_iter().map(|(listed, _)| listed).collect();
        // A server's list may change, and the request's may not.
        let may_grow =
            host.servers.is_some() && (host.config.discovery.mode != DiscoveryMode::Off || !self.absent.is_empty());
        let search = (!held.is_empty() || may_grow).then(|| search::spec(&held));
        (
            shown.into_iter().map(|(listed, _)| listed.tool.spec.clone()).chain(search).collect(),
            held.iter().map(|listed| &listed.tool.spec).collect(),
        )
    }

    /// Every tool, or those that fit `query` with the best first.
    pub fn rows(&self, host: &Host, query: Option<&str>) -> Vec<Row> {
        let visibility = self.visibility(host);
        let row = |spec: &ToolSpec, source, is_visible| Row {
            name: spec.name.clone(),
            source,
            is_visible,
            tokens: cost(spec),
            summary: search::summary(spec),
        };
        let order = query.map_or_else(|| (0..self.tools.len()).collect(), |query| self.ranker().search(query));
        let search = self.specs(host).0.pop().filter(|last| last.name == search::NAME && query.is_none());
        let rows = order.into_iter().map(|at| row(&self.tools[at].tool.spec, self.tools[at].source, visibility[at]));
        search.map(|spec| row(&spec, Source::Core, true)).into_iter().chain(rows).collect()
    }

    fn ranker(&self) -> &Ranker {
        fn document(listed: &Listed) -> Document<'_> {
            let (spec, given) = (&listed.tool.spec, listed.given.as_ref());
            Document {
                full_name: &spec.name,
                name: given.map_or(&spec.name, |(_, tool)| &tool.name),
                alias: given.and_then(|(_, tool)| tool.title.as_deref()).unwrap_or_default(),
                server: given.map_or("", |(server, _)| server),
                description: &spec.description,
                parameters: spec.parameters["properties"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(name, _)| name.as_str())
                    .collect(),
            }
        }
        self.ranker.get_or_init(|| Ranker::new(&self.tools.iter().map(document).collect::<Vec<_>>()))
    }

    /// An error here goes back to the model, with what it needs to try again.
    pub(crate) fn parse(self: &Arc<Self>, call: &ToolCall) -> Result<Box<dyn Call>> {
        let arguments = serde_json::from_str(if call.arguments.trim().is_empty() { "{}" } else { &call.arguments })
            .map_err(|cause| cause.to_string());
        if call.name.eq_ignore_ascii_case(search::NAME) {
            search::parse(self, arguments)
        } else {
            self.call(&call.name, arguments)
        }
    }

    /// The tool that a call really runs: through `tool_search`, the one that it names.
    pub(crate) fn name_of(call: &ToolCall) -> String {
        let inner = call
            .name
            .eq_ignore_ascii_case(search::NAME)
            .then(|| serde_json::from_str::<Value>(&call.arguments).ok())
            .flatten();
        inner
            .and_then(|arguments| arguments["tool_name"].as_str().filter(|name| !name.is_empty()).map(str::to_owned))
            .unwrap_or_else(|| call.name.clone())
    }

    fn call(&self, name: &str, arguments: Result<Map<String, Value>, String>) -> Result<Box<dyn Call>> {
        let exact = self.tools.iter().find(|listed| listed.name().eq_ignore_ascii_case(name.trim()));
        let listed = match exact.ok_or_else(|| self.ranker().named(name)) {
            Ok(listed) => listed,
            Err([only]) => &self.tools[*only],
            Err(_) => return Err(search::no_such_tool(self, name)),
        };
        let spec = &listed.tool.spec;
        let checked = arguments.and_then(|arguments| {
            listed.given.as_ref().and_then(|_| fit::problem(&spec.parameters, &arguments)).map_or(Ok(arguments), Err)
        });
        checked.and_then(|arguments| listed.tool.parse(arguments)).map_err(|problem| wrong_arguments(spec, &problem))
    }
}

pub(crate) fn wrong_arguments(spec: &ToolSpec, problem: &str) -> Error {
    Error::invalid(format!(
        "the arguments are not valid: {}. {} takes {}",
        text::brief(problem, 300),
        spec.name,
        spec.parameters
    ))
}
