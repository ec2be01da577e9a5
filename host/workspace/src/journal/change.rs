//! A row of the journal.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Version;

/// What the agent's changes belong to: a goal with those that resume it, or one turn of a conversation.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    pub id: String,
    /// A goal's iteration. A turn has only step 1.
    pub step: u32,
    pub conversation: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    /// The agent, with a file tool.
    Tool,
    /// The agent, as a command of its own that can write was running.
    Command,
    SomebodyElse,
    /// It happened as Pando was killed, so it may be the killed command's.
    Unsure,
    /// A revert, an undo or an apply, as the disk saw it.
    Restore,
    /// What such a restore stands for in its work's history, without the edits that it merged or overwrote.
    Intent,
}

impl Author {
    pub(super) const ALL: [Self; 6] =
        [Self::Tool, Self::Command, Self::SomebodyElse, Self::Unsure, Self::Restore, Self::Intent];

    /// As it is stored.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Command => "command",
            Self::SomebodyElse => "other",
            Self::Unsure => "unsure",
            Self::Restore => "restore",
            Self::Intent => "intent",
        }
    }

    pub fn is_agent(self) -> bool {
        matches!(self, Self::Tool | Self::Command)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// From the root, or absolute outside it.
    pub path: PathBuf,
    /// `None` where there is nothing.
    pub before: Option<Version>,
    pub after: Option<Version>,
    pub author: Author,
}

impl Change {
    /// Whether no file or link is involved.
    pub fn is_of_folder(&self) -> bool {
        self.before.iter().chain(&self.after).all(Version::is_folder)
    }

    pub(super) fn reversed(&self) -> Self {
        Self { before: self.after, after: self.before, ..self.clone() }
    }
}

/// The files and folders that a person named, from the root. None stands for all.
#[derive(Debug, Clone, Default)]
pub struct Selection(pub Vec<PathBuf>);

impl Selection {
    pub(super) fn names(&self, path: &Path) -> bool {
        self.0.iter().any(|named| path.starts_with(named))
    }

    /// The folders above a named path go with it.
    pub(super) fn holds(&self, change: &Change) -> bool {
        let is_above = || change.is_of_folder() && self.0.iter().any(|named| named.starts_with(&change.path));
        self.0.is_empty() || self.names(&change.path) || is_above()
    }
}
