//! Where a symbol is used.

use std::collections::HashMap;
use std::rc::Rc;

use pando_base::Result;
use pando_base::text::{self, plural};

use super::links::{File, Links};
use super::symbols::{Definition, not_found};
use super::uses::Site;
use super::{CodeIndex, MOST_RESULTS, listing};
use crate::language::listed;

pub(super) const GUESSES: &str = "`?` marks a guess by name.";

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

    pub(super) fn place(&self) -> String {
        let user = self.user.as_ref().map(|user| format!(" {}", text::brief(&user.full_name(), 80)));
        format!("{}{}:{}{}", if self.is_guess { "? " } else { "" }, self.file.path, self.line, user.unwrap_or_default())
    }
}

impl CodeIndex {
    /// The lines that use `name`, which may be written as for [`Self::find_symbol`].
    pub(crate) fn references(&self, name: &str, limit: usize) -> Result<String> {
        self.require_graph()?;
        let (targets, mut found) = self.query(|database| {
            let targets = targets(database, name)?;
            // What is defined outside the project can still be looked for by its name.
            let last = super::record::name_parts(name).pop().unwrap_or_default();
            let found = references(&Links::new(database), targets.first().map_or(last, |it| &it.name), &targets)?;
            Ok((targets, found))
        })?;
        if targets.is_empty() && found.is_empty() {
            return Ok(not_found(name, None));
        }
        found.sort_by(|a, b| {
            (a.is_guess, a.is_test(), &a.file.path, a.line).cmp(&(b.is_guess, b.is_test(), &b.file.path, b.line))
        });
        let mut texts = HashMap::new();
        let lines = found.iter().map(|it| {
            let text = texts.entry(it.file.id).or_insert_with(|| self.indexed_text(&it.file.path, &it.file.hash));
            let code = text.as_ref().and_then(|text| text.lines().nth((it.line as usize).saturating_sub(1)));
            text::inert(&format!(
                "{}: {}",
                it.place(),
                text::brief(code.unwrap_or("(changed since it was indexed)"), 120)
            ))
        });
        let lines = listing(lines, found.len(), limit.clamp(1, MOST_RESULTS));
        let note = if found.iter().any(|it| it.is_guess) { GUESSES } else { "" };
        let head = format!("{} to {}. {note}", plural(found.len(), "reference"), described(name, &targets));
        Ok(format!("{}\n{lines}", head.trim_end()).trim_end().to_owned())
    }
}

pub(super) fn targets(database: &rusqlite::Connection, pattern: &str) -> rusqlite::Result<Vec<Definition>> {
    let mut targets = Definition::matching(database, pattern)?;
    targets.retain(Definition::is_linkable);
    let name = targets.first().map(|it| it.name.clone());
    targets.retain(|it| Some(&it.name) == name.as_ref());
    Ok(targets)
}

pub(super) fn described(pattern: &str, targets: &[Definition]) -> String {
    let mut places: Vec<_> = targets.iter().take(3).map(|it| format!("{}:{}", it.path, it.line)).collect();
    match targets.len() {
        0 => places.push("not defined in this project".to_owned()),
        count if count > places.len() => {
            places.push(format!("and {} more; narrow it as Class.name or file.name", count - places.len()))
        }
        _ => {}
    }
    text::inert(&format!("{} ({})", text::brief(pattern, 100), places.join(", ")))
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
