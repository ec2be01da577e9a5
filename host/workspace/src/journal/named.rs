//! The files that a command names. They are watched even if they are ignored.

use std::path::PathBuf;

use pando_base::files;

use super::Journal;
use super::ignored::is_disposable;

/// Each is read before the command runs.
const MOST_FILES: usize = 1000;
const MOST_BYTES: u64 = 64 << 20;

/// Absolute paths, which need not exist.
#[derive(Debug, Clone, Default)]
pub struct Named {
    pub files: Vec<PathBuf>,
    /// It moves or removes these with all that is in them.
    pub folders: Vec<PathBuf>,
}

impl Named {
    /// By their names in the journal's tree. A folder that is too large stands only for itself.
    pub(super) fn files_in(&self, journal: &Journal) -> Vec<PathBuf> {
        let mut paths: Vec<_> = self.files.iter().take(MOST_FILES).map(|path| files::real_path(path)).collect();
        let mut room = (MOST_FILES, MOST_BYTES);
        for folder in self.folders.iter().filter(|path| !path.is_symlink() && path.is_dir()) {
            let mut walk = ignore::WalkBuilder::new(files::real_path(folder));
            walk.standard_filters(false)
                .filter_entry(|entry| entry.file_name() != ".git" && !is_disposable(entry.file_name()));
            let is_wanted = folder.file_name().is_none_or(|name| !is_disposable(name));
            let files = walk
                .build()
                .take_while(|_| is_wanted)
                .flatten()
                .filter(|entry| !entry.file_type().is_some_and(|kind| kind.is_dir()));
            let files: Vec<_> = files.take(room.0 + 1).collect();
            let bytes: u64 = files.iter().filter_map(|file| file.metadata().ok()).map(|status| status.len()).sum();
            if files.len() <= room.0 && bytes <= room.1 {
                room = (room.0 - files.len(), room.1 - bytes);
                paths.extend(files.into_iter().map(ignore::DirEntry::into_path));
            }
        }
        let names = paths.iter().filter_map(|path| path.strip_prefix(journal.root()).ok());
        names.filter(|name| !name.iter().any(|part| part == ".git")).map(PathBuf::from).collect()
    }
}
