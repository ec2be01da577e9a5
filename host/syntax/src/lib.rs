//! Everything that Pando parses with tree-sitter.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod index;
mod language;
mod outline;
mod shell;

use std::path::Path;
use std::sync::Arc;

use pando_base::Result;
use pando_core::syntax::{CodeGraph, Syntax};
use pando_plugin::Symbol;
use pando_shell::Script;

pub struct TreeSitter;

impl pando_shell::ShellParser for TreeSitter {
    fn script(&self, line: &str) -> Option<Script> {
        shell::parse(line)
    }
}

impl Syntax for TreeSitter {
    fn language(&self, path: &Path, text: &str) -> Option<&'static str> {
        language::detect(path, text).map(|language| language.name)
    }

    fn outline(&self, path: &Path, text: &str) -> Option<Vec<Symbol>> {
        outline::of(language::detect(path, text)?, text)
    }

    fn code_graph(&self, database: &Path, root: &Path, graph: bool) -> Result<Arc<dyn CodeGraph>> {
        Ok(Arc::new(index::CodeIndex::open(database, root, graph)?))
    }
}
