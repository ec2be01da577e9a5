//! Shows and takes back what a goal did to the files.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use pando_base::{Error, Result, files};
use pando_config::Config;
use pando_protocol::goal::{Goal, Status};
use pando_workspace::{Checkpoints, SYMLINK, Snapshot, Tracker, Version, differences};
use tokio_util::sync::CancellationToken;

pub use super::patch::Binaries;
use super::patch::{self, Side};

/// The content's hash in a version as the evidence names it.
pub(crate) fn hash_in(version: &str) -> &str {
    version.split(' ').next().unwrap_or(version)
}

#[derive(Debug, Clone, Copy)]
pub enum Target {
    /// As the files were after this iteration; 0 is before the goal.
    Iteration(u32),
    /// As they were before the last revert.
    BeforeRevert,
}

#[derive(Debug, Default)]
pub struct Reverted {
    pub restored: Vec<String>,
    pub removed: Vec<String>,
    /// Left alone, each with the reason.
    pub skipped: Vec<(String, String)>,
    /// Those of the restored and removed that had been changed again since the goal.
    pub changed_since: Vec<String>,
}

/// The goal's changes as a patch.
pub fn diff(config: &Config, checkpoints: &Checkpoints, goal: &Goal, binaries: Binaries) -> Result<String> {
    let (first, last) = (checkpoint(checkpoints, goal, 0)?, last_checkpoint(config, checkpoints, goal)?);
    let mut patch = String::new();
    for (path, before, after) in differences(&first, &last) {
        let [old, new] = [before, after].map(|version| {
            let bytes = version.map_or(Ok(Some(Vec::new())), |version| checkpoints.blob(&version.hash));
            bytes.map(|bytes| Side { version, bytes })
        });
        patch += &patch::of_file(path, &old?, &new?, binaries);
    }
    Ok(patch)
}

/// Puts back the files that the goal touched, and no others. What they hold now is kept first.
pub fn revert(config: &Config, checkpoints: &Checkpoints, goal: &Goal, target: Target) -> Result<Reverted> {
    if goal.status == Status::Running {
        return Err(Error::busy(format!("the goal {} is still running; stop it first", goal.id)));
    }
    let last = last_checkpoint(config, checkpoints, goal)?;
    let wanted = match target {
        Target::Iteration(number) if number > goal.iteration => {
            return Err(Error::invalid(format!("--to takes 0 to {} for this goal", goal.iteration)));
        }
        Target::Iteration(number) => checkpoint(checkpoints, goal, number)?,
        Target::BeforeRevert => {
            let before = checkpoints.load(&goal.lineage, Checkpoints::BEFORE_REVERT)?;
            before.ok_or_else(|| Error::not_found(format!("the goal {} has not been reverted", goal.id)))?.0
        }
    };
    let now = scan(config, checkpoints, goal)?;
    let mut paths = checkpoints.touched(&goal.lineage, goal.iteration.into())?;
    let is_unkept = |path: &&String| !paths.contains(path) && !now.contains_key(*path);
    let unkept = goal.changed_files.iter().filter(is_unkept).filter(|_| !matches!(target, Target::BeforeRevert));
    let mut reverted = Reverted {
        skipped: unkept.map(|path| (path.clone(), "it is ignored, so no checkpoint holds it".to_owned())).collect(),
        ..Reverted::default()
    };
    paths.retain(|path| now.get(path) != wanted.get(path));
    if paths.is_empty() {
        return Ok(reverted);
    }
    checkpoints.save(&goal.lineage, Checkpoints::BEFORE_REVERT, &goal.project, &now)?;
    // Removals first: a file may stand where a folder has to be.
    paths.sort_by_key(|path| wanted.contains_key(path));
    for path in paths {
        match put_back(checkpoints, &goal.project, &path, now.get(&path), wanted.get(&path)) {
            Err(reason) => reverted.skipped.push((path, reason.to_string())),
            Ok(()) => {
                reverted.changed_since.extend(
                    (matches!(target, Target::Iteration(0)) && now.get(&path) != last.get(&path)).then(|| path.clone()),
                );
                if wanted.contains_key(&path) { &mut reverted.restored } else { &mut reverted.removed }.push(path);
            }
        }
    }
    Ok(reverted)
}

fn put_back(
    checkpoints: &Checkpoints,
    root: &Path,
    name: &str,
    now: Option<&Version>,
    wanted: Option<&Version>,
) -> Result<()> {
    let blob = |version: &Version| {
        checkpoints
            .blob(&version.hash)?
            .ok_or_else(|| Error::invalid("it is too large to keep a copy of, or holds a key"))
    };
    now.map(blob).transpose()?;
    let bytes = wanted.map(blob).transpose()?;
    let path = root.join(name);
    let folder = path.parent().unwrap_or(root);
    if files::real_path(folder) != folder {
        return Err(Error::invalid("a folder above it has become a link"));
    }
    let write = || -> std::io::Result<()> {
        if now.is_some_and(|now| now.mode == SYMLINK || wanted.is_none_or(|wanted| wanted.mode == SYMLINK)) {
            fs::remove_file(&path)?;
        }
        match wanted.zip(bytes) {
            Some((version, target)) if version.mode == SYMLINK => {
                fs::create_dir_all(folder).and_then(|()| std::os::unix::fs::symlink(OsStr::from_bytes(&target), &path))
            }
            Some((version, bytes)) => files::write_keeping_links(&path, &bytes)
                .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(version.mode))),
            None => {
                // Stops at the first folder that is not empty.
                let _ = folder.ancestors().take_while(|folder| *folder != root).try_for_each(fs::remove_dir);
                Ok(())
            }
        }
    };
    write().map_err(|cause| Error::invalid(cause.to_string()))
}

fn checkpoint(checkpoints: &Checkpoints, goal: &Goal, number: u32) -> Result<Snapshot> {
    let missing = || {
        Error::not_found(format!(
            "the goal {} has no checkpoint {number}: it is over 30 days old, or its folder was too large to track",
            goal.id
        ))
    };
    Ok(checkpoints.load(&goal.lineage, number.into())?.ok_or_else(missing)?.0)
}

/// A goal that is running, or was killed, has no last checkpoint; the files as they are stand for it.
fn last_checkpoint(config: &Config, checkpoints: &Checkpoints, goal: &Goal) -> Result<Snapshot> {
    if let Some((files, _)) = checkpoints.load(&goal.lineage, goal.iteration.into())? {
        return Ok(files);
    }
    let now = scan(config, checkpoints, goal)?;
    checkpoints.save(&goal.lineage, goal.iteration.into(), &goal.project, &now)?;
    Ok(now)
}

fn scan(config: &Config, checkpoints: &Checkpoints, goal: &Goal) -> Result<Snapshot> {
    checkpoint(checkpoints, goal, 0)?;
    let mut config = config.clone();
    config.project_root.clone_from(&goal.project);
    let scanned = Tracker::new(&config, checkpoints.load(&goal.lineage, 0)?).scan(&CancellationToken::new());
    scanned
        .filter(|_| goal.project.is_dir())
        .ok_or_else(|| Error::invalid(format!("cannot scan {}: it is gone, or too large", goal.project.display())))
}
