//! Where a symbol is used.

use std::collections::HashMap;
use std::rc::Rc;

use pando_base::Result;
use pando_workspace::code;

use super::CodeIndex;
use super::links::{File, Links};
use super::symbols::Definition;
use super::uses::Site;
use crate::language::listed;

pub(super) struct Reference {
    pub file: Rc<File>,
    pub line: u32,
    pub is_call: bool,
    pub is_guess: bool,
    /// The innermost symbol around it.
    pub user: Option<Definition>,
}

impl Reference {
    pub(super) fn is_test(&self) -> bool {
        self.file.is_test || self.user.as_ref().is_some_and(|user| user.kind == "test")
    }

    pub(super) fn row(&self) -> code::Reference {
        code::Reference {
            place: code::Place { path: self.file.path.clone(), file_hash: self.file.hash.clone(), line: self.line },
            user: self.user.as_ref().map(Definition::full_name),
            is_call: self.is_call,
            is_guess: self.is_guess,
            is_test: self.is_test(),
        }
    }
}

impl CodeIndex {
    pub(crate) fn references(&self, name: &str) -> Result<code::References> {
        self.require_graph()?;
        let (targets, mut found) = self.query(|database| {
            let targets = targets(database, name)?;
            // What is defined outside the project can still be looked for by its name.
            let last = super::record::name_parts(name).pop().unwrap_or_default();
            let found = references(&Links::new(database), targets.first().map_or(last, |it| &it.name), &targets)?;
            Ok((targets, found))
        })?;
        found.sort_by(|a, b| {
            (a.is_guess, a.is_test(), &a.file.path, a.line).cmp(&(b.is_guess, b.is_test(), &b.file.path, b.line))
        });
        let targets = targets.iter().map(Definition::row).collect();
        Ok(code::References { targets, uses: found.iter().map(Reference::row).collect() })
    }
}

pub(super) fn targets(database: &rusqlite::Connection, pattern: &str) -> rusqlite::Result<Vec<Definition>> {
    let mut targets = Definition::matching(database, pattern)?;
    targets.retain(Definition::is_linkable);
    let name = targets.first().map(|it| it.name.clone());
    targets.retain(|it| Some(&it.name) == name.as_ref());
    Ok(targets)
}

/// The uses of `name` that mean one of `targets`, or may do so.
pub(super) fn references(links: &Links, name: &str, targets: &[Definition]) -> rusqlite::Result<Vec<Reference>> {
    let mut query = links.database.prepare_cached("SELECT file, sites FROM uses WHERE name = ?")?;
    let uses: Vec<(i64, String)> = query.query_map([name], |row| row.try_into())?.collect::<Result<_, _>>()?;
    let mut found = Vec::<Reference>::new();
    for (file, sites) in uses {
        let Some(file) = File::select(links.database, "id = ?", [file])?.pop().map(Rc::new) else { continue };
        let has_implicit_self = file.has_implicit_self();
        let (symbols, mut resolved) = (links.symbols_of(&file)?, HashMap::new());
        for site in Site::unpack(&sites) {
            let user = symbols.iter().rfind(|it| (it.line..=it.end_line).contains(&site.line));
            let parent = user
                .map_or("", |it| if listed("class interface enum impl", &it.kind) { &it.name } else { it.parent() });
            let key = (parent, site.qualifier.clone());
            if !resolved.contains_key(&key) {
                resolved.insert(key.clone(), links.resolve(&file, parent, &site.qualifier, name)?);
            }
            let meant = &resolved[&key];
            let is_possible = |target: &Definition| match meant.is_empty() {
                false => meant.contains(&target.id),
                true if site.qualifier.is_empty() => {
                    target.family == file.family && (has_implicit_self || !target.is_member())
                }
                true => target.family == file.family,
            };
            let is_repeat = found.last().is_some_and(|last| (last.file.id, last.line) == (file.id, site.line));
            if !is_repeat && (targets.is_empty() || targets.iter().any(is_possible)) {
                let (line, is_call, is_guess) = (site.line, site.is_call, meant.is_empty());
                found.push(Reference { file: file.clone(), line, is_call, is_guess, user: user.cloned() });
            }
        }
    }
    Ok(found)
}
