//! The record that `pando plugin install` leaves in a plugin's folder.

use std::path::{Component, Path, PathBuf};

use pando_base::files;
use serde::{Deserialize, Serialize};

pub const RECORD: &str = ".pando-install.json";
const LARGEST_RECORD: u64 = 1 << 20;

/// Fields may be added with a default.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Installed {
    /// A git URL, or an absolute path.
    pub source: String,
    /// The branch, tag or commit that was asked for.
    pub rev: Option<String>,
    pub commit: Option<String>,
    /// The plugins among its files, by their path from the folder.
    pub plugins: Vec<PathBuf>,
    /// Of its files as they were installed, to tell whether they have been edited.
    pub hash: String,
}

impl Installed {
    pub fn of(folder: &Path) -> Option<Self> {
        let text = files::read_text(&folder.join(RECORD), LARGEST_RECORD).ok()?;
        let mut record: Self = serde_json::from_str(&text).ok()?;
        // A project can ship a record, which must not name files elsewhere.
        record.plugins.retain(|path| path.components().all(|part| matches!(part, Component::Normal(_))));
        Some(record)
    }
}
