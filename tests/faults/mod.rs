//! What goes wrong on real machines, and what it may cost.

mod crowds;
mod disks;
mod files;
mod floods;
mod formats;
mod kills;
mod plugins;
mod saved;
mod trust;

use std::path::Path;
use std::process::Command;

use rusqlite::Connection;

use crate::support::{Ran, wrapped};

/// The most memory that a command used, and its standard error.
fn peak_kib(command: &Command) -> (u64, String) {
    // A child's peak starts from its parent's, so a small program stands between this process and Pando.
    let peak = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL); \
                print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> (10 if sys.platform == 'darwin' else 0))";
    let mut measured = Command::new("python3");
    measured.args(["-c", peak]);
    let ran = Ran::of(wrapped(measured, command));
    let warnings = ran.err.clone();
    (ran.ok().trim().parse().unwrap(), warnings)
}

/// The conversations' database, having checked that it is sound.
fn sound_database(data: &Path) -> Connection {
    let database = Connection::open(data.join("state.sqlite3")).unwrap();
    assert_eq!(database.query_row("PRAGMA integrity_check", [], |row| row.get(0)), Ok("ok".to_owned()));
    database
}
