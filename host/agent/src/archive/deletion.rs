//! Deletes conversations, with all that only they used.

use std::collections::HashSet;

use pando_base::{Error, Result, text};
use pando_goal::Mailbox;
use pando_protocol::goal::Goal;
use pando_session::SessionLock;
use pando_shorten::recall_ids_in;
use pando_workspace::journal::{Removal, hashes_in};

use super::Archive;

/// What to do about a goal's worktree that has changes which the person's tree lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unapplied {
    /// Refuses any worktree, as it may hold ignored files that no count of changes has.
    RefuseAnyWorktree,
    Refuse,
    Discard,
}

/// Conversations that are about to be deleted. Nobody can open them meanwhile, and dropping it deletes nothing.
pub struct Deletion<'a> {
    archive: &'a Archive,
    ids: Vec<String>,
    goals: Vec<Goal>,
    locks: Vec<SessionLock>,
}

impl Archive {
    pub fn deletion(&self) -> Deletion<'_> {
        Deletion { archive: self, ids: Vec::new(), goals: Vec::new(), locks: Vec::new() }
    }
}

impl Deletion<'_> {
    /// Fails, and leaves this one out, if it cannot be deleted now.
    pub fn add(&mut self, id: &str, unapplied: Unapplied) -> Result<()> {
        if self.ids.iter().any(|added| added == id) {
            return Ok(());
        }
        let (review, conversations) = (&self.archive.review, self.archive.conversations());
        review.journal.ensure_not_newer()?;
        // Before the lock is taken, as a missing lock is how a goal is known to have been killed.
        let goals = review.store.of_conversation(id)?;
        let busy = || Error::busy(format!("the conversation {id} is open in a running pando; close it there first"));
        let lock = conversations.lock(id)?.ok_or_else(busy)?;
        for goal in with_worktrees(&goals).filter(|_| unapplied != Unapplied::Discard) {
            if unapplied == Unapplied::RefuseAnyWorktree {
                return Err(Error::invalid(format!(
                    "the conversation {id} has a worktree; `pando goal worktree` lists it"
                )));
            } else if let count @ 1.. = review.count_unapplied(goal)? {
                return Err(Error::invalid(format!(
                    "the conversation {id} has a worktree with changes to {} that your tree lacks; run `pando goal apply {}` first, or `pando session delete --force {id}`",
                    text::plural(count, "file"),
                    goal.id
                )));
            }
        }
        self.ids.push(id.to_owned());
        self.goals.extend(goals);
        self.locks.push(lock);
        Ok(())
    }

    /// Gives the branches that now hold the commits of their worktrees. The conversations' rows say what else is theirs,
    /// so they go last, and a deletion that was cut short can be repeated.
    pub fn carry_out(self) -> Result<Vec<String>> {
        if self.ids.is_empty() {
            return Ok(Vec::new());
        }
        let (Archive { review, recall, data_folder, .. }, conversations) = (self.archive, self.archive.conversations());
        let ids = conversations.with_sub_agents(&self.ids)?;
        let mut branches = Vec::new();
        for goal in with_worktrees(&self.goals) {
            branches.extend(review.discard_worktree(goal)?);
        }
        for goal in &self.goals {
            Mailbox::of(data_folder, &goal.lineage).discard()?;
        }
        let (theirs, others) = self.references(&ids)?;
        recall.remove(theirs.recall_ids, others.recall_ids)?;
        let removal = Removal { hashes: theirs.hashes, other_hashes: others.hashes, ..self.removal(&ids)? };
        review.journal.remove(&removal)?;
        review.store.remove_of(&ids)?;
        conversations.remove(&ids)?;
        conversations.scrub(removal.is_idle)?;
        Ok(branches)
    }

    /// Those of the conversations with these ids, and those of all others.
    fn references(&self, ids: &[String]) -> Result<(References, References)> {
        let ids: HashSet<_> = ids.iter().map(String::as_str).collect();
        let mut both = [References::default(), References::default()];
        let side = |owner: &str| usize::from(!ids.contains(owner));
        self.archive.conversations().visit_items_with("recall", |owner, item| {
            both[side(owner)].recall_ids.extend(recall_ids_in(item).map(str::to_owned));
        })?;
        self.archive.review.store.visit_records(|owner, record| {
            both[side(owner)].recall_ids.extend(recall_ids_in(record).map(str::to_owned));
            both[side(owner)].hashes.extend(hashes_in(record));
        })?;
        Ok(both.into())
    }

    fn removal(&self, ids: &[String]) -> Result<Removal> {
        let conversations = self.archive.conversations();
        // This also clears away the locks that killed processes have left.
        let open = conversations.open_ones();
        let (theirs, others): (Vec<_>, Vec<_>) =
            conversations.folders()?.into_iter().partition(|(id, _)| ids.contains(id));
        let folders = |of: Vec<(String, _)>| of.into_iter().map(|(_, folder)| folder).collect();
        Ok(Removal {
            conversations: ids.to_vec(),
            lineages: self.goals.iter().map(|goal| goal.lineage.clone()).collect(),
            is_idle: others.iter().all(|(id, _)| !open.contains(id)),
            folders: folders(theirs),
            other_folders: folders(others),
            ..Removal::default()
        })
    }
}

/// What records name outside themselves.
#[derive(Default)]
struct References {
    recall_ids: HashSet<String>,
    /// Of the journal's copies.
    hashes: HashSet<String>,
}

/// The newest goal of each worktree that is still there.
fn with_worktrees(goals: &[Goal]) -> impl Iterator<Item = &Goal> {
    let mut seen = HashSet::new();
    goals.iter().rev().filter(move |goal| goal.worktree.as_ref().is_some_and(|path| path.exists() && seen.insert(path)))
}
