//! Everything that Pando parses with tree-sitter.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod index;
mod language;
mod outline;
mod shell;

use std::path::Path;
use std::sync::Arc;

use pando_core::Result;
use pando_core::plugin::Symbol;
use pando_core::syntax::{CodeGraph, Script, Syntax};

pub struct TreeSitter;

impl Syntax for TreeSitter {
    fn script(&self, line: &str) -> Option<Script> {
        shell::parse(line)
    }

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

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
