//! Goals: work that goes on until the evidence says that it is done, or a limit is reached. The runner drives a
//! conversation from outside, and watches it as an observer.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod checks;
mod evidence;
mod iteration;
pub mod judge;
mod patch;
mod prompts;
mod recorder;
pub mod review;
mod runner;
mod stored;

pub use iteration::Iteration;
pub use runner::{GoalRunner, new_goal, resumed_goal};
pub use stored::GoalStore;
