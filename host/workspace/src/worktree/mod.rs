//! A copy of a project as it stands, for a goal to work in while the person goes on in their own.

mod copier;
mod scratch;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use pando_base::{Error, Result, files};
use pando_config::Config;
use tokio_util::sync::CancellationToken;

use self::copier::TreeCopier;
pub use self::scratch::ScratchCopy;
use crate::git;
use crate::journal::{Journal, Tracker, holder_of_worktree};

pub struct Worktree {
    pub path: PathBuf,
    /// Ignored files and folders that were too large to copy, or are a build's cache.
    pub left_out: Vec<PathBuf>,
}

/// The folder of the worktree with this id. It has the project's name, which some tools go by.
fn path_for(config: &Config, id: &str) -> PathBuf {
    let data = files::real_path(&config.data_folder);
    let outside = if data.starts_with(&config.project_root) { files::real_path(&config.places.data) } else { data };
    outside.join("worktrees").join(id).join(config.project_root.file_name().unwrap_or_default())
}

/// Copies the journal's tree. Nothing is left behind if it fails. Blocks.
pub fn create(journal: &Journal, id: &str, stop: &CancellationToken) -> Result<Worktree> {
    let (root, path) = (journal.root(), path_for(journal.config(), id));
    let tracker = Tracker::new(journal.clone());
    tracker.scan(stop);
    let entries = tracker.entries().ok_or_else(|| match stop.is_cancelled() {
        true => Error::cancelled("it was stopped before its worktree was ready"),
        false => {
            Error::limit(format!("{} is too large to copy; run the goal in a project's own folder", root.display()))
        }
    })?;
    let fill = || {
        files::create_private_folder(&path)?;
        link_to_repository(root, &path)?;
        let left_out = TreeCopier::new(journal, &path, stop).copy(entries)?;
        // What differs from this scan is what an apply brings over.
        Tracker::new(journal.at(&path)).scan(&CancellationToken::new());
        Result::<_>::Ok(left_out)
    };
    match fill() {
        Ok(left_out) => Ok(Worktree { path, left_out }),
        Err(error) => {
            let _ = remove(journal, &path);
            Err(error.context("cannot make the worktree"))
        }
    }
}

/// Gives the copy the same commit and index, and no branch. A project without git gets none.
fn link_to_repository(root: &Path, path: &Path) -> Result<()> {
    if !root.join(".git").exists() {
        return Ok(());
    }
    if git::run(root, ["rev-parse", "--verify", "HEAD"]).is_err() {
        return git::run(path, ["init", "--quiet"]).map(drop);
    }
    // A checkout would run the repository's filters, and write files that are replaced at once.
    let add = ["worktree", "add", "--quiet", "--detach", "--no-checkout"].map(OsStr::new);
    git::run(root, add.into_iter().chain([path.as_os_str()]))?;
    for file in git::own_folder(root).read_dir()?.flatten() {
        if file.file_name() == "index" || file.file_name().to_string_lossy().starts_with("sharedindex.") {
            crate::copy::file(&file.path(), &git::own_folder(path).join(file.file_name()))?;
        }
    }
    Ok(())
}

/// Deletes a worktree of the journal's tree, and git's record of it. Commits that only it has are kept on a new
/// branch, whose name it gives.
pub fn remove(journal: &Journal, path: &Path) -> Result<Option<String>> {
    let (holder, mut branch) = (holder_of_worktree(path), None);
    let holder = holder.ok_or_else(|| Error::invalid(format!("{} is not one of pando's worktrees", path.display())))?;
    // Git's folders are found from the project's side, as the agent could have changed the worktree's `.git`.
    for record in git::common_folder(journal.root()).join("worktrees").read_dir().into_iter().flatten().flatten() {
        let target = files::read_text(&record.path().join("gitdir"), 4096).unwrap_or_default();
        if files::real_path(&record.path().join(target.trim_end())) == path.join(".git") {
            branch = keep_commits(journal.root(), &record.path(), holder)?;
            fs::remove_dir_all(record.path()).map_err(|cause| Error::io("remove", &record.path(), cause))?;
        }
    }
    make_writable(holder);
    if holder.exists() {
        fs::remove_dir_all(holder).map_err(|cause| Error::io("remove", path, cause))?;
    }
    journal.at(path).forget_tree().map(|()| branch)
}

/// Some tools leave folders that cannot be written, and so not emptied.
fn make_writable(tree: &Path) {
    for folder in ignore::WalkBuilder::new(tree).standard_filters(false).build().flatten() {
        if folder.file_type().is_some_and(|kind| kind.is_dir()) {
            let _ = fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o700));
        }
    }
}

fn keep_commits(root: &Path, record: &Path, holder: &Path) -> Result<Option<String>> {
    let head = files::read_text(&record.join("HEAD"), 4096).unwrap_or_default();
    let head = head.trim_end();
    if head.is_empty() || !head.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(None);
    }
    if git::run(root, ["rev-list", "-1", head, "--not", "HEAD", "--branches", "--tags", "--remotes"])?.is_empty() {
        return Ok(None);
    }
    let branch = format!("pando/{}", holder.file_name().unwrap_or_default().display());
    git::run(root, ["branch", &branch, head]).map(|_| Some(branch))
}
