//! Converts a goal's checkpoints from format 1, which listed every file and did not say who had changed it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use pando_base::Result;
use rusqlite::params;
use tokio_util::sync::CancellationToken;

use super::store::{insert, insert_operation};
use super::{Author, Change, Journal, Tracker, Version, Work};

/// The number of the checkpoint that was taken before the last revert.
const BEFORE_REVERT: i64 = -1;

type Files = BTreeMap<PathBuf, Version>;

/// A file that a goal's evidence names, with its first and last version in the evidence's own form.
pub type EvidencedFile = (String, Option<String>, Option<String>);

impl Journal {
    /// Does nothing unless the work, whose last step is `work.step`, has such checkpoints. The evidence stands in for
    /// the checkpoint that a killed goal did not take, and names the ignored files that none holds.
    pub fn convert_checkpoints(
        &self,
        work: &Work,
        evidence: impl FnOnce() -> Result<Vec<EvidencedFile>>,
    ) -> Result<()> {
        let mut checkpoints = self.checkpoints(&work.id)?;
        let before_revert = checkpoints.remove(&BEFORE_REVERT);
        let Some((first, (last_number, mut last))) = checkpoints.get(&0).cloned().zip(checkpoints.pop_last()) else {
            return Ok(());
        };
        checkpoints.insert(last_number, last.clone());
        let was_killed = last_number < i64::from(work.step);
        let mut unlisted = Vec::new();
        for (path, before, after) in evidence()? {
            let (path, is_listed) = (PathBuf::from(path), after.as_ref().is_none_or(|text| text.contains(' ')));
            let on_disk = self.look(&path);
            let parse = |text: String| {
                let with_mode = format!("{text} {:o}", on_disk.map_or(0o644, |version| version.mode));
                Version::parse(if is_listed { &text } else { &with_mode }).unwrap_or(Version::UNKNOWN)
            };
            match after.map(parse) {
                after if !is_listed => unlisted.push(Change {
                    path,
                    before: before.map(|_| Version::UNKNOWN),
                    after,
                    author: Author::Tool,
                }),
                Some(version) if was_killed => drop(last.insert(path, version)),
                None if was_killed => drop(last.remove(&path)),
                _ => {}
            }
        }
        checkpoints.insert(last_number.max(work.step.into()), last.clone());

        if was_killed {
            unlisted.extend(self.changed_since(&last));
        }

        let (mut steps, mut earlier) = (Vec::new(), &first);
        for (number, files) in &checkpoints {
            steps.push((*number as u32, with_new_folders(differences(earlier, files), earlier)));
            earlier = files;
        }
        let touched: BTreeSet<_> = steps
            .iter()
            .flat_map(|(_, changes)| changes)
            .filter(|change| !change.is_of_folder())
            .map(|change| &change.path)
            .collect();
        let mut reverted = Vec::new();
        for (path, before) in
            before_revert.iter().flat_map(|files| touched.iter().map(|path| (*path, files.get(*path).copied())))
        {
            let change = Change { path: path.clone(), before, after: self.look(path), author: Author::Restore };
            if change.before != change.after {
                let is_a_checkpoints = checkpoints.values().any(|files| files.get(path) == change.after.as_ref());
                let intent = Change { before: last.get(path).copied(), author: Author::Intent, ..change.clone() };
                reverted.extend([change].into_iter().chain(is_a_checkpoints.then_some(intent)));
            }
        }
        self.store.in_transaction(|db| {
            // Another process may have got here first.
            if db.execute("DELETE FROM checkpoints WHERE lineage = ?", [&work.id])? == 0 {
                return Ok(());
            }
            db.execute("DELETE FROM files WHERE lineage = ?", [&work.id])?;
            for (step, changes) in &steps {
                insert(db, self.root(), &Work { step: *step, ..work.clone() }, None, changes)?;
            }
            insert(db, self.root(), work, None, &unlisted)?;
            let next = Work { step: work.step + 1, ..work.clone() };
            insert(db, self.root(), &next, Some(insert_operation(db, &next, false)?), &reverted)
        })
    }

    /// What differs from these files now, which a killed command may have done as well as the person.
    fn changed_since(&self, files: &Files) -> Vec<Change> {
        let tracker = Tracker::new(self.clone());
        tracker.scan(&CancellationToken::new());
        let present = tracker.entries().unwrap_or_default().into_iter().filter(|(_, is_ignored)| !is_ignored);
        let names: BTreeSet<_> = present.map(|(name, _)| name).chain(files.keys().cloned()).collect();
        let look = |name: PathBuf| Some((self.look(&name).filter(|version| !version.is_folder())?, name));
        let now = names.into_iter().filter_map(look).map(|(version, name)| (name, version)).collect();
        differences(files, &now).into_iter().map(|change| Change { author: Author::Unsure, ..change }).collect()
    }

    /// By their numbers. Checkpoint 0 lists every file, and the others what differs from it.
    fn checkpoints(&self, lineage: &str) -> Result<BTreeMap<i64, Files>> {
        self.store.database.with(|db| {
            let mut numbers = db.prepare("SELECT number FROM checkpoints WHERE lineage = ?")?;
            let sql = "SELECT path, hash, mode FROM files WHERE lineage = ? AND number IN (0, ?) ORDER BY number != 0";
            let load = |number: i64| {
                let (mut query, mut files) = (db.prepare_cached(sql)?, Files::new());
                let mut rows = query.query(params![lineage, number])?;
                while let Some(row) = rows.next()? {
                    let path = PathBuf::from(row.get::<_, String>(0)?);
                    let version = row.get::<_, Option<String>>(1)?.zip(row.get::<_, Option<u32>>(2)?);
                    match version.and_then(|(hash, mode)| Version::parse(&format!("{hash} {mode:o}"))) {
                        Some(version) => files.insert(path, version),
                        None => files.remove(&path),
                    };
                }
                Ok((number, files))
            };
            numbers.query_map([lineage], |row| row.get(0))?.map(|number| load(number?)).collect()
        })
    }
}

fn differences(before: &Files, after: &Files) -> Vec<Change> {
    let paths: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let change = |path: &PathBuf| Change {
        path: path.clone(),
        before: before.get(path).copied(),
        after: after.get(path).copied(),
        author: Author::Command,
    };
    paths.into_iter().map(change).filter(|change| change.before != change.after).collect()
}

/// Folders were not listed. One that held no file is taken to have come with its first.
fn with_new_folders(mut changes: Vec<Change>, earlier: &Files) -> Vec<Change> {
    let is_new = |folder: &&Path| {
        let next = earlier.range(folder.to_path_buf()..).find(|(path, _)| path != folder);
        !folder.as_os_str().is_empty() && next.is_none_or(|(path, _)| !path.starts_with(folder))
    };
    let folders: BTreeSet<_> =
        changes.iter().flat_map(|change| change.path.ancestors().skip(1)).filter(is_new).collect();
    let created = |folder: &Path| Change {
        path: folder.to_owned(),
        before: None,
        after: Some(Version::of_folder(0o755)),
        author: Author::Command,
    };
    let created: Vec<_> = folders.into_iter().map(created).collect();
    changes.extend(created);
    changes
}
