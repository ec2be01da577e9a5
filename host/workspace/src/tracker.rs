//! Finds out what a project's files hold now. It needs no git, and rereads only what has changed.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use pando_base::hash;
use pando_config::Config;
use tokio_util::sync::CancellationToken;

use super::own_output::OwnOutput;
use super::{CLOCK_TICK, LARGEST_KEPT, SYMLINK, Snapshot, Version, content};

const MOST_FILES: usize = 100_000;
const MOST_BYTES: u64 = 1 << 30;
const LONGEST_SCAN: Duration = Duration::from_secs(60);
/// A file this fresh could change again without its timestamps showing it.
const CLOCK_GRAIN: SignedDuration = SignedDuration::from_secs(2);
/// Skipped even where no ignore file names them. No plugin adds to these, as a folder here gets no checkpoint.
const GENERATED_FOLDERS: [&str; 8] =
    ["__pycache__", "node_modules", ".gradle", ".mypy_cache", ".nox", ".pytest_cache", ".ruff_cache", ".tox"];
/// A folder with one of these in it is a tool's cache or a Python environment.
const GENERATED_MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

pub struct Tracker {
    /// `None` once the project has proved too large.
    root: Option<PathBuf>,
    data_folder: PathBuf,
    own_output: OwnOutput,
    /// The first scan and its time. Changing an ignore file neither hides one of its files, nor
    /// makes an old one look new.
    baseline: Option<(Snapshot, Timestamp)>,
    cache: HashMap<String, ([i64; 4], Version)>,
}

impl Tracker {
    pub fn new(config: &Config, baseline: Option<(Snapshot, Timestamp)>) -> Self {
        let root = Some(config.project_root.clone()).filter(|root| !config.places.is_too_wide(root));
        let data_folder = pando_base::files::real_path(&config.data_folder);
        Self { root, data_folder, own_output: OwnOutput::find(), baseline, cache: HashMap::new() }
    }

    pub fn gave_up(&self) -> bool {
        self.root.is_none()
    }

    /// `None` means unknown: the project is too large to track, or the scan was stopped.
    pub fn scan(&mut self, stop: &CancellationToken) -> Option<Snapshot> {
        let (root, now, started) = (self.root.clone()?, Timestamp::now(), Instant::now());
        let mut paths = self.walk(&root, stop);
        paths.extend(self.baseline.iter().flat_map(|(files, _)| files.keys().cloned()));
        paths.sort_unstable();
        paths.dedup();
        let (mut snapshot, mut bytes, mut older) = (Snapshot::new(), 0, Vec::new());
        for (count, path) in paths.into_iter().enumerate() {
            let Some(stat) =
                root.join(&path).symlink_metadata().ok().filter(|stat| stat.is_file() || stat.is_symlink())
            else {
                continue;
            };
            if self.own_output.holds(&stat) {
                // If it was there before it became our log, it must not look removed.
                snapshot.extend(
                    self.baseline.as_ref().and_then(|(files, _)| Some((path.clone(), files.get(&path)?.clone()))),
                );
                continue;
            }
            bytes += if stat.len() <= LARGEST_KEPT { stat.len() } else { 0 };
            if count >= MOST_FILES || bytes > MOST_BYTES || started.elapsed() > LONGEST_SCAN {
                self.root = None;
            }
            if stop.is_cancelled() || self.gave_up() {
                return None;
            }
            if self
                .baseline
                .as_ref()
                .is_some_and(|(files, at)| *at - CLOCK_TICK > changed_at(&stat) && !files.contains_key(&path))
            {
                older.push(path.clone());
            }
            let version = self.version(&root, &path, &stat, now);
            snapshot.insert(path, version);
        }
        if stop.is_cancelled() {
            return None;
        }
        let (baseline, _) = self.baseline.get_or_insert_with(|| (snapshot.clone(), now));
        let is_ignore_file = |path: &&String| path.ends_with(".gitignore") || path.ends_with(".ignore");
        if !older.is_empty()
            && baseline
                .keys()
                .chain(snapshot.keys())
                .filter(is_ignore_file)
                .any(|path| baseline.get(path) != snapshot.get(path))
        {
            snapshot.retain(|path, _| older.binary_search(path).is_err());
        }
        Some(snapshot)
    }

    fn walk(&self, root: &Path, stop: &CancellationToken) -> Vec<String> {
        let data_folder = self.data_folder.clone();
        let is_tracked = move |entry: &ignore::DirEntry| {
            let (name, path) = (entry.file_name(), entry.path());
            let is_generated = || {
                GENERATED_FOLDERS.iter().any(|known| name == *known)
                    || GENERATED_MARKS.iter().any(|mark| path.join(mark).exists())
            };
            name != ".git"
                && !(entry.file_type().is_some_and(|kind| kind.is_dir()) && (path == data_folder || is_generated()))
        };
        // Ignore files above the project belong to some other repository, such as one of dotfiles.
        let entries = ignore::WalkBuilder::new(root)
            .hidden(false)
            .parents(false)
            .require_git(false)
            .filter_entry(is_tracked)
            .build();
        let files = entries
            .take_while(|_| !stop.is_cancelled())
            .flatten()
            .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
        files
            .filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.to_owned()))
            .take(MOST_FILES + 1)
            .collect()
    }

    fn version(&mut self, root: &Path, path: &str, stat: &Metadata, now: Timestamp) -> Version {
        let stamp = [stat.len() as i64, stat.ino() as i64, stat.ctime(), stat.ctime_nsec()];
        if let Some((_, version)) = self.cache.get(path).filter(|(known, _)| *known == stamp) {
            return version.clone();
        }
        let bytes = content(&root.join(path))
            .unwrap_or_else(|_| format!("{} {} {}", stat.len(), stat.mtime(), stat.mtime_nsec()).into());
        let version =
            Version { hash: hash(&bytes), mode: if stat.is_symlink() { SYMLINK } else { stat.mode() & 0o7777 } };
        if now.duration_since(changed_at(stat)) > CLOCK_GRAIN {
            self.cache.insert(path.to_owned(), (stamp, version.clone()));
        }
        version
    }
}

fn changed_at(stat: &Metadata) -> Timestamp {
    Timestamp::new(stat.ctime(), stat.ctime_nsec() as i32).unwrap_or_default()
}
