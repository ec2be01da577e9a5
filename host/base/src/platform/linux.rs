use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use landlock::{ABI, AccessFs, RulesetAttr, RulesetCreatedAttr, RulesetStatus};
use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::process::Pid;

/// The live processes of a session. Unlike its process group, it also holds those that `timeout`
/// or job control moved to a group of their own.
pub fn members(session: Pid) -> Vec<Pid> {
    let session = session.as_raw_nonzero().to_string();
    let is_member = |pid: &i32| {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> = stat.rsplit(')').next().unwrap_or_default().split_whitespace().take(4).collect();
        matches!(fields[..], [state, _, _, owner] if state != "Z" && owner == session)
    };
    let listed: Vec<_> = processes().collect();
    let mut members: Vec<_> = listed.iter().copied().filter(is_member).collect();
    // The last member may have started another and ended while the first list was being read.
    members.extend(processes().filter(|pid| listed.binary_search(pid).is_err()).filter(is_member));
    members.into_iter().filter_map(Pid::from_raw).collect()
}

/// What is open for writing in the processes whose standard input is this pipe.
pub fn written_by_readers(pipe: &Metadata) -> Vec<Metadata> {
    // By the link's text, as a look at another process's file could hang on a dead mount.
    let name = PathBuf::from(format!("pipe:[{}]", pipe.ino()));
    let readers = processes().filter(|pid| std::fs::read_link(format!("/proc/{pid}/fd/0")).is_ok_and(|to| to == name));
    let links = readers.flat_map(|pid| std::fs::read_dir(format!("/proc/{pid}/fd"))).flatten().flatten();
    let written = links.filter(|link| link.metadata().is_ok_and(|link| link.mode() & 0o200 != 0));
    written.filter_map(|link| link.path().metadata().ok()).collect()
}

/// In the order of their ids.
fn processes() -> impl Iterator<Item = i32> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// Lets this thread, and all that it starts, write only below these paths.
pub fn confine(writable: &[PathBuf]) -> Result<(), String> {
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
pub fn nameless_file(folder: &Path, mode: u32) -> io::Result<File> {
    Ok(rustix::fs::open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from_raw_mode(mode))?.into())
}

pub fn name_file(file: &File, path: &Path) -> io::Result<()> {
    Ok(rustix::fs::linkat(CWD, format!("/proc/self/fd/{}", file.as_raw_fd()), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}
