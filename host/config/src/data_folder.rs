//! Tells a data folder that the user's own Pando keeps in a project from one that came with the project.
//!
//! A database holds goals with their commands, conversations and the files that a revert writes, so a stranger's must
//! not be opened. Nothing inside the folder can prove whose it is, so the proof is kept with the user's own files.

use std::fs::{DirEntry, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use pando_base::files;

use crate::Places;
use crate::places::DATA_FOLDER_RECORDS;

const SECOND: i128 = 1_000_000_000;
/// Far longer than a clone or an archive takes to write one file.
const LONGEST_UNPACKING: i128 = 60 * SECOND;

/// Whether every database in `folder`, which is in the project at `root`, is the user's own. If so, that is recorded
/// for the databases that Pando goes on to create there.
pub(super) fn claim(folder: &Path, root: &Path, places: &Places) -> bool {
    let record = places.record(DATA_FOLDER_RECORDS, &files::real_path(folder));
    // A new clone at the same path is another project.
    let Ok(project) = root.metadata() else { return false };
    let identity =
        format!("{} {}\n{}\n", project.ino(), Times::of(&project).born.unwrap_or_default(), folder.display());
    let is_recorded = std::fs::read_to_string(&record).is_ok_and(|text| text == identity);

    let index_folder = folder.join("index");
    let (Some(entries), Some(indexes)) = (entries(folder), entries(&index_folder)) else { return false };
    let (databases, indexes) = (databases(&entries), databases(&indexes));
    let births: Vec<_> = entries.iter().filter_map(|(_, file)| Times::of(file).born).collect();
    let was_used_here = |file: &&Metadata| Times::of(file).show_use(&births);
    // Pando makes them for their owner alone, and what `git pull` brings has the usual mode.
    let is_private = |file: &Metadata| file.mode() & 0o077 == 0;
    let is_own = databases.iter().all(|file| is_private(file))
        && (indexes.is_empty() || index_folder.metadata().is_ok_and(|folder| is_private(&folder)))
        && databases.iter().chain(&indexes).all(|file| has_its_own_date(file))
        && (is_recorded || databases.is_empty() || databases.iter().any(was_used_here));
    if is_own && !is_recorded {
        // Without the record, a later run asks for trust and says why.
        let _ = files::write_atomically(&record, identity.as_bytes());
    }
    is_own
}

/// The names and metadata of what is in `folder`. `None` if it is there but cannot be listed.
fn entries(folder: &Path) -> Option<Vec<(String, Metadata)>> {
    let Ok(listing) = folder.read_dir() else { return (!folder.is_dir()).then(Vec::new) };
    let described = |entry: DirEntry| Some((entry.file_name().to_string_lossy().into_owned(), entry.metadata().ok()?));
    Some(listing.flatten().filter_map(described).collect())
}

/// The SQLite files among `entries`, with their journals.
fn databases(entries: &[(String, Metadata)]) -> Vec<&Metadata> {
    entries.iter().filter(|(name, _)| name.to_lowercase().contains(".sqlite3")).map(|(_, file)| file).collect()
}

/// A file from an archive has the archive's date, which is before its birth or in the future.
fn has_its_own_date(file: &Metadata) -> bool {
    let Times { born, modified, changed } = Times::of(file);
    file.is_file() && (born.unwrap_or(modified)..=changed).contains(&modified)
}

/// In nanoseconds since 1970. An archive can claim any time of modification, but only the kernel sets the other two.
struct Times {
    born: Option<i128>,
    modified: i128,
    changed: i128,
}

impl Times {
    fn of(file: &Metadata) -> Self {
        let born =
            file.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()?.as_nanos().try_into().ok());
        let nanoseconds = |seconds: i64, rest: i64| i128::from(seconds) * SECOND + i128::from(rest);
        Self {
            born,
            modified: nanoseconds(file.mtime(), file.mtime_nsec()),
            changed: nanoseconds(file.ctime(), file.ctime_nsec()),
        }
    }

    /// Recognises the database of a Pando that kept no record yet. A copy is written quickly and one file at a time,
    /// so nothing beside it is born between its first write and its last.
    fn show_use(&self, births_beside_it: &[i128]) -> bool {
        let Self { born: Some(born), modified, changed } = *self else { return false };
        let is_meanwhile = |other: &i128| born < *other && *other < modified;
        modified == changed && (modified - born > LONGEST_UNPACKING || births_beside_it.iter().any(is_meanwhile))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_later_write_shows_that_a_file_was_used_here() {
        let was_used = |times: [i128; 3], neighbour: i128| {
            let [born, modified, changed] = times.map(|seconds| seconds * SECOND);
            Times { born: Some(born), modified, changed }.show_use(&[born, neighbour * SECOND])
        };
        assert!(was_used([1000, 5000, 5000], 0));
        assert!(was_used([1000, 1002, 1002], 1001));
        assert!(!was_used([1000, 1002, 1002], 1002), "copied");
        assert!(!was_used([1000, 5000, 1000], 1001), "unpacked, with a date in the future");
        assert!(!was_used([1000, 1000, 5000], 1001), "cloned, and made private later");
    }
}
