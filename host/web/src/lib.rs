//! The front end for browsers: a page, and the HTTP API that it and other programs use.
//!
//! Conversations live in the server, so a page is only a view and may come and go.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod conversations;
mod failure;
mod gate;
mod json;
mod live;
mod markdown;
mod page;
mod routes;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::{Router, middleware};
use pando_base::{Error, Result};
use pando_protocol::Launcher;
use tokio::net::TcpListener;

use self::conversations::Conversations;
use self::gate::Gate;

const LARGEST_REQUEST: usize = 4 << 20;

pub struct Options {
    /// Host names to answer to, besides `localhost` and addresses.
    pub names: Vec<String>,
    /// Every tool call is approved.
    pub yolo: bool,
}

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    gate: Arc<Gate>,
    conversations: Arc<Conversations>,
}

impl Server {
    pub fn new(listener: TcpListener, launcher: Arc<dyn Launcher>, options: Options) -> Result<Self> {
        let address = listener.local_addr().map_err(stopped)?;
        let gate = Arc::new(Gate::new(address.ip(), options.names)?);
        Ok(Self { listener, address, gate, conversations: Arc::new(Conversations::new(launcher, options.yolo)) })
    }

    /// Whether other machines can reach it.
    pub fn is_exposed(&self) -> bool {
        !self.address.ip().is_loopback()
    }

    /// The page, with the token in the part of the address that browsers never send.
    pub fn url(&self) -> String {
        let mut address = self.address;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        format!("http://{address}/#token={}", self.gate.token)
    }

    /// Serves until `stop` is ready, then ends every conversation's work.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let api = routes::api(self.conversations.clone()).layer(DefaultBodyLimit::max(LARGEST_REQUEST));
        let app = Router::new()
            .nest_service("/api", api.layer(middleware::from_fn_with_state(self.gate.clone(), gate::check_token)))
            .fallback(axum::routing::get(page::file))
            .layer(middleware::from_fn_with_state(self.gate, gate::check_origin));
        let ended = tokio::select! {
            ended = axum::serve(self.listener, app) => ended.map_err(stopped),
            () = self.conversations.close_idle_ones() => Ok(()),
            () = stop => Ok(()),
        };
        self.conversations.close_all().await;
        ended
    }
}

fn stopped(cause: std::io::Error) -> Error {
    Error::system(format!("cannot serve: {cause}"))
}
