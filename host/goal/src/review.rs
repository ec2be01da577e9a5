//! Shows what a goal did to the files, takes it back, and brings it over from a worktree.

use std::path::{Path, PathBuf};

use pando_base::{Error, Result, files};
use pando_protocol::goal::{Goal, Status};
use pando_workspace::journal::{
    Binaries, Fate, FileDiff, Journal, OnConflict, Restored, Scope, Selection, Work, quoted,
};
use pando_workspace::worktree;

use crate::GoalStore;
use crate::evidence::Evidence;

/// Its methods block.
#[derive(Clone)]
pub struct Review {
    pub journal: Journal,
    pub store: GoalStore,
}

/// What became of the files, and in which tree.
pub struct Report {
    pub root: PathBuf,
    pub files: Vec<Restored>,
}

impl Review {
    /// What the agent changed in the project, however much of it has been reverted since.
    pub fn diff(&self, goal: &Goal, selection: &Selection, binaries: Binaries) -> Result<Vec<FileDiff>> {
        let (journal, scope) =
            (self.journal_of(goal)?, Scope::Work { id: &goal.lineage, after: 0, last: goal.iteration });
        let mut diffs = journal.diff(scope, selection, binaries)?;
        let ignored = journal.ignored_among(diffs.iter().map(|diff| &diff.path));
        // A patch is for other checkouts, which have no ignored file.
        diffs.retain(|diff| {
            diff.path.is_relative() && (!ignored.contains(&diff.path) || selection.0.contains(&diff.path))
        });
        Ok(diffs)
    }

    /// Goes back to the end of the iteration `to`. For a worktree that has been applied, 0 takes back the apply.
    pub fn revert(&self, goal: &Goal, to: u32, selection: &Selection) -> Result<Report> {
        let goal = &self.ended(goal)?;
        if to > goal.iteration {
            return Err(Error::invalid(format!("--to takes 0 to {} for this goal", goal.iteration)));
        }
        let (own, applied) = (self.journal.at(&goal.project), applied_work(goal));
        let (journal, work) = match to == 0 && own.has_changes(Scope::all_of(&applied.id), selection)? {
            true => (own, applied),
            false => (self.journal_of(goal)?, next_work(goal)),
        };
        let files = journal.revert(&work, to, selection, OnConflict::Overwrite)?;
        Ok(Report { root: journal.root().to_owned(), files })
    }

    /// Undoes the last revert or apply.
    pub fn undo(&self, goal: &Goal) -> Result<Report> {
        let goal = &self.ended(goal)?;
        let (in_tree, own) = (self.journal_of(goal)?, self.journal.at(&goal.project));
        let (reverted, applied) = (next_work(goal), applied_work(goal));
        let is_of_apply = own.last_operation(&applied.id)? > in_tree.last_operation(&reverted.id)?;
        let (journal, work) = if is_of_apply { (own, applied) } else { (in_tree, reverted) };
        let files = journal.undo(&work)?;
        let files = files.ok_or_else(|| Error::not_found(format!("the goal {} has not been reverted", goal.id)))?;
        Ok(Report { root: journal.root().to_owned(), files })
    }

    /// Merges a worktree's changes into the person's tree.
    pub fn apply(&self, goal: &Goal, selection: &Selection, on_conflict: OnConflict) -> Result<Report> {
        let goal = &self.ended(goal)?;
        if goal.worktree.is_none() {
            let problem =
                format!("the goal {} ran without --worktree, so its changes are in your tree already", goal.id);
            return Err(Error::invalid(problem));
        }
        let own = self.journal.at(&goal.project);
        let files = own.apply(&self.journal_of(goal)?, &applied_work(goal), selection, on_conflict)?;
        Ok(Report { root: goal.project.clone(), files })
    }

    /// How many of the files that have changed in its worktree the person's tree lacks.
    pub fn count_unapplied(&self, goal: &Goal) -> Result<usize> {
        self.journal.at(&goal.project).count_unapplied(&self.journal.at(goal.tree()), &applied_work(goal))
    }

    /// Gives the branch that its commits are kept on, if it had any.
    pub fn remove_worktree(&self, goal: &Goal) -> Result<Option<String>> {
        self.discard_worktree(&self.ended(goal)?)
    }

    /// For a goal that never started.
    pub fn discard_worktree(&self, goal: &Goal) -> Result<Option<String>> {
        worktree::remove(&self.journal.at(&goal.project), goal.tree())
    }

    /// Takes back a conversation's last turn that changed something, or its last goal.
    pub fn undo_turn(&self, conversation_id: &str) -> Result<Option<Report>> {
        let goals = self.store.of_conversation(conversation_id)?;
        let last_work = self.journal.last_work(conversation_id)?;
        if let Some(goal) =
            goals.iter().rfind(|goal| goal.worktree.is_some() && Some(&goal.lineage) == last_work.as_ref())
        {
            return Err(Error::invalid(format!(
                "The last goal worked in a worktree; `pando goal revert {}` takes it back.",
                goal.id
            )));
        }
        goals.iter().try_for_each(|goal| self.convert(goal).map(drop))?;
        Ok(self
            .journal
            .undo_turn(conversation_id, |work| last_step(&goals, work))?
            .map(|files| Report { root: self.journal.root().to_owned(), files }))
    }

