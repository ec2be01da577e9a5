//! What passes between a front end and a conversation, and between a conversation and a model. A front end needs no
//! crate that does the work.

#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod chart;
mod events;
pub mod goal;
pub mod images;
mod launch;
pub mod model;
pub mod paste;
pub mod rewind;
mod session;
pub mod slash;
pub mod transcript;

pub use events::*;
pub use launch::{Buffers, ExportFormat, FilterTrial, Launcher, Overrides, Past, Project, Provider};
pub use session::{Controls, Options, Remote, Resume, Session};
pub use slash::{CommandHelp, SLASH_COMMANDS, SlashCommand};
