//! What the code index gives: rows, with paths from the project's root. `pando-syntax` implements it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use pando_base::Result;

/// Opens the index in the file `database` of the files below `root`. Without `graph` it holds symbols only.
pub type OpenGraph = fn(database: &Path, root: &Path, graph: bool) -> Result<Arc<dyn CodeGraph>>;

/// A project's symbols and their links. A name may be written as `name`, `Class.name`, `Class/name` or `module::name`.
pub trait CodeGraph: Send + Sync {
    /// `progress` is told how many files are done, and how many need reading.
    fn update(&self, progress: &(dyn Fn(usize, usize) + Sync), stop: &AtomicBool) -> Result<IndexStats>;

    /// Symbols of exactly this name, then those with all its words, or failing that with any.
    fn search(&self, query: &str, limit: usize) -> Result<Matches>;

    /// The likeliest first, in the file or the folder `path` if there is one.
    fn definitions(&self, name: &str, path: Option<&str>) -> Result<Vec<Definition>>;

    fn references(&self, name: &str) -> Result<References>;

    /// What calls or uses a symbol, up to `depth` steps away.
    fn impact(&self, name: &str, depth: usize) -> Result<Impact>;

    /// The closest first. Empty for a file that is not in the index.
    fn related_files(&self, path: &str) -> Result<Vec<Related>>;
}

/// A line of a file, as the file was when it was indexed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub path: String,
    pub file_hash: String,
    /// 1-based.
    pub line: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    pub place: Place,
    pub end_line: u32,
    pub signature: String,
    /// The type or the table that it is directly in.
    pub parent: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Matches {
    pub best: Vec<Definition>,
    /// How many match in all.
    pub total: usize,
}

/// One use of a symbol.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reference {
    pub place: Place,
    /// The innermost symbol around it.
    pub user: Option<String>,
    pub is_call: bool,
    /// Only its name links it to the symbol.
    pub is_guess: bool,
    pub is_test: bool,
}

#[derive(Debug, Clone, Default)]
pub struct References {
    /// What the name means. Empty for something that is defined outside the project.
    pub targets: Vec<Definition>,
    /// The sure ones first, and tests after other code.
    pub uses: Vec<Reference>,
}

#[derive(Debug, Clone)]
pub struct Dependent {
    pub reference: Reference,
    /// The name of what it uses.
    pub through: String,
    /// 1 if it uses the symbol itself.
    pub steps: usize,
}

#[derive(Debug, Clone, Default)]
pub struct Impact {
    pub targets: Vec<Definition>,
    /// Each user once, the sure and near ones first.
    pub dependents: Vec<Dependent>,
    /// All of them were followed to their own users.
    pub is_complete: bool,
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
