//! What a tool gives back: whole, with any secrets, and typed by what it is.

use pando_base::Error;
use pando_ledger::SavingSource;
use pando_shell::{EndedCommand, LazyLine, Sandbox};
use pando_workspace::TextFile;

use crate::read::{Excerpt, Wanted};

pub struct RawResult {
    pub body: Raw,
    /// Follows the body and is never cut, as an image's caption or a hint does. Dedup drops it with the body.
    pub footer: String,
    /// Comes last, whatever becomes of the rest.
    pub note: String,
}

impl From<Raw> for RawResult {
    fn from(body: Raw) -> Self {
        Self { body, footer: String::new(), note: String::new() }
    }
}

pub enum Raw {
    Command(CommandOutput),
    /// The result of an MCP or Lua tool. Filters know it as `tool NAME`.
    Outside {
        tool: String,
        text: String,
        failed: bool,
    },
    File {
        file: TextFile,
        wanted: Wanted,
    },
    Excerpts {
        file: TextFile,
        shown_as: String,
        excerpts: Vec<Excerpt>,
    },
    /// Each with its heading, if it needs one.
    Several(Vec<(String, RawResult)>),
    Listing(Listing),
    /// Text that only the size cap may shorten.
    Text(String),
    /// Text of which the model asked for only the first characters.
    Start {
        text: String,
        characters: usize,
    },
    /// Text that the model has to fetch only because Pando held it back, so the ledger counts it as a cost.
    HeldBack {
        text: String,
        source: SavingSource,
    },
    Error(Error),
}

pub struct CommandOutput {
    pub line: LazyLine,
    /// Both streams, in the order in which they were written.
    pub printed: Vec<u8>,
    /// `None` while its shell runs.
    pub exit_code: Option<i32>,
    /// How the command stands, in the host's words. It is the last line of the result.
    pub status: Option<String>,
    /// The model asked for one end of the output.
    pub only: Option<End>,
    /// It goes on as a job, so this is not all of its output.
    pub is_partial: bool,
    /// What it ran in.
    pub sandbox: Sandbox,
}

#[derive(Debug, Clone, Copy)]
pub enum End {
    FirstLines(usize),
    LastLines(usize),
}

impl CommandOutput {
    /// For a reader who learns the exit code by other means.
    pub fn without_status(line: LazyLine, printed: Vec<u8>, exit_code: i32) -> Self {
        Self {
            line,
            printed,
            exit_code: Some(exit_code),
            status: None,
            only: None,
            is_partial: false,
            sandbox: Sandbox::default(),
        }
    }

    pub fn of_ended(ended: &EndedCommand, sandbox: &Sandbox) -> Self {
        Self {
            status: Some(format!("exit code {}", ended.exit_code)),
            sandbox: sandbox.clone(),
            ..Self::without_status(ended.line.clone(), ended.output.clone(), ended.exit_code)
        }
    }
}

/// The results of a search, of which the model gets one page.
pub struct Listing {
    pub rows: Vec<Row>,
    pub offset: Option<usize>,
    pub limit: Option<usize>,
    /// The search stopped at a limit, so there may be more.
    pub is_incomplete: bool,
}

/// One line of a listing.
#[derive(Default)]
pub struct Row {
    /// A path or a line's number.
    pub label: String,
    /// A line of a file, which is cut if it is long.
    pub quote: String,
    /// The byte of `quote` that a cut must keep.
    pub focus: usize,
}

impl From<String> for Row {
    fn from(label: String) -> Self {
        Self { label, ..Self::default() }
    }
}
