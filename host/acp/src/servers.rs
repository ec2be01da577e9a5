//! The editor's MCP servers.

use std::time::Duration;

use agent_client_protocol::v1::schema::McpServer;
use pando_config::{ServerConfig, Transport};

/// Editors give no timeout, so this is the default of `[MCPServers.NAME] Timeout`.
const TIMEOUT: Duration = Duration::from_secs(30);

/// `None` for a transport added to the protocol later; editors use one only if the agent advertises it.
pub(crate) fn config(server: McpServer) -> Option<ServerConfig> {
    let (name, transport) = match server {
        McpServer::Stdio(server) => {
            let variables = server.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            let command = server.command.to_string_lossy().into_owned();
            (server.name, Transport::Stdio { command, arguments: server.args, variables })
        }
        McpServer::Http(server) => {
            let headers = server.headers.into_iter().map(|header| (header.name.to_lowercase(), header.value)).collect();
            (server.name, Transport::Http { url: server.url, headers })
        }
        McpServer::Sse(server) => (server.name, Transport::old_sse()),
        _ => return None,
    };
    Some(ServerConfig { name: name.to_lowercase(), transport, timeout: TIMEOUT })
}
