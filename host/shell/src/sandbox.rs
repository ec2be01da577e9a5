//! Confines writes with Landlock. It binds a thread and all that the thread starts, so confined
//! work runs on a thread of its own.

use std::path::{Path, PathBuf};

use pando_base::{Error, Result, files, platform};

/// Programs expect to write here, and nothing of the person's is kept in them.
const DEVICES: [&str; 7] = ["/dev/null", "/dev/ptmx", "/dev/zero", "/dev/full", "/dev/tty", "/dev/pts", "/dev/shm"];

#[derive(Debug, Clone, Default)]
pub struct Sandbox {
    /// `None` when the sandbox is off.
    writable: Option<Vec<PathBuf>>,
}

impl Sandbox {
    /// Allows writes only below these folders. Fails if this system cannot enforce that.
    pub fn confining_to(folders: impl IntoIterator<Item = PathBuf>) -> Result<Self> {
        let sandbox = Self { writable: Some(folders.into_iter().chain(DEVICES.map(PathBuf::from)).collect()) };
        sandbox.run(|| ())?;
        Ok(sandbox)
    }

    pub fn is_on(&self) -> bool {
        self.writable.is_some()
    }

    /// Whether it would let a file be written, by that file's real path.
    pub fn allows(&self, path: &Path) -> bool {
        self.writable
            .as_ref()
            .is_none_or(|folders| folders.iter().any(|folder| path.starts_with(files::real_path(folder))))
    }

    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T> {
        let Some(writable) = &self.writable else { return Ok(work()) };
        let outcome = std::thread::scope(|scope| scope.spawn(|| platform::confine(writable).map(|()| work())).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(|cause| {
            Error::unavailable(format!(
                "the sandbox is asked for but unavailable ({cause}); it needs Linux 6.2 or later with Landlock enabled"
            ))
        })
    }
}
