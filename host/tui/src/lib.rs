//! The terminal front end: a view of one conversation's events, which turns keys into its commands.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod app;
mod draw;
mod input;
mod screens;
mod scrollback;
mod view;

pub use app::{Opening, run};
pub use view::View;
