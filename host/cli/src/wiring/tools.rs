//! Which tools there are, and what each is given.

use std::sync::Arc;

use pando_base::{Result, files};
use pando_config::Config;
use pando_plugin::external::ScriptTools;
use pando_shell::Shell;
use pando_syntax::TreeSitter;
use pando_tools::Favourites;
use pando_tools::discovery::{Skills, ToolSource, Toolbox};
use pando_tools::servers::Servers;
use pando_tools::view::{self, Viewer};
use pando_tools::{
    Capabilities, GuestTools, ImageLoader, OutsideTools, Script, bash, code, edit, fetch, notes, recall, search, stats,
    sub_agents,
};
use pando_workspace::code::CodeIndex;

use super::Parts;

const LARGEST_SCRIPT: u64 = 4 << 20;

/// Every tool of a conversation, in the order in which requests list them.
pub(crate) fn toolbox(parts: &Parts, shell: &Shell) -> Toolbox {
    let Parts { config, notices, secrets, gate, database, .. } = parts;
    let (viewer, store) = (viewer(parts), parts.pipeline.recall());
    let [edit, write] = edit::tools(gate.clone(), shell, store.clone());
    let [glob, grep, ls] = search::tools(gate.clone(), viewer.index.clone());
    let run = bash::bash(shell.clone(), Arc::new(TreeSitter), config.bash.wait);
    let core = [run, view::tool(&viewer), edit, write, glob, grep, ls, recall::tool(store.clone()), bash::job(shell)];
    let internal = [fetch::tool(Arc::new(pando_fetch::HttpWeb), secrets.clone()), stats::tool(parts.ledger.clone())];
    let mut built_in = Vec::from(core.map(|tool| (ToolSource::Core, tool)));
    built_in.extend(internal.map(|tool| (ToolSource::Internal, tool)));
    built_in.push((ToolSource::Rag, code::tool(&viewer)));
    built_in.extend(code::separate_tools(&viewer).map(|tool| (ToolSource::Rag, tool.merged())));
    if config.knowledge_base {
        built_in.extend(notes::tools(database.clone(), &config.project_root).map(|tool| (ToolSource::Rag, tool)));
    }
    if config.mesnada.is_some() {
        built_in.extend(sub_agents::tools().map(|tool| (ToolSource::Mesnada, tool)));
    }
    let skills = Skills::find(parts.library(), &config.discovery);
    built_in.extend(skills.as_ref().map(|skills| (ToolSource::Core, skills.tool())));
    let capabilities = Capabilities {
        config: config.clone(),
        secrets: secrets.clone(),
        gate: gate.clone(),
        shell: shell.clone(),
        parser: Arc::new(TreeSitter),
    };
    let script = script_tools(config).unwrap_or_else(|error| {
        notices.warn(format!("{error}; its tools are left out"));
        None
    });
    let outside = OutsideTools {
        servers: parts.servers.clone(),
        script: script.map(|tools| Script { tools, capabilities }),
        favourites: config.gateway.clone().map(|settings| Favourites {
            settings,
            database: database.clone(),
            notices: notices.clone(),
        }),
        parser: Arc::new(TreeSitter),
        images: viewer.images.clone(),
    };
    Toolbox::new(built_in, outside, skills, config.discovery.clone(), notices.clone(), secrets.clone())
}

/// The tools that `pando mcp-server` offers.
pub(crate) fn guest_tools(parts: &Parts, runs_commands: bool) -> Result<GuestTools> {
    parts.check_read_mode()?;
    let (viewer, shell) = (viewer(parts), parts.confined_shell(Vec::new())?);
    let view = view::tool(&viewer).offering(&["file_path", "offset", "limit"]);
    let stats = stats::tool(parts.ledger.clone()).offering(&["days"]);
    let mut readers = vec![view, recall::tool(parts.pipeline.recall().clone()), stats];
    readers.extend(code::separate_tools(&viewer));
    let runners = match runs_commands {
        true => vec![bash::bash(shell.clone(), Arc::new(TreeSitter), parts.config.bash.wait), bash::job(&shell)],
        false => Vec::new(),
    };
    GuestTools::new(readers, runners, parts.config.clone(), parts.pipeline.clone(), parts.ledger.clone())
}

pub(crate) fn viewer(parts: &Parts) -> Arc<Viewer> {
    let images = ImageLoader { settings: parts.config.image.clone(), gate: parts.gate.clone() };
    Arc::new(Viewer {
        gate: parts.gate.clone(),
        images,
        outliner: Arc::new(TreeSitter),
        index: Arc::new(code_index(parts)),
    })
}

pub(crate) fn code_index(parts: &Parts) -> CodeIndex {
    CodeIndex::new(parts.config.clone(), parts.gate.clone(), parts.notices.clone(), pando_syntax::open_graph)
}

/// `None` unless `[Lua]` names a script.
pub(crate) fn script_tools(config: &Config) -> Result<Option<Arc<dyn ScriptTools>>> {
    let Some(path) = &config.lua.script else { return Ok(None) };
    let source = files::read_text(path, LARGEST_SCRIPT)?;
    Ok(Some(Arc::new(pando_lua::LuaTools::load(&files::shown(path, &config.places.cwd), &source)?)))
}

/// They do not get the variables that hold a provider's key.
pub(super) fn servers(config: &Config) -> Option<Arc<dyn Servers>> {
    (!config.servers.is_empty()).then(|| {
        let (places, hidden) = (&config.places, pando_providers::key_variables(config));
        Arc::new(pando_mcp::McpServers::new(config.servers.clone(), places.cwd.clone(), hidden, places.auth_folder()))
            as _
    })
}
