//! Everything that Pando parses with tree-sitter.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod shell;

use std::path::Path;

use pando_core::plugin::Symbol;
use pando_core::syntax::{Script, Syntax};

pub struct TreeSitter;

impl Syntax for TreeSitter {
    fn script(&self, line: &str) -> Option<Script> {
        shell::parse(line)
    }

    fn language(&self, _path: &Path, _text: &str) -> Option<&'static str> {
        None
    }

    fn outline(&self, _path: &Path, _text: &str) -> Option<Vec<Symbol>> {
        None
    }
}
