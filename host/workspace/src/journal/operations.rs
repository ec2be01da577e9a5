//! What a person can ask of the journal: to take work back, to bring it over from a worktree, and to undo either.

use std::collections::{BTreeMap, HashSet};

use pando_base::{Error, Result};
use rusqlite::params;

use super::restore::{Outcome, Request, Wanted};
use super::store::{Entry, Operation, bytes};
use super::{Author, Change, Journal, OnConflict, Restored, Scope, Selection, Version, Work};

impl Journal {
    /// Takes back what `work` has changed since the step `to`. That is itself recorded, as the work's `step`.
    pub fn revert(
        &self,
        work: &Work,
        to: u32,
        selection: &Selection,
        on_conflict: OnConflict,
    ) -> Result<Vec<Restored>> {
        self.recover();
        let history = self.history(Scope::Work { id: &work.id, after: to, last: u32::MAX }, selection)?;
        let backwards =
            |(path, changes): (_, Vec<Change>)| (path, changes.iter().rev().map(Change::reversed).collect());
        let wanted = history.changes.into_iter().map(backwards).collect();
        let Outcome { operation, made, mut report, .. } =
            self.restore(wanted, &Request { work, on_conflict, is_undo: false, source: None })?;
        self.add_intents(work, operation, made)?;
        Restored::add_unsure(&mut report, history.unsure);
        Ok(report)
    }

    /// Undoes the newest revert or apply of this work that still stands. With none left it undoes the undos, oldest
    /// first, so that whatever one of them replaced comes round again. `None` if there has been nothing to undo.
    pub fn undo(&self, work: &Work) -> Result<Option<Vec<Restored>>> {
        let standing = self.standing_operations(&work.id)?;
        let Some(operation) = next_to_undo(&standing) else {
            return Ok(None);
        };
        self.undo_operation(operation, work, OnConflict::Overwrite).map(Some)
    }

    /// Grows with each revert, undo or apply of this work.
    pub fn last_operation(&self, work_id: &str) -> Result<Option<i64>> {
        Ok(self.standing_operations(work_id)?.last().map(|operation| operation.id))
    }

    fn standing_operations(&self, work_id: &str) -> Result<Vec<Operation>> {
        let has_rows = "EXISTS (SELECT 1 FROM changes WHERE work = ?1 AND operation = operations.id)";
        self.store.operations(&format!("work = ?1 AND NOT is_undone AND {has_rows}"), [work_id])
    }

    /// Takes back a conversation's newest work that has not been taken back in this way, and overwrites nothing.
    /// `last_step` gives that of a piece of work.
    pub fn undo_turn(&self, conversation: &str, last_step: impl Fn(&str) -> u32) -> Result<Option<Vec<Restored>>> {
        self.recover();
        let by_agent = "conversation = ? AND root = ? AND author IN ('tool', 'command')";
        let (entries, mut tried) =
            (self.store.entries(by_agent, params![conversation, bytes(self.root())])?, HashSet::new());
        let undone = self.store.operations("undid_turn_of = ? AND NOT is_undone", [conversation])?;
        for Entry { work: id, step, .. } in entries.iter().rev().filter(|entry| tried.insert(&entry.work)) {
            if undone.iter().any(|operation| operation.work_id == *id && operation.step > *step) {
                continue;
            }
            let work =
                Work { id: id.clone(), step: last_step(id).max(*step) + 1, conversation: conversation.to_owned() };
            let earlier = self.last_operation(id)?;
            let report = self.revert(&work, 0, &Selection::default(), OnConflict::Leave)?;
            if !report.is_empty() {
                let operation = self.last_operation(id)?.filter(|last| Some(*last) != earlier);
                let operation = operation.map_or_else(|| self.store.add_operation(&work, false), Ok)?;
                let sql = "UPDATE operations SET undid_turn_of = ? WHERE id = ?";
                return self.store.database.execute(sql, params![conversation, operation]).map(|()| Some(report));
            }
        }
        Ok(None)
    }

    /// The work that the conversation's agent last changed a file in, in whichever tree.
    pub fn last_work(&self, conversation: &str) -> Result<Option<String>> {
        let newest = "id = (SELECT max(id) FROM changes WHERE conversation = ? AND author IN ('tool', 'command'))";
        Ok(self.store.entries(newest, [conversation])?.pop().map(|entry| entry.work))
    }

    /// Undoes the newest [`Self::undo_turn`] that still stands.
    pub fn redo_turn(&self, conversation: &str) -> Result<Option<Vec<Restored>>> {
        let standing = self.store.operations("undid_turn_of = ? AND NOT is_undone", [conversation])?;
        let Some(operation) = next_to_undo(&standing) else {
            return Ok(None);
        };
        let work = Work { id: operation.work_id.clone(), step: operation.step, conversation: conversation.to_owned() };
        self.undo_operation(operation, &work, OnConflict::Leave).map(Some)
    }

