//! The paths by which files are imported, and which files are tests of which.

use super::dialect::{Dialect, Modules};
use super::record::name_parts;
use super::search::words;
use super::uses::ParsedFile;
use crate::language::{self, Kind, listed};
use crate::outline::Declaration;

/// Starts a module's path that is complete.
pub(super) const ROOT: &str = "/";
const TEST_WORDS: &str = "test tests spec specs unittest";

pub(super) fn stem(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(super) fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The module that a file is, or is part of.
pub(super) fn of_file(dialect: &Dialect, path: &str, declarations: &[Declaration]) -> String {
    let namespace = declarations.iter().find(|it| it.kind == Kind::Module);
    match (dialect.modules, namespace) {
        (Modules::Namespaces, Some(namespace)) => name_parts(&namespace.symbol.name).join("/"),
        (Modules::Namespaces, None) if !path.ends_with(".php") => String::new(),
        (Modules::Folders, _) => folder(path).to_owned(),
        (Modules::Crates, _) => {
            let (root, rest) = in_crate(path);
            without_file_ending(dialect, &format!("{root}/{rest}")).to_owned()
        }
        _ => without_file_ending(dialect, path).to_owned(),
    }
}

fn without_file_ending<'a>(dialect: &Dialect, path: &'a str) -> &'a str {
    let is_source = language::by_file_name(path.as_ref()).is_some_and(|it| Dialect::named(it.name).is_some());
    let path = path.rsplit_once('.').filter(|_| is_source).map_or(path, |(rest, _)| rest.trim_end_matches(".d"));
    if listed(dialect.folder_files, stem(path)) { folder(path) } else { path }
}

/// The module of a Rust file's crate, and the file's path in it.
fn in_crate(path: &str) -> (String, &str) {
    let (root, rest) = match (path.rsplit_once("/src/"), path.strip_prefix("src/")) {
        (Some(parts), _) => parts,
        (None, Some(rest)) => ("", rest),
        (None, None) => (folder(path), stem(path)),
    };
    (format!("{root}/{}", crate_name(stem(root))).trim_start_matches('/').to_owned(), rest)
}

/// The crate `shop_core` may live in `shop-core` or in `core`. The `@` keeps it apart from modules.
fn crate_name(name: &str) -> String {
    format!("@{}", name.rsplit(['-', '_']).next().unwrap_or(name))
}

/// The module that a Rust path leads to. `is_inline` if it is written inside a `mod { }`.
pub(super) fn of_crate_path(source: &ParsedFile, path: &[&str], is_inline: bool) -> Option<String> {
    let is_child = |name: &str| {
        let mut modules = source.declarations.iter().filter(|it| it.kind == Kind::Import && it.symbol.name == name);
        modules.any(|it| it.symbol.signature.contains("mod "))
    };
    let (start, rest) = match *path.first()? {
        "std" | "core" | "alloc" => return Some(path.join("/")),
        "crate" => (format!("{ROOT}{}", in_crate(source.path).0), &path[1..]),
        "self" => (format!("{ROOT}{}", source.module), &path[1..]),
        "super" => {
            let levels = path.iter().take_while(|part| **part == "super").count();
            let module = (usize::from(is_inline)..levels).fold(source.module, |module, _| folder(module));
            (format!("{ROOT}{module}"), &path[levels..])
        }
        first if is_child(first) => (format!("{ROOT}{}", source.module), path),
        first => (crate_name(first), &path[1..]),
    };
    Some(rest.iter().fold(start, |module, part| format!("{module}/{part}")))
}

/// The module that a quoted path names. `None` for one outside the project.
pub(super) fn of_path(source: &ParsedFile, path: &str, is_relative: bool) -> Option<String> {
    let dialect = source.dialect;
    if dialect.modules == Modules::Folders {
        return Some(path.to_owned());
    }
    if is_relative || path.starts_with('.') {
        return beside(source.path, without_file_ending(dialect, path));
    }
    if source.language.name == "lua" {
        return Some(path.replace('.', "/").trim_end_matches("/init").to_owned());
    }
    // A bundler's alias or a shell's variable stands for a folder that is not known here.
    let known: Vec<_> =
        path.split('/').skip_while(|part| matches!(*part, "" | "@" | "~") || part.contains(['$', ')'])).collect();
    let is_package = dialect.modules == Modules::Files && !path.contains('/');
    Some(if is_package {
        format!("node_modules/{path}")
    } else {
        without_file_ending(dialect, &known.join("/")).to_owned()
    })
}

/// Where `relative` leads from the folder of `file`.
pub(super) fn beside(file: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder(file).split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    Some(format!("{ROOT}{}", parts.join("/")))
}

fn file_words(path: &str) -> Vec<String> {
    words(stem(path).rsplit_once('.').map_or(stem(path), |(name, _)| name))
}

pub(super) fn is_test(path: &str) -> bool {
    let is_test_word = |word: &String| listed(TEST_WORDS, word);
    let name = file_words(path);
    name.first().into_iter().chain(name.last()).any(is_test_word)
        || folder(path).split('/').any(|folder| words(folder).last().is_some_and(is_test_word))
}

/// What a file and its test have in common: `cart` for `cart.py`, `CartTest.java` and `cart/tests.rs`.
pub(super) fn subject(path: &str) -> String {
    const EMPTY_NAMES: &str = "init index mod lib main src";
    let names = std::iter::once(file_words(path)).chain(folder(path).rsplit('/').map(words));
    let mut subjects =
        names.map(|words| words.into_iter().filter(|word| !listed(TEST_WORDS, word)).collect::<String>());
    subjects.find(|subject| !subject.is_empty() && !listed(EMPTY_NAMES, subject)).unwrap_or_default()
}
