//! Tests that need real clients or guest toolchains. They are `#[ignore]`d; `cargo xtask e2e` runs them.

mod guests;
mod tmux;
mod tui;
