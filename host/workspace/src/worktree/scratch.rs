//! A copy of a project for a few runs of its checks, in which files can be swapped for other versions.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pando_base::{Error, Result, files};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::{TreeCopier, make_writable};
use crate::journal::{FileContent, Tracker};

const PREFIX: &str = "pando-check-";

/// It is in the temporary folder, has no git, and is removed when dropped. Its methods block.
pub struct ScratchCopy {
    holder: TempDir,
    root: PathBuf,
    /// Tells other processes that it is in use.
    _lock: File,
}

impl ScratchCopy {
    /// Copies the tree as the tracker last saw it.
    pub fn of(tracker: &Tracker, stop: &CancellationToken) -> Result<Self> {
        let (journal, places) = (tracker.journal(), &tracker.journal().config().places);
        let temporary = files::real_path(&places.cwd.join(places.variable("TMPDIR").unwrap_or("/tmp")));
        if temporary.starts_with(journal.root()) {
            return Err(Error::invalid("TMPDIR is inside the project"));
        }
        let mut entries = tracker.entries().ok_or_else(|| Error::limit("the project is too large to copy"))?;
        // Python takes a compiled file for current if its source has the same size and second.
        entries.retain(|(name, _)| !name.iter().any(|part| part == "__pycache__"));
        remove_abandoned(&temporary);
        let private = fs::Permissions::from_mode(0o700);
        let holder = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(&temporary);
        let holder = holder.map_err(|cause| Error::io("write in", &temporary, cause))?;
        let lock = File::open(holder.path())?;
        lock.lock()?;
        let copy = Self {
            root: holder.path().join(journal.root().file_name().unwrap_or(OsStr::new("root"))),
            holder,
            _lock: lock,
        };
        fs::create_dir(&copy.root)?;
        TreeCopier::new(journal, &copy.root, stop).with_caches().copy(entries)?;
        Ok(copy)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Writes a file, or with `None` removes it.
    pub fn put(&self, name: &Path, content: Option<&FileContent>) -> Result<()> {
        let path = self.root.join(name);
        let folder = path.parent().unwrap_or(&self.root);
        // A link may lead back to the person's own files.
        if !files::real_path(folder).starts_with(&self.root) {
            return Err(Error::invalid(format!("{} is behind a link that leaves the project", name.display())));
        }
        let replace = || -> io::Result<()> {
            match path.symlink_metadata() {
                Ok(status) if status.is_dir() => fs::remove_dir_all(&path)?,
                Ok(_) => fs::remove_file(&path)?,
                Err(_) => {}
            }
            let Some(content) = content else {
                // An empty folder is a package to Python.
                let emptied = folder.ancestors().take_while(|above| *above != self.root);
                emptied.take_while(|above| fs::remove_dir(above).is_ok()).for_each(drop);
                return Ok(());
            };
            fs::create_dir_all(folder)?;
            let Some(mode) = content.mode else { return symlink(OsStr::from_bytes(&content.bytes), &path) };
            let mut file = File::create_new(&path)?;
            file.write_all(&content.bytes)?;
            file.set_permissions(fs::Permissions::from_mode(mode))?;
            // The file system's own clock is too coarse to be sure that it is newer than the last build.
            file.set_modified(SystemTime::now())
        };
        replace().map_err(|cause| Error::io("write", &path, cause))
    }
}

impl Drop for ScratchCopy {
    fn drop(&mut self) {
        if fs::remove_dir_all(self.holder.path()).is_err() {
            make_writable(self.holder.path());
        }
    }
}

/// Those of a process that was killed. An empty one may be new, and not locked yet.
fn remove_abandoned(temporary: &Path) {
    for entry in temporary.read_dir().into_iter().flatten().flatten() {
        let is_copy = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && entry.path().read_dir().is_ok_and(|mut inner| inner.next().is_some());
        if is_copy && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
