//! Originals of whatever was cut, one file each, so that the model or a person can have them back.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use pando_base::{Error, Notices, Result, Secrets, files, text};

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
const MOST_BYTES: u64 = 512 << 20;
const PRUNED_EVERY: Duration = Duration::from_secs(3600);
const PRUNE_STAMP: &str = ".pruned";
/// Holds an empty file for each original that has been offered outside a conversation.
const SHARED: &str = ".shared";
const SHOWN_BYTES: usize = 512 << 10;
/// Digits cost a third of the tokens that letters do.
const ID_DIGITS: usize = 9;

#[derive(Clone)]
pub struct RecallStore {
    folder: PathBuf,
    notices: Notices,
    /// Gives ids, and keeps nothing.
    is_dry_run: bool,
}

impl RecallStore {
    pub fn new(folder: PathBuf, notices: Notices) -> Self {
        Self { folder, notices, is_dry_run: false }
    }

    pub(crate) fn dry_run(&self) -> Self {
        Self { is_dry_run: true, ..self.clone() }
    }

    /// Keeps an original and gives its id. Without one, nothing may be cut that need not be.
    pub fn keep(&self, original: &[u8]) -> Option<String> {
        Some(self.id_for(original)).filter(|id| self.keep_as(id, original))
    }

    /// Keeps an original, and gives the end of the mark for its cut: `; recall ID`, or nothing if it is not kept.
    pub fn keep_for_mark(&self, original: &[u8]) -> String {
        self.keep(original).map(|id| format!("; recall {id}")).unwrap_or_default()
    }

    /// False, with a warning, if it cannot be kept.
    pub(crate) fn keep_as(&self, id: &str, original: &[u8]) -> bool {
        let warn = |error| {
            self.notices.warn_once("recall", format!("{error}; output goes unfiltered, as it could not be recalled"))
        };
        self.is_dry_run || self.put(id, original).map_err(warn).is_ok()
    }

    /// The id under which these bytes are, or will be, kept.
    pub(crate) fn id_for(&self, bytes: &[u8]) -> String {
        let mut hashes = blake3::Hasher::new().update(bytes).finalize_xof();
        loop {
            let mut number = [0; 8];
            hashes.fill(&mut number);
            let id = format!("{:0ID_DIGITS$}", u64::from_le_bytes(number) % 10u64.pow(ID_DIGITS as u32));
            if self.get(&id).ok().is_none_or(|kept| kept == bytes) {
                return id;
            }
        }
    }

