//! The stored record of who changed which file, with copies of what the files held. The person's git index and refs
//! are never touched.
//!
//! A [`Tracker`] writes it as a conversation works. `history` works out from it what a piece of work has changed, and
//! `operations` takes that back or brings it over from a worktree.
//!
//! A revert, an undo and an apply each write two kinds of row. `Restore` rows say what happened on disk, merges and
//! overwritten edits included, and an undo reverses those. `Intent` rows say which of the work's own changes that stands
//! for, and cancel them in its history.
//!
//! An apply is recorded in the person's tree as work of its own, so that a revert can take it back. A second piece of
//! work, with `/bases` after its id, holds the worktree's versions that were applied last.

mod change;
mod contents;
mod disk;
mod heartbeat;
mod history;
mod ignored;
mod legacy;
mod listing;
mod merge;
mod named;
mod operations;
mod own_output;
mod patch;
mod removal;
mod restore;
mod rewind;
mod scan;
mod store;
#[cfg(test)]
mod tests;
mod tracker;
mod version;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pando_base::{Notices, Result, Secrets};
use pando_config::Config;

pub use self::change::{Author, Change, Selection, Work};
pub use self::contents::content;
pub use self::history::Scope;
pub use self::legacy::EvidencedFile;
pub use self::named::Named;
pub use self::patch::{Binaries, FileDiff, quoted};
pub use self::removal::{Removal, hashes_in};
pub use self::restore::{Fate, OnConflict, Restored};
use self::store::Store;
pub(crate) use self::store::holder_of_worktree;
pub use self::tracker::Tracker;
pub use self::version::{FileContent, Version};
use crate::Gate;

/// The journal of one tree. Its methods block.
#[derive(Clone)]
pub struct Journal {
    store: Arc<Store>,
    config: Arc<Config>,
    secrets: Secrets,
    gate: Arc<Gate>,
    notices: Notices,
}

impl Journal {
    /// For the config's project. Touches no disk.
    pub fn new(config: Arc<Config>, secrets: Secrets, gate: Arc<Gate>, notices: Notices) -> Self {
        Self { store: Arc::new(Store::new(&config.data_folder)), config, secrets, gate, notices }
    }

    /// The same for another tree, such as a worktree.
    pub fn at(&self, root: &Path) -> Self {
        if root == self.root() {
            return self.clone();
        }
        let mut config = (*self.config).clone();
        config.project_root = root.to_owned();
        let config = Arc::new(config);
        Self { gate: Arc::new(Gate::new(config.clone(), self.secrets.clone(), None)), config, ..self.clone() }
    }

    pub fn root(&self) -> &Path {
        &self.config.project_root
    }

    pub(crate) fn config(&self) -> &Config {
        &self.config
    }

    pub fn ensure_not_newer(&self) -> Result<()> {
        self.store.database.ensure_not_newer()
    }

    pub fn check(&self) -> Result<()> {
        self.store.database.check()
    }

    /// The bytes with this hash, if a copy was kept.
    pub fn copy_of(&self, hash: &str) -> Result<Option<Vec<u8>>> {
        self.store.blob(hash)
    }

    /// The same with its mode, by a version as it is displayed.
    pub fn content_of(&self, version: &str) -> Result<Option<FileContent>> {
        let Some(version) = Version::parse(version) else { return Ok(None) };
        let mode = version.is_file().then_some(version.mode);
        Ok(self.copy_of(&version.hash())?.map(|bytes| FileContent { bytes, mode }))
    }

    /// Keeps bytes for as long as a file's copy is kept, and gives their hash.
    pub fn keep(&self, bytes: &[u8]) -> Result<String> {
        self.store.renew_blob(bytes)
    }

    /// Drops the list of its files, for a tree that has been removed. Its changes stay.
    pub(crate) fn forget_tree(&self) -> Result<()> {
        self.store.forget_tree(self.root())
    }

    /// The name that the journal knows a real path by: from the root, or absolute outside it.
    fn name_of(&self, path: &Path) -> PathBuf {
        path.strip_prefix(self.root()).unwrap_or(path).to_owned()
    }

    /// A journal that cannot be stored costs the undo, and not the work.
    fn ok_or_warn<T>(&self, stored: Result<T>) -> Option<T> {
        let warn = |error| self.notices.warn_once("journal", format!("{error}; changes to files cannot be undone"));
        stored.map_err(warn).ok()
    }
}
