//! `pando acp`, `pando serve` and `pando mcp-server`: each serves until its client leaves or a signal comes.

use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::net::TcpListener;

use super::{Setup, block_on};
use crate::commands::args::ServeArgs;
use crate::setup::{FrontEndLauncher, SessionArgs};
use crate::signals::StopSignals;
use crate::terminal;
use crate::wiring::{self, Parts};

pub(super) fn editor(setup: Setup, session: SessionArgs) -> Result<()> {
    let yolo = session.yolo;
    block_on(async {
        Ok(pando_acp::run(Arc::new(FrontEndLauncher { setup, session }), yolo, StopSignals::catch()?.next()).await?)
    })
}

pub(super) fn agent(parts: &Parts, runs_commands: bool) -> Result<()> {
    let tools = wiring::guest_tools(parts, runs_commands)?;
    block_on(async { Ok(pando_mcp::offer(tools, StopSignals::catch()?.next()).await?) })
}

pub(super) fn browser(setup: Setup, args: ServeArgs, earlier: SessionArgs) -> Result<()> {
    let ServeArgs { host, port, mut names, session } = args;
    let (session, host) = (session.after(earlier), host.trim_matches(['[', ']']));
    // A config that does not load is told here, where the person is looking.
    setup.parts_for(&session)?;
    block_on(async {
        let mut signals = StopSignals::catch()?;
        let listener = TcpListener::bind((host, port)).await.with_context(|| {
            format!("cannot listen on port {port} of {host}, so choose another with --port or --host")
        })?;
        names.push(host.to_owned());
        let options = pando_web::Options { names, yolo: session.yolo };
        let server = pando_web::Server::new(listener, Arc::new(FrontEndLauncher { setup, session }), options)?;
        if server.is_exposed() {
            terminal::warn(
                "others on the network can connect, and read the token and all other traffic, as there is no TLS",
            );
        }
        terminal::note("Open this address. Whoever has it can run commands as you. Ctrl+C stops the server.");
        terminal::say(&server.url());
        Ok(server.run(signals.next()).await?)
    })
}
