use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use rustix::process::Pid;

/// Without `/proc`, the session's own process group stands for all its processes.
pub fn members(session: Pid) -> Vec<Pid> {
    rustix::process::test_kill_process_group(session).map(|()| session).into_iter().collect()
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
