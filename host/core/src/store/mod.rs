//! The database of conversations, goals and bounces.

mod tools;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use pando_base::{Error, Result, files};
use pando_store::{Database, Json};
use rusqlite::{Params, params};
use serde::de::DeserializeOwned;

use crate::goal::{Fact, Goal, Iteration};
use crate::history::Item;
use crate::read::AutoRead;
use crate::session::Past;

pub(crate) struct Store {
    database: Database,
    locks: PathBuf,
}

/// Held while a process runs a conversation. The system lets go of it however that process ends.
pub(crate) struct SessionLock(PathBuf, #[expect(dead_code, reason = "closing it unlocks")] File);

impl Drop for SessionLock {
    fn drop(&mut self) {
        // One that stays behind is empty and unlocked, which means the same.
        let _ = std::fs::remove_file(&self.0);
    }
}

/// Ten characters that are easy to read out and to type.
pub(crate) fn new_id() -> String {
    std::iter::repeat_with(|| fastrand::choice(*b"0123456789abcdefghjkmnpqrstvwxyz"))
        .flatten()
        .take(10)
        .map(char::from)
        .collect()
}

impl Store {
    pub(crate) fn new(data_folder: &Path) -> Self {
        Self { database: pando_store::state(data_folder), locks: data_folder.join("locks") }
    }

    pub(crate) fn ensure_not_newer(&self) -> Result<()> {
        self.database.ensure_not_newer()
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.database.check()
    }

    /// `None` if another process runs this conversation.
    pub(crate) fn lock(&self, session_id: &str) -> Result<Option<SessionLock>> {
        let path = self.locks.join(session_id);
        let file = files::open_private(&path).map_err(|cause| Error::io("create", &path, cause))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(SessionLock(path, file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(Error::io("lock", &path, cause)),
        }
    }

    fn execute(&self, sql: &str, values: impl Params) -> Result<()> {
        self.database.with(|db| db.prepare_cached(sql)?.execute(values).map(drop))
    }

    fn records<T: DeserializeOwned>(&self, sql: &str, values: impl Params) -> Result<Vec<T>> {
        self.database.with(|db| {
            db.prepare_cached(sql)?.query_map(values, |row| row.get(0).map(|Json(record)| record))?.collect()
        })
    }

    pub(crate) fn append_item(&self, session_id: &str, cwd: &Path, position: usize, item: &Item) -> Result<()> {
        if position == 0 {
            self.execute(
                "INSERT OR IGNORE INTO sessions VALUES (?, ?, ?)",
                params![session_id, cwd.to_string_lossy(), Timestamp::now().as_second()],
            )?;
        }
        self.execute("INSERT INTO items VALUES (?, ?, ?)", params![session_id, position as i64, Json(item)])
    }

    pub(crate) fn latest_session(&self, cwd: &Path) -> Result<String> {
        let sql = "SELECT json_quote(id) FROM items JOIN sessions ON id = session_id WHERE cwd = ? ORDER BY items.rowid DESC LIMIT 1";
        self.records(sql, [cwd.to_string_lossy()])?
            .pop()
            .ok_or_else(|| Error::not_found("there is no conversation in this folder to continue"))
    }

    pub(crate) fn session(&self, id_prefix: &str) -> Result<String> {
        let sql = "SELECT json_quote(id) FROM sessions WHERE substr(id, 1, length(?1)) = ?1 LIMIT 2";
        match <[String; 1]>::try_from(self.records(sql, [id_prefix.trim().to_lowercase()])?) {
            Ok([id]) => Ok(id),
            Err(none) if none.is_empty() => Err(Error::not_found(format!("there is no conversation {id_prefix}"))),
            Err(_) => {
                Err(Error::invalid(format!("several conversations start with {id_prefix:?}; type more of the id")))
            }
        }
    }

    pub(crate) fn sessions(&self, cwd: &Path, words: &str) -> Result<Vec<Past>> {
        let sql = "SELECT id, started_at,
                          (SELECT item ->> 'text' FROM items WHERE session_id = id AND item ->> 'by_person' ORDER BY position LIMIT 1) AS first
                   FROM sessions WHERE cwd = ?1 AND first IS NOT NULL AND (id = ?2 OR EXISTS (
                       SELECT 1 FROM items WHERE session_id = id AND item ->> 'type' IN ('user', 'reply') AND instr(lower(item ->> 'text'), lower(?2))))
                   ORDER BY (SELECT max(rowid) FROM items WHERE session_id = id) DESC LIMIT 200";
        let past = |row: &rusqlite::Row| {
            let title = pando_base::text::brief(&crate::goal::as_typed(&row.get::<_, String>(2)?), 200);
            Ok(Past { id: row.get(0)?, title, started_at: Timestamp::from_second(row.get(1)?).unwrap_or_default() })
        };
        self.database
            .with(|db| db.prepare_cached(sql)?.query_map(params![cwd.to_string_lossy(), words], past)?.collect())
    }

    pub(crate) fn items(&self, session_id: &str) -> Result<Vec<Item>> {
        self.records("SELECT item FROM items WHERE session_id = ? ORDER BY position", [session_id])
    }

    /// A record that has reached a final state never changes again.
    pub(crate) fn save_goal(&self, goal: &Goal) -> Result<()> {
        let sql = "INSERT INTO goals VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET status = ?3, record = ?4 WHERE status = 'running'";
        self.execute(sql, params![goal.id, goal.project.to_string_lossy(), goal.status.name(), Json(goal)])
    }

    /// Newest first.
    pub(crate) fn goals(&self, project: Option<&Path>, id_prefix: &str) -> Result<Vec<Goal>> {
        let sql = "SELECT record FROM goals WHERE (?1 IS NULL OR project = ?1)
                   AND (substr(id, 1, length(?2)) = ?2 OR record ->> 'session_id' = ?2) ORDER BY rowid DESC";
        self.records(sql, params![project.map(Path::to_string_lossy), id_prefix])
    }

    pub(crate) fn save_iteration(&self, lineage: &str, iteration: &Iteration) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO iterations VALUES (?, ?, ?)",
            params![lineage, iteration.number, Json(iteration)],
        )
    }

    pub(crate) fn iterations(&self, lineage: &str) -> Result<Vec<Iteration>> {
        self.records("SELECT record FROM iterations WHERE lineage = ? ORDER BY number", [lineage])
    }

    pub(crate) fn append_fact(&self, lineage: &str, position: usize, fact: &Fact) -> Result<()> {
        self.execute("INSERT INTO facts VALUES (?, ?, ?)", params![lineage, position as i64, Json(fact)])
    }

    pub(crate) fn facts(&self, lineage: &str) -> Result<Vec<Fact>> {
        self.records("SELECT fact FROM facts WHERE lineage = ? ORDER BY position", [lineage])
    }

    pub(crate) fn note_auto_read(&self, project: &Path, path: &str, bytes: usize) -> Result<()> {
        let sql = "INSERT INTO auto_reads (project, path, bytes, read_at) VALUES (?, ?, ?, ?)";
        self.execute(sql, params![project.to_string_lossy(), path, bytes as i64, Timestamp::now().as_second()])
    }

    pub(crate) fn note_bounce(&self, project: &Path, path: &str) -> Result<()> {
        let sql = "UPDATE auto_reads SET bounced = 1 WHERE id = (SELECT max(id) FROM auto_reads WHERE project = ? AND path = ?)";
        self.execute(sql, params![project.to_string_lossy(), path])
    }

    pub(crate) fn auto_reads(&self, project: &Path, since: Timestamp, most: u32) -> Result<Vec<AutoRead>> {
        let sql =
            "SELECT path, bytes, bounced FROM auto_reads WHERE project = ? AND read_at >= ? ORDER BY id DESC LIMIT ?";
        let read = |row: &rusqlite::Row| {
            Ok(AutoRead { path: row.get(0)?, bytes: row.get::<_, u32>(1)? as usize, bounced: row.get(2)? })
        };
        self.database.with(|db| {
            db.prepare_cached(sql)?
                .query_map(params![project.to_string_lossy(), since.as_second(), most], read)?
                .collect()
        })
    }
}
