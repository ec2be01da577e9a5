//! What deleting a conversation needs from its tables.

use jiff::Timestamp;
use pando_base::Result;
use pando_store::Json;
use rusqlite::params;

use super::ConversationStore;

impl ConversationStore {
    /// These conversations, and those of their sub-agents.
    pub fn with_sub_agents(&self, ids: &[String]) -> Result<Vec<String>> {
        let sql = "WITH RECURSIVE family (id) AS (
                       SELECT value FROM json_each(?) UNION SELECT sessions.id FROM sessions JOIN family ON parent = family.id)
                   SELECT json_quote(id) FROM family";
        self.database.records(sql, [Json(ids)])
    }

    /// The ids of those that were last used by `time`, with those that have left nothing but input history. Without
    /// `everywhere`, only those of the working directory.
    pub fn unused_since(&self, time: Timestamp, everywhere: bool) -> Result<Vec<String>> {
        let sql = "SELECT json_quote(id) FROM (
                       SELECT id, cwd, used_at FROM sessions WHERE parent IS NULL
                       UNION ALL SELECT session_id, cwd, typed_at FROM inputs)
                   GROUP BY id HAVING max(used_at) <= ?1 AND (?2 OR max(cwd = ?3)) ORDER BY max(used_at)";
        self.database.records(sql, params![time.as_second(), everywhere, self.cwd.to_string_lossy()])
    }

    /// The ids of the conversations that some process has open, this one included.
    pub fn open_ones(&self) -> Vec<String> {
        let files = self.locks.read_dir().into_iter().flatten().flatten();
        let ids = files.filter_map(|file| file.file_name().into_string().ok());
        ids.filter(|id| !matches!(self.lock(id), Ok(Some(_)))).collect()
    }

    /// Visits each stored item that holds `word`, as JSON, with its conversation's id.
    pub fn visit_items_with(&self, word: &str, visit: impl FnMut(&str, &str)) -> Result<()> {
        self.database.visit_pairs("SELECT session_id, item FROM items WHERE instr(item, ?)", [word], visit)
    }

    /// Deletes their rows, all or none.
    pub fn remove(&self, ids: &[String]) -> Result<()> {
        let tables =
            [("items", "session_id"), ("search_texts", "session_id"), ("inputs", "session_id"), ("sessions", "id")];
        self.database.with(|db| {
            let transaction = db.transaction()?;
            for (table, column) in tables {
                let sql = format!("DELETE FROM {table} WHERE {column} IN (SELECT value FROM json_each(?))");
                transaction.execute(&sql, [Json(ids)])?;
            }
            transaction.commit()
        })
    }

    /// See [`pando_store::Database::scrub`].
    pub fn scrub(&self, is_idle: bool) -> Result<()> {
        self.database.scrub(is_idle)
    }
}
