//! The database. It is a cache, so it has no migrations: any other version is dropped.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, Error, ErrorCode, Result, TransactionBehavior, params};

use super::record::Record;
use super::search::words;
use super::uses::Site;

/// Raise it when the schema changes, or what a file's text gives.
const VERSION: i32 = 2;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

const SCHEMA: &str = "
    CREATE TABLE files (
        id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, hash TEXT NOT NULL,
        has_graph INTEGER NOT NULL, family TEXT NOT NULL, module TEXT NOT NULL, stem TEXT NOT NULL,
        subject TEXT NOT NULL, is_test INTEGER NOT NULL);
    CREATE INDEX files_by_stem ON files (stem);
    CREATE INDEX files_by_subject ON files (subject);

    CREATE TABLE symbols (
        id INTEGER PRIMARY KEY, file INTEGER NOT NULL, name TEXT NOT NULL, owner TEXT NOT NULL, kind TEXT NOT NULL,
        signature TEXT NOT NULL, line INTEGER NOT NULL, end_line INTEGER NOT NULL);
    CREATE INDEX symbols_by_file ON symbols (file);
    CREATE INDEX symbols_by_name ON symbols (name COLLATE NOCASE);
    CREATE VIRTUAL TABLE words USING fts5 (
        name, owner, signature, path, content = '', contentless_delete = 1, tokenize = 'porter unicode61');

    CREATE TABLE imports (
        file INTEGER NOT NULL, module TEXT NOT NULL, stem TEXT NOT NULL, name TEXT NOT NULL,
        is_path INTEGER NOT NULL, PRIMARY KEY (file, module, name)) WITHOUT ROWID;
    CREATE INDEX imports_by_stem ON imports (stem);
    CREATE INDEX imports_by_name ON imports (name);

    CREATE TABLE uses (
        file INTEGER NOT NULL, name TEXT NOT NULL, is_called INTEGER NOT NULL, sites TEXT NOT NULL,
        PRIMARY KEY (file, name)) WITHOUT ROWID;
    CREATE INDEX uses_by_name ON uses (name);";

pub(super) fn connect(path: &Path) -> Result<Connection> {
    let mut database = Connection::open(path)?;
    database.busy_timeout(LONGEST_WAIT)?;
    database.set_prepared_statement_cache_capacity(32);
    if version(&database)? != VERSION {
        create(&mut database)?;
    }
    database.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32000; PRAGMA temp_store = MEMORY")?;
    Ok(database)
}

fn version(database: &Connection) -> Result<i32> {
    database.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn create(database: &mut Connection) -> Result<()> {
    // A change of journal mode does not wait for other processes by itself.
    let start = Instant::now();
    while let Err(cause) = database.pragma_update(None, "journal_mode", "WAL") {
        if cause.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || start.elapsed() > LONGEST_WAIT {
            return Err(cause);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let change = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if version(&change)? != VERSION {
        // A virtual table comes first, as it takes its own tables with it.
        let tables =
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rootpage";
        let tables: Vec<String> = change.prepare(tables)?.query_map([], |row| row.get(0))?.collect::<Result<_>>()?;
        for table in tables {
            change.execute_batch(&format!("DROP TABLE IF EXISTS \"{}\"", table.replace('"', "\"\"")))?;
        }
        change.execute_batch(SCHEMA)?;
        change.pragma_update(None, "user_version", VERSION)?;
    }
    change.commit()
}

pub(super) fn is_damage(cause: &Error) -> bool {
    matches!(cause.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
        || matches!(cause, Error::InvalidColumnType(..) | Error::Utf8Error(..) | Error::IntegralValueOutOfRange(..))
        || cause.to_string().contains("no such table")
}

/// Empties a database in any state. Unlike deleting the file, this honours other processes' locks.
pub(super) fn reset(path: &Path) -> Result<()> {
    let database = Connection::open(path)?;
    database.busy_timeout(LONGEST_WAIT)?;
    // Reading first tells SQLite of the write-ahead log, if the file is sound enough for that.
    let _ = version(&database);
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, true)?;
    database.execute_batch("VACUUM")
}

pub(super) fn remove(database: &Connection, path: &str) -> Result<()> {
    let found = database.prepare_cached("SELECT id FROM files WHERE path = ?")?.query_row([path], |row| row.get(0));
    let Some(file): Option<i64> = rusqlite::OptionalExtension::optional(found)? else { return Ok(()) };
    for statement in [
        "DELETE FROM words WHERE rowid IN (SELECT id FROM symbols WHERE file = ?)",
        "DELETE FROM symbols WHERE file = ?",
        "DELETE FROM imports WHERE file = ?",
        "DELETE FROM uses WHERE file = ?",
        "DELETE FROM files WHERE id = ?",
    ] {
        database.prepare_cached(statement)?.execute([file])?;
    }
    Ok(())
}

/// For a file that was touched but not changed. Another process may have stored other text since.
pub(super) fn restamp(database: &Connection, path: &str, stamp: &str, hash: &str) -> Result<()> {
    let mut restamp = database.prepare_cached("UPDATE files SET stamp = ? WHERE path = ? AND hash = ?")?;
    restamp.execute([stamp, path, hash]).map(drop)
}

pub(super) fn replace(database: &Connection, path: &str, stamp: &str, hash: &str, record: &Record) -> Result<()> {
    use super::modules::{is_test, stem, subject};
    remove(database, path)?;
    let Record { has_graph, family, module, .. } = record;
    let file = database
        .prepare_cached("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?
        .insert(params![path, stamp, hash, has_graph, family, module, stem(module), subject(path), is_test(path)])?;

    let mut add_symbol = database.prepare_cached("INSERT INTO symbols VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)")?;
    let mut add_words =
        database.prepare_cached("INSERT INTO words (rowid, name, owner, signature, path) VALUES (?, ?, ?, ?, ?)")?;
    let path_words = words(path).join(" ");
    for (owner, it) in &record.symbols {
        let id = add_symbol.insert(params![file, it.name, owner, it.kind, it.signature, it.line, it.end_line])?;
        let [name, owner, signature] = [&it.name, owner, &it.signature].map(|text| words(text).join(" "));
        // The name as one word too, for a query that does not mark where its words part.
        add_words.execute(params![id, format!("{name} {}", name.replace(' ', "")), owner, signature, path_words])?;
    }
    let mut add_import = database.prepare_cached("INSERT OR IGNORE INTO imports VALUES (?, ?, ?, ?, ?)")?;
    for import in &record.imports {
        add_import.execute(params![file, import.module, stem(&import.module), import.name, import.is_path])?;
    }
    let mut add_use = database.prepare_cached("INSERT INTO uses VALUES (?, ?, ?, ?)")?;
    for (name, sites) in &record.uses {
        add_use.execute(params![file, name, sites.iter().any(|site| site.is_call), Site::pack(sites)])?;
    }
    Ok(())
}
