//! A file that is touched for as long as a command of the agent's runs. If Pando is killed, it tells the next process
//! whose the command was, and until when it ran.

use std::fs::{self, File};
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use pando_base::{files, hash};
use serde::Deserialize;

use super::listing::{self, CLOCK_TICK, MILLISECOND, Nanos, Status};
use super::store::bytes;
use super::{Author, Journal, Version, Work};

const INTERVAL: Duration = Duration::from_millis(100);
/// How long after the last beat a command may have lived on.
const DYING: Nanos = 300 * MILLISECOND;

/// Beats until it is dropped.
pub(super) struct Heartbeat {
    path: PathBuf,
    _stop: mpsc::Sender<()>,
}

impl Heartbeat {
    pub(super) fn start(journal: &Journal, work: &Work) -> std::io::Result<Self> {
        let path = folder(journal).join(format!("{}{}", prefix(journal.root()), pando_store::new_id()));
        let mut file = files::open_private(&path)?;
        let (stop, stopped) = mpsc::channel();
        let heartbeat = Self { path, _stop: stop };
        file.lock()?;
        file.write_all(&serde_json::to_vec(&(work, listing::now() - CLOCK_TICK))?)?;
        std::thread::Builder::new().name("heartbeat".into()).spawn(move || {
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                // A missed beat only makes the end less sure.
                let _ = file.set_modified(SystemTime::now());
            }
        })?;
        Ok(heartbeat)
    }
}

/// A file that a command names. If the scan does not cover it, with what it held before.
pub(super) type NamedFile = (PathBuf, Option<Option<Version>>);

/// The same as a line of the file: the name, whether the version is known, and the version.
type NamedLine = (PathBuf, bool, Option<String>);

impl Heartbeat {
    /// Without this, a kill only loses track of these files.
    pub(super) fn add_named(&self, named: &[NamedFile]) {
        let line = |(name, noted): &NamedFile| -> NamedLine {
            (name.clone(), noted.is_some(), noted.flatten().map(|version| version.to_string()))
        };
        let lines: String = named.iter().filter_map(|named| serde_json::to_string(&line(named)).ok()).collect();
        if !lines.is_empty() {
            let _ = files::open_private(&self.path).and_then(|mut file| file.write_all(lines.as_bytes()));
        }
    }
}

impl Drop for Heartbeat {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// A command that was running when its Pando died.
pub(super) struct KilledCommand {
    pub work: Work,
    pub named: Vec<NamedFile>,
    path: PathBuf,
    started: Nanos,
    last_beat: Nanos,
}

impl KilledCommand {
    pub(super) fn all_in(journal: &Journal) -> Vec<Self> {
        let read = |path: PathBuf| {
            let file = File::open(&path).ok()?;
            let mut records = serde_json::Deserializer::from_reader(BufReader::new(&file));
            let (work, started) = Deserialize::deserialize(&mut records).ok()?;
            let parse = |(name, is_noted, version): NamedLine| (name, is_noted.then(|| Version::parse(&version?)));
            let named = records.into_iter().map_while(Result::ok).map(parse).collect();
            // Its process holds this lock for as long as it lives.
            file.try_lock_shared().ok()?;
            let status = rustix::fs::fstat(&file).ok().filter(|status| status.st_nlink > 0)?;
            Some(Self { work, named, path, started, last_beat: Status::from(status).stamp.changed })
        };
        let (files, prefix) = (folder(journal).read_dir().into_iter().flatten().flatten(), prefix(journal.root()));
        files
            .filter(|file| file.file_name().to_string_lossy().starts_with(&prefix))
            .filter_map(|file| read(file.path()))
            .collect()
    }

    /// Whose a change at this time is, unless it is surely somebody else's. A removal leaves only its folder's time,
    /// which any later change there moves on. A later edit likewise hides what the command did to a file that it named.
    pub(super) fn author_of(&self, name: &Path, time: Nanos, is_removal: bool) -> Option<Author> {
        match time {
            _ if time < self.started => None,
            _ if time < self.last_beat => Some(Author::Command),
            _ => (is_removal || time < self.last_beat + DYING || self.named.iter().any(|(named, _)| named == name))
                .then_some(Author::Unsure),
        }
    }

    pub(super) fn forget(self) {
        let _ = fs::remove_file(self.path);
    }
}

fn folder(journal: &Journal) -> PathBuf {
    journal.config.data_folder.join("running")
}

fn prefix(root: &Path) -> String {
    format!("{}-", hash(bytes(root)))
}
