use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use landlock::{ABI, AccessFs, RulesetAttr, RulesetCreatedAttr, RulesetStatus};
use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::process::Pid;

/// The live processes of a session. Unlike its process group, it also holds those that `timeout`
/// or job control moved to a group of their own.
pub(crate) fn members(session: Pid) -> Vec<Pid> {
    let session = session.as_raw_nonzero().to_string();
    let is_member = |pid: &i32| {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> = stat.rsplit(')').next().unwrap_or_default().split_whitespace().take(4).collect();
        matches!(fields[..], [state, _, _, owner] if state != "Z" && owner == session)
    };
    let pids = std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(is_member).filter_map(Pid::from_raw).collect()
}

/// Lets this thread, and all that it starts, write only below these paths.
pub(crate) fn confine(writable: &[PathBuf]) -> Result<(), String> {
    // Before version 3, a confined process could still truncate any file.
    let writes = AccessFs::from_write(ABI::V3);
    let ruleset = landlock::Ruleset::default().handle_access(writes).and_then(|ruleset| ruleset.create());
    let status =
        ruleset.and_then(|ruleset| ruleset.add_rules(landlock::path_beneath_rules(writable, writes))?.restrict_self());
    match status.map_err(|cause| cause.to_string())?.ruleset {
        RulesetStatus::FullyEnforced => Ok(()),
        _ => Err("the kernel does not enforce it in full".to_owned()),
    }
}

/// A file in `folder` that goes with the process unless it is named. Some file systems have none.
pub(crate) fn nameless_file(folder: &Path, mode: u32) -> io::Result<File> {
    Ok(rustix::fs::open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from_raw_mode(mode))?.into())
}

pub(crate) fn name_file(file: &File, path: &Path) -> io::Result<()> {
    Ok(rustix::fs::linkat(CWD, format!("/proc/self/fd/{}", file.as_raw_fd()), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}
