//! The system prompt, with the user's and the project's context files.

use std::path::{Path, PathBuf};

use pando_base::{files, text};

use crate::Host;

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

/// Holds no clock or counter, as it starts every request.
pub(super) fn system(host: &Host) -> String {
    let places = &host.config.places;
    let mut prompt = format!("{INSTRUCTIONS}\nWorking directory: {} ({})", places.cwd.display(), std::env::consts::OS);
    let mut loaded = Vec::new();
    for path in context_files(host).into_iter().take(MOST_FILES) {
        let name = files::shown(&path, &host.config.project_root);
        match files::read_text(&path, 4 << 20) {
            Ok(content) if content.trim().is_empty() || loaded.contains(&content) => {}
            Ok(content) => {
                if content.len() > LONGEST_FILE {
                    host.notices
                        .warn(format!("{name} is longer than {} KiB, so its end is left out", LONGEST_FILE >> 10));
                }
                prompt += &format!("\n\n# Instructions from {name}\n{}", text::head(content.trim(), LONGEST_FILE));
                loaded.push(content);
            }
            Err(error) => host.notices.warn(error.to_string()),
        }
    }
    host.secrets.redact(&prompt)
}

/// The user's own file, then those from the project's root down to the working directory.
fn context_files(host: &Host) -> Vec<PathBuf> {
    let (config, root) = (&host.config, &host.config.project_root);
    let mut paths: Vec<_> = main_file(&config.places.config).into_iter().collect();
    let mut folders: Vec<_> = config.places.cwd.ancestors().take_while(|folder| folder.starts_with(root)).collect();
    folders.reverse();
    for folder in folders {
        let usual = OTHER_FILES.iter().filter(|_| config.context_paths.is_none()).map(|name| folder.join(name));
        for path in main_file(folder).into_iter().chain(usual.flat_map(files_at)) {
            // A link could otherwise send any of the person's files to the provider.
            match files::real_path(&path).starts_with(root) {
                true => paths.push(path),
                false => host.notices.warn(format!(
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
