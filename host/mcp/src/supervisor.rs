//! The life of one server: start it, pass it calls, and start it again after a crash.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use pando_config::ServerConfig;
use pando_tools::servers::ServerState;
use rmcp::{Peer, RoleClient};
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::call::{Call, Outcome, Reply};
use crate::connection::Connection;
use crate::failure::{Failure, Redaction};
use crate::listing::list_tools;
use crate::process::Surroundings;
use crate::states::States;

pub(crate) const STOPPED: &str = "it was stopped";
/// Counts consecutive restarts: an answered call resets the count.
const MAX_RESTARTS: usize = 5;
/// Changes come in bursts, and each listing may cause another.
const RELIST_DELAY: Duration = Duration::from_millis(50);

pub(crate) struct Supervisor {
    pub(crate) config: ServerConfig,
    pub(crate) surroundings: Surroundings,
    pub(crate) states: States,
    pub(crate) stopping: CancellationToken,
    pub(crate) calls: mpsc::UnboundedReceiver<Call>,
}

/// What happened between one start of the server and its end.
#[derive(Default)]
struct Run {
    was_ready: bool,
    has_answered: bool,
    /// The call that this start was for, until it is sent.
    unsent: Option<Call>,
    in_flight: JoinSet<Outcome>,
    unanswered: Vec<Reply>,
}

impl Supervisor {
    pub(crate) async fn run(mut self) {
        let (mut restarts, mut unsent) = (0, None);
        loop {
            let mut run = Run { unsent, ..Run::default() };
            let cause = self.run_once(&mut run).await;
            if run.has_answered {
                restarts = 0;
            }
            if restarts == 0 && !run.was_ready {
                return self.set_state(ServerState::Dead(cause));
            }
            if restarts == MAX_RESTARTS {
                return self.set_state(ServerState::Dead(format!("after {MAX_RESTARTS} restarts in a row, {cause}")));
            }
            let next_call = async {
                run.fail_calls(&cause).await;
                next_wanted(&mut self.calls).await
            };
            unsent = tokio::select! {
                biased;
                () = self.stopping.cancelled() => return,
                call = next_call => Some(call),
            };
            restarts += 1;
        }
    }

    /// Returns why the server ended.
    async fn run_once(&mut self, run: &mut Run) -> String {
        let mut connection = Connection::default();
        let stopping = self.stopping.clone();
        let Err(failure) = tokio::select! {
            biased;
            () = stopping.cancelled() => Err(Failure::Other(STOPPED.into())),
            ended = self.serve(&mut connection, run) => ended,
        };
        let needs_login = matches!(failure, Failure::Unauthorized);
        let cause = Redaction::of(&self.config.transport).apply(&connection.close(failure).await);
        let name = &self.config.name;
        if needs_login {
            format!("{cause}; run `pando mcp login {name}`, or give it a valid key in Headers")
        } else {
            cause
        }
    }

    async fn serve(&mut self, connection: &mut Connection, run: &mut Run) -> Result<Infallible, Failure> {
        let (limit, tools_changed) = (self.config.timeout, Arc::new(Notify::new()));
        let starting = async {
            let peer = connection.open(&self.config, &self.surroundings, tools_changed.clone()).await?;
            Ok::<_, Failure>((list_tools(&peer).await?, peer))
        };
        let too_slow = |_| Failure::Other(format!("it did not start within {limit:?}"));
        let (tools, peer) = timeout(limit, starting).await.map_err(too_slow)??;
        let instructions = peer.peer_info().and_then(|server| server.instructions.clone()).unwrap_or_default();
        if !instructions.trim().is_empty() {
            self.states.set_instructions(&self.config.name, instructions.trim());
        }
        self.set_state(ServerState::Ready(tools));
        run.was_ready = true;

        let redaction = Redaction::of(&self.config.transport);
        let send = |call: Call| call.send(peer.clone(), limit, redaction.clone());
        run.in_flight.extend(run.unsent.take().map(send));
        let mut following = std::pin::pin!(follow_changes(&peer, &tools_changed, &self.config, &self.states));
        let mut lost = std::pin::pin!(connection.lost());
        loop {
            tokio::select! {
                biased;
                Some(Ok(outcome)) = run.in_flight.join_next(), if !run.in_flight.is_empty() => run.note(outcome)?,
                failure = &mut lost => return Err(failure),
                call = next_wanted(&mut self.calls) => drop(run.in_flight.spawn(send(call))),
                never = &mut following => match never {},
            }
        }
    }

    fn set_state(&self, state: ServerState) {
        self.states.set(&self.config.name, state);
    }
}

impl Run {
    /// Fails if the call found the connection lost.
    fn note(&mut self, outcome: Outcome) -> Result<(), Failure> {
        match outcome {
            Outcome::Answered => self.has_answered = true,
            Outcome::GivenUp => {}
            Outcome::Lost(reply, failure) => {
                self.unanswered.push(reply);
                return Err(failure);
            }
        }
        Ok(())
    }

    async fn fail_calls(mut self, cause: &str) {
        if let Some(call) = self.unsent.take() {
            let _ = call.reply.send(Err(format!("cannot start it again: {cause}")));
        }
        let lost = format!("the call may or may not have run, and was not repeated, as {cause}");
        let report = |reply: Reply| drop(reply.send(Err(lost.clone())));
        self.unanswered.drain(..).for_each(report);
        while let Some(outcome) = self.in_flight.join_next().await {
            if let Ok(Outcome::Lost(reply, _)) = outcome {
                report(reply);
            }
        }
    }
}

/// The next call whose caller still waits.
async fn next_wanted(calls: &mut mpsc::UnboundedReceiver<Call>) -> Call {
    while let Some(call) = calls.recv().await {
        if !call.reply.is_closed() {
            return call;
        }
    }
    std::future::pending().await
}

/// A listing that fails leaves the last one in place.
async fn follow_changes(
    peer: &Peer<RoleClient>,
    changed: &Notify,
    config: &ServerConfig,
    states: &States,
) -> Infallible {
    loop {
        changed.notified().await;
        sleep(RELIST_DELAY).await;
        if let Ok(Ok(tools)) = timeout(config.timeout, list_tools(peer)).await {
            states.set(&config.name, ServerState::Ready(tools));
        }
    }
}
