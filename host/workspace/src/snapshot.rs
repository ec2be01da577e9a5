//! A project's files at one moment, and what differs between two moments.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::time::Duration;

/// Larger files are known by their size and time, and no checkpoint holds their content.
pub(crate) const LARGEST_KEPT: u64 = 8 << 20;
/// How far file times may lag behind the clock.
pub const CLOCK_TICK: Duration = Duration::from_millis(20);
pub const SYMLINK: u32 = 0o120_000;

/// Files by their path in the project.
pub type Snapshot = BTreeMap<String, Version>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Version {
    pub hash: String,
    /// Permission bits, or `SYMLINK`.
    pub mode: u32,
}

/// Each path that differs, with its version before and after.
pub fn differences<'a>(
    before: &'a Snapshot,
    after: &'a Snapshot,
) -> Vec<(&'a str, Option<&'a Version>, Option<&'a Version>)> {
    let gone = before.keys().filter(|path| !after.contains_key(*path));
    let all = after.keys().chain(gone).map(|path| (path.as_str(), before.get(path), after.get(path)));
    let mut found: Vec<_> = all.filter(|(_, before, after)| before != after).collect();
    found.sort_by_key(|(path, ..)| *path);
    found
}

/// A file's bytes, or a symlink's target.
pub fn content(path: &Path) -> std::io::Result<Vec<u8>> {
    match path.read_link() {
        Ok(target) => Ok(target.into_os_string().into_vec()),
        Err(_) => pando_base::files::read(path, LARGEST_KEPT),
    }
}
