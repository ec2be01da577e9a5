//! What the toolbox needs from MCP servers. `pando-mcp` implements it.

use std::collections::BTreeMap;

use async_trait::async_trait;
use pando_base::{Error, Result, text};
use pando_plugin::external::{ExternalResult, ExternalTool};
use serde_json::Value;

#[derive(Debug, Clone, PartialEq)]
pub enum ServerState {
    Starting,
    Ready(Vec<ExternalTool>),
    /// With the cause, and the end of what it wrote to stderr.
    Dead(String),
}

/// The MCP servers of one config, on a thread of their own. They end when this is dropped.
#[async_trait]
pub trait Servers: Send + Sync {
    /// Starts them all together, once, and returns at once.
    fn start(&self);

    /// Waits until none is starting.
    async fn settled(&self);

    /// Grows whenever a state or a list of tools changes.
    fn version(&self) -> u64;

    /// By name.
    fn states(&self) -> BTreeMap<String, ServerState>;

    /// What each server says about using its tools, by name.
    fn instructions(&self) -> BTreeMap<String, String>;

    /// Dropping the future cancels the call. A server that has crashed is started again first.
    async fn call(&self, server: &str, tool: &str, arguments: serde_json::Map<String, Value>)
    -> Result<ExternalResult>;

    /// Ends every server, and waits briefly until they have.
    fn stop(&self);
}

pub const NO_SERVERS: &str = "No MCP server is set up. `pando mcp add` adds one.";

impl ServerState {
    /// One word for it, and what else there is to say.
    pub fn in_words(&self) -> (&'static str, String) {
        match self {
            Self::Starting => ("starting", String::new()),
            Self::Ready(tools) => ("ready", text::plural(tools.len(), "tool")),
            Self::Dead(cause) => ("dead", cause.replace('\n', " ")),
        }
    }
}

/// A line for each server, or for the one called `wanted` and each of its tools.
pub(crate) fn describe(states: &BTreeMap<String, ServerState>, wanted: &str) -> Result<String> {
    let line = |(name, state): (&String, &ServerState)| match state.in_words() {
        (word, more) if more.is_empty() => format!("{name}: {word}"),
        (word, more) => format!("{name}: {word}, {more}"),
    };
    if states.is_empty() {
        return Ok(NO_SERVERS.to_owned());
    } else if wanted.is_empty() {
        return Ok(states.iter().map(line).collect::<Vec<_>>().join("\n"));
    }
    let Some((name, state)) = states.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)) else {
        let names: Vec<_> = states.keys().map(String::as_str).collect();
        return Err(Error::not_found(format!("there is no MCP server {wanted}; there are: {}", names.join(", "))));
    };
    let tools = if let ServerState::Ready(tools) = state { &tools[..] } else { &[] };
    let tools = tools.iter().map(|tool| format!("\n- {}  {}", tool.name, text::brief(&tool.description, 60)));
    Ok(line((name, state)) + &tools.collect::<String>())
}
