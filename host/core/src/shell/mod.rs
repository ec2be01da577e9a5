//! Command lines: what they mean, and running them.

mod capture;
mod jobs;
mod line;
mod peel;
mod process;
mod reader;
mod sandbox;

pub use capture::Capture;
pub(crate) use jobs::{Ended, Job, Jobs};
pub(crate) use line::Flow;
pub use line::{CommandLine, Role, SimpleCommand};
pub(crate) use peel::{KNOWN, after_words};
pub use process::Process;
pub use sandbox::Sandbox;
