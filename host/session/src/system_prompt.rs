//! The system prompt, with the user's and the project's context files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pando_base::{Notices, Secrets, encoding, files, text};
use pando_config::Config;
use pando_workspace::Gate;

use crate::Dependencies;

const INSTRUCTIONS: &str = include_str!("system.txt");
/// Of these, only the first that a folder has is loaded.
const MAIN_FILES: [&str; 3] = ["AGENTS.md", "PANDO.md", "CLAUDE.md"];
const OTHER_FILES: [&str; 6] = [
    ".github/copilot-instructions.md",
    ".cursorrules",
    ".cursor/rules",
    "CLAUDE.local.md",
    "pando.local.md",
    "PANDO.local.md",
];
const LONGEST_FILE: usize = 32 << 10;
const MOST_FILES: usize = 40;

#[derive(Clone)]
pub(crate) struct SystemPrompt {
    config: Arc<Config>,
    gate: Arc<Gate>,
    secrets: Secrets,
    notices: Notices,
}

impl SystemPrompt {
    pub(crate) fn new(from: &Dependencies) -> Self {
        let Dependencies { config, gate, secrets, notices, .. } = from.clone();
        Self { config, gate, secrets, notices }
    }

    /// Holds no clock or counter, as it starts every request. Blocks.
    pub(crate) fn render(&self, of_tools: &[String]) -> String {
        let cwd = self.config.places.cwd.display();
        let mut prompt = format!("{INSTRUCTIONS}\nWorking directory: {cwd} ({})", std::env::consts::OS);
        let mut loaded = Vec::new();
        for path in context_files(&self.config, &self.notices).into_iter().take(MOST_FILES) {
            let name = files::shown(&path, &self.config.project_root);
            let file = match self.gate.read(&path) {
                Ok(file) => file.decoded,
                Err(reason) => {
                    self.notices.warn(format!("the context file {name} is not loaded: {reason}"));
                    continue;
                }
            };
            let content = self.secrets.redact(encoding::with_lf(&file.text).trim());
            if content.is_empty() || loaded.contains(&content) {
                continue;
            }
            if content.len() > LONGEST_FILE {
                self.notices.warn(format!("{name} is longer than {} KiB, so its end is left out", LONGEST_FILE >> 10));
            }
            let caveat = file.caveat().map(|caveat| format!(" ({caveat})")).unwrap_or_default();
            prompt += &format!("\n\n# Instructions from {name}{caveat}\n{}", text::head(&content, LONGEST_FILE));
            loaded.push(content);
        }
        prompt.extend(of_tools.iter().flat_map(|section| ["\n\n", section]));
        self.secrets.redact(&prompt)
    }
}

/// The user's own file, then those from the project's root down to the working directory.
fn context_files(config: &Config, notices: &Notices) -> Vec<PathBuf> {
    let root = &config.project_root;
    let mut paths: Vec<_> = main_file(&config.places.config).into_iter().collect();
    let mut folders: Vec<_> = config.places.cwd.ancestors().take_while(|folder| folder.starts_with(root)).collect();
    folders.reverse();
    for folder in folders {
        let usual = OTHER_FILES.iter().filter(|_| config.context_paths.is_none()).map(|name| folder.join(name));
        for path in main_file(folder).into_iter().chain(usual.flat_map(files_at)) {
            // A link could otherwise send any of the person's files to the provider.
            match files::real_path(&path).starts_with(root) {
                true => paths.push(path),
                false => notices.warn(format!(
                    "{} leads out of the project, so it is not loaded; list its target in ContextPaths",
                    files::shown(&path, root)
                )),
            }
        }
    }
    let is_main = |path: &PathBuf| {
        path.starts_with(root)
            && MAIN_FILES.iter().any(|name| path.ends_with(name))
            && config.places.cwd.starts_with(path.with_file_name(""))
    };
    paths.extend(config.context_paths.iter().flatten().filter(|path| !is_main(path)).cloned().flat_map(files_at));
    paths
}

/// In any letter case, as a file made on another system may have.
fn main_file(folder: &Path) -> Option<PathBuf> {
    let mut names: Vec<_> = folder.read_dir().ok()?.flatten().map(|entry| entry.file_name()).collect();
    names.sort();
    MAIN_FILES.iter().find_map(|wanted| {
        names
            .iter()
            .filter(|name| name.eq_ignore_ascii_case(wanted))
            .map(|name| folder.join(name))
            .find(|path| path.is_file())
    })
}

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
    entries
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        .take(MOST_FILES)
        .map(ignore::DirEntry::into_path)
        .collect()
}
