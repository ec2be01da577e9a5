//! Runs git for Pando's own ends, without any program that a repository's config names.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pando_base::{Error, Result, files, text};

const NO_PROGRAMS: [&str; 3] = ["core.fsmonitor=false", "core.hooksPath=/dev/null", "protocol.allow=never"];
/// They would point git at another repository, as when Pando runs in a hook.
const REDIRECTING_VARIABLES: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

/// Gives what it printed.
pub(crate) fn run(folder: &Path, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
    let mut git = Command::new("git");
    git.args(NO_PROGRAMS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
    REDIRECTING_VARIABLES.iter().for_each(|name| _ = git.env_remove(name));
    let ran = git.current_dir(folder).stdin(Stdio::null()).output();
    let ran = ran.map_err(|cause| Error::from(cause).context("cannot run git"))?;
    match ran.status.success() {
        true => Ok(ran.stdout),
        false => Err(Error::system(format!("git failed: {}", text::brief(&text::of_output(&ran.stderr), 300)))),
    }
}

/// Where git keeps the index of the checkout at `root`. In a linked worktree, `.git` is a file that names it.
pub(crate) fn own_folder(root: &Path) -> PathBuf {
    let dot_git = root.join(".git");
    let link = files::read_text(&dot_git, 4096).unwrap_or_default();
    link.strip_prefix("gitdir: ").map_or(dot_git, |folder| root.join(folder.trim_end()))
}

/// What all the worktrees of a repository share.
pub(crate) fn common_folder(root: &Path) -> PathBuf {
    let own = own_folder(root);
    own.join(files::read_text(&own.join("commondir"), 4096).unwrap_or_default().trim_end())
}
