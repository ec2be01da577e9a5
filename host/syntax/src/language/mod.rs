//! Languages as data: each is a table of node kinds for the one walker in `outline`. Tables take
//! the place of tree-sitter queries, which take longer to compile than a file takes to parse.
//!
//! A list in a table is one string of words.

mod c_family;
mod compiled;
mod documents;
mod javascript;
mod rule;
mod scripting;

use std::path::Path;

pub(crate) use rule::{Kind, Rule, Rules, find};

pub(crate) struct Language {
    pub name: &'static str,
    /// Extensions with their dot, and whole file names.
    files: &'static str,
    /// As a `#!` line names them, without a version.
    interpreters: &'static str,
    /// `None` for Markdown, which has a parser of its own.
    pub grammar: Option<fn() -> tree_sitter::Language>,
    /// The first that matches a node wins. A node that none matches is searched for others.
    pub rules: &'static [Rule],
    /// Nodes whose first words belong to each declaration in them, as `export` and `const` do.
    pub wrappers: &'static str,
    /// Nodes that are never searched, such as anonymous functions.
    pub opaque: &'static str,
    /// Decorators and attributes.
    pub annotations: &'static str,
    /// What an annotation holds if it makes a function a test.
    pub test_marks: &'static str,
    /// The token before a value.
    pub assignment: &'static str,
    /// Symbols below this depth are left out.
    pub deepest: u32,
    /// Macros make valid files fail to parse in places.
    pub has_preprocessor: bool,
}

const PLAIN: Language = Language {
    name: "",
    files: "",
    interpreters: "",
    grammar: None,
    rules: &[],
    wrappers: "",
    opaque: "",
    annotations: "",
    test_marks: "",
    assignment: "=",
    deepest: u32::MAX,
    has_preprocessor: false,
};

static ALL: [&Language; 18] = [
    &compiled::RUST,
    &compiled::GO,
    &compiled::JAVA,
    &compiled::C_SHARP,
    &c_family::C,
    &c_family::CPP,
    &javascript::JAVASCRIPT,
    &javascript::TYPESCRIPT,
    &javascript::TSX,
    &scripting::PYTHON,
    &scripting::RUBY,
    &scripting::PHP,
    &scripting::LUA,
    &scripting::SHELL,
    &documents::MARKDOWN,
    &documents::JSON,
    &documents::TOML,
    &documents::YAML,
];

pub(crate) fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

pub(crate) fn detect(path: &Path, text: &str) -> Option<&'static Language> {
    let is_header = path.extension().is_some_and(|extension| extension == "h");
    if is_header && c_family::looks_like_cpp(text) {
        return Some(&c_family::CPP);
    }
    by_file_name(path).or_else(|| by_interpreter(text))
}

pub(crate) fn by_file_name(path: &Path) -> Option<&'static Language> {
    let name = path.file_name()?.to_str()?;
    let extension = name.rfind('.').map(|dot| name[dot..].to_ascii_lowercase()).unwrap_or_default();
    ALL.into_iter().find(|language| listed(language.files, name) || listed(language.files, &extension))
}

fn by_interpreter(text: &str) -> Option<&'static Language> {
    let line = text.trim_start_matches('\u{feff}').strip_prefix("#!")?.lines().next()?;
    let mut programs = line.split_whitespace().filter_map(|word| word.rsplit('/').next());
    let program = programs.find(|word| *word != "env" && !word.starts_with('-') && !word.contains('='))?;
    let program = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    ALL.into_iter().find(|language| listed(language.interpreters, program))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_language_is_told_by_name_or_else_by_the_first_line() {
        for (path, text, expected) in [
            ("src/a.RS", "", Some("rust")),
            ("Rakefile", "", Some("ruby")),
            ("a.h", "int f(void);", Some("c")),
            ("a.h", "namespace a {}", Some("cpp")),
            ("run", "#!/usr/bin/env -S python3.12 -u\r\n", Some("python")),
            ("run.js", "#!/bin/sh\n", Some("javascript")),
            ("run", "#!/usr/bin/perl\n", None),
            ("notes.txt", "def f(): pass", None),
        ] {
            assert_eq!(detect(Path::new(path), text).map(|language| language.name), expected, "{path}");
        }
    }

    /// A new version of a grammar may rename a node, which would drop its symbols without a sign.
    #[test]
    fn every_node_in_a_table_is_in_a_grammar_that_uses_the_table() {
        for language in ALL {
            let relatives = ALL.iter().filter(|other| other.wrappers == language.wrappers);
            let grammars: Vec<_> = relatives.filter_map(|other| Some(other.grammar?())).collect();
            let lists = [language.wrappers, language.opaque, language.annotations];
            for node in language.rules.iter().map(|rule| rule.nodes).chain(lists).flat_map(str::split_whitespace) {
                let is_known = grammars.iter().any(|grammar| grammar.id_for_node_kind(node, true) != 0);
                assert!(is_known, "{}: {node}", language.name);
            }
        }
    }
}
