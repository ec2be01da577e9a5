//! The terminal front end: a view of one conversation's events, which turns keys into its commands.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod app;
mod draw;
mod input;
mod launcher;
mod screens;
mod transcript;
mod view;

pub use app::run;
pub use launcher::{Launcher, Provider};
pub use view::View;
