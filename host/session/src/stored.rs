//! Conversations in the database: the tables `sessions` and `items`.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use pando_base::{Error, Result, files, text};
use pando_protocol::{Past, Resume};
use pando_store::{Database, Json};
use rusqlite::params;

use crate::history::UserMessage;
use crate::history::record::Record;

#[derive(Clone)]
pub struct ConversationStore {
    database: Arc<Database>,
    locks: PathBuf,
    /// Conversations belong to the folder that they were started in.
    cwd: PathBuf,
}

/// Held while a process runs a conversation. The system lets go of it however that process ends.
pub struct SessionLock(PathBuf, #[expect(dead_code, reason = "closing it unlocks")] File);

impl Drop for SessionLock {
    fn drop(&mut self) {
        // One that stays behind is empty and unlocked, which means the same.
        let _ = std::fs::remove_file(&self.0);
    }
}

impl ConversationStore {
    pub fn new(database: Arc<Database>, data_folder: &Path, cwd: &Path) -> Self {
        Self { database, locks: data_folder.join("locks"), cwd: cwd.to_owned() }
    }

    /// The id of the conversation to carry on; `None` for a new one. Fails for a database that a newer Pando wrote.
    pub fn resolve(&self, resume: &Resume) -> Result<Option<String>> {
        self.database.ensure_not_newer()?;
        match resume {
            Resume::Nothing => Ok(None),
            Resume::Latest => self.latest().map(Some),
            Resume::Id(id) => self.starting_with(id).map(Some),
        }
    }

    fn latest(&self) -> Result<String> {
        let sql = "SELECT json_quote(id) FROM items JOIN sessions ON id = session_id WHERE cwd = ? ORDER BY items.rowid DESC LIMIT 1";
        let latest = self.database.records(sql, [self.cwd.to_string_lossy()])?.pop();
        latest.ok_or_else(|| Error::not_found("there is no conversation in this folder to continue"))
    }

    fn starting_with(&self, id_prefix: &str) -> Result<String> {
        let sql = "SELECT json_quote(id) FROM sessions WHERE substr(id, 1, length(?1)) = ?1 LIMIT 2";
        match <[String; 1]>::try_from(self.database.records(sql, [id_prefix.trim().to_lowercase()])?) {
            Ok([id]) => Ok(id),
            Err(none) if none.is_empty() => Err(Error::not_found(format!("there is no conversation {id_prefix}"))),
            Err(_) => {
                Err(Error::invalid(format!("several conversations start with {id_prefix:?}; type more of the id")))
            }
        }
    }

    /// The working directory's conversations in whose prompts or replies `words` occur, last used first.
    pub fn search(&self, words: &str) -> Result<Vec<Past>> {
        let sql = "SELECT id, started_at,
                          (SELECT json_remove(item, '$.images') FROM items WHERE session_id = id AND item ->> 'by_person' ORDER BY position LIMIT 1) AS first
                   FROM sessions WHERE cwd = ?1 AND first IS NOT NULL AND (id = ?2 OR EXISTS (
                       SELECT 1 FROM items WHERE session_id = id AND item ->> 'type' IN ('user', 'reply') AND instr(lower(item ->> 'text'), lower(?2))))
                   ORDER BY (SELECT max(rowid) FROM items WHERE session_id = id) DESC LIMIT 200";
        let past = |row: &rusqlite::Row| {
            let Json::<UserMessage>(first) = row.get(2)?;
            let started_at = Timestamp::from_second(row.get(1)?).unwrap_or_default();
            Ok(Past { id: row.get(0)?, title: text::brief(&first.as_typed(), 200), started_at })
        };
        self.database.with(|db| {
            db.prepare_cached(sql)?.query_map(params![self.cwd.to_string_lossy(), words.trim()], past)?.collect()
        })
    }

    /// The id of every conversation, with the folder that it was started in.
    pub fn folders(&self) -> Result<Vec<(String, PathBuf)>> {
        self.database.records("SELECT json_array(id, cwd) FROM sessions", [])
    }

    /// `None` if another process runs this conversation.
    pub fn lock(&self, session_id: &str) -> Result<Option<SessionLock>> {
        let path = self.locks.join(session_id);
        let file = files::open_private(&path).map_err(|cause| Error::io("create", &path, cause))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(SessionLock(path, file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(Error::io("lock", &path, cause)),
        }
    }

    /// A conversation of an earlier release names its model only where that changed.
    pub fn last_model(&self, session_id: &str) -> Result<Option<String>> {
        let sql = "SELECT item -> 'model' FROM items WHERE session_id = ? AND item ->> 'type' IN ('choices', 'epoch')
                   ORDER BY position DESC LIMIT 1";
        Ok(self.database.records(sql, [session_id])?.pop())
    }

    /// The whole log. `record::current_line` leaves out what has been rewound.
    pub(crate) fn records(&self, session_id: &str) -> Result<Vec<Record>> {
        self.database.records("SELECT item FROM items WHERE session_id = ? ORDER BY position", [session_id])
    }

    pub(crate) fn append(&self, session_id: &str, position: usize, item: &Record) -> Result<()> {
        if position == 0 {
            let row = params![session_id, self.cwd.to_string_lossy(), Timestamp::now().as_second()];
            self.database.execute("INSERT OR IGNORE INTO sessions VALUES (?, ?, ?)", row)?;
        }
        self.database.execute("INSERT INTO items VALUES (?, ?, ?)", params![session_id, position as i64, Json(item)])
    }
}
