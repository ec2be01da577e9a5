//! What the host needs from tools that it did not write. `pando-mcp` and `pando-lua` implement it.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use pando_base::Result;
use serde_json::Value;

/// A tool as its source gives it. The host makes its name and schema fit for providers.
#[derive(Debug, Clone, PartialEq)]
pub struct ExternalTool {
    pub name: String,
    /// A name for people, if it has one.
    pub title: Option<String>,
    pub description: String,
    pub parameters: Value,
}

#[derive(Debug, Clone, Default)]
pub struct ExternalResult {
    pub text: String,
    /// The bytes of image files.
    pub images: Vec<Vec<u8>>,
    pub failed: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ServerState {
    Starting,
    Ready(Vec<ExternalTool>),
    /// With the cause, and the end of what it wrote to stderr.
    Dead(String),
}

/// The MCP servers of one host, on a thread of their own. They end when this is dropped.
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

    /// Dropping the future cancels the call. A server that has crashed is started again first.
    async fn call(&self, server: &str, tool: &str, arguments: serde_json::Map<String, Value>)
    -> Result<ExternalResult>;

    /// Ends every server, and waits briefly until they have.
    fn stop(&self);
}

/// The tools of the user's Lua script.
pub trait ScriptTools: Send + Sync {
    fn tools(&self) -> Vec<ExternalTool>;

    /// `context` is what the script's `pando_run_tool` gets.
    fn call(&self, context: Value, time_limit: Duration, capabilities: Vec<Capability>) -> Result<ExternalResult>;
}

/// A global function that the config grants a script. It takes one text and gives any value.
pub struct Capability {
    pub name: &'static str,
    pub function: Granted,
}

pub type Granted = Box<dyn Fn(&str) -> Result<Value> + Send + Sync>;