    fn put(&self, id: &str, bytes: &[u8]) -> Result<()> {
        let write = || -> io::Result<()> {
            // The same bytes again only need to be kept longer. Replacing a file would wait for the disk.
            if self.get(id).is_ok_and(|kept| kept == bytes) {
                return std::fs::File::open(self.folder.join(id))?.set_modified(SystemTime::now());
            }
            files::create_private_folder(&self.folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
            draft.write_all(bytes)?;
            draft.persist(self.folder.join(id))?;
            Ok(())
        };
        write().map_err(|cause| Error::io("write to", &self.folder, cause))?;
        // Pruning that fails now is tried again later.
        let _ = self.prune_if_due(bytes.len() as u64);
        Ok(())
    }

    pub fn get(&self, id: &str) -> Result<Vec<u8>> {
        let id = id.trim();
        let missing = || {
            Error::not_found(format!(
                "nothing is kept under the recall id {id:?}; take one from a mark such as [12 lines cut; recall ID]. Originals are kept for 30 days"
            ))
        };
        if !is_id(id) {
            return Err(missing());
        }
        let path = self.folder.join(id);
        files::read(&path, MOST_BYTES).map_err(|cause| {
            if cause.kind() == io::ErrorKind::NotFound { missing() } else { Error::io("read", &path, cause) }
        })
    }

    /// An original for a screen: as text, without secrets, and cut to what can be laid out.
    pub fn shown(&self, id: &str, secrets: &Secrets) -> Result<String> {
        let whole = String::from_utf8_lossy(&secrets.redact_bytes(&self.get(id)?)).into_owned();
        Ok(match whole.len() > SHOWN_BYTES {
            true => format!("{}\n… `pando recall {id}` prints all of it", text::head(&whole, SHOWN_BYTES)),
            false => whole,
        })
    }

    /// Notes that the originals which `text` names have a user that is no conversation, such as `pando run`.
    pub(crate) fn share(&self, text: &str) {
        for id in recall_ids_in(text).filter(|id| !self.is_dry_run && self.folder.join(id).exists()) {
            // Without the note, it goes early only if a conversation that had the same output is deleted.
            let _ = files::open_private(&self.folder.join(SHARED).join(id));
        }
    }

    /// Deletes the originals with these ids, and those that their own marks lead to. What `others` lead to stays, and so
    /// does what has been offered outside a conversation.
    pub fn remove(&self, ids: HashSet<String>, mut others: HashSet<String>) -> Result<()> {
        let ids = self.reached_from(ids);
        if ids.is_empty() {
            return Ok(());
        }
        others.extend(ids.iter().filter(|id| self.folder.join(SHARED).join(id).exists()).cloned());
        for id in ids.difference(&self.reached_from(others)) {
            let path = self.folder.join(id);
            self.remove_file(&path).map_err(|cause| Error::io("remove", &path, cause))?;
        }
        Ok(())
    }

    /// Of those that are kept. A masked or compacted result is an original that may hold marks of its own.
    fn reached_from(&self, ids: HashSet<String>) -> HashSet<String> {
        let (mut reached, mut due) = (HashSet::new(), Vec::from_iter(ids));
        while let Some(id) = due.pop() {
            if let Some(Ok(original)) = (!reached.contains(&id)).then(|| self.get(&id)) {
                due.extend(recall_ids_in(&String::from_utf8_lossy(&original)).map(str::to_owned));
                reached.insert(id);
            }
        }
        reached
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        // Most have no such note.
        let _ = std::fs::remove_file(self.folder.join(SHARED).join(path.file_name().unwrap_or_default()));
        std::fs::remove_file(path)
    }

    fn prune_if_due(&self, just_written: u64) -> io::Result<()> {
        let stamp = self.folder.join(PRUNE_STAMP);
        let age = |time: SystemTime| time.elapsed().unwrap_or_default();
        let is_recent = stamp.metadata().and_then(|stat| stat.modified()).is_ok_and(|time| age(time) < PRUNED_EVERY);
        if is_recent && just_written < MOST_BYTES / 512 {
            return Ok(());
        }
        files::write_atomically(&stamp, b"")?;
        let kept = self.folder.read_dir()?.flatten().filter(|file| file.file_name().to_str().is_some_and(is_id));
        let mut kept: Vec<_> = kept
            .filter_map(|file| {
                file.metadata().ok().and_then(|stat| Some((age(stat.modified().ok()?), stat.len(), file.path())))
            })
            .collect();
        kept.sort();
        let mut total = 0;
        for (age, size, path) in kept {
            total += size;
            if age > KEPT_FOR || total > MOST_BYTES {
                self.remove_file(&path)?;
            }
        }
        Ok(())
    }
}

/// The ids in a text's marks, and in the `recall_id` of a stored result.
pub fn recall_ids_in(text: &str) -> impl Iterator<Item = &str> {
    text.split("recall").skip(1).filter_map(|rest| {
        let id = rest.strip_prefix(' ').or(rest.strip_prefix("_id\":\""))?.get(..ID_DIGITS)?;
        is_id(id).then_some(id)
    })
}

fn is_id(id: &str) -> bool {
    id.len() == ID_DIGITS && id.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use super::*;

    #[test]
    fn an_id_that_is_taken_is_not_given_twice() {
        let folder = tempfile::tempdir().unwrap();
        let store = RecallStore::new(folder.path().join("recall"), Notices::default());
        let id = store.id_for(b"mine");
        store.put(&id, b"another's").unwrap();
        assert_ne!(store.id_for(b"mine"), id);
        assert!(store.get("../secret").is_err());
    }

    #[test]
    fn removal_follows_marks_and_spares_what_others_reach() {
        let folder = tempfile::tempdir().unwrap();
        let store = RecallStore::new(folder.path().to_owned(), Notices::default());
        let [own, common, shared] = ["own", "common", "shared"].map(|text| store.keep(text.as_bytes()).unwrap());
        let summary = store.keep(format!("[recall {own}] [recall {common}] [recall {shared}]").as_bytes()).unwrap();
        let anothers = store.keep(format!("[3 lines cut; recall {common}]").as_bytes()).unwrap();
        store.share(&format!("[run pando recall {shared}]"));
        store.remove([summary.clone()].into(), [anothers.clone()].into()).unwrap();
        assert_eq!(
            [summary, own, common, shared, anothers].map(|id| store.get(&id).is_ok()),
            [false, false, true, true, true]
        );
    }

    #[test]
    fn old_originals_are_pruned() {
        let folder = tempfile::tempdir().unwrap();
        let store = RecallStore::new(folder.path().to_owned(), Notices::default());
        store.put("000000001", b"old").unwrap();
        for name in ["000000001", PRUNE_STAMP] {
            File::open(folder.path().join(name)).unwrap().set_modified(SystemTime::now() - 2 * KEPT_FOR).unwrap();
        }
        store.put("000000002", b"new").unwrap();
        assert!(store.get("000000001").is_err());
        assert_eq!(store.get("000000002").unwrap(), b"new");
    }
}
