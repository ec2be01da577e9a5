use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use rustix::process::Pid;

pub(super) const SPARE_LIMIT: rustix::process::Resource = rustix::process::Resource::Fsize;

/// Without `/proc`, a session's own process group stands for all its processes.
#[expect(clippy::ptr_arg, reason = "on Linux, it adds to the list")]
pub fn members(sessions: &mut Vec<Pid>) -> Vec<Pid> {
    sessions.iter().copied().filter(|session| rustix::process::test_kill_process_group(*session).is_ok()).collect()
}

pub fn written_by_readers(_pipe: &Metadata) -> Vec<Metadata> {
    Vec::new()
}

pub fn confine(_writable: &[PathBuf]) -> Result<(), String> {
    Err("this is not Linux".to_owned())
}

pub fn nameless_file(_folder: &Path, _mode: u32) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn name_file(_file: &File, _path: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
