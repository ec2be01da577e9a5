//! Which instructions the model gets at the start, and which once it works on certain files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pando_base::files;

use crate::library::{Finding, Library, Owner, Usage, files_named, first_file};
use crate::loader::{Loader, MOST_FILES};
use crate::locations::{claude_home, codex_home, project_folders};
use crate::markdown;
use crate::rules::Rule;

/// Of these, only the first that a folder has is loaded. The first of all is Codex's.
const MAIN_FILES: [&str; 4] = ["AGENTS.override.md", "AGENTS.md", "PANDO.md", "CLAUDE.md"];
/// An `@` in these is no import.
const EDITOR_FILES: [&str; 3] = [".github/copilot-instructions.md", ".cursorrules", ".cursor/rules"];
const LOCAL_FILES: [&str; 3] = ["CLAUDE.local.md", "pando.local.md", "PANDO.local.md"];
/// Instructions below these are a dependency's or a skill's, and not the project's.
const FOREIGN_FOLDERS: [&str; 7] = ["node_modules", "site-packages", "vendor", ".git", ".agents", ".claude", ".pando"];

impl Library {
    /// The sections of the system prompt: the user's own, then those from the project's root down to the working
    /// directory.
    pub fn instructions_at_start(&self) -> Vec<Finding> {
        self.load_at_start().0.into_sections()
    }

    /// The sections that apply to work on these files and folders, beyond those of the start.
    pub fn instructions_for(&self, paths: &[PathBuf]) -> Vec<Finding> {
        let root = &self.config.project_root;
        let paths: Vec<_> =
            paths.iter().map(|path| files::real_path(path)).filter(|path| path.starts_with(root)).collect();
        if paths.is_empty() || !self.config.other_agents.enabled {
            return Vec::new();
        }
        let mut loader = Loader::new(self, Usage::OnDemand(String::new()));
        let mut rules = Vec::new();
        for (setup, owner) in self.rule_folders_at_start() {
            rules.extend(self.rules(&setup, owner, &mut Vec::new()));
        }
        let folders: BTreeSet<_> = paths.iter().flat_map(|path| path.ancestors()).collect();
        for folder in folders.into_iter().filter(|folder| self.waits_for_work(folder)) {
            rules.extend(self.load_folder(folder, &mut loader));
        }
        rules.iter().filter(|rule| rule.covers_any(&paths)).for_each(|rule| rule.load(&mut loader));
        loader.into_sections()
    }

    /// Whether it is a folder whose instructions are sent only once the model works there.
    pub(crate) fn waits_for_work(&self, folder: &Path) -> bool {
        let is_own = |inner: &Path| !inner.iter().any(|name| FOREIGN_FOLDERS.iter().any(|foreign| name == *foreign));
        let root = &self.config.project_root;
        !self.config.places.cwd.starts_with(folder) && folder.strip_prefix(root).is_ok_and(is_own) && folder.is_dir()
    }

    /// Gives the rules that wait for work on their files too.
    pub(crate) fn load_at_start(&self) -> (Loader<'_>, Vec<Rule>) {
        let mut loader = Loader::new(self, Usage::EveryRequest);
        let mut waiting = self.load_users(&mut loader);
        for folder in project_folders(&self.config) {
            waiting.extend(self.load_folder(folder, &mut loader));
        }
        let is_main = |path: &&PathBuf| {
            MAIN_FILES[1..].iter().any(|name| path.ends_with(name))
                && path.parent().is_some_and(|folder| project_folders(&self.config).contains(&folder))
        };
        let listed = self.config.context_paths.iter().flatten().filter(|path| !is_main(path));
        for path in listed.cloned().flat_map(files_at) {
            // A project needs trust to list a file outside itself.
            loader.load_alone(&path, Owner::User);
        }
        (loader, waiting)
    }

