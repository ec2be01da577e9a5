//! The tools at one moment, and which of them requests show.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, OnceLock};

use pando_base::{Result, text, tokens};
use pando_config::{Discovery, DiscoveryMode};
use pando_plugin::external::ExternalTool;
use pando_protocol::model::ToolSpec;
use pando_session::tool::ParsedCall;

use super::rank::{Document, Ranker};
use super::{Skills, ToolSource, fit, names, search};
use crate::arguments::plain;
use crate::external::{self, Origin};
use crate::servers::ServerState;
use crate::tool::{Arguments, wrong_arguments};
use crate::{Favourites, OutsideTools, Tool};

const LONGEST_DESCRIPTION: usize = 4000;

pub(super) struct Listed {
    pub tool: Tool,
    source: ToolSource,
    /// For an outside tool: its server, and the tool as that gave it.
    pub given: Option<(String, ExternalTool)>,
}

impl Listed {
    pub(super) fn name(&self) -> &str {
        &self.tool.spec.name
    }

    /// Whether a word of the config or of a search names its source or its server.
    pub(super) fn is_from(&self, word: &str) -> bool {
        let is = |name: &str| name.eq_ignore_ascii_case(word.trim());
        is(self.source.name())
            || self.source == ToolSource::Gateway && is("mcp")
            || self.given.as_ref().is_some_and(|(server, _)| is(server))
    }
}

pub(super) struct Catalog {
    pub tools: Vec<Listed>,
    /// Servers that have no tools to give, each with the reason.
    pub absent: BTreeMap<String, String>,
    pub settings: Discovery,
    pub skills: Option<Arc<Skills>>,
    has_servers: bool,
    ranker: OnceLock<Ranker>,
}

/// A tool as `pando tools` shows it.
#[derive(Debug, Clone)]
pub struct ToolRow {
    pub name: String,
    pub source: ToolSource,
    /// Empty unless it is an MCP server's.
    pub server: String,
    pub is_visible: bool,
    /// What its definition costs in each request that shows it.
    pub tokens: usize,
    pub summary: String,
}

pub(super) fn cost(spec: &ToolSpec) -> usize {
    tokens::count(&serde_json::to_string(spec).unwrap_or_default())
}

impl Catalog {
    /// `on_dead_server` gets a server's name, and why it is not running.
    pub(super) fn new(
        built_in: &[(ToolSource, Tool)],
        outside: &Arc<OutsideTools>,
        skills: Option<Arc<Skills>>,
        settings: Discovery,
        on_dead_server: impl Fn(&str, &str),
    ) -> Self {
        let own = built_in.iter().cloned().map(|(source, tool)| Listed { tool, source, given: None });
        let has_servers = outside.servers.is_some();
        let mut catalog = Self {
            tools: own.collect(),
            absent: BTreeMap::new(),
            settings,
            skills,
            has_servers,
            ranker: OnceLock::new(),
        };
        let mut taken: HashSet<_> =
            catalog.tools.iter().map(Listed::name).chain([search::NAME]).map(str::to_lowercase).collect();
        if let Some(script) = &outside.script {
            catalog.add(script.tools.tools(), &Origin::Script(script.clone()), outside, &mut taken);
        }
        let Some(servers) = &outside.servers else { return catalog };
        for (server, state) in servers.states() {
            match state {
                ServerState::Ready(tools) => {
                    catalog.add(tools, &Origin::Server(servers.clone(), server), outside, &mut taken)
                }
                ServerState::Starting => drop(catalog.absent.insert(server, "is still starting".to_owned())),
                ServerState::Dead(cause) => {
                    on_dead_server(&server, &cause);
                    catalog.absent.insert(server, "is not running".to_owned());
                }
            }
        }
        if let Some(favourites) = &outside.favourites {
            catalog.mark_favourites(favourites);
        }
        catalog
    }

