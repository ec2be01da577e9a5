//! Goals: work that goes on until the evidence says that it is done, or a limit is reached. The runner drives a
//! conversation from outside, and watches it as an observer.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod audit;
mod check_rules;
mod checks;
mod claim;
mod evidence;
mod inquiry;
mod iteration;
pub mod judge;
mod pinning;
mod place;
mod prompts;
mod recorder;
mod rerun;
mod review;
mod runner;
mod steering;
mod stored;
mod turn;
mod watcher;

pub use iteration::{Findings, Iteration};
pub use review::{Report, Review};
pub use runner::{GoalRunner, Placed};
pub use steering::Mailbox;
pub use stored::GoalStore;
