//! Who gets a result, and what they already have.

use crate::FileRead;

/// Who gets a result, which decides what it may refer to.
pub enum Recipient {
    /// Pando's own model, with the reads of the same file that its next request holds.
    Model { earlier_reads: Vec<EarlierRead> },
    /// Another agent, over MCP. Pando cannot see its context, so nothing is deduplicated.
    OtherAgent { last_read: Option<FileRead> },
    /// Someone without the `recall` tool. `recall` stands before the id in a filter's mark, as in `run pando recall`.
    Shell { recall: String },
}

impl Recipient {
    pub fn person() -> Self {
        Self::Shell { recall: "recall".to_owned() }
    }

    pub(crate) fn recall(&self) -> &str {
        if let Self::Shell { recall } = self { recall } else { "recall" }
    }
}

/// A read that the outgoing request holds as it was given. They come oldest first.
pub struct EarlierRead {
    /// In the conversation's log.
    pub position: usize,
    /// It was made in this step or the one before.
    pub is_recent: bool,
    pub read: FileRead,
    pub text: String,
}
