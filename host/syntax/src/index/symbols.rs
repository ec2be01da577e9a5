//! Stored symbols, and finding them by name.

use pando_base::{Result, encoding, text};
use rusqlite::{Connection, Params, Row};

use super::record::name_parts;
use super::{CodeIndex, listing};
use crate::language::listed;

const MOST_MATCHES: usize = 30;
const MOST_BODIES: usize = 5;
const MOST_BODY_LINES: usize = 200;
const LONGEST_BODY_LINE: usize = 400;
const LONGEST_SIGNATURE: usize = 160;

pub(super) const COLUMNS: &str = "symbols.id, file, files.path, family, is_test, hash, symbols.name, symbols.owner, kind, symbols.signature, line, end_line";

#[derive(Debug, Clone)]
pub(super) struct Definition {
    pub id: i64,
    pub file: i64,
    pub path: String,
    pub family: String,
    pub is_in_test_file: bool,
    pub file_hash: String,
    pub name: String,
    pub owner: String,
    pub kind: String,
    pub signature: String,
    pub line: u32,
    pub end_line: u32,
}

impl Definition {
    pub(super) fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let (id, file, path, family, is_in_test_file, file_hash, name, owner, kind, signature, line, end_line) =
            row.try_into()?;
        Ok(Self { id, file, path, family, is_in_test_file, file_hash, name, owner, kind, signature, line, end_line })
    }

    pub(super) fn select(database: &Connection, condition: &str, values: impl Params) -> rusqlite::Result<Vec<Self>> {
        let query = format!("SELECT {COLUMNS} FROM symbols JOIN files ON files.id = file WHERE {condition}");
        database.prepare_cached(&query)?.query_map(values, Self::from_row)?.collect()
    }

    /// Those that `name`, `Class.name`, `Class/name` or `module::name` means, the likeliest first.
    /// Case is ignored only if nothing matches otherwise.
    pub(super) fn matching(database: &Connection, pattern: &str) -> rusqlite::Result<Vec<Self>> {
        let pattern = pattern.trim().trim_end_matches("()");
        let mut owners = name_parts(pattern);
        let name = owners.pop().unwrap_or_default();
        let mut found = Self::select(database, "name COLLATE NOCASE IN (?, ?)", [name, pattern])?;
        found.retain(|it| it.name.eq_ignore_ascii_case(pattern) || it.lies_in(&owners));
        if found.iter().any(|it| it.name == name) {
            found.retain(|it| it.name == name);
        }
        found
            .sort_by_cached_key(|it| (!it.is_linkable(), it.is_in_test_file, it.is_member(), it.path.clone(), it.line));
        Ok(found)
    }

    fn lies_in(&self, owners: &[&str]) -> bool {
        let file = self.path.rsplit_once('.').map_or(&*self.path, |(file, _)| file);
        let mut around = name_parts(file).into_iter().chain(name_parts(&self.owner));
        owners.iter().all(|owner| around.any(|part| part.eq_ignore_ascii_case(owner)))
    }

    /// Code can refer to it by its name.
    pub(super) fn is_linkable(&self) -> bool {
        !listed("impl block heading key", &self.kind)
    }

    pub(super) fn is_member(&self) -> bool {
        matches!(self.kind.as_str(), "method" | "field")
    }

    /// The type or the table that it is directly in.
    pub(super) fn parent(&self) -> &str {
        self.owner.rsplit('.').next().unwrap_or_default()
    }

    pub(super) fn full_name(&self) -> String {
        text::inert(&if self.owner.is_empty() { self.name.clone() } else { format!("{}.{}", self.parent(), self.name) })
    }

    /// `path:line-line signature (in Owner)`.
    pub(super) fn shown(&self) -> String {
        let end = if self.end_line > self.line { format!("-{}", self.end_line) } else { String::new() };
        let owner =
            if self.owner.is_empty() { String::new() } else { format!(" (in {})", text::brief(self.parent(), 60)) };
        text::inert(&format!(
            "{}:{}{end} {}{owner}",
            self.path,
            self.line,
            text::brief(&self.signature, LONGEST_SIGNATURE)
        ))
    }
}

impl CodeIndex {
    /// The definitions of `name`, `Class.method`, `Class/method` or `Type::f`, in the file or the
    /// folder `path` if there is one.
    pub(crate) fn find_symbol(&self, pattern: &str, path: Option<&str>, include_body: bool) -> Result<String> {
        let mut found = self.query(|database| Definition::matching(database, pattern))?;
        if let Some(path) = path.map(|path| self.stored_path(path)) {
            found.retain(|it| std::path::Path::new(&it.path).starts_with(&path));
        }
        if found.is_empty() {
            return Ok(not_found(pattern, path));
        }
        let shown = found.iter().enumerate().map(|(at, it)| match include_body && at < MOST_BODIES {
            true => format!("{}\n{}", it.shown(), self.body(it)),
            false => it.shown(),
        });
        Ok(listing(shown, found.len(), MOST_MATCHES))
    }

    /// The text of a file, if it is still the one whose line numbers are stored.
    pub(super) fn indexed_text(&self, path: &str, hash: &str) -> Option<String> {
        let (bytes, _) = self.contents(path).filter(|(_, current)| current == hash)?;
        encoding::decode(&bytes).map(|decoded| decoded.text)
    }

    fn body(&self, symbol: &Definition) -> String {
        let Some(text) = self.indexed_text(&symbol.path, &symbol.file_hash) else {
            return "(the file has changed since it was indexed; read it instead)".to_owned();
        };
        let lines: Vec<_> = text.lines().take(symbol.end_line as usize).collect();
        let (above, _) = lines.split_at((symbol.line as usize).saturating_sub(1).min(lines.len()));
        let is_annotation = |line: &&&str| ["@", "#[", "template"].iter().any(|it| line.trim_start().starts_with(it));
        let first = above.len() - above.iter().rev().take_while(is_annotation).count();
        let shown = lines[first..].iter().take(MOST_BODY_LINES).map(|line| match text::head(line, LONGEST_BODY_LINE) {
            start if start.len() < line.len() => format!("{start}…"),
            whole => whole.to_owned(),
        });
        let mut body: Vec<_> = shown.collect();
        if first + body.len() < lines.len() {
            body.push(format!("… lines {}-{} not shown", first + body.len() + 1, lines.len()));
        }
        text::inert(&body.join("\n"))
    }
}

pub(super) fn not_found(pattern: &str, path: Option<&str>) -> String {
    let place = path.map(|path| format!(" in {}", text::brief(path, 200))).unwrap_or_default();
    text::inert(&format!("No symbol `{}`{place}. Try a search.", text::brief(pattern, 100)))
}
