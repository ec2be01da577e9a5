//! Logging in to a server with OAuth: the person opens a page, which sends their browser back to a port on loopback.

use std::time::Duration;

use pando_base::{Error, Result, text};
use reqwest::Url;
use rmcp::transport::auth::{AuthorizationRequest, OAuthState};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::{TokenFile, http};

const LONGEST_LOGIN: Duration = Duration::from_mins(10);
const LONGEST_REQUEST: u64 = 32 << 10;
const CALLBACK: &str = "/callback";

/// A login that waits for the person.
pub struct Login {
    state: OAuthState,
    listener: TcpListener,
    page: String,
}

impl Login {
    /// `port` 0 takes a free one. Without `client_id`, Pando registers itself with the server.
    pub async fn start(url: &str, tokens: &TokenFile, client_id: Option<String>, port: u16) -> Result<Self> {
        let url = http::parse_url(url).map_err(failed)?;
        let cannot_listen = |cause| failed(format!("cannot listen on port {port}: {cause}"));
        let listener = TcpListener::bind(("127.0.0.1", port)).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let mut request = AuthorizationRequest::new(format!("http://{address}{CALLBACK}")).with_client_name("Pando");
        let advice = if client_id.is_none() {
            "; if it needs an app that you registered, give --client-id and --port"
        } else {
            ""
        };
        if let Some(id) = client_id {
            request = request.with_preregistered_client(id);
        }
        let mut state = OAuthState::Unauthorized(tokens.empty_manager(&url).await.map_err(failed)?);
        state.start_authorization(request).await.map_err(|cause| failed(format!("{cause}{advice}")))?;
        let page = state.get_authorization_url().await.map_err(failed)?;
        Ok(Self { state, listener, page })
    }

    pub fn page(&self) -> &str {
        &self.page
    }

    /// Waits for the browser, or for `pasted` to give the address that the browser was sent to. Stores the tokens.
    pub async fn finish(mut self, pasted: impl Future<Output = String>) -> Result<()> {
        let ours = parameter(&self.page, "state");
        let wait = async {
            tokio::select! {
                (address, browser) = callback(&self.listener, ours) => (address, Some(browser)),
                address = pasted => (address, None),
            }
        };
        let (address, browser) = timeout(LONGEST_LOGIN, wait)
            .await
            .map_err(|_| failed(format!("nobody came back within {LONGEST_LOGIN:?}")))?;
        let ended = match parameter(&address, "error_description").or(parameter(&address, "error")) {
            Some(refusal) => Err(failed(refusal)),
            None => self.state.handle_callback_url(&address).await.map_err(failed),
        };
        if let Some(mut browser) = browser {
            let words = if ended.is_ok() {
                "Pando is logged in. You can close this page."
            } else {
                "The login failed. The terminal says why."
            };
            answer(&mut browser, "200 OK", words).await;
        }
        ended
    }
}

fn parameter(address: &str, name: &str) -> Option<String> {
    Url::parse(address).ok()?.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

/// The first request that belongs to this login. Browsers also open connections that they leave idle.
async fn callback(listener: &TcpListener, state: Option<String>) -> (String, TcpStream) {
    let mut reading = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => reading.extend(accepted.ok().map(|(stream, _)| read_address(stream))),
            Some(Ok((address, mut stream))) = reading.join_next() => {
                if parameter(&address, "state") == state {
                    return (address, stream);
                }
                answer(&mut stream, "404 Not Found", "This is not the login that Pando waits for.").await;
            }
        }
    }
}

async fn read_address(mut stream: TcpStream) -> (String, TcpStream) {
    let mut lines = BufReader::new((&mut stream).take(LONGEST_REQUEST)).lines();
    let first = lines.next_line().await.ok().flatten().unwrap_or_default();
    // Closing a connection with bytes unread would reset it, and the page would not show.
    while lines.next_line().await.is_ok_and(|line| line.is_some_and(|line| !line.is_empty())) {}
    (format!("http://127.0.0.1{}", first.split(' ').nth(1).unwrap_or_default()), stream)
}

async fn answer(stream: &mut TcpStream, status: &str, words: &str) {
    let head = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {}\r\nconnection: close",
        words.len()
    );
    // The login does not depend on the browser's staying.
    let _ = stream.write_all(format!("{head}\r\n\r\n{words}").as_bytes()).await;
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("cannot log in: {}", text::brief(&cause.to_string(), 1000)))
}
