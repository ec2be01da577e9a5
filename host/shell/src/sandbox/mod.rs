//! Confines writes with Landlock. It binds a thread and all that the thread starts, so confined
//! work runs on a thread of its own.

mod blame;

use std::path::{Path, PathBuf};

use pando_base::{Error, Result, files, platform};

pub use self::blame::CommandReport;
use crate::git;

/// Programs expect to write here, and nothing of the person's is kept in them.
const DEVICES: [&str; 7] = ["/dev/null", "/dev/ptmx", "/dev/zero", "/dev/full", "/dev/tty", "/dev/pts", "/dev/shm"];

#[derive(Debug, Clone, Default)]
pub struct Sandbox {
    /// Real paths, or `None` when the sandbox is off.
    writable: Option<Vec<PathBuf>>,
}

impl Sandbox {
    /// Allows writes only in the project, its repository and below `others`. Fails if this system cannot enforce that.
    pub fn for_project(root: &Path, others: impl IntoIterator<Item = PathBuf>) -> Result<Self> {
        let listed = [root.to_owned()].into_iter().chain(others).chain(DEVICES.map(PathBuf::from));
        let mut listed: Vec<_> = listed.map(|folder| files::real_path(&folder)).collect();
        // Where the agent can write, it could have forged git's link back to the project.
        let can_be_forged = |proof: &Path| listed.iter().any(|folder| proof.starts_with(folder));
        let repository = git::linked_repository(root).filter(|linked| !can_be_forged(&linked.git_folder));
        listed.extend(repository.map(|linked| linked.common_folder));
        // A folder inside another adds nothing, and a command could swap it for a symlink to anywhere.
        listed.sort();
        listed.dedup_by(|inner, outer| inner.starts_with(outer));
        let sandbox = Self { writable: Some(listed) };
        sandbox.run(|| ())?;
        Ok(sandbox)
    }

    pub fn is_on(&self) -> bool {
        self.writable.is_some()
    }

    /// Whether it would let a file be written, by that file's real path.
    pub fn allows(&self, path: &Path) -> bool {
        self.writable.as_ref().is_none_or(|folders| folders.iter().any(|folder| path.starts_with(folder)))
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
