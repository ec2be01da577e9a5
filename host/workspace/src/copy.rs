//! Copies a file from one tree to another.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Keeps its mode and its time, which build tools go by. Where the file system can, the two share their blocks.
pub(crate) fn file(from: &Path, to: &Path) -> io::Result<()> {
    let modified = from.metadata()?.modified()?;
    fs::copy(from, to)?;
    File::open(to)?.set_modified(modified)
}
