//! How to reach an MCP server.

use std::collections::BTreeMap;
use std::time::Duration;

/// One `[MCPServers.NAME]`. Not `Debug`, as it may hold keys.
#[derive(Clone)]
pub struct ServerConfig {
    pub name: String,
    pub transport: Transport,
    /// For starting, and for each call.
    pub timeout: Duration,
}

#[derive(Clone)]
pub enum Transport {
    Stdio {
        command: String,
        arguments: Vec<String>,
        variables: BTreeMap<String, String>,
    },
    Http {
        url: String,
        headers: BTreeMap<String, String>,
    },
    /// Holds the reason why the server cannot be used.
    Unusable(String),
}

impl Transport {
    pub fn old_sse() -> Self {
        Self::Unusable("the old SSE transport is not supported; use its streamable-http URL".to_owned())
    }
}