    fn main_files(&self) -> &'static [&'static str] {
        &MAIN_FILES[usize::from(!self.config.other_agents.enabled)..]
    }

    /// The folders whose rules `load_at_start` reads.
    fn rule_folders_at_start(&self) -> Vec<(PathBuf, Owner)> {
        let has_own = first_file(&self.config.places.config, self.main_files()).is_some();
        let users = claude_home(&self.config).filter(|_| !has_own).map(|folder| (folder, Owner::User));
        let projects = project_folders(&self.config).into_iter().filter(|_| self.config.context_paths.is_none());
        users.into_iter().chain(projects.map(|folder| (folder.join(".claude"), Owner::Project))).collect()
    }

    fn load_users(&self, loader: &mut Loader) -> Vec<Rule> {
        let own = first_file(&self.config.places.config, self.main_files());
        let claude = claude_home(&self.config);
        let claudes = claude.as_ref().and_then(|folder| first_file(folder, &["CLAUDE.md"]));
        let codexs = codex_home(&self.config).map(|folder| files_named(&folder, &MAIN_FILES[..2])).unwrap_or_default();
        let others = claudes.into_iter().chain(codexs).filter(|path| !is_empty(path));
        self.load_first(own.clone().into_iter().chain(others).collect(), Owner::User, loader);
        match (claude, own) {
            (Some(claude), None) => return self.load_rules(&claude, Owner::User, loader),
            (Some(claude), Some(own)) if claude.join("rules").exists() => {
                loader.skip(&claude.join("rules"), format!("{} is used in its place", self.shown(&own)))
            }
            _ => {}
        }
        Vec::new()
    }

    /// Gives the rules that wait for work on their files.
    pub(crate) fn load_folder(&self, folder: &Path, loader: &mut Loader) -> Vec<Rule> {
        self.load_first(files_named(folder, self.main_files()), Owner::Project, loader);
        let is_home = self.config.places.home.as_deref() == Some(folder);
        let claude = Some(folder.join(".claude")).filter(|_| self.config.other_agents.enabled && !is_home);
        let claudes = claude.as_ref().and_then(|claude| first_file(claude, &["CLAUDE.md"]));
        if self.config.context_paths.is_some() {
            let usual = EDITOR_FILES.iter().chain(&LOCAL_FILES).map(|name| folder.join(name));
            let is_listed = |path: &PathBuf| self.config.context_paths.iter().flatten().any(|it| path.starts_with(it));
            let replaced = usual.chain(claudes).chain(claude.map(|claude| claude.join("rules")));
            for path in replaced.filter(|path| path.exists() && !is_listed(path)) {
                loader.skip(&path, "ContextPaths does not list it");
            }
            return Vec::new();
        }
        if let Some(path) = claudes {
            loader.load(&path, Owner::Project);
        }
        let waiting = claude.map(|claude| self.load_rules(&claude, Owner::Project, loader)).unwrap_or_default();
        for path in EDITOR_FILES.iter().flat_map(|name| files_at(folder.join(name))) {
            loader.load_alone(&path, Owner::Project);
        }
        for path in LOCAL_FILES.iter().flat_map(|name| files_at(folder.join(name))) {
            loader.load(&path, Owner::Project);
        }
        waiting
    }

    fn load_first(&self, paths: Vec<PathBuf>, owner: Owner, loader: &mut Loader) {
        let Some((first, others)) = paths.split_first() else { return };
        loader.load(first, owner);
        for other in others.iter().filter(|other| files::real_path(other) != files::real_path(first)) {
            let [content, firsts] = [other, first].map(|path| self.read_saved(path).unwrap_or_default());
            let is_first =
                |mention: &String| files::real_path(&other.with_file_name(mention)) == files::real_path(first);
            // It is how Claude Code is given an AGENTS.md, and more.
            let imports_first = self.config.other_agents.enabled && markdown::mentions(&content).iter().any(is_first);
            if imports_first && content.split_whitespace().count() == 1 {
                loader.skip(other, format!("it only imports {}", self.shown(first)));
            } else if imports_first || content.trim() == firsts.trim() {
                loader.load(other, owner);
            } else if !loader.has_read(other) {
                let advice = format!("a line @{} there loads both", files::shown(other, &first.with_file_name("")));
                loader.skip(other, format!("{} is used in its place; {advice}", self.shown(first)));
            }
        }
    }

    /// Loads those that always apply, and gives the others.
    fn load_rules(&self, setup: &Path, owner: Owner, loader: &mut Loader) -> Vec<Rule> {
        let rules = self.rules(setup, owner, &mut loader.findings);
        let (always, waiting): (Vec<_>, _) = rules.into_iter().partition(|rule| rule.patterns.is_empty());
        always.iter().for_each(|rule| rule.load(loader));
        waiting
    }
}

fn is_empty(file: &Path) -> bool {
    file.metadata().is_ok_and(|stat| stat.len() == 0)
}

/// One more than can be loaded, at most, so that the limit is noticed.
fn files_at(path: PathBuf) -> Vec<PathBuf> {
    if !path.is_dir() {
        return path.is_file().then_some(path).into_iter().collect();
    }
    let entries = ignore::WalkBuilder::new(path)
        .standard_filters(false)
        .hidden(true)
        .sort_by_file_name(Ord::cmp)
        .build()
        .flatten();
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    files.take(MOST_FILES + 1).map(ignore::DirEntry::into_path).collect()
}
