//! Tests that need real clients or guest toolchains. They are `#[ignore]`d; `cargo xtask e2e` runs them.

mod clients;
mod guests;
mod mcp;
mod tmux;
mod tui;
