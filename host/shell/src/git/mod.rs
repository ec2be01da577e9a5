//! What git keeps on disk. It is read without running git, which would run the programs that a config names.

mod config;
mod index;
mod layout;
mod programs;
mod snapshot;
mod watch;

pub(crate) use self::layout::linked_repository;
pub use self::programs::git_finds_no_program;
pub use self::watch::{GitChanges, GitWatch};
