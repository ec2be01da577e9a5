//! What every other crate needs: errors, text, files, hashes, secrets and token counts.

#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod document;
pub mod duration;
pub mod encoding;
mod error;
pub mod files;
pub mod markdown;
mod notices;
pub mod platform;
pub mod regexes;
mod secrets;
pub mod text;
pub mod tokens;

pub use error::{Error, ErrorKind, Result, root_cause};
pub use notices::Notices;
pub use secrets::{REDACTED, Secrets};

/// Identifies content, as 32 hex digits. Stored records hold these, so the function must not change.
pub fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}
