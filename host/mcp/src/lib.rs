//! The client of the user's MCP servers, over stdio and streamable HTTP, and the server of Pando's own tools.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod call;
mod connection;
mod content;
mod failure;
mod http;
mod listing;
mod login;
mod offer;
mod process;
mod servers;
mod states;
mod stdout;
mod supervisor;
mod tokens;

pub use login::Login;
pub use offer::offer;
pub use servers::McpServers;
pub use tokens::TokenFile;

/// The size of the largest message that is read from a server.
const MAX_MESSAGE_BYTES: usize = 16 << 20;
