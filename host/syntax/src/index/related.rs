//! The files that belong with a file. This may run on every read, so it looks up and never scans.

use std::collections::HashMap;

use pando_base::{Result, text};
use pando_workspace::code::Related;
use rusqlite::params;

use super::CodeIndex;
use super::imports::Import;
use super::links::{File, Links};
use super::modules::{folder, stem};
use super::resolve::MOST_REEXPORTS;

const MOST_IMPORTERS: u32 = 2000;
const MOST_NAMES: u32 = 300;
/// A name that more files than this call says little about any of them.
const MOST_CALLERS: usize = 20;
/// Without an import, a shorter name is more likely some library's than the project's.
const SHORTEST_GUESS: usize = 8;

/// How another file is tied to the one in question.
#[derive(Default)]
struct Ties {
    is_test_pair: bool,
    is_imported: bool,
    is_importer: bool,
    /// The names that it defines and the file calls, and the other way round.
    defines: Vec<String>,
    calls: Vec<String>,
}

#[derive(Default)]
struct Neighbours(HashMap<i64, Ties>);

impl CodeIndex {
    pub(crate) fn related_files(&self, path: &str) -> Result<Vec<Related>> {
        self.require_graph()?;
        let path = self.stored_path(path);
        self.query(|database| {
            let Some(file) = File::select(database, "path = ?", [&path])?.pop() else { return Ok(Vec::new()) };
            let (links, mut neighbours) = (Links::new(database), Neighbours::default());
            neighbours.add_imports(&links, &file)?;
            neighbours.add_tests(&links, &file)?;
            neighbours.add_calls(&links, &file)?;
            let mut ranked = Vec::new();
            for (id, ties) in neighbours.0.into_iter().filter(|(id, _)| *id != file.id) {
                let other = File::select(database, "id = ? AND family = ?", params![id, file.family])?.pop();
                ranked.extend(other.and_then(|other| Some((ties.weighed(&file, &other)?, other.path))));
            }
            ranked.sort_by(|((a, _), a_path), ((b, _), b_path)| b.cmp(a).then(a_path.cmp(b_path)));
            Ok(ranked.into_iter().map(|((_, reason), path)| Related { path, reason }).collect())
        })
    }
}

impl Neighbours {
    fn of(&mut self, file: i64) -> &mut Ties {
        self.0.entry(file).or_default()
    }

    fn add_imports(&mut self, links: &Links, file: &File) -> rusqlite::Result<()> {
        for import in links.imports_of(file)?.iter() {
            let mut sources: Vec<_> = links.imported(file, import)?.iter().map(|source| source.id).collect();
            // The file that defines a name matters more than one that passes it on.
            if let [_] = sources[..] {
                let homes = links.homes(file, &import.name, MOST_REEXPORTS)?;
                if !homes.is_empty() && !homes.contains(&file.id) {
                    sources = homes.to_vec();
                }
            }
            sources.into_iter().for_each(|source| self.of(source).is_imported = true);
        }
        let query = "SELECT file, module, name, is_path FROM imports WHERE stem = ?1 OR name = ?1 AND is_path LIMIT ?2";
        let mut query = links.database.prepare_cached(query)?;
        for row in query.query_map(params![stem(&file.module), MOST_IMPORTERS], |row| row.try_into())? {
            let (importer, module, name, is_path): (i64, _, _, _) = row?;
            let Some(importer) = File::select(links.database, "id = ?", [importer])?.pop() else { continue };
            if links.imported(&importer, &Import { module, name, is_path })?.iter().any(|it| it.id == file.id) {
                self.of(importer.id).is_importer = true;
            }
        }
        Ok(())
    }

    fn add_tests(&mut self, links: &Links, file: &File) -> rusqlite::Result<()> {
        let condition = "subject = ? AND subject != '' AND family = ? AND is_test != ? LIMIT 50";
        let namesakes = File::select(links.database, condition, params![file.subject, file.family, file.is_test])?;
        for other in &namesakes {
            let is_linked = self.0.contains_key(&other.id)
                || folder(&other.path) == folder(&file.path)
                || other.module == file.module;
            if is_linked || namesakes.len() == 1 {
                self.of(other.id).is_test_pair = true;
            }
        }
        Ok(())
    }

    /// Goes by names that only one file defines, which needs no resolving.
    fn add_calls(&mut self, links: &Links, file: &File) -> rusqlite::Result<()> {
        let query = "SELECT name, 0 FROM (SELECT name FROM uses WHERE file = ?1 AND is_called ORDER BY length(name) DESC LIMIT ?2)
                     UNION SELECT name, 1 FROM (SELECT name FROM symbols WHERE file = ?1 ORDER BY length(name) DESC LIMIT ?2)";
        let definers = "SELECT DISTINCT file FROM symbols WHERE name = ?1 COLLATE NOCASE AND name = ?1
                        AND kind NOT IN ('impl', 'block', 'heading', 'key') LIMIT 2";
        let callers = &format!("SELECT file FROM uses WHERE name = ? AND is_called LIMIT {}", MOST_CALLERS + 1);
        let files = |query: &str, name: &str| -> rusqlite::Result<Vec<i64>> {
            links.database.prepare_cached(query)?.query_map([name], |row| row.get(0))?.collect()
        };
        for row in
            links.database.prepare_cached(query)?.query_map(params![file.id, MOST_NAMES], |row| row.try_into())?
        {
            let (name, is_defined_here): (String, bool) = row?;
            let [definer] = files(definers, &name)?[..] else { continue };
            let callers = Some(files(callers, &name)?).filter(|callers| callers.len() <= MOST_CALLERS);
            match (callers, is_defined_here) {
                (Some(callers), true) => {
                    callers.into_iter().for_each(|caller| self.of(caller).calls.push(name.clone()))
                }
                (Some(_), false) => self.of(definer).defines.push(name),
                (None, _) => {}
            }
        }
        Ok(())
    }
}

impl Ties {
    /// How close the files are, and why. `None` if only a weak guess ties them.
    fn weighed(mut self, file: &File, other: &File) -> Option<(usize, String)> {
        let is_guess = !self.is_imported && !self.is_importer && file.module != other.module;
        for names in [&mut self.defines, &mut self.calls] {
            names.retain(|name| !is_guess || name.len() >= SHORTEST_GUESS);
        }
        let (mut weight, mut reasons) = (0, Vec::new());
        for (holds, worth, reason) in [
            (
                self.is_test_pair,
                if is_guess { 30 } else { 100 },
                if other.is_test { "its test" } else { "tested by it" },
            ),
            (self.is_imported, 20, "imported by it"),
            (self.is_importer, if other.is_test { 12 } else { 18 }, "imports it"),
        ] {
            if holds {
                weight += worth;
                reasons.push(reason.to_owned());
            }
        }
        for (verb, names) in [("defines", &self.defines), ("calls", &self.calls)] {
            let Some(first) = names.first() else { continue };
            weight += names.len().min(8) * if is_guess { 1 } else { 3 };
            let more = if names.len() > 1 { format!(" +{}", names.len() - 1) } else { String::new() };
            reasons.push(text::inert(&format!("{verb} {first}{more}")));
        }
        let note = if is_guess { " (guess by name)" } else { "" };
        (weight > 0).then(|| (weight, format!("{}{note}", reasons.join(", "))))
    }
}
