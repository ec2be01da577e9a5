//! Stored symbols, and finding them by name.

use pando_base::{Result, text};
use pando_workspace::code;
use rusqlite::{Connection, Params, Row};

use super::CodeIndex;
use super::record::name_parts;
use crate::language::listed;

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

    pub(super) fn row(&self) -> code::Definition {
        code::Definition {
            place: code::Place { path: self.path.clone(), file_hash: self.file_hash.clone(), line: self.line },
            end_line: self.end_line,
            signature: self.signature.clone(),
            parent: (!self.owner.is_empty()).then(|| self.parent().to_owned()),
        }
    }
}

impl CodeIndex {
    pub(crate) fn definitions(&self, name: &str, path: Option<&str>) -> Result<Vec<code::Definition>> {
        let mut found = self.query(|database| Definition::matching(database, name))?;
        if let Some(path) = path.map(|path| self.stored_path(path)) {
            found.retain(|it| std::path::Path::new(&it.path).starts_with(&path));
        }
        Ok(found.iter().map(Definition::row).collect())
    }
}
