//! Whether a repository could make a git command that only reads, such as `git status`, run a program.
//!
//! An archive can hold a `.git`, and any folder of a clone can be laid out as one. Nothing shows who wrote such a
//! repository, so all are judged by their content. Whatever is not understood counts as able to run something.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use pando_base::files;

use super::config::{self, Setting};
use super::index;
use crate::LISTS;

const LARGEST_TEXT: u64 = 4 << 20;
// These end the search where includes or submodules lead back to themselves.
const MOST_BYTES: u64 = 256 << 20;
const MOST_FILES: usize = 20_000;
const DEEPEST_NESTING: usize = 10;
const MOST_LINKS: usize = 40;
/// `git status` and `git diff` refresh the index, and then run this hook.
const INDEX_HOOK: &str = "post-index-change";

/// Whether git, started in `folder`, is sure to find no program to run in its repository or in a submodule.
pub fn git_finds_no_program(folder: &Path) -> bool {
    // An earlier command of the same line may be about to unpack it.
    if !folder.is_dir() {
        return false;
    }
    let mut inspection = Inspection { files_left: MOST_FILES, bytes_left: MOST_BYTES };
    for above in files::real_path(folder).ancestors() {
        if exists(&above.join(".git")) {
            match inspection.work_tree(above, 0) {
                None => return false,
                Some(repository) if repository.is_surely_valid() => return true,
                // Git passes over a `.git` that is not a repository.
                Some(_) => {}
            }
        }
        if exists(&above.join("HEAD")) {
            return false;
        }
    }
    true
}

struct Repository {
    work_tree: PathBuf,
    git_folder: PathBuf,
    /// The same as `git_folder`, except in a linked worktree.
    common_folder: PathBuf,
    hash_bytes: usize,
}

impl Repository {
    fn is_surely_valid(&self) -> bool {
        let head = self.git_folder.join("HEAD");
        let is_hash = |text: &[u8]| text.get(..40).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
        !head.is_symlink()
            && files::read(&head, LARGEST_TEXT).is_ok_and(|text| text.starts_with(b"ref: refs/") || is_hash(&text))
            && ["objects/.", "refs/."].iter().all(|name| self.common_folder.join(name).is_dir())
    }
}

/// Each method gives `None` if it finds a program, or cannot tell.
struct Inspection {
    files_left: usize,
    bytes_left: u64,
}

impl Inspection {
    /// Inspects the repository of a folder that has a `.git`, and its submodules.
    fn work_tree(&mut self, folder: &Path, depth: usize) -> Option<Repository> {
        let mut repository = self.locate(folder).filter(|_| depth < DEEPEST_NESTING)?;
        for file in [repository.common_folder.join("config"), repository.git_folder.join("config.worktree")] {
            self.config(&file, &mut repository, 0)?;
        }
        has_no_index_hook(&repository.common_folder.join("hooks"))?;

        // Git looks into each submodule that the index lists, with or without a `.gitmodules`.
        let index = self.read(&repository.git_folder.join("index"), MOST_BYTES)?;
        for listed in index::folders(&index, repository.hash_bytes)? {
            self.files_left = self.files_left.checked_sub(1)?;
            match listed {
                index::Folder::Submodule(path) if exists(&fixed(folder.join(&path))?.join(".git")) => {
                    self.work_tree(&folder.join(path), depth + 1)?;
                }
                index::Folder::Sparse(path) if exists(&folder.join(&path)) => return None,
                _ => {}
            }
        }
        Some(repository)
    }

    fn locate(&mut self, work_tree: &Path) -> Option<Repository> {
        let mut git_folder = fixed(work_tree.join(".git"))?;
        if !git_folder.is_dir() {
            git_folder = fixed(work_tree.join(self.line(&git_folder)?.strip_prefix("gitdir: ")?))?;
        }
        let common_folder = fixed(git_folder.join(self.line(&git_folder.join("commondir"))?))?;
        Some(Repository { work_tree: work_tree.to_owned(), git_folder, common_folder, hash_bytes: 20 })
    }

    fn config(&mut self, file: &Path, repository: &mut Repository, depth: usize) -> Option<()> {
        let bytes = self.read(file, LARGEST_TEXT).filter(|_| depth < DEEPEST_NESTING)?;
        // Git ends a name at a NUL, so `[core "fsmonitor\0"]` would set that key.
        if bytes.contains(&0) {
            return None;
        }
        let is_main_file = depth == 0 && file.ends_with("config");
        for setting in config::parse(&String::from_utf8_lossy(&bytes)) {
            match setting.key.as_str() {
                "include.path" | "includeif.*.path" => {
                    self.config(&file.parent()?.join(plain_path(&setting)?), repository, depth + 1)?;
                }
                "core.hookspath" => has_no_index_hook(&repository.work_tree.join(plain_path(&setting)?))?,
                // A submodule's config names its own folder. Another folder would have other submodules.
                "core.worktree" => {
                    let named = fixed(repository.git_folder.join(plain_path(&setting)?))?;
                    (files::real_path(&named) == files::real_path(&repository.work_tree)).then_some(())?;
                }
                "extensions.objectformat" if is_main_file => {
                    repository.hash_bytes = if setting.value == "sha256" { 32 } else { 20 };
                }
                key => LISTS.is_harmless_git_setting(key, &setting.value).then_some(())?,
            }
        }
        Some(())
    }

    /// The text of a file that holds one path.
    fn line(&mut self, file: &Path) -> Option<String> {
        let text = String::from_utf8(self.read(file, LARGEST_TEXT)?).ok().filter(|text| !text.contains('\0'))?;
        Some(text.trim_end_matches(['\r', '\n']).to_owned())
    }

    /// A missing file is empty.
    fn read(&mut self, file: &Path, limit: u64) -> Option<Vec<u8>> {
        self.files_left = self.files_left.checked_sub(1)?;
        let bytes = match files::read(&fixed(file.to_owned())?, limit.min(self.bytes_left)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
            bytes => bytes.ok()?,
        };
        self.bytes_left = self.bytes_left.checked_sub(bytes.len() as u64)?;
        Some(bytes)
    }
}

/// The value, unless git would expand it, as it does `~` and `%(prefix)`, or it is not valid text.
fn plain_path(setting: &Setting) -> Option<&str> {
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+@ ".contains(c);
    Some(setting.value.as_str()).filter(|value| value.chars().all(is_plain))
}

fn has_no_index_hook(hooks: &Path) -> Option<()> {
    (!exists(&fixed(hooks.join(INDEX_HOOK))?)).then_some(())
}

/// The path, unless it leads through `/proc`, where `self/cwd` means one folder to Pando and another to git.
fn fixed(path: PathBuf) -> Option<PathBuf> {
    let mut pending = vec![path.clone()];
    for _ in 0..MOST_LINKS {
        let Some(next) = pending.pop() else { return Some(path) };
        for part in next.ancestors() {
            if files::real_path(part).starts_with("/proc") {
                return None;
            }
            pending.extend(part.read_link().ok().and_then(|target| Some(part.parent()?.join(target))));
        }
    }
    None
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
