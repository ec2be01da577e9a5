//! Command lines: what they mean, and running them.

mod capture;
mod line;
mod peel;

pub use capture::Capture;
pub(crate) use line::Flow;
pub use line::{CommandLine, Role, SimpleCommand};
pub(crate) use peel::{KNOWN, after_words};
