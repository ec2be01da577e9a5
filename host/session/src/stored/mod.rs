//! Conversations in the database: the tables `sessions` and `items`.

mod inputs;
mod listing;
mod removal;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pando_base::{Error, Result, files, text};
use pando_protocol::Resume;
use pando_store::{Database, Json};
use rusqlite::params;

pub use self::inputs::InputRecorder;
use crate::history::record::Record;

const LONGEST_TITLE: usize = 200;
const SHORTEST_ID_TO_DELETE: usize = 4;

#[derive(Clone)]
pub struct ConversationStore {
    database: Arc<Database>,
    locks: PathBuf,
    /// Conversations belong to the folder that they were started in.
    cwd: PathBuf,
    writer: Writer,
}

/// Who appends to a conversation.
#[derive(Clone, Default)]
pub(crate) struct Writer {
    pub is_headless: bool,
    /// For a sub-agent: the person's own conversation.
    pub parent: Option<String>,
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
        Self { database, locks: data_folder.join("locks"), cwd: cwd.to_owned(), writer: Writer::default() }
    }

    pub(crate) fn written_by(&self, writer: Writer) -> Self {
        Self { writer, ..self.clone() }
    }

    /// The id of the conversation to carry on; `None` for a new one. Fails for a database that a newer Pando wrote.
    pub fn resolve(&self, resume: &Resume) -> Result<Option<String>> {
        self.database.ensure_not_newer()?;
        match resume {
            Resume::Nothing => Ok(None),
            Resume::Latest => self.latest().map(Some),
            Resume::Id(id) => self.find(id).map(Some),
        }
    }

    fn latest(&self) -> Result<String> {
        let sql = "SELECT json_quote(id) FROM items JOIN sessions ON id = session_id WHERE cwd = ? AND parent IS NULL ORDER BY items.rowid DESC LIMIT 1";
        let latest = self.database.records(sql, [self.cwd.to_string_lossy()])?.pop();
        latest.ok_or_else(|| Error::not_found("there is no conversation in this folder to continue"))
    }

    /// The id of the conversation whose id starts with `wanted`, or else of the one in this folder that has that name.
    pub fn find(&self, wanted: &str) -> Result<String> {
        let sql = "SELECT json_quote(id) FROM sessions WHERE ?1 != '' AND substr(id, 1, length(?1)) = ?1 LIMIT 2";
        let by_id: Vec<String> = self.database.records(sql, [wanted.trim().to_lowercase()])?;
        let sql = "SELECT json_array(id, name) FROM sessions WHERE cwd = ? AND name IS NOT NULL";
        let mut named: Vec<(String, String)> = self.database.records(sql, [self.cwd.to_string_lossy()])?;
        named.retain(|(_, name)| listing::folded(name) == listing::folded(wanted.trim()));
        match (&by_id[..], &named[..]) {
            ([id], []) | ([] | [_, _], [(id, _)]) => Ok(id.clone()),
            ([id], _) if id.eq_ignore_ascii_case(wanted.trim()) => Ok(id.clone()),
            ([], []) => {
                Err(Error::not_found(format!("there is no conversation {wanted}; `pando session list` shows them")))
            }
            (_, []) => Err(Error::invalid(format!("several conversations start with {wanted:?}; type more of the id"))),
            _ => Err(Error::invalid(format!(
                "{wanted:?} could mean several conversations; take an id from `pando session list`"
            ))),
        }
    }

    /// As `find`, but a row's number or a slip of the finger must not pick a conversation.
    pub fn find_to_delete(&self, wanted: &str) -> Result<String> {
        let (id, typed) = (self.find(wanted)?, wanted.trim().to_lowercase());
        let is_here = self.folders()?.contains(&(id.clone(), self.cwd.clone()));
        let is_named = self.name_of(&id)?.is_some_and(|name| listing::folded(&name) == listing::folded(&typed));
        if id == typed || is_here && (is_named || typed.len() >= SHORTEST_ID_TO_DELETE) {
            return Ok(id);
        }
        let place = if is_here { "" } else { ", which is in another folder" };
        Err(Error::invalid(format!("{wanted:?} starts the id {id}{place}; to delete that, type all of it")))
    }

    pub fn name_of(&self, session_id: &str) -> Result<Option<String>> {
        let sql = "SELECT json_quote(name) FROM sessions WHERE id = ? AND name IS NOT NULL";
        Ok(self.database.records(sql, [session_id])?.pop())
    }

    /// Gives the name as it is stored: on one line, and without control characters.
    pub fn rename(&self, session_id: &str, name: &str) -> Result<String> {
        let name = text::inert(name).split_whitespace().collect::<Vec<_>>().join(" ");
        if name.is_empty() || name.chars().count() > LONGEST_TITLE {
            return Err(Error::invalid(format!("a conversation's name must have 1 to {LONGEST_TITLE} characters")));
        }
        let sql =
            "INSERT INTO sessions (id, cwd, name, started_at, used_at) VALUES (?1, ?2, ?3, unixepoch(), unixepoch())
                   ON CONFLICT DO UPDATE SET name = ?3";
        self.database.execute(sql, params![session_id, self.cwd.to_string_lossy(), name]).map(|()| name)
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
        let Writer { is_headless, parent } = &self.writer;
        let touch = "INSERT INTO sessions (id, cwd, is_headless, parent, started_at, used_at)
                     VALUES (?1, ?2, ?3, ?4, unixepoch(), unixepoch())
                     ON CONFLICT DO UPDATE SET used_at = unixepoch(), is_headless = is_headless AND ?3";
        self.database.with(|db| {
            let transaction = db.transaction()?;
            // Other records are written for a conversation that is only looked at, too.
            if position == 0 || matches!(item, Record::Item(_)) {
                let row = params![session_id, self.cwd.to_string_lossy(), is_headless, parent];
                transaction.prepare_cached(touch)?.execute(row)?;
            }
            let row = params![session_id, position as i64, Json(item)];
            transaction.prepare_cached("INSERT INTO items VALUES (?, ?, ?)")?.execute(row)?;
            transaction.commit()
        })
    }
}
