//! Finds what has changed in a tree since it was last scanned. It needs no git.
//!
//! One `stat` for each file, on all cores, tells which folders to list again. Only what differs is then read.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant, UNIX_EPOCH};

use pando_base::files;
use rustix::fs::{AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;
use tokio_util::sync::CancellationToken;

use super::contents::Copier;
use super::ignored::{GitFiles, RULE_FILES, Rules, is_disposable};
use super::listing::{self, CLOCK_TICK, Known, Listing, Nanos, Stamp, Status};
use super::own_output::OwnOutput;
use super::{Journal, Version};

const MOST_ENTRIES: usize = 500_000;
const LONGEST_LISTING: Duration = Duration::from_secs(60);
/// The bytes of a tree that are copied at first, and those of each later scan.
const FIRST_ROOM: u64 = 2 << 30;
const LATER_ROOM: u64 = 512 << 20;
/// Fewer entries than this are not worth a thread.
const ENTRIES_A_THREAD: usize = 1000;
const MOST_THREADS: usize = 8;

pub(super) struct Tree {
    /// By their path from the root, which is the empty path.
    pub folders: BTreeMap<PathBuf, Listing>,
    /// When this process last began to scan it.
    scanned_at: Option<Nanos>,
    /// The first scan carries on the work of an earlier process, so no new ignore rule hides what that one saw.
    pub is_resumed: bool,
    /// The ignored things that have appeared since the first scan.
    new_ignored: HashSet<PathBuf>,
    git_files: GitFiles,
    own_output: OwnOutput,
}

pub(super) struct Found {
    pub name: PathBuf,
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// For what is gone, the last change to the folder that is left above it.
    pub at: Nanos,
}

#[derive(Default)]
pub(super) struct Scanned {
    pub found: Vec<Found>,
    /// The folders whose entries differ, or that are gone.
    pub folders: Vec<PathBuf>,
    /// Some files got no copy, as there were too many bytes.
    pub ran_out: bool,
    /// Some copies could not be stored.
    pub lost_copies: bool,
}

pub(super) enum Unfinished {
    Stopped,
    TooLarge,
}

impl Tree {
    pub(super) fn new(folders: BTreeMap<PathBuf, Listing>) -> Self {
        Self {
            folders,
            scanned_at: None,
            is_resumed: false,
            new_ignored: HashSet::new(),
            git_files: GitFiles::default(),
            own_output: OwnOutput::find(),
        }
    }

    /// `None` if the scan cannot tell, as the path is ignored or lies outside.
    pub(super) fn version(&self, name: &Path) -> Option<Option<Version>> {
        match self.folders.get(name.parent()?)?.get(name.file_name()?) {
            Some(known) => known.map(|known| Some(known.version)),
            None => Some(None),
        }
    }

    /// One that does not finish changes nothing.
    pub(super) fn scan(&mut self, journal: &Journal, stop: &CancellationToken) -> Result<Scanned, Unfinished> {
        let started_at = listing::now();
        let mut due = self.folders_that_differ(journal.root());
        if self.git_files.refresh(journal.root()) {
            let has_ignored = |listing: &Listing| listing.entries.iter().any(|(_, known)| known.is_none());
            due.extend(self.folders.iter().filter(|(_, listing)| has_ignored(listing)).map(|(name, _)| name.clone()));
        }
        let mut scanned = Scanned::default();
        if !due.is_empty() || self.scanned_at.is_none() {
            let mut lister = Lister::new(self, journal, &due, stop);
            let inherited = Inherited { rules_changed: self.scanned_at.is_none(), is_ignored: false };
            lister.list(Path::new(""), &Rules::above(journal.root()), inherited)?;
            let listed = lister.read_files(&mut scanned)?;
            self.take_in(journal.root(), listed, &mut scanned);
        }
        self.scanned_at = Some(started_at);
        Ok(scanned)
    }

    fn size(&self) -> usize {
        self.folders.values().map(|listing| listing.entries.len()).sum()
    }

    fn folders_that_differ(&self, root: &Path) -> Vec<PathBuf> {
        if self.scanned_at.is_none() {
            return Vec::new();
        }
        let (folders, next) = (self.folders.iter().collect::<Vec<_>>(), AtomicUsize::new(0));
        let work = || {
            let taken = std::iter::from_fn(|| folders.get(next.fetch_add(1, Ordering::Relaxed)));
            let differing = taken.filter(|(name, listing)| !still_holds(&root.join(name), listing));
            differing.map(|(name, _)| name.to_path_buf()).collect::<Vec<_>>()
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        std::thread::scope(|scope| {
            let helpers = (1..cores.min(self.size() / ENTRIES_A_THREAD))
                .filter_map(|_| std::thread::Builder::new().spawn_scoped(scope, work).ok())
                .collect::<Vec<_>>();
            work().into_iter().chain(helpers.into_iter().flat_map(|helper| helper.join().unwrap_or_default())).collect()
        })
    }

    /// Replaces the listings, parents first, and notes how the new ones differ.
    fn take_in(&mut self, root: &Path, listed: Vec<Listed>, scanned: &mut Scanned) {
        let since = self.scanned_at.unwrap_or(Nanos::MAX) - CLOCK_TICK;
        // What is in these was there before, unseen: at the first scan, or behind an ignore rule that is gone.
        let mut unseen: HashSet<_> = self.folders.is_empty().then(PathBuf::new).into_iter().collect();
        let (mut vacated, mut arrived) = (HashSet::new(), Vec::new());
        for Listed { name: folder, listing, changed_at } in listed {
            let old = self.folders.remove(&folder);
            if old.as_ref().is_none_or(|old| old.entries != listing.entries) {
                scanned.folders.push(folder.clone());
            }
            let old = old.unwrap_or_default();
            for (name, was) in old.tracked() {
                let now = listing.get(name);
                if was.is_kept && now.and_then(Option::as_ref).is_none_or(|now| now.stamp.inode != was.stamp.inode) {
                    vacated.insert(was.stamp.inode);
                }
                if was.version.is_folder() && now.and_then(Option::as_ref).is_none_or(|now| !now.version.is_folder()) {
                    let gone = self.remove_folder(&folder.join(name), scanned);
                    vacated.extend(gone.iter().filter(|(_, known)| known.is_kept).map(|(_, known)| known.stamp.inode));
                    let removals = gone.into_iter().map(|(name, known)| Found::removal(name, &known, changed_at));
                    // A folder that is ignored from now on is not gone.
                    scanned.found.extend(removals.filter(|_| now != Some(&None)));
                }
                if now.is_none() {
                    scanned.found.push(Found::removal(folder.join(name), was, changed_at));
                }
            }
            self.note_ignored(&folder, &old, &listing, changed_at, scanned);
            for (name, now) in listing.tracked() {
                let was = if unseen.contains(&folder) { Some(&None) } else { old.get(name) };
                let before = match was {
                    Some(Some(was)) if was.version == now.version || was.still_holds(&now.stamp) => continue,
                    Some(Some(was)) => Some(was.version),
                    Some(None) if now.version.is_folder() => {
                        unseen.insert(folder.join(name));
                        continue;
                    }
                    Some(None) if now.stamp.changed < since => continue,
                    Some(None) => Some(Version::UNKNOWN),
                    None => None,
                };
                if before.is_none() && !now.version.is_folder() && now.version.link == 0 {
                    arrived.push((scanned.found.len(), now.stamp.inode));
                }
                let (name, after) = (folder.join(name), Some(now.version));
                scanned.found.push(Found { name, before, after, at: now.stamp.changed });
            }
            self.folders.insert(folder, listing);
        }
        // An old file that was moved here from out of sight, or of which there is no copy, is not the mover's to remove.
        for (at, _) in arrived.into_iter().filter(|(_, inode)| self.scanned_at.is_some() && !vacated.contains(inode)) {
            let found = &mut scanned.found[at];
            if born_at(&root.join(&found.name)).is_some_and(|born| born < since) {
                found.before = Some(Version::UNKNOWN);
            }
        }
    }

    /// Of an ignored thing only the name is known, which is enough to say that a revert cannot bring it back.
    fn note_ignored(&mut self, folder: &Path, old: &Listing, new: &Listing, at: Nanos, scanned: &mut Scanned) {
        if self.scanned_at.is_some() {
            self.new_ignored.extend(new.ignored().filter(|name| old.get(name).is_none()).map(|name| folder.join(name)));
        }
        for name in
            old.ignored().filter(|name| new.get(name).is_none() && !is_disposable(name)).map(|name| folder.join(name))
        {
            if !self.new_ignored.remove(&name) {
                scanned.found.push(Found { name, before: Some(Version::UNKNOWN), after: None, at });
            }
        }
    }

    /// Gives all that was tracked below it.
    fn remove_folder(&mut self, name: &Path, scanned: &mut Scanned) -> Vec<(PathBuf, Known)> {
        let below = self.folders.range(name.to_owned()..).map(|(folder, _)| folder.clone());
        let mut gone = Vec::new();
        for folder in below.take_while(|folder| folder.starts_with(name)).collect::<Vec<_>>() {
            let listing = self.folders.remove(&folder).unwrap_or_default();
            gone.extend(listing.tracked().map(|(name, known)| (folder.join(name), *known)));
            scanned.folders.push(folder);
        }
        gone
    }
}

impl Found {
    fn removal(name: PathBuf, was: &Known, at: Nanos) -> Self {
        Self { name, before: Some(was.version), after: None, at }
    }
}

fn born_at(path: &Path) -> Option<Nanos> {
    let born = path.symlink_metadata().ok()?.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    // Some file systems give 0 for a time that they do not keep.
    Some(born.as_nanos() as Nanos).filter(|born| *born > 0)
}

fn open_folder(path: &Path) -> rustix::io::Result<(OwnedFd, Stamp)> {
    let folder = rustix::fs::open(path, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
    let stamp = Status::from(rustix::fs::fstat(&folder)?).stamp;
    Ok((folder, stamp))
}

fn status_in(folder: &OwnedFd, name: &OsStr) -> rustix::io::Result<Status> {
    rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).map(Status::from)
}

fn still_holds(path: &Path, listing: &Listing) -> bool {
    let Ok((folder, stamp)) = open_folder(path) else { return false };
    let stamp_of = |name: &OsStr| status_in(&folder, name).map(|status| status.stamp);
    let mut files = listing.tracked().filter(|(_, known)| !known.version.is_folder());
    listing.stamp == Some(stamp)
        && listing.rule_files.iter().all(|(name, stamp)| stamp_of(name.as_ref()) == Ok(*stamp))
        && files.all(|(name, known)| stamp_of(name).is_ok_and(|stamp| known.still_holds(&stamp)))
}

/// Lists the folders that are due, and those that are new.
struct Lister<'a> {
    tree: &'a Tree,
    journal: &'a Journal,
    /// With the folders above them, whose ignore rules they need.
    due: HashSet<&'a Path>,
    data_folder: PathBuf,
    stop: &'a CancellationToken,
    started: Instant,
    entries: usize,
    listed: Vec<Listed>,
    unread: Vec<Unread>,
}

struct Listed {
    name: PathBuf,
    listing: Listing,
    changed_at: Nanos,
}

/// A file to read, by its places in `listed` and in that listing.
struct Unread {
    folder: usize,
    entry: usize,
    status: Status,
}

#[derive(Clone, Copy)]
struct Inherited {
    rules_changed: bool,
    /// A rule covers the folder, which is listed only for the files in it that are tracked all the same.
    is_ignored: bool,
}

impl<'a> Lister<'a> {
    fn new(tree: &'a Tree, journal: &'a Journal, due: &'a [PathBuf], stop: &'a CancellationToken) -> Self {
        Self {
            tree,
            journal,
            due: due.iter().flat_map(|folder| folder.ancestors()).collect(),
            data_folder: files::real_path(&journal.config.data_folder),
            stop,
            started: Instant::now(),
            entries: tree.size(),
            listed: Vec::new(),
            unread: Vec::new(),
        }
    }

    fn list(&mut self, name: &Path, above: &Rules, inherited: Inherited) -> Result<(), Unfinished> {
        let (path, old) = (self.journal.root().join(name), self.tree.folders.get(name));
        // A folder that cannot be read is taken to be as it was.
        let (Ok((folder, stamp)), Ok(names)) = (open_folder(&path), path.read_dir()) else { return Ok(()) };
        let is_settled = stamp.is_settled(listing::now());
        let mut names: Vec<_> = names.flatten().map(|entry| entry.file_name()).take(MOST_ENTRIES + 1).collect();
        self.entries = self.entries + names.len() - old.map_or(0, |old| old.entries.len());
        if self.stop.is_cancelled() {
            return Err(Unfinished::Stopped);
        } else if self.entries > MOST_ENTRIES || self.started.elapsed() > LONGEST_LISTING {
            return Err(Unfinished::TooLarge);
        }
        names.sort_unstable();
        let with_stamp = |file: &'static str| Some((file, status_in(&folder, file.as_ref()).ok()?.stamp));
        let rule_files: Vec<_> = RULE_FILES.into_iter().filter_map(with_stamp).collect();
        let rules_changed = inherited.rules_changed || old.is_none_or(|old| old.rule_files != rule_files);
        let rules = above.and(&path, rule_files.iter().map(|(file, _)| path.join(file)));
        let (mut entries, mut below) = (Vec::new(), Vec::new());
        let is_first_scan = self.tree.scanned_at.is_none();
        for entry in names.into_iter().filter(|entry| entry != ".git") {
            let was = old.and_then(|old| *old.get(&entry)?);
            let status = match status_in(&folder, &entry) {
                Ok(status)
                    if matches!(status.kind, FileType::RegularFile | FileType::Symlink | FileType::Directory) =>
                {
                    status
                }
                Ok(_) | Err(Errno::NOENT) => continue,
                Err(_) => {
                    entries.push((entry, was));
                    continue;
                }
            };
            // Once this process has seen a file, no new ignore rule hides it.
            let (is_folder, stays) =
                (status.kind == FileType::Directory, was.is_some() && (!is_first_scan || self.tree.is_resumed));
            let is_ignored =
                (is_folder || !stays) && (inherited.is_ignored || rules.cover(&path.join(&entry), is_folder));
            let is_own = self.tree.own_output.holds(status.device, status.stamp.inode)
                || is_folder && path.join(&entry) == self.data_folder;
            let known = if is_own || is_ignored && !stays && !self.tree.git_files.hold(&name.join(&entry), is_folder) {
                None
            } else if is_folder {
                below.push((name.join(&entry), is_ignored));
                let stamp = Stamp { inode: status.stamp.inode, changed: status.stamp.changed, ..Stamp::default() };
                Some(Known { version: Version::of_folder(status.mode), stamp, is_settled: false, is_kept: true })
            } else {
                // One without a copy gets another chance in each process, as the rules may have changed.
                if !was.is_some_and(|was| was.still_holds(&status.stamp) && (was.is_kept || !is_first_scan)) {
                    self.unread.push(Unread { folder: self.listed.len(), entry: entries.len(), status });
                }
                was
            };
            entries.push((entry, known));
        }
        let listing = Listing { stamp: is_settled.then_some(stamp), rule_files, entries };
        self.listed.push(Listed { name: name.to_owned(), listing, changed_at: stamp.changed });
        drop(folder);
        for (name, is_ignored) in below {
            if rules_changed || self.due.contains(&*name) || !self.tree.folders.contains_key(&name) {
                self.list(&name, &rules, Inherited { rules_changed, is_ignored })?;
            }
        }
        Ok(())
    }

    /// The smallest first, as those are most likely somebody's work.
    fn read_files(mut self, scanned: &mut Scanned) -> Result<Vec<Listed>, Unfinished> {
        let kept = self.tree.folders.values().flat_map(Listing::tracked).filter(|(_, known)| known.is_kept);
        let room = match self.tree.scanned_at {
            None => FIRST_ROOM.saturating_sub(kept.map(|(_, known)| known.stamp.size).sum()).max(LATER_ROOM / 8),
            Some(_) => LATER_ROOM,
        };
        let mut copier = Copier::new(self.journal, room);
        self.unread.sort_by_key(|unread| unread.status.stamp.size);
        for Unread { folder, entry, status } in self.unread {
            if self.stop.is_cancelled() {
                return Err(Unfinished::Stopped);
            }
            let Listed { name: folder, listing, .. } = &mut self.listed[folder];
            let (name, known) = &mut listing.entries[entry];
            *known = Some(copier.read(&self.journal.root().join(folder).join(name), &status, known.as_ref()));
        }
        (scanned.ran_out, scanned.lost_copies) = (copier.ran_out, !copier.flush());
        Ok(self.listed)
    }
}
