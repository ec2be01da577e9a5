//! The records of a conversation's log, as they are stored. Fields may be added with a default;
//! anything else needs a migration.

use pando_ledger::Saving;
use serde::{Deserialize, Serialize};

use crate::provider::{Image, Reply, ToolSpec};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Item {
    Epoch(Epoch),
    /// `by_person` is false for what the host says in the person's place.
    User {
        text: String,
        by_person: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    Reply(Reply),
    ToolResult(ToolResult),
    /// From here on, requests hold these stubs in place of the results at these positions.
    Mask {
        stubs: Vec<(usize, String)>,
    },
    /// From here on, requests hold this summary in place of all that came before `kept_from`.
    Compaction {
        summary: String,
        kept_from: usize,
    },
}

/// The fixed start of every request, stored so that a resumed conversation sends the same bytes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Epoch {
    pub model: String,
    pub system: String,
    pub tools: Vec<ToolSpec>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ToolResult {
    pub call_id: String,
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    pub failed: bool,
    pub subject: Subject,
    /// Where the original is, if `text` is not all of it.
    pub recall_id: Option<String>,
    /// This and the patch of an edit are for people, and are never sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saving: Option<Box<Saving>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

/// What a result is about, which is how later ones come to supersede it or refer to it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Subject {
    #[default]
    Other,
    Command {
        line: String,
    },
    Read(Read),
    /// `file_hash` is unset if the file held changes that the model has not seen.
    Edit {
        path: String,
        file_hash: Option<String>,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Read {
    /// Relative to the project's root, or absolute outside it.
    pub path: String,
    /// The lines that were asked for, 0-based and with the end left out.
    pub range: Option<(usize, usize)>,
    /// The mode that answered.
    pub mode: String,
    /// The `auto` mode chose it.
    pub auto: bool,
    pub file_hash: String,
    pub file_bytes: usize,
    /// The hash and length of what the read gave, before dedup and any hint.
    pub hash: String,
    pub bytes: usize,
    /// The position of the result that this one refers to, if dedup replaced it.
    pub base: Option<usize>,
}

impl Read {
    pub(crate) fn same_section(&self, other: &Self) -> bool {
        (&self.path, self.range, &self.mode) == (&other.path, other.range, &other.mode)
    }

    pub(crate) fn is_whole_file(&self) -> bool {
        let reaches_the_end =
            |(start, end)| start == 0 && (self.bytes >= self.file_bytes || end >= crate::read::MOST_LINES);
        self.range.is_none_or(reaches_the_end) && self.mode == crate::read::FULL
    }

    /// Notes the version that the model has seen. A part of a file does not show what changed in it.
    pub(crate) fn note_in(&self, seen: &mut std::collections::HashMap<String, String>) {
        if self.is_whole_file() || !seen.contains_key(&self.path) {
            seen.insert(self.path.clone(), self.file_hash.clone());
        }
    }
}