    fn add(
        &mut self,
        mut tools: Vec<ExternalTool>,
        origin: &Origin,
        outside: &Arc<OutsideTools>,
        taken: &mut HashSet<String>,
    ) {
        let (source, server) = match origin {
            Origin::Server(_, server) => (ToolSource::Mcp, server.as_str()),
            Origin::Script(_) => (ToolSource::Lua, ""),
        };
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
            let tool = external::tool(spec, &given.name, origin.clone(), outside.clone());
            self.tools.push(Listed { tool, source, given: Some((server.to_owned(), given)) });
        }
    }

    fn mark_favourites(&mut self, favourites: &Favourites) {
        let position = |name: &String| self.tools.iter().position(|listed| listed.name() == name);
        for at in favourites.names().iter().filter_map(position).take(favourites.settings.most).collect::<Vec<_>>() {
            self.tools[at].source = ToolSource::Gateway;
        }
    }

    /// For each tool, whether requests show it.
    fn visibility(&self) -> Vec<bool> {
        let settings = &self.settings;
        let is_listed = |listed: &Listed| settings.deferred_sources.iter().any(|word| listed.is_from(word));
        let is_active = settings.mode == DiscoveryMode::Always
            || self.tools.iter().filter(|listed| !is_listed(listed) && !listed.tool.is_merged).count()
                > settings.max_direct_tools;
        let is_visible = |listed: &Listed| {
            let is_wanted = settings.non_deferred_tools.iter().any(|name| name.eq_ignore_ascii_case(listed.name()));
            if listed.tool.is_merged {
                return is_wanted;
            }
            // Through `tool_search`, its schema is only text.
            if listed.given.is_some() && fit::is_refused(&listed.tool.spec.parameters) {
                return false;
            }
            settings.mode == DiscoveryMode::Off
                || matches!(listed.source, ToolSource::Core | ToolSource::Gateway)
                || is_wanted
                || !is_active && !is_listed(listed)
        };
        self.tools.iter().map(is_visible).collect()
    }

    /// The tool list of a new epoch, and what it leaves out.
    pub(super) fn specs(&self) -> (Vec<ToolSpec>, Vec<&ToolSpec>) {
        let (shown, held): (Vec<_>, Vec<_>) =
            self.tools.iter().zip(self.visibility()).partition(|(_, is_visible)| *is_visible);
        let held: Vec<_> = held.into_iter().map(|(listed, _)| listed).filter(|listed| !listed.tool.is_merged).collect();
        // A server's list may change, and the request's may not.
        let may_grow = self.has_servers && (self.settings.mode != DiscoveryMode::Off || !self.absent.is_empty());
        let holds_skills = self.skills.as_ref().is_some_and(|skills| skills.are_held);
        let search = (!held.is_empty() || may_grow || holds_skills).then(|| search::spec(&held));
        (
            shown.into_iter().map(|(listed, _)| listed.tool.spec.clone()).chain(search).collect(),
            held.iter().map(|listed| &listed.tool.spec).collect(),
        )
    }

    /// Every tool, or those that fit `query` with the best first.
    pub(super) fn rows(&self, query: Option<&str>) -> Vec<ToolRow> {
        let visibility = self.visibility();
        let row = |spec: &ToolSpec, source, is_visible| ToolRow {
            name: spec.name.clone(),
            source,
            server: self.given_as(&spec.name).map(|(server, _)| server.clone()).unwrap_or_default(),
            is_visible,
            tokens: cost(spec),
            summary: search::summary(spec),
        };
        let order = query.map_or_else(|| (0..self.tools.len()).collect(), |query| self.ranker().search(query));
        let search = self.specs().0.pop().filter(|last| last.name == search::NAME && query.is_none());
        let order = order.into_iter().filter(|at: &usize| visibility[*at] || !self.tools[*at].tool.is_merged);
        let rows = order.map(|at| row(&self.tools[at].tool.spec, self.tools[at].source, visibility[at]));
        search.map(|spec| row(&spec, ToolSource::Core, true)).into_iter().chain(rows).collect()
    }

    /// An outside tool's server, and the tool as that gave it.
    pub(super) fn given_as(&self, name: &str) -> Option<&(String, ExternalTool)> {
        self.tools.iter().find(|listed| listed.name() == name)?.given.as_ref()
    }

    pub(super) fn ranker(&self) -> &Ranker {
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

    /// `arguments` holds why they did not parse, if they did not.
    pub(super) fn call(&self, called: &str, mut arguments: Result<Arguments, String>) -> ParsedCall {
        let Some(Listed { tool, .. }) = self.find(called, arguments.as_mut().ok()) else {
            return ParsedCall { tool: called.to_owned(), call: Err(search::no_such_tool(self, called)) };
        };
        let arguments = arguments.map_err(|problem| wrong_arguments(&tool.spec, &problem));
        ParsedCall { tool: tool.spec.name.clone(), call: arguments.and_then(|arguments| tool.parse(arguments)) }
    }

    fn find(&self, called: &str, mut arguments: Option<&mut Arguments>) -> Option<&Listed> {
        let named = |name: &str| {
            let exact = self.tools.iter().find(|listed| listed.name().eq_ignore_ascii_case(name));
            exact.or_else(|| self.tools.iter().find(|listed| plain(listed.name()) == plain(name)))
        };
        // A server's tool of that name, without the server's, comes before another agent's.
        let of_a_server =
            |name: &str| if let [only] = self.ranker().named(name) { Some(&self.tools[*only]) } else { None };
        let spellings = names::spellings(called);
        let own = spellings.iter().find_map(|name| named(name)).or_else(|| of_a_server(called));
        own.or_else(|| spellings.iter().find_map(|name| named(names::ours(name, arguments.as_deref_mut())?)))
    }
}
