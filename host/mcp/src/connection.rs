//! One connection to a server, from the handshake to the end of its process.

use std::sync::Arc;
use std::time::Duration;

use pando_config::{ServerConfig, Transport};
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, SubscriptionFilter};
use rmcp::service::{
    ClientLifecycleMode, NotificationContext, RunningService, serve_client_with_lifecycle_and_ct as serve,
};
use rmcp::transport::AuthClient;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ClientHandler, Peer, RoleClient};
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::failure::Failure;
use crate::process::{Process, Surroundings};
use crate::stdout::only_messages;
use crate::{MAX_MESSAGE_BYTES, TokenFile, http};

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
        config: &ServerConfig,
        surroundings: &Surroundings,
        tools_changed: Arc<Notify>,
    ) -> Result<Peer<RoleClient>, Failure> {
        let client = Client { tools_changed: tools_changed.clone() };
        let mut start = async |lifecycle| self.start(&config.transport, surroundings, client.clone(), lifecycle).await;
        // `initialize` comes first, as an older server may ignore a request that it does not know, or crash on it.
        let service = match start(ClientLifecycleMode::Initialize).await {
            Err(Failure::Refused(cause)) => {
                let newer = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
                start(newer).await.map_err(|_| Failure::Refused(cause))?
            }
            started => started?,
        };
        let (peer, closed) = (service.peer().clone(), self.closed.insert(CancellationToken::new()).clone());
        if peer.peer_info().is_some_and(|server| !server.protocol_version.has_initialize()) {
            tokio::spawn(closed.clone().run_until_cancelled_owned(listen(peer.clone(), tools_changed)));
        }
        tokio::spawn(async move {
            let _ = service.waiting().await;
            closed.cancel();
        });
        Ok(peer)
    }

    async fn start(
        &mut self,
        transport: &Transport,
        surroundings: &Surroundings,
        client: Client,
        lifecycle: ClientLifecycleMode,
    ) -> Result<RunningService<RoleClient, Client>, Failure> {
        let closing = self.closing.child_token();
        match transport {
            Transport::Unusable(cause) => Err(Failure::Other(cause.clone())),
            Transport::Http { url, headers } => {
                let tokens = TokenFile::new(&surroundings.auth_folder, url);
                let url = http::parse_url(url)?;
                let plain = http::client(&url, headers)?;
                // A key in the config wins over a login.
                let has_key = headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
                let login = if has_key { None } else { tokens.manager(&url).await? };
                Ok(match login {
                    Some(login) => {
                        serve(client, http::transport(&url, AuthClient::new(plain, login)), lifecycle, closing).await?
                    }
                    None => serve(client, http::transport(&url, plain), lifecycle, closing).await?,
                })
            }
            Transport::Stdio { command, arguments, variables } => {
                if let Some(earlier) = self.process.take() {
                    earlier.end().await;
                }
                let (process, stdout, stdin) = Process::spawn(command, arguments, variables, surroundings)?;
                let pipes = AsyncRwTransport::<RoleClient, _, _>::new(only_messages(stdout), stdin);
                let process = self.process.insert(process);
                tokio::select! {
                    biased;
                    service = serve(client, pipes.with_max_line_length(MAX_MESSAGE_BYTES), lifecycle, closing) => Ok(service?),
                    () = process.exited() => Err(Failure::Closed),
                }
            }
        }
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

/// Without `initialize`, a server tells of changes only those who subscribe.
async fn listen(peer: Peer<RoleClient>, tools_changed: Arc<Notify>) {
    let Ok(mut changes) = peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await else { return };
    while let Ok(Some(_)) = changes.next().await {
        tools_changed.notify_one();
    }
}

#[derive(Clone)]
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
