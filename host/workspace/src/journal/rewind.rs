//! Takes back all that a conversation has changed since a position in the journal, whichever turns and goals that spans.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pando_base::Result;
use rusqlite::params;

use super::history::Standing;
use super::restore::{Outcome, Request};
use super::store::{Entry, bytes};
use super::{Author, Change, Journal, OnConflict, Restored, Work};

/// For each path, the changes that still stand, newest first, each with the id of its work.
type Changes<'a> = BTreeMap<&'a PathBuf, Vec<(&'a str, Change)>>;

impl Journal {
    /// For each position, the files that [`Self::rewind`] would change.
    pub fn files_to_rewind(&self, conversation: &str, positions: &[i64]) -> Result<Vec<Vec<PathBuf>>> {
        let Some(oldest) = positions.iter().min() else { return Ok(Vec::new()) };
        self.recover();
        let entries = self.entries_since(conversation, *oldest)?;
        let is_changed = |changes: &[(&str, Change)]| {
            let ends = changes.first().zip(changes.last());
            ends.is_some_and(|((_, newest), (_, oldest))| newest.after != oldest.before)
                && !changes.iter().all(|(_, change)| change.is_of_folder())
        };
        let since = |position: &i64| {
            let (changes, _) = standing(&entries[entries.partition_point(|entry| entry.id <= *position)..]);
            changes.into_iter().filter(|(_, changes)| is_changed(changes)).map(|(path, _)| path.clone()).collect()
        };
        Ok(positions.iter().map(since).collect())
    }

    /// Overwrites nothing. What it does is recorded like any change, so a rewind to the position just before it undoes
    /// it. `last_step` gives that of a piece of work.
    pub fn rewind(&self, conversation: &str, position: i64, last_step: impl Fn(&str) -> u32) -> Result<Vec<Restored>> {
        self.recover();
        let entries = self.entries_since(conversation, position)?;
        let (changes, unsure) = standing(&entries);
        let backwards = |changes: &[(&str, Change)]| changes.iter().map(|(_, change)| change.reversed()).collect();
        let wanted = changes.iter().map(|(path, changes)| ((*path).clone(), backwards(changes))).collect();
        let own = Work { id: pando_store::new_id(), step: 1, conversation: conversation.to_owned() };
        let Outcome { operation, made, mut report, .. } = self
            .restore(wanted, &Request { work: &own, on_conflict: OnConflict::Leave, is_undo: false, source: None })?;

        // Each change is cancelled in its own work, so that `/undo` and a goal's revert know that it is gone. The rows
        // of one path keep the order in which they were made.
        let mut batches = BTreeMap::<(usize, &str), Vec<Change>>::new();
        for of_path in made.chunk_by(|first, second| first.path == second.path) {
            for (order, (change, (work, _))) in of_path.iter().zip(&changes[&of_path[0].path]).enumerate() {
                batches.entry((order, work)).or_default().push(change.clone());
            }
        }
        for ((_, id), made) in batches {
            self.add_intents(&Work { id: id.to_owned(), step: last_step(id) + 1, ..own.clone() }, operation, made)?;
        }
        Restored::add_unsure(&mut report, unsure);
        Ok(report)
    }

    fn entries_since(&self, conversation: &str, position: i64) -> Result<Vec<Entry>> {
        let mut entries = self
            .store
            .entries("conversation = ? AND root = ? AND id > ?", params![conversation, bytes(self.root()), position])?;
        entries.retain(|entry| !matches!(entry.change.author, Author::SomebodyElse | Author::Restore));
        Ok(entries)
    }
}

/// Also gives the changes that may be somebody else's.
fn standing(entries: &[Entry]) -> (Changes<'_>, Vec<Change>) {
    let mut paths = BTreeMap::<&PathBuf, BTreeMap<&str, Standing>>::new();
    for Entry { id, work, change, .. } in entries {
        paths.entry(&change.path).or_default().entry(work).or_default().add(*id, change.clone());
    }
    let (mut changes, mut all_unsure) = (Changes::new(), Vec::new());
    for (path, works) in paths {
        let (mut of_path, mut last_unsure) = (Vec::new(), None);
        for (work, Standing { sure, mut unsure }) in works {
            of_path.extend(sure.into_iter().map(|(id, change)| (id, work, change)));
            last_unsure = unsure.pop().or(last_unsure);
        }
        all_unsure.extend(last_unsure.map(|(_, change)| change).filter(|change| !change.is_of_folder()));
        of_path.sort_by_key(|(id, ..)| std::cmp::Reverse(*id));
        if !of_path.is_empty() {
            changes.insert(path, of_path.into_iter().map(|(_, work, change)| (work, change)).collect());
        }
    }
    (changes, all_unsure)
}