    /// Takes back what a conversation's turns and goals have changed in this tree since a position in the journal.
    pub fn rewind(&self, conversation_id: &str, position: i64) -> Result<Report> {
        let goals = self.store.of_conversation(conversation_id)?;
        let files = self.journal.rewind(conversation_id, position, |work| last_step(&goals, work))?;
        Ok(Report { root: self.journal.root().to_owned(), files })
    }

    pub fn redo_turn(&self, conversation_id: &str) -> Result<Option<Report>> {
        Ok(self.journal.redo_turn(conversation_id)?.map(|files| Report { root: self.journal.root().to_owned(), files }))
    }

    /// Turns paths that the person typed in `cwd` into the goal's. Fails for one that it has not changed.
    pub fn select(&self, goal: &Goal, typed: &[PathBuf], cwd: &Path) -> Result<Selection> {
        if typed.is_empty() {
            return Ok(Selection::default());
        }
        let changed = self
            .journal_of(goal)?
            .changed_paths(&goal.lineage, goal.worktree.is_some() && goal.status != Status::Running)?;
        let start = if cwd.starts_with(&goal.project) || cwd.starts_with(goal.tree()) { cwd } else { &goal.project };
        let select = |typed: &PathBuf| {
            // The last part may be a link that the goal made.
            let path = start.join(typed);
            let last_step = path.parent().zip(path.file_name());
            let path = last_step.map_or_else(|| files::real_path(&path), |(up, name)| files::real_path(up).join(name));
            let name = path.strip_prefix(goal.tree()).or(path.strip_prefix(&goal.project)).unwrap_or(&path);
            match name.as_os_str().is_empty() || changed.iter().any(|changed| changed.starts_with(name)) {
                true => Ok(name.to_owned()),
                false => Err(Error::not_found(format!(
                    "the goal {0} has not changed {1}; `pando goal diff {0} --stat` lists what it has",
                    goal.id,
                    typed.display()
                ))),
            }
        };
        typed.iter().map(select).collect::<Result<_>>().map(Selection)
    }

    /// The newest of the goals that resume one another, as they share their files.
    fn ended(&self, goal: &Goal) -> Result<Goal> {
        match self.store.newest_of_lineage(goal)? {
            Goal { status: Status::Running, id, .. } => {
                Err(Error::busy(format!("the goal {id} is still running; stop it first with `pando goal cancel {id}`")))
            }
            newest => Ok(newest),
        }
    }

    fn journal_of(&self, goal: &Goal) -> Result<Journal> {
        let journal = self.convert(goal)?;
        journal.recover();
        if !goal.changed_files.is_empty() && journal.changed_paths(&goal.lineage, false)?.is_empty() {
            return Err(Error::not_found(format!(
                "the goal {} has no checkpoint: it is over 30 days old, or its folder was too large to track",
                goal.id
            )));
        }
        Ok(journal)
    }

    /// Brings the checkpoints of an earlier release into the journal of the goal's tree, and gives that.
    pub(crate) fn convert(&self, goal: &Goal) -> Result<Journal> {
        let (journal, newest) = (self.journal.at(goal.tree()), self.store.newest_of_lineage(goal)?);
        if newest.status != Status::Running {
            let evidence = || Ok(Evidence::of(self.store.facts(&goal.lineage)?).changed_versions());
            journal.convert_checkpoints(&work_of(&newest), evidence)?;
        }
        Ok(journal)
    }
}

impl Report {
    /// A line for each file. `verb` says what was done to one that was written.
    pub fn lines(&self, verb: &str, since: &str) -> Vec<String> {
        let line = |file: &Restored| {
            let name = quoted("", &file.path) + if file.is_folder { "/" } else { "" };
            let done = format!("{} {name}", if file.is_removed { "Removed" } else { verb });
            let left = |why: &str| format!("Left {name} as it is: {why}");
            match &file.fate {
                Fate::Made => done,
                Fate::Merged => format!("{done}, and kept the edits that others made to it"),
                Fate::Overwritten => format!("{done}, which had changed since{since}"),
                Fate::Marked => format!("{name} has conflicts, between <<<<<<< and >>>>>>>"),
                Fate::Partial => {
                    format!("{name} is back only to an edit of somebody else's, which overlaps earlier changes")
                }
                Fate::Conflict => left(&format!("it has changed since{since}")),
                Fate::NotEmpty => left("it is not empty"),
                Fate::Unsure { .. } => left("it changed as pando was killed, so it may be yours; name it to revert it"),
                Fate::Failed(reason) => left(reason),
            }
        };
        self.files.iter().map(line).collect()
    }
}

/// Of a piece of work in the journal, which is one of these goals or else a turn.
fn last_step(goals: &[Goal], work_id: &str) -> u32 {
    goals.iter().rfind(|goal| goal.lineage == work_id).map_or(1, |goal| goal.iteration)
}

/// The goal's current iteration in the journal.
pub(crate) fn work_of(goal: &Goal) -> Work {
    Work { id: goal.lineage.clone(), step: goal.iteration, conversation: goal.session_id.clone() }
}

/// A revert counts as part of the iteration that a resume would start with.
fn next_work(goal: &Goal) -> Work {
    Work { step: goal.iteration + 1, ..work_of(goal) }
}

/// What applying a worktree has done to the person's tree.
fn applied_work(goal: &Goal) -> Work {
    Work { id: format!("{}/applied", goal.lineage), step: 1, conversation: String::new() }
}
