//! Which files a scan leaves out.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use pando_base::files;

use super::Journal;
use super::store::bytes;
use crate::git;

/// The later one wins.
pub(super) const RULE_FILES: [&str; 2] = [".gitignore", ".ignore"];
const LARGEST_RULE_FILE: u64 = 1 << 20;
/// Skipped even where no ignore file names them. No plugin adds to these, as what is skipped cannot be reverted.
const GENERATED_FOLDERS: [&str; 8] =
    ["__pycache__", "node_modules", ".gradle", ".mypy_cache", ".nox", ".pytest_cache", ".ruff_cache", ".tox"];
/// A folder with one of these in it is a tool's cache or a Python environment.
const GENERATED_MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// What a build makes again, by its name or its extension. Nobody is told that a revert cannot bring it back.
const BUILT: [&str; 16] = [
    "build", "dist", "out", "target", "coverage", "a", "class", "d", "egg-info", "log", "o", "pid", "pyc", "so", "swp",
    "tmp",
];

/// The ignore rules that hold in one folder, the nearest last.
#[derive(Clone)]
pub(super) struct Rules(Vec<Rc<Gitignore>>);

impl Rules {
    /// Ignore files above the root belong to some other repository, such as one of dotfiles.
    pub(super) fn above(root: &Path) -> Self {
        let files = ignore::gitignore::gitconfig_excludes_path().into_iter();
        Self(Vec::new()).and(root, files.chain([git::common_folder(root).join("info/exclude")]))
    }

    /// With those in these files, which start from `folder`.
    pub(super) fn and(&self, folder: &Path, rule_files: impl Iterator<Item = PathBuf>) -> Self {
        let mut builder = GitignoreBuilder::new(folder);
        for text in rule_files.filter_map(|file| files::read_text(&file, LARGEST_RULE_FILE).ok()) {
            // As in git, a line that is no pattern matches nothing.
            text.lines().for_each(|line| _ = builder.add_line(None, line));
        }
        let own = builder.build().ok().filter(|own| !own.is_empty());
        Self(self.0.iter().cloned().chain(own.map(Rc::new)).collect())
    }

    pub(super) fn cover(&self, path: &Path, is_folder: bool) -> bool {
        let nearest = self.0.iter().rev().map(|rules| rules.matched(path, is_folder)).find(|found| !found.is_none());
        nearest.is_some_and(|found| found.is_ignore()) || is_folder && is_generated(path)
    }
}

fn is_generated(folder: &Path) -> bool {
    GENERATED_FOLDERS.iter().any(|name| folder.ends_with(name))
        || GENERATED_MARKS.iter().any(|mark| folder.join(mark).exists())
}

pub(super) fn is_disposable(name: &OsStr) -> bool {
    let ending = name.to_string_lossy();
    GENERATED_FOLDERS.iter().any(|folder| name == *folder)
        || ending.rsplit('.').next().is_some_and(|ending| BUILT.contains(&ending))
}

pub(super) fn only_caches_in(folder: &Path) -> bool {
    let is_cache = |path: PathBuf| is_generated(&path) || !path.is_symlink() && path.is_dir() && only_caches_in(&path);
    folder.read_dir().is_ok_and(|entries| entries.flatten().all(|entry| is_cache(entry.path())))
}

impl Journal {
    /// Those of these files that an ignore rule covers now, and git does not track.
    pub fn ignored_among<'a>(&self, names: impl IntoIterator<Item = &'a PathBuf>) -> HashSet<PathBuf> {
        let (root, mut rules_in) = (self.root(), HashMap::<PathBuf, Rules>::new());
        let above = Rules::above(root);
        let is_covered = |name: &&PathBuf| {
            let (mut path, mut rules) = (root.to_owned(), above.clone());
            name.components().any(|part| {
                let own = || rules.and(&path, RULE_FILES.iter().map(|file| path.join(file)));
                rules = rules_in.entry(path.clone()).or_insert_with(own).clone();
                path.push(part);
                rules.cover(&path, path != root.join(name))
            })
        };
        let mut covered: HashSet<_> =
            names.into_iter().filter(|name| name.is_relative()).filter(is_covered).cloned().collect();
        if !covered.is_empty() {
            let mut git_files = GitFiles::default();
            git_files.refresh(root);
            covered.retain(|name| !git_files.hold(name, false));
        }
        covered
    }
}

/// The files that git tracks, which no ignore rule hides.
#[derive(Default)]
pub(super) struct GitFiles {
    index_size: u64,
    sorted: Vec<Box<[u8]>>,
}

impl GitFiles {
    /// Asks git again if files have joined or left its index, and says whether it did.
    pub(super) fn refresh(&mut self, root: &Path) -> bool {
        let size = files::regular_size(&git::own_folder(root).join("index")).unwrap_or(0);
        if size == std::mem::replace(&mut self.index_size, size) {
            return false;
        }
        // Without git, or outside a repository, the ignore rules alone decide.
        let listed = git::run(root, ["ls-files", "-z", "--recurse-submodules"]).unwrap_or_default();
        self.sorted = listed.split(|byte| *byte == 0).map(Box::from).collect();
        self.sorted.sort_unstable();
        true
    }

    /// Whether git tracks this file, or one in this folder.
    pub(super) fn hold(&self, name: &Path, is_folder: bool) -> bool {
        let start = [bytes(name), if is_folder { b"/" } else { b"" }].concat();
        let next = self.sorted.get(self.sorted.partition_point(|file| **file < *start));
        next.is_some_and(|file| if is_folder { file.starts_with(&start) } else { **file == *start })
    }
}
