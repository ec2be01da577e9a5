//! The `kb_*` tools: a project's notes, kept between runs in the table `notes`.

use std::path::Path;
use std::sync::Arc;

use pando_base::{Error, Result, text};
use pando_session::tool::{Access, CallContext, ToolOutput};
use pando_store::{Database, Json};
use rusqlite::params;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Tool;
use crate::tool::{BlockingCall, number, positive};

const LARGEST_NOTE: usize = 1 << 20;
const DEFAULT_LIMIT: usize = 5;
const MOST_RESULTS: usize = 20;
const MOST_WORDS: usize = 32;
const DELETE: &str = "DELETE FROM notes WHERE project = ? AND name = ?";

pub fn tools(database: Arc<Database>, project: &Path) -> [Tool; 4] {
    let notes = Arc::new(Notes { database, project: project.to_string_lossy().into_owned() });
    [
        Tool::blocking::<Add>("kb_add_document", "Save a note in the knowledge base, for later conversations.", &notes),
        Tool::blocking::<Search>("kb_search_documents", "Search the knowledge base's notes.", &notes),
        Tool::blocking::<Get>("kb_get_document", "Read a note of the knowledge base.", &notes),
        Tool::blocking::<Delete>("kb_delete_document", "Delete a note of the knowledge base.", &notes),
    ]
}

struct Notes {
    database: Arc<Database>,
    project: String,
}

fn missing(name: &str) -> Error {
    Error::not_found(format!("the knowledge base has no note {name:?}; find one with kb_search_documents"))
}

#[derive(Deserialize, JsonSchema)]
struct Add {
    file_path: String,
    content: String,
    tags: Option<Vec<String>>,
    #[schemars(extend("hidden" = true))]
    metadata: Option<serde_json::Value>,
}

impl BlockingCall for Add {
    type Uses = Notes;

    fn title(&self) -> String {
        self.file_path.clone()
    }

    fn access(&self, _: &Notes) -> Access {
        Access::Own
    }

    fn run(&self, notes: &Notes, _: &CallContext) -> Result<ToolOutput> {
        let name = self.file_path.trim();
        if name.is_empty() || self.content.len() > LARGEST_NOTE {
            return Err(Error::invalid(format!("a note needs a file_path, and may have at most {LARGEST_NOTE} bytes")));
        }
        let metadata = self.metadata.as_ref().map(|metadata| format!("\n\nMetadata: {metadata}")).unwrap_or_default();
        let (content, tags) = (self.content.clone() + &metadata, self.tags.as_deref().unwrap_or_default());
        notes.database.with(|db| {
            let transaction = db.transaction()?;
            transaction.execute(DELETE, params![notes.project, name])?;
            transaction
                .execute("INSERT INTO notes VALUES (?, ?, ?, ?)", params![notes.project, name, content, Json(tags)])?;
            transaction.commit()
        })?;
        Ok(ToolOutput::text("Saved."))
    }
}

/// Finds the best notes that have any of the words and all of the tags.
#[derive(Deserialize, JsonSchema)]
struct Search {
    query: String,
    tags: Option<Vec<String>>,
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true))]
    limit: Option<usize>,
}

impl BlockingCall for Search {
    type Uses = Notes;

    fn title(&self) -> String {
        self.query.clone()
    }

    fn access(&self, _: &Notes) -> Access {
        Access::Nothing
    }

    fn run(&self, notes: &Notes, _: &CallContext) -> Result<ToolOutput> {
        // Only letters and digits reach FTS5, so no query can be a syntax error.
        let words = self.query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(MOST_WORDS);
        let any_word =
            words.map(|word| format!("\"{word}\"")).chain(["\"\"".to_owned()]).collect::<Vec<_>>().join(" OR ");
        let sql = "SELECT json_array(name, snippet(notes, 2, '', '', '…', 32)) FROM notes WHERE notes MATCH ?1 AND project = ?2
                   AND NOT EXISTS (SELECT 1 FROM json_each(?3) WHERE lower(value) NOT IN (SELECT lower(value) FROM json_each(tags)))
                   ORDER BY bm25(notes, 0, 3, 1, 2) LIMIT ?4";
        let (tags, limit) =
            (self.tags.as_deref().unwrap_or_default(), positive(self.limit).unwrap_or(DEFAULT_LIMIT).min(MOST_RESULTS));
        let found: Vec<(String, String)> =
            notes.database.records(sql, params![any_word, notes.project, Json(tags), limit as i64])?;
        let line =
            |(name, excerpt): &(String, String)| format!("{name}: {}", text::head(excerpt, 600).replace('\n', " "));
        let lines: Vec<_> = found.iter().map(line).collect();
        Ok(ToolOutput::text(if lines.is_empty() { "No note fits.".to_owned() } else { lines.join("\n") }))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Get {
    file_path: String,
}

impl BlockingCall for Get {
    type Uses = Notes;

    fn title(&self) -> String {
        self.file_path.clone()
    }

    fn access(&self, _: &Notes) -> Access {
        Access::Nothing
    }

    fn run(&self, notes: &Notes, _: &CallContext) -> Result<ToolOutput> {
        let sql = "SELECT json_quote(content) FROM notes WHERE project = ? AND name = ?";
        let content: Option<String> = notes.database.records(sql, params![notes.project, self.file_path.trim()])?.pop();
        content.map(ToolOutput::text).ok_or_else(|| missing(&self.file_path))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Delete {
    file_path: String,
}

impl BlockingCall for Delete {
    type Uses = Notes;

    fn title(&self) -> String {
        self.file_path.clone()
    }

    fn access(&self, _: &Notes) -> Access {
        Access::Own
    }

    fn run(&self, notes: &Notes, _: &CallContext) -> Result<ToolOutput> {
        match notes.database.with(|db| db.execute(DELETE, params![notes.project, self.file_path.trim()]))? {
            0 => Err(missing(&self.file_path)),
            _ => Ok(ToolOutput::text("Deleted.")),
        }
    }
}
