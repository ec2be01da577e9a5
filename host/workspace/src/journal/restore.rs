//! Makes changes to the tree in such a way that they can be undone, whatever they replace.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pando_base::{Error, Result};

use super::disk::Disk;
use super::ignored::only_caches_in;
use super::merge::Merged;
use super::{Author, Change, Journal, Version, Work};

/// What becomes of a file in which somebody else has changed the same lines.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnConflict {
    Overwrite,
    Leave,
    /// Write both sides between conflict markers.
    Mark,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fate {
    Made,
    /// Somebody else's edits to other lines are still in it.
    Merged,
    /// Somebody else's later edits are gone, until this is undone.
    Overwritten,
    Marked,
    /// Only the changes that followed an edit of somebody else's were taken back, as that edit overlaps earlier ones.
    Partial,
    Conflict,
    /// It changed just when Pando was killed, so it may be somebody else's.
    Unsure {
        is_gone: bool,
    },
    /// A folder that was to go still holds something.
    NotEmpty,
    /// With the reason.
    Failed(String),
}

/// What became of one path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Restored {
    pub path: PathBuf,
    pub fate: Fate,
    pub is_removed: bool,
    pub is_folder: bool,
}

impl Restored {
    /// Adds the changes that were left as they may be somebody else's, unless the report has their paths.
    pub(super) fn add_unsure(report: &mut Vec<Self>, mut unsure: Vec<Change>) {
        unsure.retain(|change| report.iter().all(|one| one.path != change.path));
        report.extend(unsure.into_iter().map(|Change { path, after, .. }| Self {
            path,
            fate: Fate::Unsure { is_gone: after.is_none() },
            is_removed: false,
            is_folder: false,
        }));
    }

    pub fn is_written(&self) -> bool {
        !matches!(self.fate, Fate::Conflict | Fate::Unsure { .. } | Fate::NotEmpty | Fate::Failed(_))
    }

    /// Whether something is left for the person to do.
    pub fn is_unfinished(&self) -> bool {
        matches!(
            self.fate,
            Fate::Marked | Fate::Partial | Fate::Conflict | Fate::Unsure { is_gone: true } | Fate::Failed(_)
        )
    }
}

/// The changes to make to each path, in order.
pub(super) type Wanted = BTreeMap<PathBuf, Vec<Change>>;

pub(super) struct Request<'a> {
    pub work: &'a Work,
    pub on_conflict: OnConflict,
    pub is_undo: bool,
    /// The tree that the changes were made in, if it is another.
    pub source: Option<&'a Journal>,
}

pub(super) struct Outcome {
    /// `None` if nothing had to be written.
    pub operation: Option<i64>,
    /// Those of the wanted changes that the tree now has.
    pub made: Vec<Change>,
    /// What really changed on disk.
    pub written: Vec<Change>,
    pub report: Vec<Restored>,
}

/// What is to happen to one path.
struct Plan {
    on_disk: Change,
    made: Vec<Change>,
    fate: Fate,
}

impl Journal {
    pub(super) fn restore(&self, wanted: Wanted, request: &Request) -> Result<Outcome> {
        if !self.root().is_dir() {
            return Err(Error::not_found(format!("the folder {} is gone", self.root().display())));
        }
        // What a killed command replaced must be on record before its own work is replaced.
        self.recover();
        let disk = Disk::new(self, request.source);
        let plans = wanted.into_iter().map(|(path, changes)| self.plan(path, changes, request.on_conflict, &disk));
        let (to_write, mut plans): (Vec<_>, Vec<_>) = plans.partition(|plan| plan.on_disk.before != plan.on_disk.after);
        let (changes, mut operation) = (to_write.iter().map(|plan| plan.on_disk.clone()).collect::<Vec<_>>(), None);
        if !changes.is_empty() {
            // Stored first, so that what a kill cuts short can be undone too.
            let id = self.store.add_operation(request.work, request.is_undo)?;
            let last_row = self.store.append(self.root(), request.work, Some(id), &changes)?;
            let rows = last_row + 1 - changes.len() as i64..;
            for ((plan, result), row) in to_write.into_iter().zip(disk.write(&changes)).zip(rows) {
                if !matches!(result, Ok(true)) && self.look(&plan.on_disk.path) == plan.on_disk.before {
                    self.store.remove(row)?;
                }
                plans.push(match result {
                    Ok(true) => plan,
                    Ok(false) if only_caches_in(&self.root().join(&plan.on_disk.path)) => plan.given_up(Fate::Made),
                    Ok(false) => plan.given_up(Fate::NotEmpty),
                    Err(reason) => plan.given_up(Fate::Failed(reason.to_string())),
                });
            }
            operation = Some(id);
        }
        plans.sort_by(|a, b| a.on_disk.path.cmp(&b.on_disk.path));
        let written = plans.iter().map(|plan| plan.on_disk.clone()).filter(|change| change.before != change.after);
        Ok(Outcome {
            operation,
            written: written.collect(),
            report: report(&plans),
            made: plans.into_iter().flat_map(|plan| plan.made).collect(),
        })
    }

