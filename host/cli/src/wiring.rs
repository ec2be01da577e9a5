//! Puts the host together from its engines, parser and default plugins.

use std::sync::Arc;

use pando_base::{Notices, files};
use pando_config::Config;
use pando_core::Host;
use pando_core::external::{ScriptTools, Servers};
use pando_plugin::{Defaults, Engine, Registry, Source, is_plugin_name};
use pando_wasm::WasmEngine;
use rust_embed::Embed;

use crate::terminal::Spinner;

// Both are read from disk in debug builds, so that editing a default needs no rebuild.
#[derive(Embed)]
#[folder = "filters"]
#[prefix = "filters/"]
struct DefaultFilters;

#[derive(Embed)]
#[folder = "plugins"]
#[prefix = "plugins/"]
#[exclude = "examples/*"]
struct DefaultPlugins;

pub fn host(config: Config, notices: Notices) -> Host {
    host_that_tells(config, notices, |news| Spinner::new(&news))
}

/// What `tell` gives is dropped when the slow work that it told of is done.
pub(crate) fn host_that_tells<T: 'static>(
    mut config: Config,
    notices: Notices,
    tell: impl Fn(String) -> T + Send + Sync + 'static,
) -> Host {
    pando_providers::add_accounts_from_environment(&mut config);
    let on_slow_compile = move |name: &str| Box::new(tell(format!("Compiling {name}; later runs use the cache"))) as _;
    let wasm = WasmEngine::new(config.places.cache.join("wasm"), Box::new(on_slow_compile));
    let engines: Vec<Arc<dyn Engine>> = vec![Arc::new(pando_lua::LuaEngine::default()), Arc::new(wasm)];
    let plugins = Registry::new(config.registry_options(), engines, defaults, &notices);
    let mut host = Host::new(config, notices, plugins, Arc::new(pando_syntax::TreeSitter));
    host.web = Some(Arc::new(pando_fetch::HttpWeb));
    (host.servers, host.script_tools) = (servers(&host.config), script_tools(&host));
    host
}

fn servers(config: &Config) -> Option<Arc<dyn Servers>> {
    let is_key = |value: &String| config.accounts.iter().any(|account| account.api_key.as_ref() == Some(value));
    let hidden = config.places.variables.iter().filter(|(_, value)| is_key(value)).map(|(name, _)| name.clone());
    (!config.servers.is_empty()).then(|| {
        Arc::new(pando_mcp::McpServers::new(config.servers.clone(), config.places.cwd.clone(), hidden.collect())) as _
    })
}

fn script_tools(host: &Host) -> Option<Arc<dyn ScriptTools>> {
    let path = host.config.lua.script.as_ref()?;
    let tools = files::read_text(path, 4 << 20)
        .and_then(|source| pando_lua::LuaTools::load(&files::shown(path, &host.config.places.cwd), &source));
    Some(Arc::new(tools.map_err(|error| host.notices.warn(format!("{error}; its tools are left out"))).ok()?))
}

/// A default plugin, or its tests file, by label.
pub(crate) fn default_file(label: &str) -> Option<Arc<[u8]>> {
    DefaultFilters::get(label).or_else(|| DefaultPlugins::get(label)).map(|file| Arc::from(&*file.data))
}

fn defaults() -> Defaults {
    let mut labels: Vec<_> = DefaultFilters::iter()
        .chain(DefaultPlugins::iter())
        .filter(|label| is_plugin_name(label.as_ref().as_ref()))
        .collect();
    labels.sort();
    let sources = labels
        .iter()
        .filter_map(|label| Some(Source { label: label.to_string(), path: None, bytes: default_file(label)? }));
    Defaults {
        sources: sources.collect(),
        index: serde_json::from_str(include_str!("../plugin-index.json")).unwrap_or_default(),
    }
}
