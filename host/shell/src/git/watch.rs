//! Warns the person when the agent's work changes what git runs. Git runs it later, at the person's own commands and
//! outside any sandbox, and no diff shows it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pando_base::{Notices, files, text};

use super::config::Setting;
use super::snapshot::{self, Instruction, Snapshot};

/// What everyday git commands set, none of which names a program. An entry that ends in a dot covers its section.
#[rustfmt::skip]
const HARMLESS_KEYS: &[&str] = &[
    "advice.", "branch.", "color.", "extensions.", "index.", "rerere.", "user.",
    "commit.gpgsign", "fetch.prune", "gc.auto", "init.defaultbranch", "lfs.repositoryformatversion", "lfs.*.access",
    "maintenance.auto", "merge.conflictstyle", "merge.ff", "pull.ff", "pull.rebase", "push.autosetupremote",
    "push.default", "rebase.autosquash", "rebase.autostash", "tag.gpgsign",
    "core.autocrlf", "core.bare", "core.eol", "core.filemode", "core.ignorecase", "core.logallrefupdates",
    "core.precomposeunicode", "core.quotepath", "core.repositoryformatversion", "core.sparsecheckout",
    "core.sparsecheckoutcone", "core.symlinks",
    "remote.*.fetch", "remote.*.partialclonefilter", "remote.*.promisor", "remote.*.tagopt", "remote.*.url",
    "submodule.active", "submodule.*.active", "submodule.*.branch", "submodule.*.url",
];

pub struct GitWatch {
    pub project_root: PathBuf,
    pub home: Option<PathBuf>,
    /// The person's own config files, which need not exist.
    pub user_configs: Vec<PathBuf>,
    pub notices: Notices,
}

/// The changes from the start of one command or edit on. So what the person changes between two is not reported.
pub struct GitChanges {
    watch: Arc<GitWatch>,
    before: Snapshot,
}

impl GitWatch {
    pub fn begin(self: &Arc<Self>) -> GitChanges {
        GitChanges { watch: self.clone(), before: self.snapshot() }
    }

    fn snapshot(&self) -> Snapshot {
        snapshot::take(&self.project_root, self.home.as_deref(), &self.user_configs)
    }
}

impl GitChanges {
    /// Gives one warning for each file that has changed since the last report.
    pub fn report(&mut self) {
        let now = self.watch.snapshot();
        let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (file, instruction) in now.difference(&self.before) {
            if !matches!(instruction, Instruction::Setting(setting) if self.is_harmless(file, setting)) {
                by_file.entry(file).or_default().push(instruction);
            }
        }
        for (file, instructions) in by_file {
            let name = files::shown(file, &self.watch.project_root);
            let warning = format!("{name} was written during the agent's work: {}", meaning(&instructions));
            // A job and a command may both see one change.
            self.watch.notices.warn_once(&format!("{name} {instructions:?}"), text::inert(&warning));
        }
        self.before = now;
    }

    fn is_harmless(&self, file: &Path, setting: &Setting) -> bool {
        let Setting { key, subsection, value } = setting;
        if key == "core.worktree" {
            // Git sets it for each submodule.
            return file
                .ancestors()
                .any(|folder| folder.ends_with("modules") && folder.with_file_name("HEAD").exists());
        }
        let was_set = |(old_file, old): &(PathBuf, Instruction)| {
            old_file == file
                && matches!(old, Instruction::Setting(old) if old.key == *key && old.subsection == *subsection)
        };
        let redirects_a_remote = key == "remote.*.url" && self.before.iter().any(was_set);
        // An address such as `ext::COMMAND` runs a program.
        let names_a_helper = value.split_once("::").is_some_and(|(helper, _)| !helper.contains([' ', '[']));
        let covers = |listed: &&str| key == listed || listed.ends_with('.') && key.starts_with(listed);
        HARMLESS_KEYS.iter().any(covers) && !redirects_a_remote && !names_a_helper
    }
}

/// What one file's new instructions mean for the person. Values are left out, as they may hold a password.
fn meaning(instructions: &[&Instruction]) -> String {
    let mut keys = BTreeSet::new();
    for instruction in instructions {
        let meaning = match instruction {
            Instruction::Setting(setting) => {
                keys.insert(setting.key.as_str());
                continue;
            }
            Instruction::Hook { .. } => "it is a git hook, which your own git commands will run, outside any sandbox",
            Instruction::Attributes { .. } => "it chooses the programs that git runs on your files",
            Instruction::UnreadableConfig { .. } => "it is git config that Pando cannot read, and may name a program",
            Instruction::Redirect(_) => "it makes git take its hooks and config from another folder",
        };
        return format!("{meaning}. Check it before you use git");
    }
    let keys = text::brief(&Vec::from_iter(keys).join(", "), 300);
    format!(
        "this git config now sets {keys}, which may make git run a program or use another server. Check it before you use git"
    )
}
