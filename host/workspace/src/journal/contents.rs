//! Reads what a path holds, and keeps a copy of it where that is allowed.

use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use pando_base::files;
use pando_config::rules::Action;
use rustix::fs::FileType;

use super::listing::{self, Known, Status};
use super::version::{PERMISSIONS, SYMLINK};
use super::{Journal, Version};

/// Larger files are known by their size and time.
pub(super) const LARGEST_KEPT: u64 = 8 << 20;
/// Copies that are stored in one transaction, so that other processes get their turn.
const BATCH_FILES: usize = 2000;
const BATCH_BYTES: usize = 16 << 20;

/// A file's bytes, or a symlink's target.
pub fn content(path: &Path) -> std::io::Result<Vec<u8>> {
    match path.read_link() {
        Ok(target) => Ok(target.into_os_string().into_vec()),
        Err(_) => files::read(path, LARGEST_KEPT),
    }
}

/// Stores its copies in batches, the last when it is dropped.
pub(super) struct Copier<'a> {
    journal: &'a Journal,
    /// How many more bytes it may read.
    room: u64,
    batch: Vec<(String, Vec<u8>)>,
    batch_bytes: usize,
    /// A file went without a copy for want of room.
    pub ran_out: bool,
    failed: bool,
}

impl<'a> Copier<'a> {
    pub(super) fn new(journal: &'a Journal, room: u64) -> Self {
        Self { journal, room, batch: Vec::new(), batch_bytes: 0, ran_out: false, failed: false }
    }

    /// For a file or a symlink. `earlier` is what was known of the same path.
    pub(super) fn read(&mut self, path: &Path, status: &Status, earlier: Option<&Known>) -> Known {
        let (stamp, is_link) = (status.stamp, status.kind == FileType::Symlink);
        let is_settled = stamp.is_settled(listing::now());
        let is_allowed = stamp.size <= LARGEST_KEPT && (is_link || !self.journal.is_denied(path));
        self.ran_out |= is_allowed && stamp.size > self.room;
        let bytes = (is_allowed && stamp.size <= self.room).then(|| content(path).ok()).flatten();
        let is_untouched = |earlier: &&Known| {
            (earlier.stamp.size, earlier.stamp.inode, earlier.stamp.modified)
                == (stamp.size, stamp.inode, stamp.modified)
        };
        let (hash, is_kept) = match (bytes, earlier.filter(is_untouched)) {
            (Some(bytes), _) => {
                self.room -= stamp.size;
                self.add(bytes)
            }
            (None, Some(earlier)) => (earlier.version.hash, earlier.is_kept),
            (None, None) => {
                (Version::of_bytes(format!("\0{} {}", stamp.size, stamp.modified).as_bytes(), 0).hash, false)
            }
        };
        let mode = if is_link { SYMLINK } else { status.mode & PERMISSIONS };
        let link = if status.has_other_names { stamp.inode } else { 0 };
        Known { version: Version { hash, mode, link }, stamp, is_settled, is_kept }
    }

    /// Gives their hash, and whether they are kept. Those that hold one of Pando's keys are not.
    pub(super) fn add(&mut self, bytes: Vec<u8>) -> (u128, bool) {
        let (version, is_kept) = (Version::of_bytes(&bytes, 0), !self.journal.secrets.occur_in(&bytes));
        if is_kept {
            self.batch_bytes += bytes.len();
            self.batch.push((version.hash(), bytes));
        }
        if self.batch.len() >= BATCH_FILES || self.batch_bytes >= BATCH_BYTES {
            self.flush();
        }
        (version.hash, is_kept)
    }

    /// False if any copy so far could not be stored.
    pub(super) fn flush(&mut self) -> bool {
        let batch = std::mem::take(&mut self.batch);
        self.batch_bytes = 0;
        if !batch.is_empty() && !self.failed {
            self.failed = self.journal.ok_or_warn(self.journal.store.add_blobs(&batch)).is_none();
        }
        !self.failed
    }
}

impl Drop for Copier<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}

impl Journal {
    /// For a real path.
    fn is_denied(&self, path: &Path) -> bool {
        self.config.permissions.deny.iter().any(|rule| rule.covers_path(Action::Read, path, &self.config))
    }

    /// What one path holds now, with a copy kept. Nothing is seen through a folder that has become a link.
    pub(super) fn look(&self, name: &Path) -> Option<Version> {
        let path = self.root().join(name);
        let status = Status::from(rustix::fs::lstat(&path).ok().filter(|_| has_real_parent(&path))?);
        match status.kind {
            FileType::Directory => Some(Version::of_folder(status.mode)),
            FileType::RegularFile | FileType::Symlink => {
                Some(Copier::new(self, u64::MAX).read(&path, &status, None).version)
            }
            _ => Some(Version::UNKNOWN),
        }
    }

    /// `like` with these bytes as its content, and a copy kept if they are not too large.
    pub(super) fn with_content(&self, like: Version, bytes: &[u8]) -> Version {
        let version = Version { hash: Version::of_bytes(bytes, 0).hash, ..like };
        if bytes.len() as u64 <= LARGEST_KEPT && !Copier::new(self, 0).add(bytes.to_vec()).1 {
            self.store.in_memory.lock().insert(version.hash(), bytes.to_vec());
        }
        version
    }
}

pub(super) fn has_real_parent(path: &Path) -> bool {
    path.parent().is_some_and(|folder| files::real_path(folder) == folder)
}
