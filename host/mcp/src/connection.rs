//! One connection to a server, from the handshake to the end of its process.

use std::sync::Arc;
use std::time::Duration;

use pando_config::Transport;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::NotificationContext;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ClientHandler, Peer, RoleClient, ServiceExt};
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::failure::Failure;
use crate::process::{Process, Surroundings};
use crate::stdout::only_messages;
use crate::{MAX_MESSAGE_BYTES, http};

/// For closing stdin, or for ending the session over HTTP.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(200);

/// It exists before it is open, so that an abandoned start can be closed like any other.
#[derive(Default)]
pub(crate) struct Connection {
    process: Option<Process>,
    closing: CancellationToken,
    /// Set once the handshake is done.
    closed: Option<CancellationToken>,
}

impl Connection {
    pub(crate) async fn open(
        &mut self,
        transport: &Transport,
        surroundings: &Surroundings,
        tools_changed: Arc<Notify>,
    ) -> Result<Peer<RoleClient>, Failure> {
        let (client, closing) = (Client { tools_changed }, self.closing.clone());
        let service = match transport {
            Transport::Unusable(cause) => return Err(Failure::Other(cause.clone())),
            Transport::Http { url, headers } => client.serve_with_ct(http::transport(url, headers)?, closing).await?,
            Transport::Stdio { command, arguments, variables } => {
                let (process, stdout, stdin) = Process::spawn(command, arguments, variables, surroundings)?;
                let pipes = AsyncRwTransport::<RoleClient, _, _>::new(only_messages(stdout), stdin);
                let process = self.process.insert(process);
                let handshake = client.serve_with_ct(pipes.with_max_line_length(MAX_MESSAGE_BYTES), closing);
                tokio::select! {
                    biased;
                    service = handshake => service.map_err(Failure::from),
                    () = process.exited() => Err(Failure::Closed),
                }?
            }
        };
        let (peer, closed) = (service.peer().clone(), self.closed.insert(CancellationToken::new()).clone());
        tokio::spawn(async move {
            let _ = service.waiting().await;
            closed.cancel();
        });
        Ok(peer)
    }

    /// Waits until the server ends by itself.
    pub(crate) async fn lost(&mut self) -> Failure {
        let closed = self.closed.clone().unwrap_or_default();
        match &mut self.process {
            Some(process) => closed.run_until_cancelled(process.exited()).await.unwrap_or_default(),
            None => closed.cancelled().await,
        }
        Failure::Closed
    }

    /// Returns a message for `failure`, with any details from the server's process.
    pub(crate) async fn close(self, failure: Failure) -> String {
        self.closing.cancel();
        if let Some(closed) = self.closed {
            let _ = timeout(CLOSE_TIMEOUT, closed.cancelled()).await;
        }
        let Some(process) = self.process else {
            return match failure {
                // `rmcp` reports an event that is too large as the end of its stream.
                Failure::Closed => format!("{failure}, or sent more than {} MiB at once", MAX_MESSAGE_BYTES >> 20),
                _ => failure.to_string(),
            };
        };
        let ending = process.end().await;
        let cause = match (&failure, ending.status) {
            (Failure::Closed, Some(status)) => format!("it ended ({status})"),
            _ => failure.to_string(),
        };
        if ending.stderr.is_empty() { cause } else { format!("{cause}; its stderr ends:\n{}", ending.stderr) }
    }
}

struct Client {
    tools_changed: Arc<Notify>,
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("pando", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }
}
