//! A project's files: the gate that every read for the model passes, the code index behind that gate, and the record
//! of which files changed and what they held before.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod checkpoints;
pub mod code;
mod editor;
mod gate;
mod own_output;
mod snapshot;
mod tracker;

pub use checkpoints::Checkpoints;
pub use editor::LARGEST_FILE;
pub use gate::{Gate, TextFile};
use snapshot::LARGEST_KEPT;
pub use snapshot::{CLOCK_TICK, SYMLINK, Snapshot, Version, content, differences};
pub use tracker::Tracker;
