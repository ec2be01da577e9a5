//! Import statements of every language in one form: a module and a name in it.

use tree_sitter::Node;

use super::dialect::Modules;
use super::modules::{self, ROOT};
use super::uses::ParsedFile;
use crate::language::{Kind, Rule, find, listed};

/// The name of an import that brings in every name.
pub(super) const ALL: &str = "*";
const LONGEST_STATEMENT: usize = 32 << 10;
const KEYWORDS: &str = "import export from use using extern crate pub mod static global function const let var local type \
                        typeof require default await";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Import {
    /// Parted by `/`. With one in front it is from the root; else it is the end of a module's path.
    pub module: String,
    pub name: String,
    /// The name may be a module itself, as in `from a import b`.
    pub is_path: bool,
}

/// Each with the other name that it goes by in this file.
pub(super) fn read(source: &ParsedFile, node: Node, rule: &Rule) -> Vec<(Import, Option<String>)> {
    let text = |node: Node| source.text.get(node.byte_range()).filter(|text| text.len() <= LONGEST_STATEMENT);
    let (Some(statement), Some(target)) = (text(node), find(node, rule.name).and_then(text)) else { return Vec::new() };
    let statement = without_comments(statement, target);
    match source.dialect.modules {
        Modules::Files | Modules::Includes | Modules::Folders => quoted(source, &statement, target),
        Modules::Namespaces if target.contains(['"', '\'']) => quoted(source, &statement, target),
        Modules::Packages | Modules::Namespaces | Modules::Crates => dotted(source, &statement, node),
    }
}

fn without_comments(statement: &str, target: &str) -> String {
    let code = |line: &'_ str| line.split("//").next().unwrap_or(line).split(" #").next().unwrap_or(line).to_owned();
    if target.contains("//") && !target.contains('\n') {
        return statement.to_owned();
    }
    statement.lines().map(code).collect::<Vec<_>>().join("\n")
}

/// Words, and each other character by itself.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let is_mark = |c: char| !c.is_alphanumeric() && c != '_' && c != '$';
    let parts = text.split_inclusive(is_mark).flat_map(move |part| {
        let word = part.trim_end_matches(is_mark);
        [word, &part[word.len()..]]
    });
    parts.filter(|token| !token.trim().is_empty())
}

fn is_word(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$')
}

/// As `import {a as b} from "./c"`, `#include "c.h"` or `require "c"`.
fn quoted(source: &ParsedFile, statement: &str, target: &str) -> Vec<(Import, Option<String>)> {
    let path = target
        .rsplit(['"', '\'', '`', '<', '>'])
        .find(|part| part.contains(char::is_alphanumeric) || part.starts_with('.'));
    let is_relative = statement.starts_with("require_relative") || statement.contains("__DIR__");
    let Some(module) = path.and_then(|path| modules::of_path(source, path, is_relative)) else { return Vec::new() };
    let import = |name: &str| Import { module: module.clone(), name: name.to_owned(), is_path: false };
    if !matches!(source.dialect.modules, Modules::Files | Modules::Folders) {
        return vec![(import(ALL), None)];
    }
    let (mut imports, mut previous) = (Vec::<(Import, Option<String>)>::new(), "");
    for token in tokens(statement.rsplit_once(target).map_or("", |(before, _)| before)) {
        match imports.last_mut().filter(|_| matches!(previous, "as" | ":")) {
            Some((last, _)) if last.name == ALL => last.name = token.to_owned(),
            Some((_, alias)) => *alias = Some(token.to_owned()),
            None if token == ALL || is_word(token) && token != "as" && !listed(KEYWORDS, token) => {
                imports.push((import(token), None))
            }
            None => {}
        }
        previous = if previous == "default" { "" } else { token };
        if token == "as" && imports.is_empty() {
            previous = "";
        }
    }
    if imports.is_empty() {
        imports
            .push((import(if source.dialect.modules == Modules::Folders { modules::stem(&module) } else { "" }), None));
    }
    imports
}

/// As `from .a import b, c`, `use a::{b, c as d}` or `import a.b.*`.
fn dotted(source: &ParsedFile, statement: &str, node: Node) -> Vec<(Import, Option<String>)> {
    let (mut path, mut groups, mut imports) = (Vec::<&str>::new(), Vec::new(), Vec::new());
    let (mut alias, mut dots, mut previous) = (None, 0, "");
    // The `(crate)` of `pub(crate) use` is no part of the path.
    let statement = statement.strip_prefix("pub(").and_then(|rest| rest.split_once(')')).map_or(statement, |it| it.1);
    let starts_with_from = statement.starts_with("from");
    let mut tokens = tokens(statement).chain([";"]).peekable();
    while let Some(token) = tokens.next() {
        let is_leading = path.is_empty() && groups.is_empty();
        let is_keyword = listed(KEYWORDS, token)
            && tokens.peek().is_some_and(|next| is_word(next) && *next != "import" && *next != "as");
        match token {
            "from" if previous.is_empty() => {}
            "." if is_leading => dots += 1,
            "import" if starts_with_from => groups.push(path.len()),
            "{" => groups.push(path.len()),
            "=" => alias = path.pop(),
            "," | "}" | ";" => {
                if path.len() > groups.last().copied().unwrap_or(0) {
                    let import = from_path(source, &path, dots, node);
                    imports.extend(import.map(|import| (import, alias.take().map(str::to_owned))));
                }
                if token == "}" {
                    groups.pop();
                }
                path.truncate(groups.last().copied().unwrap_or(0));
            }
            _ if previous == "as" => alias = Some(token),
            "as" => {}
            "use" if is_leading => {}
            _ if is_leading && dots == 0 && is_keyword => {}
            _ if (is_word(token) || token == ALL) && path.len() < 32 => path.push(token),
            _ => {}
        }
        previous = token;
    }
    imports
}

fn from_path(source: &ParsedFile, path: &[&str], dots: usize, node: Node) -> Option<Import> {
    let path = path.strip_suffix(&["self"]).unwrap_or(path);
    let (name, parents) = path.split_last()?;
    let import = |module, name: &str, is_path| Some(Import { module, name: name.to_owned(), is_path });
    match (source.dialect.modules, node.kind()) {
        (Modules::Crates, "mod_item") => import(format!("{ROOT}{}/{name}", source.module), name, false),
        (Modules::Crates, _) if parents.is_empty() => import(modules::of_crate_path(source, path, false)?, name, false),
        (Modules::Crates, _) => {
            let line = node.start_position().row as u32 + 1;
            let mut inline = source.declarations.iter().filter(|it| it.kind == Kind::Module);
            let is_inline = inline.any(|it| (it.symbol.line..=it.symbol.end_line).contains(&line));
            import(modules::of_crate_path(source, parents, is_inline)?, name, true)
        }
        (_, "using_directive") => import(format!("{ROOT}{}", path.join("/")), ALL, false),
        (Modules::Namespaces, _) => import(format!("{ROOT}{}", parents.join("/")), name, true),
        _ if dots > 0 => import(
            modules::beside(source.path, &format!("{}{}", "../".repeat(dots - 1), parents.join("/")))?,
            name,
            true,
        ),
        _ => import(parents.join("/"), name, true),
    }
}
