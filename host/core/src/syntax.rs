//! What the host needs from a parser. `pando-syntax` implements it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use pando_base::Result;
use pando_plugin::Symbol;

pub trait Syntax: pando_shell::ShellParser {
    /// The language of a file, by its name or else its first line, in lower case.
    fn language(&self, path: &Path, text: &str) -> Option<&'static str>;

    /// `None` for an unknown language or a file that does not parse.
    fn outline(&self, path: &Path, text: &str) -> Option<Vec<Symbol>>;

    /// Opens the index of the files below `root`. Without `graph` it holds symbols only.
    fn code_graph(&self, database: &Path, root: &Path, graph: bool) -> Result<Arc<dyn CodeGraph>>;
}

/// A project's symbols and their links. Answers are text for a model or a person, with paths from the root.
pub trait CodeGraph: Send + Sync {
    /// `progress` is told how many files are done, and how many need reading.
    fn update(&self, progress: &(dyn Fn(usize, usize) + Sync), stop: &AtomicBool) -> Result<IndexStats>;

    fn search(&self, query: &str, limit: usize) -> Result<String>;

    fn find_symbol(&self, pattern: &str, path: Option<&str>, include_body: bool) -> Result<String>;

    fn references(&self, name: &str, limit: usize) -> Result<String>;

    fn impact(&self, symbol: &str, depth: usize, limit: usize) -> Result<String>;

    fn related_files(&self, path: &str, limit: usize) -> Result<Vec<Related>>;
}

/// What an update did, and what the index holds after it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct IndexStats {
    pub files: usize,
    pub symbols: usize,
    /// Files that were new or had changed.
    pub parsed: usize,
    pub removed: usize,
    /// The project has more files than the index takes.
    pub truncated: bool,
    /// It was stopped before the end. The next update goes on from there.
    pub stopped: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Related {
    /// From the root.
    pub path: String,
    /// A few words, such as "its test, imports it".
    pub reason: String,
}
