//! All that the index keeps of one file.

use std::collections::BTreeMap;
use std::path::Path;

use pando_base::{encoding, text};
use pando_plugin::Symbol;

use super::dialect::Dialect;
use super::imports::Import;
use super::modules;
use super::uses::{self, Site};
use crate::language::{self, Kind};
use crate::outline::{self, Declaration};

/// Larger JSON and YAML is data, and its keys would crowd out the code.
const LARGEST_DATA: usize = 64 << 10;
/// On average. No person writes longer lines of code.
const LONGEST_LINES: usize = 300;
const MOST_SYMBOLS: usize = 10_000;

#[derive(Default)]
pub(super) struct Record {
    pub has_graph: bool,
    /// Empty for a file that is skipped, which is recorded so that it is not read again.
    pub family: &'static str,
    /// What an import must name to reach it.
    pub module: String,
    /// Each with the dotted names of what it belongs to.
    pub symbols: Vec<(String, Symbol)>,
    pub imports: Vec<Import>,
    pub uses: BTreeMap<String, Vec<Site>>,
}

pub(super) fn of(path: &str, bytes: &[u8], has_graph: bool) -> Record {
    Record { has_graph, ..parse(path, bytes, has_graph).unwrap_or_default() }
}

fn parse(path: &str, bytes: &[u8], has_graph: bool) -> Option<Record> {
    let text = encoding::decode(bytes)?.text;
    let text = outline::normalised(&text);
    let language = language::detect(Path::new(path), &text)?;
    let mut record = Record { family: Dialect::family_of(language), ..Record::default() };
    if language.grammar.is_some() && text.len() > LONGEST_LINES * (text.lines().count() + 3) {
        return None;
    }
    let Some(dialect) = Dialect::named(language.name) else {
        let symbols =
            (language.grammar.is_none() || text.len() <= LARGEST_DATA).then(|| outline::of(language, &text))??;
        let symbols = symbols.into_iter().filter(|symbol| language.grammar.is_none() || symbol.depth <= 1);
        return Some(Record { symbols: with_owners(symbols), ..record });
    };
    // Unlike an outline, the index takes what it can from a file that is halfway through an edit.
    let tree = outline::parse(language, &text)?;
    let declarations = outline::declarations(language, &tree, &text);
    record.module = modules::of_file(dialect, path, &declarations);
    if has_graph {
        let file = uses::ParsedFile {
            path,
            module: &record.module,
            text: &text,
            language,
            dialect,
            declarations: &declarations,
        };
        (record.imports, record.uses) = uses::collect(&file, &tree);
    }
    let is_definition = |it: &Declaration| !matches!(it.kind, Kind::Import | Kind::Export);
    record.symbols = with_owners(declarations.into_iter().filter(is_definition).map(|it| it.symbol));
    Some(record)
}

/// Moves the `Cart` of `Cart::add` from the name to the owner, where the names around it go too.
fn with_owners(symbols: impl Iterator<Item = Symbol>) -> Vec<(String, Symbol)> {
    let (mut owned, mut around) = (Vec::new(), Vec::<String>::new());
    for mut symbol in symbols.take(MOST_SYMBOLS) {
        around.resize(symbol.depth as usize, String::new());
        let is_title = language::listed("block test heading key", &symbol.kind);
        let mut parts = if is_title { vec![symbol.name.as_str()] } else { name_parts(&symbol.name) };
        parts.retain(|part| !matches!(*part, "prototype" | "exports" | "module") || *part == symbol.name);
        let own = if symbol.kind == Kind::Block.name() { String::new() } else { parts.join(".") };
        let name = parts.pop().unwrap_or_default().to_owned();
        let owner: Vec<_> = around.iter().map(String::as_str).chain(parts).filter(|part| !part.is_empty()).collect();
        let owner = text::tail(&owner.join("."), 200).to_owned();
        around.push(own);
        symbol.signature = text::brief(&symbol.signature, 400);
        // One statement may declare several variables.
        for name in name.split(|c| c == ',' && !is_title).map(str::trim).filter(|name| !name.is_empty()) {
            owned.push((owner.clone(), Symbol { name: name.to_owned(), ..symbol.clone() }));
        }
    }
    owned
}

/// The names in `a.b`, `a::b`, `a:b`, `a/b` or `a\b`.
pub(super) fn name_parts(name: &str) -> Vec<&str> {
    let (path, operator) = name.split_at(name.find("operator/").unwrap_or(name.len()));
    path.split(['.', ':', '/', '\\']).chain([operator]).map(str::trim).filter(|part| !part.is_empty()).collect()
}
