//! What the toolbox needs from MCP servers. `pando-mcp` implements it.

use std::collections::BTreeMap;

use async_trait::async_trait;
use pando_base::Result;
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
