//! The tools that the model can call, and how it finds them. A tool gives a raw result, and shortens nothing.
//!
//! Each tool is made by a function that takes just what that tool uses.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod arguments;
pub mod bash;
mod capabilities;
pub mod code;
pub mod discovery;
pub mod edit;
mod external;
mod favourites;
pub mod fetch;
mod guest;
mod images;
mod mentions;
pub mod notes;
pub mod recall;
pub mod search;
pub mod servers;
pub mod stats;
pub mod sub_agents;
mod tool;
pub mod view;
pub mod web;

pub use capabilities::Capabilities;
pub use external::{OutsideTools, Script};
pub use favourites::Favourites;
pub use guest::{GuestResult, GuestTools};
pub use images::ImageLoader;
pub use tool::Tool;
