//! What a result is about. It is stored with the result, so fields may only be added, with a default.

use serde::{Deserialize, Serialize};

/// The mode that gives a file as it is.
pub(crate) const FULL: &str = "full";
/// The most lines that one full read gives.
pub(crate) const MOST_LINES: usize = 2000;

/// What a result is about, which is how later ones come to supersede it or refer to it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Subject {
    #[default]
    Other,
    Command {
        line: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        check: Option<Box<CheckRun>>,
    },
    Read(FileRead),
    /// Several files, or parts of one, in one text.
    Reads {
        reads: Vec<FileRead>,
    },
    /// `file_hash` is unset if the file held changes that the model has not seen.
    Edit {
        path: String,
        file_hash: Option<String>,
        /// The model knows all of the file's new text, and not only the part that it changed.
        #[serde(default)]
        is_known: bool,
    },
}

impl Subject {
    pub fn reads(&self) -> &[FileRead] {
        match self {
            Self::Read(read) => std::slice::from_ref(read),
            Self::Reads { reads } => reads,
            _ => &[],
        }
    }
}

/// A run of a check whose failures all have names.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckRun {
    /// The same for two runs that check the same things.
    pub key: String,
    pub failures: Vec<String>,
    /// How many tests ran.
    pub count: Option<u32>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileRead {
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

impl FileRead {
    pub(crate) fn same_section(&self, other: &Self) -> bool {
        (&self.path, self.range, &self.mode) == (&other.path, other.range, &other.mode)
    }

    /// It gave all of the text at once: no outline, and no page of a long file.
    pub fn gave_whole_text(&self) -> bool {
        self.range.is_none() && self.mode == FULL && self.bytes == self.file_bytes
    }

    pub fn is_whole_file(&self) -> bool {
        let reaches_the_end = |(start, end)| start == 0 && (self.bytes >= self.file_bytes || end >= MOST_LINES);
        self.range.is_none_or(reaches_the_end) && self.mode == FULL
    }
}
