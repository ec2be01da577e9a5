//! The folders in which people keep these files.

use std::path::{Path, PathBuf};

use pando_base::files;
use pando_config::Config;

use crate::library::{Owner, SKILL_FILE, first_file};

/// From the project's root down to the working directory.
pub(crate) fn project_folders(config: &Config) -> Vec<&Path> {
    let ancestors = config.places.cwd.ancestors();
    let mut folders: Vec<_> = ancestors.take_while(|folder| folder.starts_with(&config.project_root)).collect();
    folders.reverse();
    folders
}

pub(crate) fn claude_home(config: &Config) -> Option<PathBuf> {
    home_of_agent(config, "CLAUDE_CONFIG_DIR", ".claude")
}

pub(crate) fn codex_home(config: &Config) -> Option<PathBuf> {
    home_of_agent(config, "CODEX_HOME", ".codex")
}

fn home_of_agent(config: &Config, variable: &str, usual: &str) -> Option<PathBuf> {
    let (places, home) = (&config.places, config.places.home.as_deref());
    let chosen = places.variable(variable).map(|folder| files::expand(folder, &places.cwd, home));
    chosen.or_else(|| Some(home?.join(usual))).filter(|_| config.other_agents.enabled)
}

/// The folders that may hold `skills` and `commands`. An earlier one takes precedence.
pub(crate) fn setup_folders(config: &Config) -> Vec<(PathBuf, Owner)> {
    let names: &[&str] = if config.other_agents.enabled { &[".pando", ".agents", ".claude"] } else { &[".pando"] };
    let home = config.places.home.as_deref();
    let projects = project_folders(config).into_iter().rev().filter(|folder| Some(*folder) != home);
    let projects = projects.flat_map(|folder| names.iter().map(|name| (folder.join(name), Owner::Project)));
    let dotted = names.iter().filter(|name| **name != ".claude").filter_map(|name| Some(home?.join(name)));
    let users = [config.places.config.clone()].into_iter().chain(dotted).chain(claude_home(config));
    projects.chain(users.map(|folder| (folder, Owner::User))).collect()
}

/// Whether a file belongs to one of the user's own skills, whose instructions send the model to read it.
pub fn is_in_users_skill(config: &Config, path: &Path) -> bool {
    let real = files::real_path(path);
    let users = setup_folders(config).into_iter().filter(|(_, owner)| *owner == Owner::User);
    users.map(|(folder, _)| folder.join("skills")).any(|top| {
        let is_below_top = |folder: &&Path| folder.starts_with(&top) && !path.iter().any(|part| part == "..");
        // A skill's folder is often a link to where its author keeps it.
        let is_linked_skill =
            |folder: &Path| real.starts_with(files::real_path(folder)) && first_file(folder, &[SKILL_FILE]).is_some();
        real.starts_with(files::real_path(&top)) || path.ancestors().take_while(is_below_top).any(is_linked_skill)
    })
}
