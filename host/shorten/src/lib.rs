//! The one path of every result to the model. A tool gives a [`RawResult`], and [`Pipeline`] makes of it what is sent.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod cap;
pub mod filter;
mod listing;
mod pipeline;
mod raw;
pub mod read;
mod recall;
mod recipient;
mod repeats;
mod reruns;
mod shortened;
mod subject;

pub use cap::{CAP, cap};
pub use pipeline::Pipeline;
pub use raw::{CommandOutput, End, Listing, Raw, RawResult, Row};
pub use recall::{RecallStore, recall_ids_in};
pub use recipient::{EarlierRead, Held, InContext, Recipient};
pub use repeats::{between_references, source_of_command};
pub use shortened::Shortened;
pub use subject::{CheckRun, FileRead, Subject};
