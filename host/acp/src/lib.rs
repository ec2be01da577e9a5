//! The front end for editors: conversations as sessions of the Agent Client Protocol, over stdio.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod agent;
mod buffers;
mod conversation;
mod goal;
mod options;
mod outbox;
mod prompt;
mod servers;
mod tools;
mod updates;

use std::sync::Arc;

use agent_client_protocol::v1::schema::{
    CancelNotification, CloseSessionRequest, DeleteSessionRequest, InitializeRequest, ListSessionsRequest,
    LoadSessionRequest, NewSessionRequest, PromptRequest, SetSessionConfigOptionRequest, SetSessionModeRequest,
};
use agent_client_protocol::{ByteStreams, Client, ErrorCode, on_receive_notification, on_receive_request};
use pando_base::{Error, Result};
use pando_protocol::Launcher;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use self::agent::Agent;

type Editor = agent_client_protocol::v1::ConnectionTo<Client>;

/// Serves one editor until it closes standard input or `stop` is ready. `yolo` approves every tool call.
pub async fn run(launcher: Arc<dyn Launcher>, yolo: bool, stop: impl Future<Output = ()>) -> Result<()> {
    let agent = &Arc::new(Agent::new(launcher, yolo));
    let stdio = ByteStreams::new(tokio::io::stdout().compat_write(), tokio::io::stdin().compat());
    let connection = agent_client_protocol::Agent
        .v1()
        .name("pando")
        .on_receive_request(
            async |request: InitializeRequest, responder, _| responder.respond(agent.initialize(request)),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: NewSessionRequest, responder, editor| agent.begin(request, responder, editor),
            on_receive_request!(),
        )
        .on_receive_request(
            // Closing may wait for the editor's answer to a write, which is not read while a handler runs.
            async |request: LoadSessionRequest, responder, editor| {
                let agent = agent.clone();
                editor.clone().spawn(async move { agent.load(request, responder, editor).await })
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: ListSessionsRequest, responder, _| responder.respond_with_result(agent.list(request)),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: CloseSessionRequest, responder, editor| {
                let agent = agent.clone();
                editor.spawn(async move { responder.respond(agent.close(&request.session_id).await) })
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: DeleteSessionRequest, responder, editor| {
                let agent = agent.clone();
                editor.spawn(async move { responder.respond_with_result(agent.delete(&request.session_id).await) })
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: SetSessionModeRequest, responder, _| responder.respond_with_result(agent.set_mode(request)),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: SetSessionConfigOptionRequest, responder, _| {
                responder.respond_with_result(agent.set_option(request))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: PromptRequest, responder, _| agent.prompt(request, responder),
            on_receive_request!(),
        )
        .on_receive_notification(
            async |cancel: CancelNotification, _| {
                agent.cancel(&cancel.session_id);
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(stdio);
    let ended = tokio::select! {
        ended = connection => ended,
        () = stop => Ok(()),
    };
    agent.close_all().await;
    ended.map_err(|cause| Error::unavailable(format!("the connection to the editor failed: {cause}")))
}

/// An internal error with Pando's own message, which editors show unchanged.
fn failure(error: impl std::fmt::Display) -> agent_client_protocol::Error {
    agent_client_protocol::Error::new(ErrorCode::INTERNAL_ERROR, error.to_string())
}

/// The error for an invalid request.
fn refusal(error: impl std::fmt::Display) -> agent_client_protocol::Error {
    agent_client_protocol::Error::new(ErrorCode::INVALID_PARAMS, error.to_string())
}
