//! Who gets a result, and what they already have.

use crate::{CheckRun, FileRead};

/// Who gets a result, which decides what it may refer to.
pub enum Recipient {
    /// Pando's own model.
    Model(InContext),
    /// Another agent, over MCP. Pando cannot see its context, so nothing is deduplicated.
    OtherAgent { last_read: Option<FileRead> },
    /// Someone without the `recall` tool. `recall` stands before the id in a filter's mark, as in `run pando recall`.
    Shell { recall: String },
}

impl Recipient {
    pub fn person() -> Self {
        Self::Shell { recall: "recall".to_owned() }
    }

    /// The most bytes of a result, apart from the usual limits.
    pub(crate) fn room(&self) -> usize {
        const LEAST: usize = 1000;
        if let Self::Model(InContext { room: Some(room), .. }) = self { LEAST.max(*room) } else { usize::MAX }
    }

    pub(crate) fn recall(&self) -> &str {
        if let Self::Shell { recall } = self { recall } else { "recall" }
    }
}

/// What the model's next request holds, oldest first.
#[derive(Default)]
pub struct InContext {
    pub reads: Vec<EarlierRead>,
    pub checks: Vec<CheckRun>,
    pub texts: Vec<Held>,
    /// This call has just been answered with a reference, and the model asks again.
    pub wants_whole: bool,
    /// The most bytes that the model's window has for this result.
    pub room: Option<usize>,
}

pub struct Held {
    /// In the conversation's log.
    pub position: usize,
    /// Completes "as in …".
    pub source: String,
    pub text: String,
}

/// A read that the outgoing request holds as it was given.
pub struct EarlierRead {
    /// In the conversation's log.
    pub position: usize,
    /// It was made in this step or the one before.
    pub is_recent: bool,
    pub read: FileRead,
    pub text: String,
}
