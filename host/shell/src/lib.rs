//! Command lines: what they mean, and running them.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod capture;
mod classified;
mod exchange;
mod git;
mod jobs;
mod line;
mod lists;
mod peel;
mod process;
mod reader;
mod sandbox;
mod script;
mod spawn;
mod writes;

pub use capture::{Capture, LONGEST_WHOLE};
pub use classified::ClassifiedLine;
pub use exchange::Exchanged;
pub use git::{GitChanges, GitWatch, git_finds_no_program};
pub use jobs::{EndedCommand, Job, Jobs};
pub use line::{CommandLine, Flow, LazyLine, Role, SimpleCommand};
pub use lists::{LISTS, PermissionLists, after_words};
pub use process::Process;
pub use sandbox::{CommandReport, Sandbox};
pub use script::{Body, Operator, Part, Script, ShellParser, Unparsed};
pub use spawn::Shell;
