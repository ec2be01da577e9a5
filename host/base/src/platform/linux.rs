use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use landlock::{ABI, AccessFs, RulesetAttr, RulesetCreatedAttr, RulesetStatus};
use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::process::Pid;

/// Linux has not enforced this limit since 2.4.
pub(super) const SPARE_LIMIT: rustix::process::Resource = rustix::process::Resource::Locks;

/// What `/proc` says of a process that has not ended.
struct LiveProcess {
    id: Pid,
    parent: Option<Pid>,
    session: Pid,
}

impl LiveProcess {
    fn read(id: i32) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> = stat.rsplit(')').next()?.split_whitespace().take(4).collect();
        let pid = |field: &str| Pid::from_raw(field.parse().ok().filter(|id| *id > 0)?);
        match fields[..] {
            [state, parent, _group, session] if state != "Z" => {
                Some(Self { id: Pid::from_raw(id)?, parent: pid(parent), session: pid(session)? })
            }
            _ => None,
        }
    }
}

/// The live processes of these sessions. Unlike a process group, a session also holds those that `timeout` or job
/// control moved to a group of their own. A session that a member's child has started is added to `sessions`, as
/// nothing leads to it once that member has ended.
pub fn members(sessions: &mut Vec<Pid>) -> Vec<Pid> {
    let listed: Vec<_> = processes().collect();
    let mut others: Vec<_> = listed.iter().copied().filter_map(LiveProcess::read).collect();
    // The last member may have started another and ended while the first list was being read.
    others.extend(processes().filter(|pid| listed.binary_search(pid).is_err()).filter_map(LiveProcess::read));
    let mut members = Vec::new();
    loop {
        members.extend(others.extract_if(.., |other| sessions.contains(&other.session)).map(|member| member.id));
        match others.iter().find(|other| other.parent.is_some_and(|parent| members.contains(&parent))) {
            Some(child) => sessions.push(child.session),
            None => return members,
        }
    }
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
