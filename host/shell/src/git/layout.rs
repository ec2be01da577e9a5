//! Finds the folders in which git keeps a checkout's repository. Every path that it gives is a real one.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use pando_base::files;

use super::config;

const LONGEST_LINK: u64 = 8 << 10;

/// The repository of a linked worktree or a submodule, which lies outside that checkout.
pub(crate) struct LinkedRepository {
    /// The checkout's own. It holds the link back to the checkout.
    pub git_folder: PathBuf,
    /// Where the objects, refs, hooks and config are.
    pub common_folder: PathBuf,
}

/// Anyone can write a `.git` file, so it counts only if the repository that it names links back to `checkout`.
pub(crate) fn linked_repository(checkout: &Path) -> Option<LinkedRepository> {
    let checkout = files::real_path(checkout);
    let git_folder = git_folder(&checkout);
    let common_folder = common_folder(&git_folder);
    let links_back = if common_folder == git_folder {
        submodule_checkout(&git_folder)? == checkout
    } else {
        git_folder.parent()? == common_folder.join("worktrees")
            && read_link_file(&git_folder, "gitdir", "")? == checkout.join(".git")
    };
    let is_repository = ["HEAD", "objects", "refs"].iter().all(|name| common_folder.join(name).exists());
    (links_back && is_repository).then_some(LinkedRepository { git_folder, common_folder })
}

/// `.git`, or where it leads if it is a file or a symlink. It need not exist.
pub(super) fn git_folder(checkout: &Path) -> PathBuf {
    read_link_file(checkout, ".git", "gitdir: ").unwrap_or_else(|| files::real_path(&checkout.join(".git")))
}

pub(super) fn common_folder(git_folder: &Path) -> PathBuf {
    read_link_file(git_folder, "commondir", "").unwrap_or_else(|| git_folder.to_owned())
}

pub(super) fn submodule_checkout(git_folder: &Path) -> Option<PathBuf> {
    let settings = config::read(&git_folder.join("config")).ok()?;
    let checkout = settings.iter().rfind(|setting| setting.key == "core.worktree")?;
    Some(files::real_path(&git_folder.join(&checkout.value)))
}

/// The path that a file holds after `prefix`. A relative one starts from the file's folder.
fn read_link_file(folder: &Path, name: &str, prefix: &str) -> Option<PathBuf> {
    let content = files::read(&folder.join(name), LONGEST_LINK).ok()?;
    let target = content.strip_prefix(prefix.as_bytes())?.trim_ascii_end();
    Some(files::real_path(&folder.join(OsStr::from_bytes(target))))
}
