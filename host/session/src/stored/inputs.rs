//! The input history: what the person has submitted in a folder.

use std::collections::HashSet;

use pando_base::Result;
use rusqlite::params;

use super::ConversationStore;
use crate::blocking::WriteQueue;

const MOST_INPUTS: u32 = 500;
/// A longer one is in its conversation all the same.
const LONGEST_INPUT: usize = 32 << 10;

/// Adds to the history in one conversation's name, and does not wait for the disk.
pub struct InputRecorder {
    pub(crate) id: String,
    pub(crate) store: ConversationStore,
    pub(crate) writes: WriteQueue,
}

impl InputRecorder {
    pub fn record(&self, text: String) {
        let (store, id) = (self.store.clone(), self.id.clone());
        // The conversation itself warns of a database that cannot be written.
        self.writes.push(move || drop(store.add_input(&id, &text)));
    }
}

impl ConversationStore {
    /// Oldest first, and each text only where it came last.
    pub fn inputs(&self) -> Result<Vec<String>> {
        if !self.database.exists() {
            return Ok(Vec::new());
        }
        let sql = "SELECT json_quote(text) FROM inputs WHERE cwd = ? ORDER BY id DESC";
        let mut inputs: Vec<String> = self.database.records(sql, [self.cwd.to_string_lossy()])?;
        let mut seen = HashSet::new();
        inputs.retain(|text| seen.insert(text.clone()));
        inputs.reverse();
        Ok(inputs)
    }

    /// Each conversation has rows of its own, so that deleting one takes nothing from another.
    fn add_input(&self, session_id: &str, text: &str) -> Result<()> {
        if text.len() > LONGEST_INPUT {
            return Ok(());
        }
        let cwd = self.cwd.to_string_lossy();
        self.database
            .execute("INSERT INTO inputs VALUES (NULL, ?, ?, ?, unixepoch())", params![session_id, cwd, text])?;
        let sql =
            "DELETE FROM inputs WHERE id IN (SELECT id FROM inputs WHERE cwd = ? ORDER BY id DESC LIMIT -1 OFFSET ?)";
        self.database.execute(sql, params![cwd, MOST_INPUTS])
    }
}
