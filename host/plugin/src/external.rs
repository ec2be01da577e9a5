//! Tools that Pando did not write: those of MCP servers and of the user's Lua script.

use std::time::Duration;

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
