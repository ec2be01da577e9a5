//! Where a file uses each name, and what it imports.
//!
//! The tree tells names from strings and comments. Whether a name is called, and on what, is read
//! from the text around it, which is alike in all languages and works inside macros too.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;

use tree_sitter::{Node, Tree};

use super::dialect::Dialect;
use super::imports::{self, Import};
use crate::language::{Kind, Language, Rules};
use crate::outline::Declaration;

const LONGEST_NAME: usize = 120;
/// The qualifier of a member of the object that the code is in.
pub(super) const SELF: &str = "self";
/// The qualifier of a member of a local variable or an expression, whose type is not known.
pub(super) const VALUE: &str = "?";

pub(super) struct ParsedFile<'a> {
    pub path: &'a str,
    pub module: &'a str,
    pub text: &'a str,
    pub language: &'a Language,
    pub dialect: &'a Dialect,
    pub declarations: &'a [Declaration],
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Site {
    pub line: u32,
    pub is_call: bool,
    /// The `a` of `a.name`, and empty for a name that stands alone.
    pub qualifier: String,
}

impl Site {
    /// All of a name's sites in a file share a row, which keeps the database small and quick to write.
    pub(super) fn pack(sites: &[Self]) -> String {
        sites.iter().fold(String::new(), |mut packed, site| {
            let _ = write!(packed, "{}{}{} ", site.line, if site.is_call { '(' } else { ':' }, site.qualifier);
            packed
        })
    }

    pub(super) fn unpack(packed: &str) -> impl Iterator<Item = Self> {
        packed.split(' ').filter_map(|site| {
            let (line, qualifier) = site.split_once(['(', ':'])?;
            Some(Self { line: line.parse().ok()?, is_call: site.contains('('), qualifier: qualifier.to_owned() })
        })
    }
}

struct Collector<'a> {
    source: &'a ParsedFile<'a>,
    declared_at: HashSet<usize>,
    /// The lines of the functions that have not ended yet, the last one first.
    functions: Vec<(u32, u32)>,
    locals: HashSet<&'a str>,
    /// What was imported under another name.
    originals: HashMap<String, String>,
    imports: Vec<Import>,
    uses: BTreeMap<String, Vec<Site>>,
}

pub(super) fn collect(source: &ParsedFile, tree: &Tree) -> (Vec<Import>, BTreeMap<String, Vec<Site>>) {
    let functions =
        source.declarations.iter().filter(|it| matches!(it.kind, Kind::Function | Kind::Method | Kind::Test));
    let is_declared = |it: &&Declaration| !matches!(it.kind, Kind::Impl | Kind::Block | Kind::Export | Kind::Import);
    let mut collector = Collector {
        source,
        declared_at: source.declarations.iter().filter(is_declared).map(|it| it.name_end).collect(),
        functions: functions.rev().map(|it| (it.symbol.line, it.symbol.end_line)).collect(),
        locals: HashSet::new(),
        originals: HashMap::new(),
        imports: Vec::new(),
        uses: BTreeMap::new(),
    };
    let places =
        |list: &'static str| list.split_whitespace().filter_map(|place| place.split_once('.')).collect::<Vec<_>>();
    let (bindings, labels) = (places(source.dialect.bindings), places(source.dialect.labels));
    let names: Vec<_> = source.dialect.names.split(' ').collect();
    let rules = Rules::of_kind(source.language, Kind::Import);
    let (mut cursor, mut parents) = (tree.walk(), Vec::new());
    loop {
        let node = cursor.node();
        let kind = node.kind();
        if names.contains(&kind) {
            let place = (parents.last().copied().unwrap_or_default(), cursor.field_name().unwrap_or_default());
            if !labels.contains(&place) {
                collector.name(node, bindings.contains(&place));
            }
        } else if let Some(rule) = rules.matching(node, source.text).filter(|rule| rule.kind == Kind::Import) {
            collector.import(node, imports::read(source, node, rule));
        } else if cursor.goto_first_child() {
            parents.push(kind);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if parents.pop().is_none() || !cursor.goto_parent() {
                return (collector.imports, collector.uses);
            }
        }
    }
}

impl<'a> Collector<'a> {
    fn import(&mut self, node: Node, imports: Vec<(Import, Option<String>)>) {
        for (import, alias) in imports {
            if !matches!(import.name.as_str(), "" | imports::ALL) {
                let line = node.start_position().row as u32 + 1;
                self.add(&import.name, Site { line, is_call: false, qualifier: String::new() });
            }
            self.originals.extend(alias.map(|alias| (alias, import.name.clone())));
            self.imports.push(import);
        }
    }

    fn name(&mut self, node: Node, is_binding: bool) {
        let (text, line) = (self.source.text, node.start_position().row as u32 + 1);
        let Some(name) = text.get(node.byte_range()).filter(|name| (1..=LONGEST_NAME).contains(&name.len())) else {
            return;
        };
        while self.functions.pop_if(|(_, last)| *last < line).is_some() {
            self.locals.clear();
        }
        if self.declared_at.contains(&node.end_byte()) || is_self(name) {
            return;
        }
        if is_binding && self.functions.last().is_some_and(|(first, _)| *first <= line) {
            self.locals.insert(name);
        }
        let after = &text[node.end_byte()..];
        let is_call = node.kind() == "command_name" || ["(", "!(", "::<", "?.("].iter().any(|it| after.starts_with(it));
        let qualifier = self.qualifier(&text[..node.start_byte()]);
        // Where methods need no `this`, a variable does not hide the method of the same name.
        let is_local = self.locals.contains(name) && !(is_call && self.source.dialect.has_implicit_self);
        if !qualifier.is_empty() {
            self.add(name, Site { line, is_call, qualifier });
        } else if !is_local && !is_binding {
            let original = self.originals.get(name).cloned();
            self.add(original.as_deref().unwrap_or(name), Site { line, is_call, qualifier });
        }
    }

    fn qualifier(&self, before: &str) -> String {
        let mut accessors = self.source.dialect.accessors.split_ascii_whitespace();
        // Two dots are a range, a spread or a concatenation.
        let Some(object) = accessors.find_map(|it| before.strip_suffix(it)).filter(|rest| !rest.ends_with('.')) else {
            return String::new();
        };
        let object = object.trim_end_matches(['?', '&']).trim_end();
        let start = object.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
        let word = &object[start.len()..];
        let is_variable = self.locals.contains(word) || start.ends_with(['$', '@']);
        match word {
            _ if is_self(word) => SELF,
            _ if word.is_empty() || word.len() > LONGEST_NAME || is_variable => VALUE,
            _ if start.ends_with("self.") || start.ends_with("this.") || start.ends_with("->") => VALUE,
            _ => self.originals.get(word).map_or(word, String::as_str),
        }
        .to_owned()
    }

    fn add(&mut self, name: &str, site: Site) {
        match self.uses.get_mut(name) {
            Some(sites) if sites.last() == Some(&site) => {}
            Some(sites) => sites.push(site),
            None => drop(self.uses.insert(name.to_owned(), vec![site])),
        }
    }
}

fn is_self(word: &str) -> bool {
    matches!(word, "self" | "Self" | "this" | "cls")
}
