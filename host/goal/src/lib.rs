//! Goals: work that goes on until the evidence says that it is done, or a limit is reached. The runner drives a
//! conversation from outside, and watches it as an observer.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod checks;
mod evidence;
mod iteration;
pub mod judge;
mod place;
mod prompts;
mod recorder;
mod review;
mod runner;
mod steering;
mod stored;
mod watcher;

pub use iteration::Iteration;
pub use review::{Report, Review};
pub use runner::{GoalRunner, Placed};
pub use steering::Mailbox;
pub use stored::GoalStore;
