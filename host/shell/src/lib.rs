//! Command lines: what they mean, and running them.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod capture;
mod jobs;
mod line;
mod peel;
mod process;
mod reader;
mod sandbox;
mod script;
mod spawn;

pub use capture::{Capture, LONGEST_WHOLE};
pub use jobs::{Ended, Job, Jobs};
pub use line::Flow;
pub use line::{CommandLine, Role, SimpleCommand};
pub use peel::{KNOWN, after_words};
pub use process::Process;
pub use sandbox::Sandbox;
pub use script::{Body, Operator, Part, Script, ShellParser};
pub use spawn::Shell;
