//! Lists all that decides which programs git runs in a project. It reads a few small files, and no tracked folder but
//! one that `core.hooksPath` names.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use pando_base::{files, hash};

use super::config::{self, Setting};
use super::layout;

/// A larger file is known by its size and its time of change.
const LARGEST_HASHED: u64 = 256 << 10;
/// Git's own limit.
const DEEPEST_INCLUDE: usize = 10;

/// One thing that a file tells git.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Instruction {
    Hook {
        fingerprint: String,
    },
    Attributes {
        fingerprint: String,
    },
    Setting(Setting),
    UnreadableConfig {
        fingerprint: String,
    },
    /// Take the hooks and config from this folder.
    Redirect(PathBuf),
}

/// Each instruction with the file that holds it.
pub(super) type Snapshot = BTreeSet<(PathBuf, Instruction)>;

pub(super) fn take(project_root: &Path, home: Option<&Path>, user_configs: &[PathBuf]) -> Snapshot {
    let mut scan = Scan { home, found: Snapshot::new(), visited: BTreeSet::new() };
    for config in user_configs {
        scan.config(config, project_root, 0);
    }
    let git_folder = layout::git_folder(project_root);
    scan.redirect(project_root.join(".git"), git_folder.clone(), &project_root.join(".git"));
    scan.git_folder(&git_folder, project_root);
    scan.found
}

struct Scan<'a> {
    home: Option<&'a Path>,
    found: Snapshot,
    /// Folders and configs can lead to each other in a circle.
    visited: BTreeSet<PathBuf>,
}

impl Scan<'_> {
    fn git_folder(&mut self, folder: &Path, checkout: &Path) {
        if !self.visited.insert(folder.to_owned()) {
            return;
        }
        self.config(&folder.join("config.worktree"), checkout, 0);
        for name in subfolders(&folder.join("modules")) {
            self.submodules(&name);
        }
        let common_folder = layout::common_folder(folder);
        if common_folder != folder {
            // That of a linked worktree is two levels up.
            self.redirect(folder.join("commondir"), common_folder.clone(), folder.ancestors().nth(2).unwrap_or(folder));
            return self.git_folder(&common_folder, checkout);
        }
        self.config(&folder.join("config"), checkout, 0);
        self.hooks(&folder.join("hooks"), |name| !name.ends_with(".sample"));
        let attributes = folder.join("info/attributes");
        if let Some(fingerprint) = fingerprint(&attributes) {
            self.found.insert((attributes, Instruction::Attributes { fingerprint }));
        }
        for worktree in subfolders(&folder.join("worktrees")) {
            self.git_folder(&worktree, checkout);
        }
    }

    /// A submodule's name may have slashes, so `folder` is either its git folder or above that.
    fn submodules(&mut self, folder: &Path) {
        if !folder.join("HEAD").exists() {
            return subfolders(folder).for_each(|inner| self.submodules(&inner));
        }
        let checkout = layout::submodule_checkout(folder);
        if let Some(checkout) = checkout.as_ref().filter(|checkout| checkout.join(".git").exists()) {
            self.redirect(checkout.join(".git"), layout::git_folder(checkout), folder);
        }
        self.git_folder(folder, checkout.as_deref().unwrap_or(folder));
    }

    fn redirect(&mut self, file: PathBuf, target: PathBuf, usual: &Path) {
        if target != usual {
            self.found.insert((file, Instruction::Redirect(target)));
        }
    }

    fn config(&mut self, file: &Path, checkout: &Path, depth: usize) {
        if depth > DEEPEST_INCLUDE || !self.visited.insert(file.to_owned()) {
            return;
        }
        let Ok(settings) = config::read(file) else {
            let unreadable = fingerprint(file).map(|fingerprint| Instruction::UnreadableConfig { fingerprint });
            return self.found.extend(unreadable.map(|instruction| (file.to_owned(), instruction)));
        };
        for setting in settings {
            let path_from = |base: &Path| files::real_path(&files::expand(&setting.value, base, self.home));
            match setting.key.as_str() {
                "include.path" | "includeif.*.path" => {
                    self.config(&path_from(file.parent().unwrap_or(file)), checkout, depth + 1);
                }
                // The folder may hold other things too.
                "core.hookspath" => self.hooks(&path_from(checkout), is_named_like_a_hook),
                _ => {}
            }
            self.found.insert((file.to_owned(), Instruction::Setting(setting)));
        }
    }

    fn hooks(&mut self, folder: &Path, is_hook: fn(&str) -> bool) {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        for hook in entries.filter(|entry| is_hook(&entry.file_name().to_string_lossy())) {
            if let Some(fingerprint) = fingerprint(&hook.path()) {
                self.found.insert((hook.path(), Instruction::Hook { fingerprint }));
            }
        }
    }
}

fn is_named_like_a_hook(name: &str) -> bool {
    name == "update" || name.contains('-') && !name.contains('.')
}

/// Symlinks are left out.
fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
}

/// Changes with a file's content, and with whether it can be run. `None` if there is no such file.
fn fingerprint(file: &Path) -> Option<String> {
    let Ok(stat) = file.metadata() else {
        return file.read_link().ok().map(|missing| missing.display().to_string());
    };
    let content = match files::read(file, LARGEST_HASHED) {
        Ok(bytes) => hash(&bytes),
        Err(_) => format!("{} {}.{}", stat.len(), stat.ctime(), stat.ctime_nsec()),
    };
    (!stat.is_dir()).then(|| format!("{content} {:o}", stat.mode() & 0o111))
}