    fn undo_operation(&self, undone: &Operation, work: &Work, on_conflict: OnConflict) -> Result<Vec<Restored>> {
        let rows =
            self.store.entries("work IN (?, ?) AND operation = ?", params![work.id, bases_of(work).id, undone.id])?;
        let (intents, written): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.change.author == Author::Intent);
        let wanted = written.iter().map(|row| (row.change.path.clone(), vec![row.change.reversed()])).collect();
        let Outcome { operation, report, .. } =
            self.restore(wanted, &Request { work, on_conflict, is_undo: true, source: None })?;
        let left: HashSet<_> = report.iter().filter(|one| one.is_unfinished()).map(|one| &one.path).collect();
        for owner in [work.clone(), bases_of(work)] {
            let own = intents.iter().rev().filter(|row| row.work == owner.id && !left.contains(&row.change.path));
            self.add_intents(&owner, operation, own.map(|row| row.change.reversed()).collect())?;
        }
        self.store.in_transaction(|db| {
            // What was left goes to the end of the queue, where it can be tried again and holds up nothing else.
            if !left.is_empty() {
                db.execute("INSERT INTO operations SELECT NULL, work, step, undid_turn_of, TRUE, FALSE FROM operations WHERE id = ?", [undone.id])?;
                let rest = db.last_insert_rowid();
                for row in rows.iter().filter(|row| left.contains(&row.change.path)) {
                    db.execute("UPDATE changes SET operation = ? WHERE id = ?", [rest, row.id])?;
                }
            }
            db.execute("UPDATE operations SET is_undone = TRUE WHERE id = ?", [undone.id])
        })?;
        Ok(report)
    }

    /// Merges in all that has changed in `source` since it was first scanned, or since the last apply, whoever changed
    /// it. What that does to this tree is recorded as `work`, which a revert takes back.
    pub fn apply(
        &self,
        source: &Self,
        work: &Work,
        selection: &Selection,
        on_conflict: OnConflict,
    ) -> Result<Vec<Restored>> {
        let wanted = self.unapplied(source, work, selection)?;
        let Outcome { operation, made, written, report } =
            self.restore(wanted, &Request { work, on_conflict, is_undo: false, source: Some(source) })?;
        self.add_intents(work, operation, written)?;
        self.add_intents(&bases_of(work), operation, made)?;
        Ok(report)
    }

    /// The files in `source` that [`Self::apply`] has yet to bring over.
    pub fn count_unapplied(&self, source: &Self, work: &Work) -> Result<usize> {
        let wanted = self.unapplied(source, work, &Selection::default())?.into_values().flatten();
        Ok(wanted.filter(|change| !change.is_of_folder() && self.look(&change.path) != change.after).count())
    }

    fn unapplied(&self, source: &Self, work: &Work, selection: &Selection) -> Result<Wanted> {
        let is_there = source.root().is_dir();
        if is_there && !self.store.knows_tree(source.root())? {
            let problem =
                format!("the journal has no record of {}; copy what you need from there", source.root().display());
            return Err(Error::not_found(problem));
        }
        source.rescan();
        let mut net = BTreeMap::new();
        for Entry { change, .. } in self.store.entries("root = ? AND author != 'intent'", [bytes(source.root())])? {
            if change.path.is_relative() && selection.holds(&change) {
                let after = change.after;
                net.entry(change.path.clone()).or_insert(change).after = after;
            }
        }
        // A scan does not see what has become of an ignored file.
        for name in source.ignored_among(net.keys()).into_iter().filter(|_| is_there) {
            net.entry(name).and_modify(|change| change.after = source.look(&change.path));
        }
        net.retain(|_, change| change.after != Some(Version::UNKNOWN));
        let applied = self.history(Scope::all_of(&work.id), selection)?.changes;
        let bases = self.changes(Scope::all_of(&bases_of(work).id))?;
        for (name, base) in bases.into_iter().map(|base| (base.path, base.after)).collect::<BTreeMap<_, _>>() {
            // Once an apply has been taken back, by a revert or by hand, the next starts from the beginning.
            let stands = |change: &&mut Change| applied.contains_key(&name) && self.look(&name) != change.before;
            if let Some(change) = net.get_mut(&name).filter(stands) {
                change.before = base;
            }
        }
        let differing = net.into_iter().filter(|(_, change)| change.before != change.after);
        Ok(differing.map(|(path, change)| (path, vec![change])).collect())
    }

    pub(super) fn add_intents(&self, work: &Work, operation: Option<i64>, changes: Vec<Change>) -> Result<()> {
        let intents: Vec<_> = changes.into_iter().map(|change| Change { author: Author::Intent, ..change }).collect();
        self.store.append(self.root(), work, operation, &intents).map(drop)
    }
}

fn next_to_undo(standing: &[Operation]) -> Option<&Operation> {
    standing.iter().rfind(|operation| !operation.is_undo).or(standing.first())
}

/// Records which of a worktree's versions were applied last. The next apply merges from those.
fn bases_of(work: &Work) -> Work {
    Work { id: format!("{}/bases", work.id), step: work.step, conversation: String::new() }
}