    fn plan(&self, path: PathBuf, changes: Vec<Change>, on_conflict: OnConflict, disk: &Disk) -> Plan {
        let now = self.look(&path);
        let on_disk = Change { path, before: now, after: now, author: Author::Restore };
        let mut plan = Plan { on_disk, made: Vec::new(), fate: Fate::Made };
        let planned = self.fill_in(&mut plan, changes, on_conflict);
        match planned
            .and_then(|()| if plan.on_disk.before == plan.on_disk.after { Ok(()) } else { disk.check(&plan.on_disk) })
        {
            Ok(()) => plan,
            Err(reason) => plan.given_up(Fate::Failed(reason.to_string())),
        }
    }

    fn fill_in(&self, plan: &mut Plan, changes: Vec<Change>, on_conflict: OnConflict) -> Result<()> {
        let Plan { on_disk: Change { path, before, after: now, .. }, made, fate } = plan;
        *before = self.with_unsaved_text(path, *before)?;
        *now = *before;
        for change in changes {
            match (self.merge(*now, &change)?, on_conflict) {
                (Merged::Clean(merged), _) => {
                    if *fate == Fate::Made && merged != change.after {
                        *fate = Fate::Merged;
                    }
                    *now = merged;
                }
                (Merged::Conflict(_), _) if change.after == Some(Version::UNKNOWN) => *now = change.after,
                // What somebody wrote between two of the agent's changes is on disk only once the later one is taken
                // back. It must get there before it is overwritten, or no undo could reach it.
                (Merged::Conflict(_), _) if !made.is_empty() => {
                    *fate = if *now == *before { Fate::Conflict } else { Fate::Partial };
                    break;
                }
                (Merged::Conflict(texts), OnConflict::Overwrite) => {
                    let with_the_rest = texts.zip(*now).map(|(texts, now)| self.with_content(now, &texts.overwritten));
                    *now = with_the_rest
                        .zip(change.after)
                        .map_or(change.after, |(kept, after)| Some(Version { mode: after.mode, ..kept }));
                    *fate = Fate::Overwritten;
                }
                (Merged::Conflict(Some(texts)), OnConflict::Mark) => {
                    (*now, *fate) = (now.map(|now| self.with_content(now, &texts.marked)), Fate::Marked);
                }
                (Merged::Conflict(_), _) => {
                    *fate = Fate::Conflict;
                    break;
                }
            }
            made.push(change);
        }
        Ok(())
    }

    fn with_unsaved_text(&self, name: &Path, on_disk: Option<Version>) -> Result<Option<Version>> {
        let path = self.root().join(name);
        match on_disk.filter(|version| version.is_file() && self.gate.has_editor()) {
            Some(version) if self.store.has_blob(&version.hash())? => {
                Ok(Some(self.with_content(version, &self.gate.read_bytes(&path)?)))
            }
            _ => Ok(on_disk),
        }
    }
}

impl Plan {
    fn given_up(self, fate: Fate) -> Self {
        Self { on_disk: Change { after: self.on_disk.before, ..self.on_disk }, made: Vec::new(), fate }
    }
}

/// Leaves out what needed no change, and a folder that goes with the files in it.
fn report(plans: &[Plan]) -> Vec<Restored> {
    let mut report: Vec<Restored> = Vec::new();
    for Plan { on_disk: Change { path, before, after, .. }, fate, .. } in plans {
        if before != after || !matches!(fate, Fate::Made | Fate::Merged) {
            report.pop_if(|last| {
                last.is_folder
                    && matches!(last.fate, Fate::Made | Fate::NotEmpty)
                    && (last.fate == Fate::Made || *fate != Fate::Made)
                    && path.starts_with(&last.path)
            });
            let is_folder = after.or(*before).is_some_and(|version| version.is_folder());
            report.push(Restored { path: path.clone(), fate: fate.clone(), is_removed: after.is_none(), is_folder });
        }
    }
    report
}
