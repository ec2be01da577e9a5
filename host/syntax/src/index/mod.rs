//! The code index: a project's symbols in SQLite, and with the graph on, its imports and the
//! places where each name is used.
//!
//! What is stored of a file depends on that file alone, so an update touches only what changed.
//! Links between files are resolved when a query asks for them.

mod dialect;
mod impact;
mod imports;
mod links;
mod modules;
mod record;
mod references;
mod related;
mod resolve;
mod scan;
mod search;
mod store;
mod symbols;
#[cfg(test)]
mod tests;
mod update;
mod uses;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use pando_base::{Error, Result, files};
use pando_workspace::code::{CodeGraph, Definition, Impact, IndexStats, Matches, References, Related};
use rusqlite::Connection;

/// Each call has a connection of its own, so that a query never waits for an update.
#[derive(Debug)]
pub(crate) struct CodeIndex {
    database: PathBuf,
    root: PathBuf,
    graph: bool,
}

impl CodeIndex {
    /// Opens or creates the index of the files below `root`. It is empty until [`Self::update`].
    pub(crate) fn open(database: &Path, root: &Path, graph: bool) -> Result<Self> {
        let root = root.canonicalize().map_err(|cause| Error::io("index", root, cause))?;
        let folder = database.parent().unwrap_or(Path::new(""));
        files::create_private_folder(folder).map_err(|cause| Error::io("create", folder, cause))?;
        let index = Self { database: database.to_owned(), root, graph };
        index.with_database(|_| Ok(()))?;
        Ok(index)
    }

    /// Runs `work`, and once more on an emptied database if this one turns out to be damaged.
    fn with_database<T>(&self, work: impl Fn(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let attempt = || work(&mut store::connect(&self.database)?);
        let result = match attempt() {
            Err(cause) if store::is_damage(&cause) => store::reset(&self.database).and_then(|()| attempt()),
            result => result,
        };
        result.map_err(|cause| Error::io("use the code index", &self.database, cause))
    }

    /// Runs `query` on one state of the index, whatever is written meanwhile.
    fn query<T>(&self, query: impl Fn(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let answer = self.with_database(|database| {
            let snapshot = database.transaction()?;
            let is_built: bool = snapshot.query_row("SELECT EXISTS (SELECT 1 FROM files)", [], |row| row.get(0))?;
            is_built.then(|| query(&snapshot)).transpose()
        })?;
        answer
            .ok_or_else(|| Error::not_found("the code index holds no files; if there is code here, run `pando index`"))
    }

    fn require_graph(&self) -> Result<()> {
        const HOW: &str = "this needs the code graph; set `[TokenOptimization] BuildCodeGraph = true`";
        if self.graph { Ok(()) } else { Err(Error::invalid(HOW)) }
    }

    /// A path as it is stored. It may be given whole, or from the root.
    fn stored_path(&self, path: &str) -> String {
        let path = files::real_path(&self.root.join(path));
        path.strip_prefix(&self.root).unwrap_or(&path).to_string_lossy().into_owned()
    }
}

impl CodeGraph for CodeIndex {
    fn update(&self, progress: &(dyn Fn(usize, usize) + Sync), stop: &AtomicBool) -> Result<IndexStats> {
        self.update(progress, stop)
    }

    fn search(&self, query: &str, limit: usize) -> Result<Matches> {
        self.search(query, limit)
    }

    fn definitions(&self, name: &str, path: Option<&str>) -> Result<Vec<Definition>> {
        self.definitions(name, path)
    }

    fn references(&self, name: &str) -> Result<References> {
        self.references(name)
    }

    fn impact(&self, name: &str, depth: usize) -> Result<Impact> {
        self.impact(name, depth)
    }

    fn related_files(&self, path: &str) -> Result<Vec<Related>> {
        self.related_files(path)
    }
}
