//! A number that a process hands down to all its descendants, in a resource limit.

use rustix::process::{Rlimit, getrlimit, setrlimit};

use super::system::SPARE_LIMIT;

// No real use comes near limits that are this high.
const LOWEST_HARD_MARK: u64 = 1 << 62;
const LOWEST_SOFT_MARK: u64 = 1 << 61;

/// The hard limit keeps the first mark, and the soft limit the latest. A limit that the system's owner set stays.
pub fn set_inherited_mark(mark: u32) {
    let Rlimit { current, maximum } = getrlimit(SPARE_LIMIT);
    let current = current.filter(|limit| *limit < LOWEST_SOFT_MARK).or(Some(LOWEST_SOFT_MARK + u64::from(mark)));
    let maximum = maximum.or(Some(LOWEST_HARD_MARK + u64::from(mark)));
    // Some sandboxes forbid it, and that is no reason to stop.
    let _ = setrlimit(SPARE_LIMIT, Rlimit { current, maximum });
}

pub fn has_inherited_mark(mark: u32) -> bool {
    let Rlimit { current, maximum } = getrlimit(SPARE_LIMIT);
    maximum == Some(LOWEST_HARD_MARK + u64::from(mark)) || current == Some(LOWEST_SOFT_MARK + u64::from(mark))
}
