//! SQLite files, their migrations, and what is stored in them as JSON. Each part of Pando owns its queries.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod database;

use std::path::Path;

pub use database::{Database, Json};

/// The tables of conversations, goals, notes and bounces share one file, and so one list of migrations.
const STATE_MIGRATIONS: &[&str] = &[include_str!("state/001.sql"), include_str!("state/002.sql")];

/// The main database. Go Pando keeps its own, `pando.db`, in the same folder.
pub fn state(data_folder: &Path) -> Database {
    Database::new(data_folder.join("state.sqlite3"), STATE_MIGRATIONS)
}
