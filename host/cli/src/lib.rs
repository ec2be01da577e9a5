//! The `pando` command: arguments, wiring and headless output. The only crate that knows all others.
//!
//! Other programs may rely on [`main`] and [`Args`], and on nothing else here.

mod commands;
mod debug_log;
mod json;
mod setup;
mod signals;
mod terminal;
pub mod wiring;

use std::process::ExitCode;

use clap::Parser;

pub use crate::commands::args::Args;

pub fn main() -> ExitCode {
    commands::run(Args::parse()).unwrap_or_else(|error| {
        terminal::note(&format!("pando: {error:#}"));
        ExitCode::FAILURE
    })
}
