//! Where other agents keep their settings, and reading one such file.

use std::path::{Path, PathBuf};

use pando_base::document::{Content, Node};
use pando_base::{Error, Result, files};

use super::claude::{self, TurnedOff};
use super::codex;
use super::entry::Entry;
use crate::Places;
use crate::claude_rules::Anchors;

const LARGEST_FILE: u64 = 1 << 20;
const LARGEST_STATE_FILE: u64 = 64 << 20;
const MOST_RULE_FILES: usize = 50;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    ClaudeSettings,
    ServerList,
    /// `~/.claude.json`
    ClaudeState,
    CodexConfig,
    CodexRules,
}

/// A file that may or may not exist.
pub(super) struct Source {
    pub path: PathBuf,
    pub format: Format,
    /// The folder of the project that it belongs to. `None` if it is the user's.
    pub folder: Option<PathBuf>,
}

/// In rising precedence: the user's, then those of each folder from the project's root down to the working directory.
pub(super) fn all(places: &Places, project_root: &Path) -> Vec<Source> {
    let home = places.home.as_deref();
    let chosen = |variable| places.variable(variable).map(|path| files::expand(path, &places.cwd, home));
    let in_home = |name| home.map(|home| home.join(name));
    let mut users = Vec::new();
    users.extend(chosen("CODEX_HOME").or_else(|| in_home(".codex")).iter().flat_map(|folder| of_codex(folder)));
    let claude = chosen("CLAUDE_CONFIG_DIR");
    users.extend(claude.as_deref().or(home).map(|folder| (folder.join(".claude.json"), Format::ClaudeState)));
    let claude = claude.or_else(|| in_home(".claude"));
    users.extend(claude.map(|folder| (folder.join("settings.json"), Format::ClaudeSettings)));

    let mut sources: Vec<_> = users.into_iter().map(|(path, format)| Source { path, format, folder: None }).collect();
    let is_projects = |folder: &&Path| folder.starts_with(project_root) && Some(*folder) != home;
    let folders: Vec<_> = places.cwd.ancestors().take_while(is_projects).collect();
    for folder in folders.into_iter().rev().filter(|_| !places.ignores_project_config) {
        let of_claude = [
            (".mcp.json", Format::ServerList),
            (".claude/settings.json", Format::ClaudeSettings),
            (".claude/settings.local.json", Format::ClaudeSettings),
        ];
        let of_claude = of_claude.map(|(name, format)| (folder.join(name), format));
        for (path, format) in of_codex(&folder.join(".codex")).into_iter().chain(of_claude) {
            if sources.iter().all(|source| source.path != path) {
                sources.push(Source { path, format, folder: Some(folder.to_owned()) });
            }
        }
    }
    sources
}

fn of_codex(folder: &Path) -> Vec<(PathBuf, Format)> {
    let listed = folder.join("rules").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut rules: Vec<_> = listed.filter(|path| path.extension().is_some_and(|it| it == "rules")).collect();
    rules.sort();
    let rules = rules.into_iter().take(MOST_RULE_FILES).map(|path| (path, Format::CodexRules));
    ["config.toml", "hooks.json"]
        .map(|name| (folder.join(name), Format::CodexConfig))
        .into_iter()
        .chain(rules)
        .collect()
}

impl Source {
    /// As people write it.
    pub(super) fn name(&self, places: &Places, project_root: &Path) -> String {
        let below_home = places.home.as_ref().and_then(|home| self.path.strip_prefix(home).ok());
        match (&self.folder, below_home) {
            (None, Some(path)) => format!("~/{}", path.display()),
            _ => files::shown(&self.path, project_root),
        }
    }

    pub(super) fn read(&self, places: &Places, project_root: &Path, off: &mut TurnedOff) -> Result<Vec<Entry>> {
        let name = self.name(places, project_root);
        let largest = if self.format == Format::ClaudeState { LARGEST_STATE_FILE } else { LARGEST_FILE };
        let text = files::read_text(&self.path, largest)?;
        let document = || {
            let is_json = self.path.extension().is_some_and(|extension| extension == "json");
            let root = if is_json { Node::from_json(&name, &text) } else { Node::from_toml(&name, &text) }?;
            let is_table = matches!(root.content, Content::Table(_));
            if is_table { Ok(root) } else { Err(Error::at(&name, root.line, "the file must hold one object")) }
        };
        let anchors = Anchors {
            project_root,
            slash: self.folder.as_deref().or(self.path.parent()).unwrap_or(project_root),
            relative: self.folder.as_deref().unwrap_or(project_root),
        };
        match self.format {
            Format::ClaudeSettings => Ok(claude::settings(&document()?, anchors, &places.cwd, off)),
            Format::ServerList => Ok(claude::server_list(&document()?)),
            Format::ClaudeState => claude::state_file(&name, &text, project_root),
            Format::CodexConfig => Ok(codex::config(&document()?, anchors)),
            Format::CodexRules => codex::rules(&name, &text),
        }
    }
}
