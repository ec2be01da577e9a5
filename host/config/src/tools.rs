//! The settings of tool discovery and of the tools' sources.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use pando_base::duration;
use serde_json::Value;

use crate::{ServerConfig, Transport, Values};

#[derive(Debug, Clone)]
pub struct Discovery {
    pub mode: DiscoveryMode,
    pub max_direct_tools: usize,
    pub search_limit: usize,
    pub non_deferred_tools: Vec<String>,
    pub deferred_sources: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DiscoveryMode {
    Auto,
    Always,
    Off,
}

#[derive(Debug, Clone)]
pub struct Gateway {
    pub threshold: u32,
    pub window_days: u32,
    pub decay_days: u32,
    pub most: usize,
}

#[derive(Debug, Clone)]
pub struct Lua {
    /// `None` unless it is enabled.
    pub script: Option<PathBuf>,
    pub timeout: Duration,
    pub capabilities: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Mesnada {
    pub max_depth: u32,
    pub max_parallel: u32,
    pub max_tasks: u32,
}

impl Values {
    pub(super) fn discovery(&self) -> Discovery {
        Discovery {
            mode: match self.get::<String>("ToolDiscovery.Mode").as_str() {
                mode if mode == "off" || !self.get::<bool>("ToolDiscovery.Enabled") => DiscoveryMode::Off,
                "always" => DiscoveryMode::Always,
                _ => DiscoveryMode::Auto,
            },
            max_direct_tools: self.count("ToolDiscovery.MaxDirectTools") as usize,
            search_limit: self.count("ToolDiscovery.SearchLimit") as usize,
            non_deferred_tools: self.get("ToolDiscovery.NonDeferredTools"),
            deferred_sources: self.get("ToolDiscovery.DeferredSources"),
        }
    }

    pub(super) fn gateway(&self) -> Option<Gateway> {
        self.get::<bool>("MCPGateway.Enabled").then(|| Gateway {
            threshold: self.count("MCPGateway.FavoriteThreshold"),
            window_days: self.count("MCPGateway.FavoriteWindowDays"),
            decay_days: self.count("MCPGateway.DecayDays"),
            most: self.count("MCPGateway.MaxFavorites") as usize,
        })
    }

    pub(super) fn lua(&self) -> Lua {
        let script = self.get::<Option<PathBuf>>("Lua.ScriptPath").filter(|_| self.get("Lua.Enabled"));
        Lua { script, timeout: self.duration("Lua.Timeout"), capabilities: self.get("Lua.Capabilities") }
    }

    pub(super) fn mesnada(&self) -> Option<Mesnada> {
        self.get::<bool>("Mesnada.Enabled").then(|| Mesnada {
            max_depth: self.count("Mesnada.MaxDepth"),
            max_parallel: self.count("Mesnada.MaxParallel"),
            max_tasks: self.count("Mesnada.MaxTasks"),
        })
    }

    /// A name with neither a command nor a URL is all that is left of an untrusted project's server.
    pub(super) fn servers(&self) -> Vec<ServerConfig> {
        let server = |name: &str| {
            let text = |key| self.named::<Option<String>>(key, name);
            let transport =
                match (text("MCPServers.*.Type").as_deref(), text("MCPServers.*.Command"), text("MCPServers.*.URL")) {
                    (_, None, None) => return None,
                    (Some("sse"), ..) => Transport::old_sse(),
                    (Some("stdio") | None, Some(command), _) => {
                        let variables: Vec<String> = self.named("MCPServers.*.Env", name);
                        let variables = variables
                            .iter()
                            .filter_map(|pair| pair.split_once('='))
                            .map(|(name, value)| (name.to_owned(), value.to_owned()));
                        Transport::Stdio {
                            command,
                            arguments: self.named("MCPServers.*.Args", name),
                            variables: variables.collect(),
                        }
                    }
                    (.., Some(url)) => Transport::Http { url, headers: self.headers("MCPServers.*.Headers", name) },
                    _ => Transport::Unusable("it needs a URL".to_owned()),
                };
            let timeout = duration::parse(&text("MCPServers.*.Timeout")?)?;
            (!self.named::<bool>("MCPServers.*.Disabled", name)).then(|| ServerConfig {
                name: name.to_owned(),
                transport,
                timeout,
            })
        };
        self.names("MCPServers.").filter_map(server).collect()
    }

    pub(super) fn headers(&self, key: &'static str, name: &str) -> BTreeMap<String, String> {
        let as_text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        self.named::<BTreeMap<String, Value>>(key, name)
            .into_iter()
            .map(|(name, value)| (name.to_lowercase(), as_text(value)))
            .collect()
    }
}
