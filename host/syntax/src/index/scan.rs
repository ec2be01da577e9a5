//! Which files are worth indexing.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use ignore::{DirEntry, WalkBuilder};

use crate::language::{self, listed};

pub(super) const MOST_FILES: usize = 50_000;
const MOST_ENTRIES: usize = 1_000_000;
pub(super) const LARGEST_FILE: u64 = 1 << 20;

const FOREIGN_FOLDERS: &str =
    "node_modules bower_components jspm_packages site-packages dist-packages __pycache__ vendor Pods";
/// Mark a virtual environment or a build's output, whatever the folder is called.
const FOREIGN_MARKS: [&str; 3] = ["pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt"];
const GENERATED_ENDINGS: [&str; 5] = [".min.js", ".bundle.js", ".lock", "-lock.json", "-lock.yaml"];

pub(super) struct Found {
    /// From the root.
    pub path: String,
    /// Differs once the file has changed. Empty if it cannot be relied on.
    pub stamp: String,
}

pub(super) struct Scan {
    pub files: Vec<Found>,
    pub is_truncated: bool,
}

/// `None` if it was stopped. The order is fixed, so a truncated scan keeps the same files each time.
pub(super) fn scan(root: &Path, most_files: usize, stop: &AtomicBool) -> Option<Scan> {
    let mut walk = WalkBuilder::new(root);
    // Outside a repository nothing bounds the ignore files above, and a `*` in one would hide all.
    let is_in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    walk.require_git(is_in_repository).parents(is_in_repository);
    walk.sort_by_file_name(Ord::cmp).filter_entry(|entry| !is_foreign(entry));
    let mut files = Vec::new();
    for (visited, entry) in walk.build().flatten().enumerate() {
        if stop.load(Ordering::Relaxed) {
            return None;
        }
        let found = source_file(root, &entry);
        if visited == MOST_ENTRIES || found.is_some() && files.len() == most_files {
            return Some(Scan { files, is_truncated: true });
        }
        files.extend(found);
    }
    Some(Scan { files, is_truncated: false })
}

fn is_foreign(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
        && (listed(FOREIGN_FOLDERS, &entry.file_name().to_string_lossy())
            || FOREIGN_MARKS.iter().any(|mark| entry.path().join(mark).exists()))
}

fn source_file(root: &Path, entry: &DirEntry) -> Option<Found> {
    let path = entry.path().strip_prefix(root).ok()?.to_str().filter(|path| !path.contains(char::is_control))?;
    let is_known = language::by_file_name(entry.path()).is_some();
    if !is_known && entry.path().extension().is_some() || GENERATED_ENDINGS.iter().any(|end| path.ends_with(end)) {
        return None;
    }
    let metadata = entry.metadata().ok().filter(|it| it.is_file() && it.len() <= LARGEST_FILE)?;
    let may_be_script = metadata.mode() & 0o100 != 0;
    (is_known || may_be_script).then(|| Found { path: path.to_owned(), stamp: stamp(&metadata) })
}

fn stamp(file: &Metadata) -> String {
    // File times are coarse, so a file that was just written may change again within the same tick.
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    if file.ctime().abs_diff(now as i64) <= 2 {
        return String::new();
    }
    format!("{} {}.{} {}.{}", file.len(), file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec())
}
