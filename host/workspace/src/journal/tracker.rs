//! Writes the journal as a conversation works, and decides whose each change is.
//!
//! A file tool says what it changes. For a command that can write, the tree is scanned before and after: what the
//! first scan finds is somebody else's, and what the second finds is the command's.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::Timestamp;
use pando_base::Result;
use parking_lot::Mutex;
use rusqlite::params;
use tokio_util::sync::CancellationToken;

use super::heartbeat::{Heartbeat, KilledCommand};
use super::scan::{Found, Scanned, Tree, Unfinished};
use super::store::{Entry, UNWRITTEN, bytes};
use super::{Author, Change, Journal, Named, Version, Work, listing};

/// What a new file's mode is taken to be until it has been written.
const USUAL_MODE: u32 = 0o644;
/// The writer's name for a file tool whose file has other names.
const LINKED_EDIT: &str = "linked edit";

/// One for a conversation with its sub-agents. Its methods block.
pub struct Tracker {
    journal: Journal,
    state: Mutex<State>,
    /// How many writes of the agent's have begun, and how many have ended. No scan holds these up.
    begun: AtomicU64,
    ended: AtomicU64,
}

#[derive(Default)]
struct State {
    work: Work,
    /// `None` until a command can write.
    tree: Option<Tree>,
    is_too_large: bool,
    is_resumed: bool,
    /// The id of the last stored change that has been taken in.
    position: i64,
    /// What paths are known to have held since the last scan, from file tools and from other processes.
    noted: BTreeMap<PathBuf, Option<Version>>,
    /// Those who have a command running that can write.
    writers: HashSet<String>,
    heartbeat: Option<Heartbeat>,
    untaken: Vec<Change>,
    has_pruned: bool,
}

