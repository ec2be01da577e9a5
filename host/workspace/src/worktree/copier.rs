//! Fills a worktree, so that the project's checks run there as they do in the person's tree.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use pando_base::{Error, Result, files};
use tokio_util::sync::CancellationToken;

use crate::journal::Journal;

/// For all that is ignored, such as `node_modules`.
const IGNORED_ROOM: u64 = 2 << 30;
/// What each file is taken to cost besides its bytes, so that a million empty ones do not count as nothing.
const BYTES_A_FILE: u64 = 4096;
const LARGEST_SCRIPT: u64 = 256 << 10;

pub(super) struct TreeCopier<'a> {
    journal: &'a Journal,
    to: &'a Path,
    data_folder: PathBuf,
    stop: &'a CancellationToken,
    takes_caches: bool,
}

impl<'a> TreeCopier<'a> {
    pub(super) fn new(journal: &'a Journal, to: &'a Path, stop: &'a CancellationToken) -> Self {
        Self { journal, to, data_folder: files::real_path(&journal.config().data_folder), stop, takes_caches: false }
    }

    /// For a copy that is made to run one build, which would else start from nothing.
    pub(super) fn with_caches(self) -> Self {
        Self { takes_caches: true, ..self }
    }

    /// Takes each path with whether it is ignored, parents first. Gives the ignored ones that it left out.
    pub(super) fn copy(&self, entries: Vec<(PathBuf, bool)>) -> Result<Vec<PathBuf>> {
        let (root, mut left_out) = (self.journal.root(), Vec::new());
        let (ignored, mut names): (Vec<_>, Vec<_>) = entries.into_iter().partition(|(_, is_ignored)| *is_ignored);
        let mut sized = Vec::new();
        for (name, _) in ignored {
            let path = root.join(&name);
            // Such a cache holds absolute paths, and its tool fills it again.
            let is_cache = path.join("CACHEDIR.TAG").exists() && !is_python_environment(&path);
            let is_hidden = name.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            if is_cache && (is_hidden || !self.takes_caches) {
                left_out.extend((!is_hidden).then_some(name));
            } else {
                sized.push((self.walk(&name), name));
            }
        }
        sized.sort_by_key(|((size, _), _)| *size);
        let mut room = IGNORED_ROOM;
        for ((size, below), name) in sized {
            match room.checked_sub(size) {
                Some(rest) => {
                    room = rest;
                    names.extend(below.into_iter().map(|name| (name, true)));
                }
                None => left_out.push(name),
            }
        }
        let mut folders = Vec::new();
        for (name, is_ignored) in names {
            if self.stop.is_cancelled() {
                return Err(Error::cancelled("it was stopped"));
            }
            match root.join(&name).symlink_metadata().and_then(|status| self.copy_one(&name, &status).map(|()| status))
            {
                Ok(status) => folders.extend(status.is_dir().then(|| (name, status.permissions()))),
                // The person goes on working meanwhile.
                Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                Err(cause) if cause.kind() == ErrorKind::PermissionDenied && is_ignored => {}
                Err(cause) => return Err(Error::io("copy", &name, cause)),
            }
        }
        folders.into_iter().rev().try_for_each(|(name, mode)| fs::set_permissions(self.to.join(name), mode))?;
        left_out.sort();
        Ok(left_out)
    }

    /// The size of an ignored file or folder, and the paths in it. It stops once they could not fit.
    fn walk(&self, name: &Path) -> (u64, Vec<PathBuf>) {
        let (mut size, mut names, mut ahead) = (0, Vec::new(), vec![name.to_owned()]);
        while let Some(name) = ahead.pop().filter(|_| size <= IGNORED_ROOM && !self.stop.is_cancelled()) {
            let path = self.journal.root().join(&name);
            let is_wanted = path != self.data_folder && !name.ends_with(".git") && !name.ends_with("__pycache__");
            let Some(status) = path.symlink_metadata().ok().filter(|_| is_wanted) else { continue };
            if status.is_dir() {
                ahead.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| name.join(entry.file_name())));
            }
            size += status.len() + BYTES_A_FILE;
            names.push(name);
        }
        (size, names)
    }

    fn copy_one(&self, name: &Path, status: &Metadata) -> io::Result<()> {
        let (from, to) = (self.journal.root().join(name), self.to.join(name));
        if status.is_dir() {
            fs::create_dir(to)
        } else if status.is_symlink() {
            symlink(self.new_target(&from)?, to)
        } else if !status.is_file() {
            Ok(())
        } else {
            crate::copy::file(&from, &to)?;
            self.move_python_paths(name)
        }
    }

    /// A link into the person's tree leads into the copy, and one out of it leads where it did.
    fn new_target(&self, link: &Path) -> io::Result<PathBuf> {
        let (target, folder) = (link.read_link()?, link.parent().unwrap_or(link));
        let leads_to = folder.join(&target);
        let last_step = leads_to.parent().zip(leads_to.file_name());
        let leads_to =
            last_step.map_or_else(|| files::real_path(&leads_to), |(up, name)| files::real_path(up).join(name));
        Ok(match leads_to.strip_prefix(self.journal.root()) {
            Ok(inside) if target.is_absolute() => self.to.join(inside),
            Err(_) if target.is_relative() => leads_to,
            _ => target,
        })
    }

    /// A Python environment names itself and the project by absolute paths. Left as they are, its tests would import
    /// the person's code and not the goal's.
    fn move_python_paths(&self, name: &Path) -> io::Result<()> {
        let (root, file) = (self.journal.root(), name.file_name().unwrap_or_default().to_string_lossy());
        let may_name_them = name.parent().is_some_and(|folder| folder.ends_with("bin"))
            || file.ends_with(".pth")
            || file.ends_with(".egg-link")
            || file.starts_with("__editable__");
        if !may_name_them || !name.ancestors().skip(1).any(|folder| is_python_environment(&root.join(folder))) {
            return Ok(());
        }
        let text = files::read(&root.join(name), LARGEST_SCRIPT).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        match text.map(|text| (pando_base::text::with_folder_moved(&text, root, self.to), text)) {
            Some((moved, text)) if moved != text => files::write_atomically(&self.to.join(name), moved.as_bytes()),
            _ => Ok(()),
        }
    }
}

fn is_python_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists()
}
