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
    pub unsure: Vec<PathBuf>,
}

impl History {
    fn add(&mut self, change: Change) {
        let changes = self.changes.entry(change.path.clone()).or_default();
        let before = changes.pop_if(|last| last.after == change.before).map_or(change.before, |last| last.before);
        if before != change.after {
            changes.push(Change { before, ..change });
        }
    }
}

impl Journal {
    pub(super) fn history(&self, scope: Scope, selection: &Selection) -> Result<History> {
        let mut history = History::default();
        for Entry { change, .. } in self.entries_of(scope)? {
            match change.author {
                _ if !selection.holds(&change) => {}
                Author::SomebodyElse | Author::Restore => {}
                Author::Unsure if !selection.names(&change.path) => history.unsure.push(change.path),
                _ => history.add(change),
            }
        }
        history.changes.retain(|_, changes| !changes.is_empty());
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