impl Tracker {
    pub fn new(journal: Journal) -> Self {
        let is_too_large = journal.config.places.is_too_wide(journal.root());
        let state = Mutex::new(State { is_too_large, ..State::default() });
        Self { journal, state, begun: AtomicU64::new(0), ended: AtomicU64::new(0) }
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// What the agent changes from now on belongs to this.
    pub fn set_work(&self, work: Work) {
        let mut state = self.state.lock();
        if state.work.id != work.id {
            state.untaken.clear();
        }
        state.work = work;
        if state.heartbeat.is_some() {
            state.heartbeat = Heartbeat::start(&self.journal, &state.work).ok();
        }
    }

    /// The changes since the last call, or since the work began.
    pub fn take_changes(&self) -> Vec<Change> {
        std::mem::take(&mut self.state.lock().untaken)
    }

    /// Whether commands change files unseen, as the tree is too large to scan.
    pub fn is_blind(&self) -> bool {
        self.state.lock().is_too_large
    }

    /// `writer` is about to run a command that can write. Ignored files are watched if it has `named` them.
    pub fn start_writing(&self, writer: &str, named: &Named, stop: &CancellationToken) {
        let state = &mut *self.state.lock();
        if state.writers.is_empty() || state.tree.is_none() {
            self.scan_as(state, Author::SomebodyElse, stop);
            state.heartbeat = Heartbeat::start(&self.journal, &state.work).ok();
        }
        if state.writers.insert(writer.to_owned()) {
            self.begun.fetch_add(1, Ordering::SeqCst);
        }
        let mut watched = Vec::new();
        for name in named.files_in(&self.journal) {
            let is_tracked = state.tree.as_ref().and_then(|tree| tree.version(&name)).flatten().is_some();
            let version =
                (!is_tracked).then(|| state.noted.get(&name).copied().unwrap_or_else(|| self.journal.look(&name)));
            if let Some(version) = version.filter(|version| version.is_none_or(|version| !version.is_folder())) {
                state.noted.insert(name.clone(), version);
            }
            let noted = state.noted.get(&name).copied();
            watched.push((name, noted));
        }
        if let Some(heartbeat) = &state.heartbeat {
            heartbeat.add_named(&watched);
        }
    }

    /// `None` while the agent may be writing. Two equal numbers mean that it wrote nothing between them, anywhere.
    pub fn activity(&self) -> Option<u64> {
        let ended = self.ended.load(Ordering::SeqCst);
        (self.begun.load(Ordering::SeqCst) == ended).then_some(ended)
    }

    pub fn is_writing(&self, writer: &str) -> bool {
        self.state.lock().writers.contains(writer)
    }

    /// `writer` has no such command left.
    pub fn stop_writing(&self, writer: &str) {
        let state = &mut *self.state.lock();
        if state.writers.remove(writer) {
            self.ended.fetch_add(1, Ordering::SeqCst);
            self.catch_up_as(state, Author::Command);
            state.heartbeat.take_if(|_| state.writers.is_empty());
        }
    }

    /// Takes in what has changed, unless no command has needed a scan yet.
    pub fn catch_up(&self) {
        let state = &mut *self.state.lock();
        self.catch_up_as(state, if state.writers.is_empty() { Author::SomebodyElse } else { Author::Command });
    }

    /// Takes in what has changed, if need be since another process last looked.
    pub fn scan(&self, stop: &CancellationToken) {
        let state = &mut *self.state.lock();
        self.scan_as(state, if state.writers.is_empty() { Author::SomebodyElse } else { Author::Command }, stop);
    }

    /// The same, for work that another process began.
    pub fn resume(&self, stop: &CancellationToken) {
        self.state.lock().is_resumed = true;
        self.scan(stop);
    }

    /// The real paths in the tree, each with whether it is ignored, parents first. `None` if it could not be scanned.
    pub(crate) fn entries(&self) -> Option<Vec<(PathBuf, bool)>> {
        let state = self.state.lock();
        let folders = state.tree.as_ref()?.folders.iter();
        let entries = folders.flat_map(|(folder, listing)| {
            listing.entries.iter().map(move |(name, known)| (folder.join(name), known.is_none()))
        });
        Some(entries.collect())
    }

    /// Records a file tool's write of `new` over `old`, by the file's real path. `write` gives what it really wrote.
    pub fn edit(
        &self,
        path: &Path,
        old: Option<&[u8]>,
        new: &[u8],
        write: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let (journal, name) = (&self.journal, self.journal.name_of(path));
        let on_disk = journal.look(&name);
        if on_disk.is_some_and(|version| version.link != 0) {
            self.start_writing(LINKED_EDIT, &Named::default(), &CancellationToken::new());
        } else if !self.state.lock().writers.is_empty() {
            self.catch_up();
        }
        let new_folders: Vec<_> = path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
        // `old` may be an editor's unsaved text, which an undo must bring back.
        let like = on_disk.unwrap_or(Version { mode: USUAL_MODE, ..Version::UNKNOWN });
        let (before, after) = (old.map(|old| journal.with_content(like, old)), Some(journal.with_content(like, new)));
        let planned = Change { path: name.clone(), before, after, author: Author::Tool };

        let mut state = self.state.lock();
        let known = state.noted.get(&name).copied().or_else(|| state.tree.as_ref()?.version(&name));
        if let Some(known) = known.filter(|known| *known != on_disk) {
            let author = Author::SomebodyElse;
            self.record(&mut state, vec![Change { path: name.clone(), before: known, after: on_disk, author }]);
        }
        // Stored first, so that a kill cannot leave an edit that looks like somebody else's.
        self.prune(&mut state);
        let row = journal.store.append(journal.root(), &state.work, Some(UNWRITTEN), std::slice::from_ref(&planned));
        let row = journal.ok_or_warn(row);
        self.begun.fetch_add(1, Ordering::SeqCst);
        let written = write();
        self.ended.fetch_add(1, Ordering::SeqCst);
        let made = |folder: &&Path| {
            let path = journal.name_of(folder);
            Some(Change { after: Some(journal.look(&path)?), path, before: None, author: Author::Tool })
        };
        let mut changes: Vec<_> = new_folders.iter().rev().filter_map(made).collect();
        let done = written.is_ok().then(|| Change { after: journal.look(&name), ..planned.clone() });
        let is_confirmed = |row: i64| journal.ok_or_warn(journal.store.confirm(row)) == Some(true);
        if done.as_ref() == Some(&planned) && before != after && row.is_none_or(is_confirmed) {
            state.noted.insert(name, after);
            state.untaken.push(planned);
        } else {
            if let Some(row) = row {
                journal.ok_or_warn(journal.store.remove(row));
            }
            changes.extend(done.filter(|done| done.before != done.after));
        }
        self.record(&mut state, changes);
        drop(state);
        self.stop_writing(LINKED_EDIT);
        written
    }

    fn record(&self, state: &mut State, changes: Vec<Change>) {
        if !changes.is_empty() {
            self.journal.ok_or_warn(self.journal.store.append(self.journal.root(), &state.work, None, &changes));
            state.noted.extend(changes.iter().map(|change| (change.path.clone(), change.after)));
            state.untaken.extend(changes);
        }
    }

    fn prune(&self, state: &mut State) {
        if !std::mem::replace(&mut state.has_pruned, true) {
            self.journal.ok_or_warn(self.journal.store.prune(Timestamp::now()));
            self.journal.settle_unwritten();
        }
    }

    /// No stop cuts this short, or what a stopped command did would pass for somebody else's.
    fn catch_up_as(&self, state: &mut State, author: Author) {
        if state.tree.is_some() || state.is_too_large {
            self.scan_as(state, author, &CancellationToken::new());
        }
    }

    fn scan_as(&self, state: &mut State, author: Author, stop: &CancellationToken) {
        let (journal, is_first) = (&self.journal, state.tree.is_none() && !state.is_too_large);
        if is_first {
            self.prune(state);
            let (folders, position) = journal.ok_or_warn(journal.store.listings(journal.root())).unwrap_or_default();
            state.position = position;
            state.tree.insert(Tree::new(folders)).is_resumed = state.is_resumed;
        }
        let killed = if author == Author::SomebodyElse { KilledCommand::all_in(journal) } else { Vec::new() };
        let mut scanned = match state.tree.as_mut().map(|tree| tree.scan(journal, stop)) {
            Some(Ok(scanned)) => scanned,
            Some(Err(Unfinished::Stopped)) => {
                if is_first {
                    state.tree = None;
                }
                return;
            }
            Some(Err(Unfinished::TooLarge)) | None => {
                (state.tree, state.is_too_large) = (None, true);
                Scanned::default()
            }
        };
        if scanned.ran_out {
            let warning = "there is too much to copy, so changes to the largest files cannot be undone";
            journal.notices.warn_once("journal's room", warning);
        }
        for (name, version) in killed.iter().flat_map(|dead| &dead.named) {
            state.noted.extend(version.map(|version| (name.clone(), version)));
        }
        self.note_other_processes(state, is_first);
        let attribute = |Found { name, before, after, at }| {
            let of_killed =
                killed.iter().find_map(|dead| Some((&dead.work, dead.author_of(&name, at, after.is_none())?)));
            let (work, author) = of_killed.unwrap_or((&state.work, author));
            (work.clone(), Change { path: name, before, after, author })
        };
        let noted = std::mem::take(&mut state.noted);
        let found = self.against_noted(std::mem::take(&mut scanned.found), noted, state.tree.as_ref());
        let changes: Vec<_> = found.into_iter().map(attribute).collect();
        if is_first || !changes.is_empty() || !scanned.folders.is_empty() {
            // A listing promises its copies to later processes.
            let folders = scanned.folders.iter().filter(|_| !scanned.lost_copies);
            let folders = folders.map(|name| (&**name, state.tree.as_ref().and_then(|tree| tree.folders.get(name))));
            journal.ok_or_warn(journal.store.save_scan(journal.root(), &changes, folders));
        }
        killed.into_iter().for_each(KilledCommand::forget);
        // What the first scan finds is older than anything that this process has seen.
        let as_seen_here = |(work, change): (Work, Change)| match work.id == state.work.id {
            true => change,
            false => Change { author: Author::SomebodyElse, ..change },
        };
        let changes: Vec<_> = changes.into_iter().filter(|_| !is_first).map(as_seen_here).collect();
        state.untaken.extend(changes);
    }

    /// What another conversation's agent or a revert has recorded in this tree is not this agent's.
    fn note_other_processes(&self, state: &mut State, is_first: bool) {
        let Journal { store, .. } = &self.journal;
        let newer = store.entries("id > ? AND root = ?", params![state.position, bytes(self.journal.root())]);
        for entry in self.journal.ok_or_warn(newer).unwrap_or_default() {
            state.position = entry.id;
            let is_own = entry.work == state.work.id && entry.change.author.is_agent();
            if matches!(entry.change.author, Author::Tool | Author::Restore)
                || entry.change.author == Author::Command && !is_own
            {
                state.noted.insert(entry.change.path.clone(), entry.change.after);
                if !is_own && !is_first {
                    state.untaken.push(Change { author: Author::SomebodyElse, ..entry.change });
                }
            }
        }
    }

    /// Leaves out what is on record already, and adds what has become of the noted paths that the scan does not cover.
    fn against_noted(
        &self,
        mut found: Vec<Found>,
        mut noted: BTreeMap<PathBuf, Option<Version>>,
        tree: Option<&Tree>,
    ) -> Vec<Found> {
        // An ignored folder whose files were named is on record through them.
        let has_noted_files = |folder: &PathBuf| {
            noted.range(folder.clone()..).any(|(name, _)| name != folder && name.starts_with(folder))
        };
        found.retain(|found| {
            found.before != Some(Version::UNKNOWN) || found.after.is_some() || !has_noted_files(&found.name)
        });
        for found in &mut found {
            found.before = noted.remove(&found.name).unwrap_or(found.before);
        }
        for (name, before) in noted.into_iter().filter(|(name, _)| name.is_relative()) {
            let scanned = tree.and_then(|tree| tree.version(&name));
            let after = scanned.unwrap_or_else(|| self.journal.look(&name));
            if scanned.is_some() || after.is_none_or(|after| !after.is_folder()) {
                let status = rustix::fs::lstat(self.journal.root().join(&name)).map(listing::Status::from);
                let at = status.map_or_else(|_| listing::now(), |status| status.stamp.changed);
                found.push(Found { name, before, after, at });
            }
        }
        found.retain(|found| found.before != found.after);
        found
    }
}

impl Journal {
    /// Records what a command did that was running when Pando was killed.
    pub fn recover(&self) {
        self.settle_unwritten();
        if !KilledCommand::all_in(self).is_empty() {
            self.rescan();
        }
    }

    /// An edit that a kill kept from the disk would make the text before it look like somebody else's. If its process
    /// is in fact still at it, that records it again.
    fn settle_unwritten(&self) {
        let recent = "id > (SELECT max(id) FROM changes) - 1000 AND operation = ? AND root = ?";
        for Entry { id, change, .. } in
            self.ok_or_warn(self.store.entries(recent, params![UNWRITTEN, bytes(self.root())])).unwrap_or_default()
        {
            let was_written = self.look(&change.path) != change.before;
            self.ok_or_warn(if was_written { self.store.confirm(id).map(drop) } else { self.store.remove(id) });
        }
    }

    /// Records what has changed since any process last looked.
    pub(super) fn rescan(&self) {
        if self.root().is_dir() {
            Tracker::new(self.clone()).scan(&CancellationToken::new());
        }
    }
}
