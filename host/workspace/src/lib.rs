//! A project's files: the gate that every read for the model passes, the code index behind that gate, the journal of
//! who changed what, and copies of the project for goals to work in.

#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod code;
mod copy;
mod editor;
mod gate;
mod git;
pub mod journal;
pub mod overview;
pub mod worktree;

pub use editor::LARGEST_FILE;
pub use gate::{Gate, TextFile};
