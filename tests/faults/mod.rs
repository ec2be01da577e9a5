//! What goes wrong on real machines, and what it may cost.

mod crowds;
mod disks;
mod files;
mod floods;
mod formats;
mod kills;
mod saved;
mod trust;

use std::path::Path;

use rusqlite::Connection;

/// The conversations' database, having checked that it is sound.
fn sound_database(data: &Path) -> Connection {
    let database = Connection::open(data.join("state.sqlite3")).unwrap();
    assert_eq!(database.query_row("PRAGMA integrity_check", [], |row| row.get(0)), Ok("ok".to_owned()));
    database
}
