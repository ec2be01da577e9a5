//! Pando's host: config, the conversation loop, tools, plugin chains, goals, the ledger and the
//! store. It knows no plugin engine, model API or front end; those implement its traits.

#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod cases;
mod code;
pub mod discovery;
pub mod editor;
pub mod external;
pub mod goal;
mod history;
mod host;
pub mod images;
pub mod output;
pub mod provider;
pub mod read;
pub mod recall;
pub mod session;
mod store;
pub mod syntax;
mod tools;
pub mod web;
mod workspace;

pub use host::Host;
pub use tools::guest::{GuestResult, GuestTools};
