//! What tools keep between runs: notes, and how often each MCP tool is called.

use std::path::Path;

use jiff::Timestamp;
use pando_base::Result;
use pando_config::Gateway;
use rusqlite::params;

use super::{Json, Store};

const DAY: i64 = 24 * 3600;
const MOST_WORDS: usize = 32;
const DELETE_NOTE: &str = "DELETE FROM notes WHERE project = ? AND name = ?";

impl Store {
    pub(crate) fn put_note(&self, project: &Path, name: &str, content: &str, tags: &[String]) -> Result<()> {
        self.database.with(|db| {
            let transaction = db.transaction()?;
            transaction.execute(DELETE_NOTE, params![project.to_string_lossy(), name])?;
            transaction.execute(
                "INSERT INTO notes VALUES (?, ?, ?, ?)",
                params![project.to_string_lossy(), name, content, Json(tags)],
            )?;
            transaction.commit()
        })
    }

    pub(crate) fn note(&self, project: &Path, name: &str) -> Result<Option<String>> {
        Ok(self
            .records(
                "SELECT json_quote(content) FROM notes WHERE project = ? AND name = ?",
                params![project.to_string_lossy(), name],
            )?
            .pop())
    }

    pub(crate) fn delete_note(&self, project: &Path, name: &str) -> Result<bool> {
        self.database.with(|db| Ok(db.execute(DELETE_NOTE, params![project.to_string_lossy(), name])? > 0))
    }

    /// The name and an excerpt of the best notes that have any of the words and all of the tags.
    pub(crate) fn search_notes(
        &self,
        project: &Path,
        query: &str,
        tags: &[String],
        limit: usize,
    ) -> Result<Vec<(String, String)>> {
        // Only letters and digits reach FTS5, so no query can be a syntax error.
        let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(MOST_WORDS);
        let any_word =
            words.map(|word| format!("\"{word}\"")).chain(["\"\"".to_owned()]).collect::<Vec<_>>().join(" OR ");
        let sql = "SELECT json_array(name, snippet(notes, 2, '', '', '…', 32)) FROM notes WHERE notes MATCH ?1 AND project = ?2
                   AND NOT EXISTS (SELECT 1 FROM json_each(?3) WHERE lower(value) NOT IN (SELECT lower(value) FROM json_each(tags)))
                   ORDER BY bm25(notes, 0, 3, 1, 2) LIMIT ?4";
        self.records(sql, params![any_word, project.to_string_lossy(), Json(tags), limit as i64])
    }

    pub(crate) fn note_tool_call(&self, name: &str) -> Result<()> {
        self.execute("INSERT INTO tool_calls VALUES (?, ?)", params![name, Timestamp::now().as_second()])
    }

    /// Most called first.
    pub(crate) fn favourites(&self, gateway: &Gateway) -> Result<Vec<String>> {
        let days_ago = |days: u32| Timestamp::now().as_second() - i64::from(days) * DAY;
        let sql = "SELECT json_quote(name) FROM tool_calls WHERE called_at >= ? GROUP BY name
                   HAVING count(*) >= ? AND max(called_at) >= ? ORDER BY count(*) DESC, name";
        self.records(sql, params![days_ago(gateway.window_days), gateway.threshold, days_ago(gateway.decay_days)])
    }
}
