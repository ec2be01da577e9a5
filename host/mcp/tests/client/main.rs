//! Drives the client against a shell script and a server on loopback.

mod http;
mod lifecycle;
mod results;

use std::time::{Duration, Instant};

use pando_base::Result;
use pando_config::{ServerConfig, Transport};
use pando_mcp::McpServers;
use pando_plugin::external::ExternalResult;
use pando_tools::servers::{ServerState, Servers};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(30);

/// One server, named `s`.
struct Fixture {
    servers: McpServers,
    folder: TempDir,
}

fn script(variables: &[(&str, &str)]) -> Transport {
    Transport::Stdio {
        command: "/bin/sh".into(),
        arguments: vec!["-c".into(), include_str!("server.sh").into()],
        variables: variables.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
    }
}

async fn eventually(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

impl Fixture {
    fn unstarted(transport: Transport, timeout: Duration) -> Self {
        let folder = TempDir::new().unwrap();
        let config = ServerConfig { name: "s".into(), transport, timeout };
        Self {
            servers: McpServers::new(vec![config], folder.path().into(), vec!["HOME".into()], folder.path().into()),
            folder,
        }
    }

    async fn start(transport: Transport) -> Self {
        let fixture = Self::unstarted(transport, PATIENCE);
        fixture.servers.start();
        fixture.servers.settled().await;
        fixture
    }

    async fn call(&self, tool: &str) -> Result<ExternalResult> {
        self.servers.call("s", tool, serde_json::Map::new()).await
    }

    async fn error(&self, tool: &str) -> String {
        self.call(tool).await.unwrap_err().to_string()
    }

    fn tools(&self) -> Vec<String> {
        match &self.servers.states()["s"] {
            ServerState::Ready(tools) => tools.iter().map(|tool| tool.name.clone()).collect(),
            other => panic!("{other:?}"),
        }
    }

    fn cause_of_death(&self) -> String {
        match &self.servers.states()["s"] {
            ServerState::Dead(cause) => cause.clone(),
            other => panic!("{other:?}"),
        }
    }

    fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap_or_default()
    }
}
