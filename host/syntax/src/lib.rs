//! Everything that Pando parses with tree-sitter.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod index;
mod language;
mod outline;
mod shell;

use std::path::Path;
use std::sync::Arc;

use pando_base::Result;
use pando_plugin::{Outliner, Symbol};
use pando_shell::{Script, ShellParser, Unparsed};
use pando_workspace::code::CodeGraph;

pub struct TreeSitter;

impl ShellParser for TreeSitter {
    fn script(&self, line: &str) -> Result<Script, Unparsed> {
        shell::parse(line)
    }
}

impl Outliner for TreeSitter {
    fn language(&self, path: &Path, text: &str) -> Option<&'static str> {
        language::detect(path, text).map(|language| language.name)
    }

    fn outline(&self, path: &Path, text: &str) -> Option<Vec<Symbol>> {
        outline::of(language::detect(path, text)?, text)
    }
}

/// Opens the index in the file `database` of the files below `root`. Without `graph` it holds symbols only.
pub fn open_graph(database: &Path, root: &Path, graph: bool) -> Result<Arc<dyn CodeGraph>> {
    Ok(Arc::new(index::CodeIndex::open(database, root, graph)?))
}
