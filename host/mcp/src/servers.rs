//! The host's handle on its servers, and the thread that they run on.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::thread::JoinHandle;

use async_trait::async_trait;
use pando_base::{Error, Result};
use pando_config::ServerConfig;
use pando_plugin::external::ExternalResult;
use pando_tools::servers::{ServerState, Servers};
use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::call::Call;
use crate::process::Surroundings;
use crate::states::States;
use crate::supervisor::{STOPPED, Supervisor};

pub struct McpServers {
    calls: BTreeMap<String, mpsc::UnboundedSender<Call>>,
    states: States,
    stopping: CancellationToken,
    thread: Mutex<Thread>,
}

struct Thread {
    unstarted: Vec<Supervisor>,
    running: Option<JoinHandle<()>>,
}

impl McpServers {
    /// Starts nothing yet. Commands will run in `cwd`, and not inherit `hidden_variables`.
    pub fn new(servers: Vec<ServerConfig>, cwd: PathBuf, hidden_variables: Vec<String>, auth_folder: PathBuf) -> Self {
        let states = States::starting(servers.iter().map(|server| server.name.clone()));
        let surroundings = Surroundings { cwd, hidden_variables, auth_folder };
        let stopping = CancellationToken::new();
        let (mut calls, mut unstarted) = (BTreeMap::new(), Vec::new());
        for config in servers {
            let (sender, receiver) = mpsc::unbounded_channel();
            calls.insert(config.name.clone(), sender);
            unstarted.push(Supervisor {
                config,
                surroundings: surroundings.clone(),
                states: states.clone(),
                stopping: stopping.clone(),
                calls: receiver,
            });
        }
        Self { calls, states, stopping, thread: Mutex::new(Thread { unstarted, running: None }) }
    }

    fn mark_all_dead(&self, cause: &str) {
        for name in self.calls.keys() {
            self.states.set(name, ServerState::Dead(cause.to_owned()));
        }
    }

    fn not_running(&self, server: &str) -> Error {
        match self.states.get(server) {
            Some(ServerState::Dead(cause)) => {
                Error::unavailable(format!("MCP server {server} is not running: {cause}"))
            }
            Some(_) => Error::unavailable(format!("MCP server {server} is not running: {STOPPED}")),
            None => Error::not_found(format!("there is no MCP server {server}")),
        }
    }
}

fn spawn_thread(supervisors: Vec<Supervisor>) -> std::io::Result<JoinHandle<()>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    std::thread::Builder::new().name("mcp".into()).spawn(move || {
        runtime.block_on(async {
            let mut running: JoinSet<()> = supervisors.into_iter().map(Supervisor::run).collect();
            while running.join_next().await.is_some() {}
        });
        // Dropping it would wait for a slow DNS lookup.
        runtime.shutdown_background();
    })
}

#[async_trait]
impl Servers for McpServers {
    fn start(&self) {
        let mut thread = self.thread.lock();
        if thread.unstarted.is_empty() {
            return;
        }
        match spawn_thread(std::mem::take(&mut thread.unstarted)) {
            Ok(running) => thread.running = Some(running),
            Err(cause) => self.mark_all_dead(&format!("cannot start a thread for it: {cause}")),
        }
    }

    async fn settled(&self) {
        self.start();
        self.states.settled().await;
    }

    fn version(&self) -> u64 {
        self.states.version()
    }

    fn states(&self) -> BTreeMap<String, ServerState> {
        self.states.all()
    }

    fn instructions(&self) -> BTreeMap<String, String> {
        self.states.instructions()
    }

    async fn call(&self, server: &str, tool: &str, arguments: Map<String, Value>) -> Result<ExternalResult> {
        self.start();
        let (reply, answer) = oneshot::channel();
        let calls = self.calls.get(server).ok_or_else(|| self.not_running(server))?;
        calls.send(Call { tool: tool.to_owned(), arguments, reply }).map_err(|_| self.not_running(server))?;
        let answer = answer.await.map_err(|_| self.not_running(server))?;
        answer.map_err(|cause| Error::unavailable(format!("MCP server {server}: {cause}")))
    }

    fn stop(&self) {
        let mut thread = self.thread.lock();
        self.mark_all_dead(STOPPED);
        self.stopping.cancel();
        thread.unstarted.clear();
        if let Some(running) = thread.running.take() {
            // Every step of closing a connection has a short time limit.
            let _ = running.join();
        }
    }
}

impl Drop for McpServers {
    fn drop(&mut self) {
        self.stop();
    }
}
