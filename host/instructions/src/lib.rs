//! What people write for an agent in Markdown: instructions, skills and commands, in Pando's places and in other
//! agents'. It finds them and reads them through the gate, and runs nothing.
//!
//! Nothing is kept between calls, so an edited file counts at its next use. Every call blocks.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod context;
mod expand;
mod front_matter;
mod library;
mod loader;
mod locations;
mod markdown;
mod placeholders;
mod rules;
mod skills;
mod survey;

pub use library::{Finding, FindingKind, Library, Usage};
pub use locations::is_in_users_skill;
pub use skills::Skill;
