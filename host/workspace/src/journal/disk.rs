//! Puts versions of files, links and folders on disk.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use pando_base::{Error, Result, files};
use pando_shell::Sandbox;

use super::contents::has_real_parent;
use super::version::PERMISSIONS;
use super::{Change, Journal, Version};

/// Lets the owner change what is in a folder.
const OPEN: u32 = 0o700;

pub(super) struct Disk<'a> {
    journal: &'a Journal,
    /// A tree to take a file from, if no copy of it was kept.
    source: Option<&'a Journal>,
    /// The inode of each file at the last scan.
    inodes: OnceCell<Vec<(u64, PathBuf)>>,
}

impl<'a> Disk<'a> {
    pub(super) fn new(journal: &'a Journal, source: Option<&'a Journal>) -> Self {
        Self { journal, source, inodes: OnceCell::new() }
    }

    /// Fails unless the change can be made, and later taken back.
    pub(super) fn check(&self, Change { path, before, after, .. }: &Change) -> Result<()> {
        let lacks_copy = |version: Option<Version>| match version.filter(|version| !version.is_folder()) {
            Some(version) => self.journal.store.has_blob(&version.hash()).map(|is_kept| !is_kept),
            None => Ok(false),
        };
        let why = "it is too large, holds a key, or is under a Deny rule";
        if *after == Some(Version::UNKNOWN) {
            Err(Error::invalid("it was ignored or out of sight, so no copy was kept of what it held before"))
        } else if before.zip(*after).is_some_and(|(before, after)| differ_only_in_mode(before, after)) {
            Ok(())
        } else if lacks_copy(*before)? {
            Err(Error::invalid(format!("that could not be undone, as no copy of it can be kept: {why}")))
        } else if lacks_copy(*after)? && self.source.is_none_or(|source| source.look(path) != *after) {
            Err(Error::invalid(format!("no copy of it was kept: {why}")))
        } else {
            Ok(())
        }
    }

    /// Makes the changes, which are in order of their paths. Gives for each whether it was made: a folder that is not
    /// empty stays.
    pub(super) fn write(&self, changes: &[Change]) -> Vec<Result<bool>> {
        let mut results: Vec<_> = changes.iter().map(|_| Ok(true)).collect();
        let folder = |version: Option<Version>| version.filter(Version::is_folder);
        for change in changes {
            if let Some(was) = folder(change.before) {
                // If this fails, so does what needs it, and says why.
                let _ = self.set_mode(&change.path, was.mode | OPEN);
            }
        }
        for (change, result) in changes.iter().zip(&mut results).rev() {
            *result = self.clear(change);
        }
        for (change, result) in changes.iter().zip(&mut results).filter(|(_, result)| matches!(result, Ok(true))) {
            *result = self.create(change).map(|()| true);
        }
        for (change, result) in changes.iter().zip(&mut results).rev() {
            let stands = if matches!(result, Ok(true)) { change.after } else { change.before };
            if let Some(Err(error)) = folder(stands).map(|folder| self.set_mode(&change.path, folder.mode)) {
                *result = Err(error);
            }
        }
        results
    }

    fn real(&self, name: &Path) -> Result<PathBuf> {
        let path = self.journal.root().join(name);
        if has_real_parent(&path) { Ok(path) } else { Err(Error::invalid("a folder above it has become a link")) }
    }

    fn set_mode(&self, name: &Path, mode: u32) -> Result<()> {
        Ok(fs::set_permissions(self.real(name)?, Permissions::from_mode(mode & PERMISSIONS))?)
    }

    /// Removes what cannot be changed into the new version where it stands.
    fn clear(&self, Change { path, before, after, .. }: &Change) -> Result<bool> {
        let Some(before) = before else { return Ok(true) };
        let stays = |after: Version| after.is_folder() && before.is_folder() || after.is_file() && before.is_file();
        if after.is_some_and(stays) {
            return Ok(true);
        }
        let path = self.real(path)?;
        match if before.is_folder() { fs::remove_dir(path) } else { fs::remove_file(path) } {
            Err(cause) if cause.kind() == ErrorKind::DirectoryNotEmpty && after.is_none() => Ok(false),
            removed => Ok(removed.map(|()| true)?),
        }
    }

    fn create(&self, Change { path: name, before, after, .. }: &Change) -> Result<()> {
        let Some(after) = *after else { return Ok(()) };
        let path = self.real(name)?;
        fs::create_dir_all(if after.is_folder() { &path } else { path.parent().unwrap_or(&path) })?;
        if after.is_folder() {
            return self.set_mode(name, after.mode | OPEN);
        } else if before.is_some_and(|before| differ_only_in_mode(before, after)) {
            return self.set_mode(name, after.mode);
        }
        let was_file = before.filter(Version::is_file);
        let keeps_links = was_file.is_some_and(|before| before.link == after.link);
        if let Some(twin) = self.other_name(after).filter(|_| !keeps_links) {
            was_file.map(|_| fs::remove_file(&path)).transpose()?;
            return Ok(fs::hard_link(twin, path)?);
        }
        match (self.journal.copy_of(&after.hash())?, self.source) {
            (Some(target), _) if after.is_symlink() => {
                return Ok(std::os::unix::fs::symlink(OsStr::from_bytes(&target), path)?);
            }
            (Some(bytes), _) if keeps_links => drop(self.journal.gate.save(&path, bytes, &Sandbox::default())?),
            (Some(bytes), _) => {
                if after.mode & 0o044 == 0 && was_file.is_none() {
                    files::open_private(&path)?;
                }
                files::write_atomically(&path, &bytes)?;
            }
            (None, Some(source)) => crate::copy::file(&source.root().join(name), &path)?,
            (None, None) => return Err(Error::not_found("its copy is gone")),
        }
        self.set_mode(name, after.mode)
    }

    /// A file that still is what this version was hard-linked to.
    fn other_name(&self, version: Version) -> Option<PathBuf> {
        if version.link == 0 {
            return None;
        }
        let root = self.journal.root();
        let inodes = self.inodes.get_or_init(|| {
            let (folders, _) = self.journal.store.listings(root).unwrap_or_default();
            let files = folders.iter().flat_map(|(folder, listing)| {
                listing.tracked().map(move |(name, known)| (known.stamp.inode, folder.join(name)))
            });
            files.collect()
        });
        let is_twin = |name: &&PathBuf| {
            let inode =
                rustix::fs::lstat(root.join(name)).map(|status| super::listing::Status::from(status).stamp.inode);
            inode == Ok(version.link) && self.journal.look(name) == Some(version)
        };
        let mut names = inodes.iter().filter(|(inode, _)| *inode == version.link).map(|(_, name)| name);
        names.find(is_twin).map(|name| root.join(name))
    }
}

fn differ_only_in_mode(before: Version, after: Version) -> bool {
    before.is_file() && after.is_file() && before.hash == after.hash
}
