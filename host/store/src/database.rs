//! A SQLite file that opens on first use and is brought up to date by numbered migrations.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use pando_base::{Error, Result, files};
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, Params, TransactionBehavior};
use serde::de::DeserializeOwned;

const BUSY_TIMEOUT: Duration = Duration::from_secs(20);
/// A file up to this size is rewritten well within the time that other processes wait for it.
const QUICK_TO_REWRITE: i64 = 64 << 20;

pub struct Database {
    path: PathBuf,
    /// Migration N takes the file from version N to N + 1. Released ones never change.
    migrations: &'static [&'static str],
    connection: Mutex<Option<Connection>>,
}

impl Database {
    pub fn new(path: PathBuf, migrations: &'static [&'static str]) -> Self {
        Self { path, migrations, connection: Mutex::new(None) }
    }

    /// Whether the file is there. Any other use creates it.
    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut slot = self.connection.lock();
        let connection = match &mut *slot {
            Some(connection) => connection,
            None => slot.insert(self.open()?),
        };
        work(connection).map_err(|cause| Error::io("use", &self.path, cause))
    }

    pub fn execute(&self, sql: &str, values: impl Params) -> Result<()> {
        self.with(|db| db.prepare_cached(sql)?.execute(values).map(drop))
    }

    /// The rows of a query whose one column is JSON.
    pub fn records<T: DeserializeOwned>(&self, sql: &str, values: impl Params) -> Result<Vec<T>> {
        self.with(|db| {
            db.prepare_cached(sql)?.query_map(values, |row| row.get(0).map(|Json(record)| record))?.collect()
        })
    }

    /// Visits the rows of a query of two text columns, without holding them all in memory.
    pub fn visit_pairs(&self, sql: &str, values: impl Params, mut visit: impl FnMut(&str, &str)) -> Result<()> {
        self.with(|db| {
            let mut query = db.prepare(sql)?;
            let mut rows = query.query(values)?;
            while let Some(row) = rows.next()? {
                visit(row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_str()?);
            }
            Ok(())
        })
    }

    /// Leaves no trace of deleted rows in the file or its log, and gives their room back. A large file is rewritten only
    /// if that frees much and `is_idle`, as it locks others out; its deleted rows have been overwritten all the same.
    pub fn scrub(&self, is_idle: bool) -> Result<()> {
        self.with(|db| {
            let number = |name| db.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
            let (pages, free) = (number("page_count")?, number("freelist_count")?);
            if pages * number("page_size")? <= QUICK_TO_REWRITE || is_idle && free * 4 >= pages {
                db.execute_batch("VACUUM")?;
            }
            db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
        })
    }

    /// Fails only for a file that a newer Pando wrote, which this one must not touch.
    pub fn ensure_not_newer(&self) -> Result<()> {
        let connection = Connection::open_with_flags(&self.path, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY);
        match connection.and_then(|connection| version(&connection)) {
            Ok(found) if found > self.migrations.len() => Err(Error::unavailable(format!(
                "{} has format {found}, and this pando knows formats up to {}; upgrade pando, or set PANDO_DATA_DIR to another folder",
                self.path.display(),
                self.migrations.len()
            ))),
            _ => Ok(()),
        }
    }

    /// Fails if the file is there and cannot be used.
    pub fn check(&self) -> Result<()> {
        if !self.path.exists() {
            return Ok(());
        }
        self.ensure_not_newer()?;
        let verdict = self.with(|db| db.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0)));
        let damage = |verdict| if verdict == "ok" { Ok(()) } else { Err(Error::io("use", &self.path, verdict)) };
        verdict.and_then(damage).map_err(|error| {
            Error::system(format!("{error}; if it is damaged, move it away, and pando starts a new one"))
        })
    }

    fn open(&self) -> Result<Connection> {
        if self.path.exists() {
            self.ensure_not_newer()?;
        } else {
            files::open_private(&self.path).map_err(|cause| Error::io("create", &self.path, cause))?;
        }
        let started = Instant::now();
        loop {
            // Switching a new file to WAL does not wait for other processes that do the same.
            match self.connect() {
                Err(cause)
                    if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                        && started.elapsed() < BUSY_TIMEOUT =>
                {
                    std::thread::sleep(Duration::from_millis(fastrand::u64(5..50)));
                }
                outcome => return outcome.map_err(|cause| Error::io("open", &self.path, cause)),
            }
        }
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let mut connection = Connection::open(&self.path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection
            .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;")?;
        connection.set_transaction_behavior(TransactionBehavior::Immediate);
        if version(&connection)? < self.migrations.len() {
            let transaction = connection.transaction()?;
            for (from, migration) in self.migrations.iter().enumerate().skip(version(&transaction)?) {
                transaction.execute_batch(migration)?;
                transaction.pragma_update(None, "user_version", from as u32 + 1)?;
            }
            transaction.commit()?;
        }
        Ok(connection)
    }
}

fn version(connection: &Connection) -> rusqlite::Result<usize> {
    connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).map(|version| version as usize)
}

/// A value in a JSON column.
pub struct Json<T>(pub T);

impl<T: serde::Serialize> rusqlite::ToSql for Json<T> {
    fn to_sql(&self, assign: rusqlite::types::Assign<'_>) -> rusqlite::Result<()> {
        serde_json::to_string(&self.0)
            .map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))?
            .to_sql(assign)
    }
}

impl<T: DeserializeOwned> rusqlite::types::FromSql for Json<T> {
    fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?)
            .map(Json)
            .map_err(|cause| rusqlite::types::FromSqlError::Other(cause.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_file_is_migrated_and_a_newer_one_is_left_alone() {
        const FIRST: &str = "CREATE TABLE t (a); INSERT INTO t VALUES (7);";
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("test.sqlite3");
        let read = |migrations, sql: &str| {
            Database::new(path.clone(), migrations).with(|db| db.query_row(sql, [], |row| row.get::<_, u32>(0)))
        };
        assert_eq!(read(&[FIRST], "SELECT a FROM t"), Ok(7));
        assert_eq!(read(&[FIRST, "ALTER TABLE t ADD b DEFAULT 1"], "SELECT sum(a + b) FROM t"), Ok(8));
        let before = std::fs::read(&path).unwrap();
        assert!(read(&[FIRST], "SELECT a FROM t").unwrap_err().to_string().contains("upgrade pando"));
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}
