//! Model APIs, as thin adapters over HTTP and server-sent events.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod accounts;
mod chat;
mod http;

pub use accounts::{EXAMPLE, add_accounts_from_environment, connect};
