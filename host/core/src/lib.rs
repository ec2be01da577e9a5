//! Pando's host: config, the conversation loop, tools, plugin chains, goals, the ledger and the
//! store. It knows no plugin engine, model API or front end; those implement its traits.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod code;
pub mod config;
pub mod discovery;
pub mod editor;
pub mod encoding;
mod error;
pub mod external;
pub mod files;
pub mod goal;
mod history;
mod host;
pub mod images;
pub mod ledger;
mod notices;
pub mod output;
mod platform;
pub mod plugin;
pub mod provider;
pub mod read;
pub mod recall;
pub mod rules;
mod secrets;
pub mod session;
pub mod shell;
mod store;
pub mod syntax;
pub mod text;
pub mod tokens;
mod tools;
pub mod web;
mod workspace;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use error::{Error, Result, root_cause};
pub use host::Host;
pub use notices::Notices;
pub use secrets::Secrets;
pub use tools::guest::{GuestResult, GuestTools};

/// Locks a mutex. What ours guard stays valid if a holder panics, so poison is ignored.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
