//! The `kb_*` tools: a project's notes, kept between runs.

use pando_base::{Error, Result, text};
use serde::Deserialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Access, BlockingCall, Context, Output, Tool, number, typed};
use crate::output;

const LARGEST_DOCUMENT: usize = 1 << 20;
const DEFAULT_LIMIT: usize = 5;
const MOST_RESULTS: usize = 20;

pub(super) fn tools() -> [Tool; 4] {
    let (text, tags) = (|| typed("string"), || json!({ "type": "array", "items": { "type": "string" } }));
    [
        Tool::new::<Add>(
            "kb_add_document",
            "Save a note in the knowledge base, for later conversations.",
            &[("file_path*", text()), ("content*", text()), ("tags", tags())],
        ),
        Tool::new::<Search>(
            "kb_search_documents",
            "Search the knowledge base's notes.",
            &[("query*", text()), ("tags", tags())],
        ),
        Tool::new::<Get>("kb_get_document", "Read a note of the knowledge base.", &[("file_path*", text())]),
        Tool::new::<Delete>("kb_delete_document", "Delete a note of the knowledge base.", &[("file_path*", text())]),
    ]
}

fn missing(name: &str) -> Error {
    Error::not_found(format!("the knowledge base has no note {name:?}; find one with kb_search_documents"))
}

/// All four are named by one argument, and differ in little but what they do.
macro_rules! note_call {
    ($call:ty, $title:ident, $access:expr, |$this:ident, $store:ident, $project:ident| $work:expr) => {
        impl BlockingCall for $call {
            fn title(&self) -> String {
                self.$title.clone()
            }

            fn access(&self, _: &Context) -> Access {
                $access
            }

            fn run(self, context: &Context, _: &CancellationToken) -> Result<Output> {
                let ($this, $store, $project) = (self, &context.host.store, &context.host.config.project_root);
                Ok(output::capped(&context.host, $work).into())
            }
        }
    };
}

#[derive(Deserialize)]
struct Add {
    file_path: String,
    content: String,
    tags: Option<Vec<String>>,
    metadata: Option<serde_json::Value>,
}

note_call!(Add, file_path, Access::Own, |add, store, project| {
    if add.file_path.trim().is_empty() || add.content.len() > LARGEST_DOCUMENT {
        return Err(Error::limit(format!("a note needs a file_path, and may have at most {LARGEST_DOCUMENT} bytes")));
    }
    let content =
        add.metadata.iter().fold(add.content, |content, metadata| format!("{content}\n\nMetadata: {metadata}"));
    store.put_note(project, add.file_path.trim(), &content, &add.tags.unwrap_or_default())?;
    "Saved.".to_owned()
});

#[derive(Deserialize)]
struct Search {
    query: String,
    tags: Option<Vec<String>>,
    #[serde(default, deserialize_with = "number")]
    limit: Option<usize>,
}

note_call!(Search, query, Access::Nothing, |search, store, project| {
    let limit = search.limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LIMIT).min(MOST_RESULTS);
    let found = store.search_notes(project, &search.query, &search.tags.unwrap_or_default(), limit)?;
    let lines: Vec<_> = found
        .iter()
        .map(|(name, excerpt)| format!("{name}: {}", text::head(excerpt, 600).replace('\n', " ")))
        .collect();
    if lines.is_empty() { "No note fits.".to_owned() } else { lines.join("\n") }
});

#[derive(Deserialize)]
struct Get {
    file_path: String,
}

note_call!(Get, file_path, Access::Nothing, |get, store, project| store
    .note(project, get.file_path.trim())?
    .ok_or_else(|| missing(&get.file_path))?);

#[derive(Deserialize)]
struct Delete {
    file_path: String,
}

note_call!(Delete, file_path, Access::Own, |delete, store, project| {
    store
        .delete_note(project, delete.file_path.trim())?
        .then(|| "Deleted.".to_owned())
        .ok_or_else(|| missing(&delete.file_path))?
});
