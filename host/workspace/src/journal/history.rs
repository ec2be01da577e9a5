//! What a piece of work has changed, worked out from the journal's rows.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pando_base::Result;
use rusqlite::params;

use super::store::{Entry, bytes};
use super::{Author, Change, Journal, Selection};

/// Whose changes are meant.
#[derive(Debug, Clone, Copy)]
pub enum Scope<'a> {
    /// Those of one piece of work, from the step after `after` up to `last`.
    Work {
        id: &'a str,
        after: u32,
        last: u32,
    },
    Conversation(&'a str),
}

impl<'a> Scope<'a> {
    pub fn all_of(id: &'a str) -> Self {
        Self::Work { id, after: 0, last: u32::MAX }
    }
}

/// The agent's net changes, oldest first for each path. A path has several if somebody else changed it in between.
#[derive(Default)]
pub(super) struct History {
    pub changes: BTreeMap<PathBuf, Vec<Change>>,
    /// Left out, as they changed just when Pando was killed.
    pub unsure: Vec<Change>,
}

/// One path's changes that still stand, each with the id of its last row.
#[derive(Default)]
pub(super) struct Standing {
    pub sure: Vec<(i64, Change)>,
    /// Never joined with others, as what they left may be the person's and must stay within reach.
    pub unsure: Vec<(i64, Change)>,
}

impl Standing {
    pub(super) fn add(&mut self, id: i64, change: Change) {
        let takes_back = |changes: &mut Vec<(i64, Change)>| {
            let is_inverse =
                |(_, earlier): &(_, Change)| (earlier.before, earlier.after) == (change.after, change.before);
            changes.iter().rposition(is_inverse).map(|at| changes.remove(at)).is_some()
        };
        match change.author {
            Author::Unsure => self.unsure.push((id, change)),
            Author::Intent if takes_back(&mut self.sure) || takes_back(&mut self.unsure) => {}
            _ => {
                let joined = self.sure.pop_if(|(_, last)| last.after == change.before);
                let before = joined.map_or(change.before, |(_, last)| last.before);
                self.sure.extend((before != change.after).then_some((id, Change { before, ..change })));
            }
        }
    }
}

impl Journal {
    pub(super) fn history(&self, scope: Scope, selection: &Selection) -> Result<History> {
        let mut paths = BTreeMap::<_, Standing>::new();
        for Entry { id, change, .. } in self.entries_of(scope)? {
            if selection.holds(&change) && !matches!(change.author, Author::SomebodyElse | Author::Restore) {
                paths.entry(change.path.clone()).or_default().add(id, change);
            }
        }
        let mut history = History::default();
        for (path, Standing { mut sure, mut unsure }) in paths {
            let newest = sure.last().map_or(0, |(id, _)| *id);
            sure.extend(unsure.pop_if(|(id, _)| *id > newest && selection.names(&path)));
            history.unsure.extend(unsure.pop().map(|(_, change)| change).filter(|change| !change.is_of_folder()));
            if !sure.is_empty() {
                history.changes.insert(path, sure.into_iter().map(|(_, change)| change).collect());
            }
        }
        Ok(history)
    }

    /// The changes that were found while this work was under way, whoever made them, oldest first.
    pub fn changes(&self, scope: Scope) -> Result<Vec<Change>> {
        Ok(self.entries_of(scope)?.into_iter().map(|entry| entry.change).collect())
    }

    /// Whether anything of the agent's is left in this scope that has not been taken back.
    pub fn has_changes(&self, scope: Scope, selection: &Selection) -> Result<bool> {
        let history = self.history(scope, selection)?;
        Ok(history.changes.keys().any(|path| selection.0.is_empty() || selection.names(path)))
    }

    /// Grows with each change that is recorded.
    pub fn position(&self) -> Result<i64> {
        if !self.store.database.exists() {
            return Ok(0);
        }
        self.store.database.with(|db| db.query_row("SELECT coalesce(max(id), 0) FROM changes", [], |row| row.get(0)))
    }

    /// Whether a file in the tree is on record as changed after that position.
    pub fn has_changed_since(&self, position: i64) -> Result<bool> {
        let entries =
            self.store.entries("id > ? AND root = ? AND author != 'intent'", params![position, bytes(self.root())])?;
        Ok(entries.iter().any(|entry| entry.change.path.is_relative() && !entry.change.is_of_folder()))
    }

    /// Every path that the work has ever changed. With `by_anybody`, every one that has changed in this tree.
    pub fn changed_paths(&self, work_id: &str, by_anybody: bool) -> Result<Vec<PathBuf>> {
        if by_anybody {
            self.rescan();
        }
        let condition = "root = ? AND (? OR work = ? AND author != 'other')";
        let entries = self.store.entries(condition, params![bytes(self.root()), by_anybody, work_id])?;
        Ok(entries.into_iter().map(|entry| entry.change.path).collect())
    }

    fn entries_of(&self, scope: Scope) -> Result<Vec<Entry>> {
        let root = bytes(self.root());
        match scope {
            Scope::Work { id, after, last } => {
                self.store.entries("work = ? AND root = ? AND step > ? AND step <= ?", params![id, root, after, last])
            }
            Scope::Conversation(id) => self.store.entries("conversation = ? AND root = ?", params![id, root]),
        }
    }
}
