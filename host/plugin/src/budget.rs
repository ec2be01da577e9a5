//! What loading may cost for all of a project's plugins together. They load without trust, and a limit for each file
//! would bound nothing, as a project can have any number of files.

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use pando_base::{Error, Result};

use crate::regexes::CACHE_LIMIT;

pub(crate) const LOAD_TIME: Duration = Duration::from_secs(5);
/// The first load of a component compiles it, which takes many seconds for one in Python.
const COMPONENT_TIME: Duration = Duration::from_mins(2);
/// Patterns that are tried on every command must fit in the cache with room to spare, or each would be compiled anew.
pub(crate) const LOADED_BYTES: usize = CACHE_LIMIT / 2;
const STACK_BYTES: usize = 8 << 20;

/// An amount that is left, or that one file took.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Budget {
    /// For scripts, and for components that fail.
    time: Duration,
    component_time: Duration,
    bytes: usize,
}

impl Budget {
    pub(crate) const WHOLE: Self = Self { time: LOAD_TIME, component_time: COMPONENT_TIME, bytes: LOADED_BYTES };

    /// The cost of loading `file`. `bytes` is what its plugins keep, and `None` if it failed.
    pub(crate) fn cost(file: &Path, took: Duration, bytes: Option<usize>) -> Self {
        match bytes {
            Some(bytes) if is_component(file) => Self { component_time: took, bytes, ..Self::default() },
            _ => Self { time: took, bytes: bytes.unwrap_or(0), ..Self::default() },
        }
    }

    pub(crate) fn spend(&mut self, cost: Self) {
        self.time = self.time.saturating_sub(cost.time);
        self.component_time = self.component_time.saturating_sub(cost.component_time);
        self.bytes = self.bytes.saturating_sub(cost.bytes);
    }

    pub(crate) fn has_more_than(&self, other: Self) -> bool {
        self.time > other.time || self.component_time > other.component_time || self.bytes > other.bytes
    }

    pub(crate) fn time_for(&self, file: &Path) -> Duration {
        if is_component(file) && !self.time.is_zero() { self.component_time } else { self.time }
    }

    pub(crate) fn has_room_for(&self, bytes: usize) -> bool {
        bytes <= self.bytes
    }
}

pub(crate) fn is_component(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wasm"))
}

pub(crate) const OUT_OF_TIME: &str = "the project's plugins take too long to load; remove or fix the slow ones";

pub(crate) fn out_of_memory() -> String {
    format!(
        "the plugins and the patterns that select them take more than {} MiB; use fewer, or ASCII classes such as \
         [a-z] in place of \\w",
        LOADED_BYTES >> 20
    )
}

/// Runs `work` on a thread of its own, as a compiler cannot be interrupted. `None` if it is abandoned after `limit`.
pub(crate) fn within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Option<Result<T>> {
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::Builder::new().name("plugin load".into()).stack_size(STACK_BYTES);
    // The receiver is gone if the work was abandoned.
    if let Err(cause) = thread.spawn(move || drop(sender.send(work()))) {
        return Some(Err(Error::system(format!("cannot start a thread to load a plugin: {cause}"))));
    }
    receiver.recv_timeout(limit).ok()
}
