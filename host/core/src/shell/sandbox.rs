//! Confines writes with Landlock. It binds a thread and all that the thread starts, so confined
//! work runs on a thread of its own.

use std::path::{Path, PathBuf};

use crate::config::Config;
use crate::{Error, Result, files, platform};

/// Programs expect to write here, and nothing of the person's is kept in them.
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/pts", "/dev/shm"];

#[derive(Debug, Clone, Default)]
pub struct Sandbox {
    /// `None` when the sandbox is off.
    writable: Option<Vec<PathBuf>>,
}

impl Sandbox {
    /// Fails if the config asks for a sandbox that this system cannot enforce.
    pub fn new(config: &Config) -> Result<Self> {
        if !config.sandbox.enabled {
            return Ok(Self::default());
        }
        if let Some(missing) = config.sandbox.writable_paths.iter().find(|path| !path.exists()) {
            return Err(Error::new(format!(
                "[Sandbox] WritablePaths lists {}, which does not exist; create it first",
                missing.display()
            )));
        }
        let temporary = PathBuf::from(config.places.variable("TMPDIR").unwrap_or("/tmp"));
        let usual =
            [config.project_root.clone(), temporary, "/dev/ptmx".into()].into_iter().chain(DEVICES.map(PathBuf::from));
        let sandbox = Self { writable: Some(usual.chain(config.sandbox.writable_paths.clone()).collect()) };
        sandbox.run(|| ())?;
        Ok(sandbox)
    }

    pub(crate) fn is_on(&self) -> bool {
        self.writable.is_some()
    }

    /// Whether it would let a file be written, by that file's real path.
    pub(crate) fn allows(&self, path: &Path) -> bool {
        self.writable
            .as_ref()
            .is_none_or(|folders| folders.iter().any(|folder| path.starts_with(files::real_path(folder))))
    }

    pub(crate) fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T> {
        let Some(writable) = &self.writable else { return Ok(work()) };
        let outcome = std::thread::scope(|scope| scope.spawn(|| platform::confine(writable).map(|()| work())).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(|cause| {
            Error::new(format!(
                "the sandbox is asked for but unavailable ({cause}); it needs Linux 6.2 or later with Landlock enabled"
            ))
        })
    }
}
