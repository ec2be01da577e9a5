//! Gets the files of a plugin from a folder, a file or a git repository. It runs nothing that the source brings.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use pando_base::{Error, files, text};

use super::{Kit, cases};

const MOST_FILES: usize = 5000;
const MOST_BYTES: u64 = 256 << 20;
/// What a toolchain leaves beside a plugin's source.
const BUILD_FOLDERS: [&str; 3] = ["target", "node_modules", "__pycache__"];

pub(super) fn is_git_url(source: &str) -> bool {
    source.contains("://") || source.split_once(':').is_some_and(|(host, _)| host.contains('@') && !host.contains('/'))
}

/// Fills the empty folder `to`. Gives the commit, for a git URL.
pub(super) fn fetch(kit: &Kit, source: &str, rev: Option<&str>, to: &Path) -> Result<Option<String>> {
    if is_git_url(source) {
        let clone = tempfile::tempdir().context("cannot make a temporary folder")?;
        let commit = check_out(source, rev, clone.path())?;
        return copy(clone.path(), &list(clone.path())?.files, to).map(|()| Some(commit));
    }
    ensure!(rev.is_none(), "--rev is for a git URL; for a repository on this machine, write file://{source}");
    let path = Path::new(source);
    if path.is_dir() {
        return copy(path, &list(path)?.files, to).map(|()| None);
    }
    ensure!(path.is_file(), "there is no file or folder {source}, and it is no git URL such as https://HOST/NAME.git");
    let folder = path.with_file_name("");
    let all = [path.to_owned(), cases::tests_file(path)].into_iter().chain(kit.plugins.imports_of(path));
    let names: Vec<_> = all
        .filter(|file| file.is_file())
        .filter_map(|file| Some(file.strip_prefix(&folder).ok()?.to_owned()))
        .collect();
    copy(&folder, &names, to).map(|()| None)
}

fn check_out(url: &str, rev: Option<&str>, folder: &Path) -> Result<String> {
    let git = |arguments: &[&str]| {
        let mut command = Command::new("git");
        // A URL must not name a program to run, and no hook or download follows the checkout.
        command.args(["-c", "protocol.ext.allow=never", "-c", "core.hooksPath=/dev/null"]).args(arguments);
        command.current_dir(folder).env("GIT_LFS_SKIP_SMUDGE", "1").stdin(Stdio::null());
        let ran = command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE").output();
        let ran = ran.context("cannot run git; install it, or download the plugin and install its folder")?;
        ensure!(ran.status.success(), "{}", text::brief(&String::from_utf8_lossy(&ran.stderr), 500));
        Ok(String::from_utf8_lossy(&ran.stdout).trim().to_owned())
    };
    git(&["clone", "--quiet", "--no-checkout", "--origin=origin", "--template=", "--", url, "."])
        .context("cannot clone the repository")?;
    let resolve =
        |name: &str| git(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")]);
    let rev = rev.unwrap_or("HEAD");
    let Ok(commit) = resolve(&format!("origin/{rev}")).or_else(|_| resolve(rev)) else {
        bail!("the repository has no branch, tag or commit {rev:?}");
    };
    git(&["checkout", "--quiet", "--detach", &commit])?;
    Ok(commit)
}

/// Paths from a folder.
pub(super) struct Listing {
    /// In order.
    pub files: Vec<PathBuf>,
    /// Hidden files, links and build folders, which are never installed.
    pub left_out: Vec<PathBuf>,
}

pub(super) fn list(folder: &Path) -> Result<Listing> {
    let mut left_out = Vec::new();
    let (mut found, mut waiting, mut bytes) = (Vec::new(), vec![PathBuf::new()], 0);
    while let Some(below) = waiting.pop() {
        let place = folder.join(&below);
        for entry in place.read_dir().map_err(|cause| Error::io("read", &place, cause))? {
            let (name, stat) = entry
                .and_then(|it| Ok((it.file_name(), it.metadata()?)))
                .map_err(|cause| Error::io("read", &place, cause))?;
            match name.to_string_lossy() {
                plain if plain.starts_with('.') => left_out.push(below.join(&name)),
                plain if stat.is_dir() && !BUILD_FOLDERS.contains(&&*plain) => waiting.push(below.join(&name)),
                _ if stat.is_file() => {
                    found.push(below.join(&name));
                    bytes += stat.len();
                }
                _ => left_out.push(below.join(&name)),
            }
            ensure!(
                found.len() + waiting.len() <= MOST_FILES && bytes <= MOST_BYTES,
                "it has more than {MOST_FILES} files or {} MiB; install the plugin's own file or folder",
                MOST_BYTES >> 20
            );
        }
    }
    found.sort();
    Ok(Listing { files: found, left_out })
}

fn copy(from: &Path, names: &[PathBuf], to: &Path) -> Result<()> {
    for name in names {
        let (source, target) = (from.join(name), to.join(name));
        let bytes = files::read(&source, MOST_BYTES).map_err(|cause| Error::io("read", &source, cause))?;
        let written = fs::create_dir_all(target.with_file_name("")).and_then(|()| fs::write(&target, bytes));
        written.map_err(|cause| Error::io("write", &target, cause))?;
    }
    Ok(())
}
