//! Tests that need real clients or guest toolchains. They are `#[ignore]`d; `cargo xtask e2e` runs them.

mod browser;
mod clients;
mod guests;
mod mcp;
mod rewind;
mod sessions;
mod settings;
mod tmux;
mod tui;
