//! The `pando` command: arguments, wiring and headless output. The only crate that knows all others.
//!
//! Other programs may rely on [`main`] and [`Args`], and on nothing else here.

mod commands;
mod debug_log;
mod json;
mod progress;
mod setup;
mod signals;
mod terminal;
pub mod wiring;

use std::process::ExitCode;

pub use crate::commands::args::Args;

pub fn main() -> ExitCode {
    commands::run(commands::first_prompt::parse_args()).unwrap_or_else(|error| {
        terminal::note(&format!("pando: {error:#}"));
        ExitCode::FAILURE
    })
}
