//! The user's and the project's config, merged and resolved once.
//!
//! `sections` defines the settings, and `settings` derives a flat list of them. `layer` reads one file against that
//! list, `trust` sets aside what a project may not change yet, and `resolve` deserializes the merged result.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod adapters;
pub mod agent_mark;
mod claude_rules;
mod data_folder;
mod derived;
pub mod edit;
pub mod field;
mod flags;
mod hidden_paths;
pub mod hooks;
mod keywords;
mod layer;
mod list;
mod other_agents;
mod pinned;
mod places;
mod resolve;
pub mod rules;
pub mod schema;
mod sections;
pub mod server_edit;
mod servers;
pub mod settings;
mod sources;
#[cfg(test)]
mod tests;
mod trust;
mod unused;
mod worktree;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pando_base::{Notices, Result, files};
use serde_json::Value;

pub use self::flags::LimitFlags;
use self::layer::{FileValue, Layer};
pub use self::other_agents::{FoundSetting, SettingKind, SettingState, other_agents_files};
pub use self::pinned::{ChangedBy, PinnedSettings};
pub use self::places::Places;
pub use self::sections::{
    Agent, Bash, CacheLife, DATA_FOLDER_VARIABLE, Discovery, DiscoveryMode, Gateway, Goal, Image, LlmCache, Lua,
    Mesnada, ModelsDev, OtherAgents, Permissions, Plugins, Sandbox, TokenOptimization,
};
pub use self::servers::{ServerConfig, Transport};
use self::settings::Kind;
pub use self::sources::EffectiveSetting;
pub use self::trust::ProjectTrust;

#[derive(Clone)]
pub struct Config {
    pub places: Places,
    /// The repository that holds the working directory, or the working directory itself.
    pub project_root: PathBuf,
    pub data_folder: PathBuf,
    /// The file that `--config` named.
    pub extra_file: Option<PathBuf>,
    /// The limits that came from flags. `goal` already has them.
    pub flags: LimitFlags,
    /// `--model` or a front end named the model, so it wins over that of a resumed conversation.
    pub is_model_chosen: bool,
    /// The project's settings that need trust. `None` if the project has no config file.
    pub guarded: Option<ProjectTrust>,
    /// The ids that an untrusted project disables. Using one is an error, so that no other account takes its place.
    pub forbidden_accounts: Vec<String>,
    /// Keys in the files that only Go Pando uses.
    pub unused: Vec<String>,
    pub context_paths: Option<Vec<PathBuf>>,
    pub agent: Agent,
    pub accounts: Vec<Account>,
    pub bash: Bash,
    pub plugins: Plugins,
    pub savers: TokenOptimization,
    pub image: Image,
    pub goal: Goal,
    pub sandbox: Sandbox,
    pub permissions: Permissions,
    pub discovery: Discovery,
    pub servers: Vec<ServerConfig>,
    pub gateway: Option<Gateway>,
    pub lua: Lua,
    pub mesnada: Option<Mesnada>,
    pub knowledge_base: bool,
    pub llm_cache: LlmCache,
    pub models_dev: ModelsDev,
    pub other_agents: OtherAgents,
    pub hooks: Vec<hooks::Hook>,
    imported: other_agents::Imported,
    /// Set where `project_root` is a goal's worktree.
    own_tree: Option<worktree::OwnTree>,
    is_trusted_once: bool,
    /// What the files set, and where.
    values: Layer,
}

/// A way to reach a provider. Not `Debug`, as it holds a key.
#[derive(Clone, Default)]
pub struct Account {
    pub id: String,
    pub provider: String,
    pub base_url: Option<String>,
    pub api_key: Option<String>,
    pub key_command: Option<String>,
    pub region: Option<String>,
    pub project: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub disabled: bool,
}

impl Config {
    /// `trust_once` lets the project's config take full effect in this run.
    pub fn load(places: Places, trust_once: bool, notices: &Notices) -> Result<Self> {
        Self::load_with(None, places, trust_once, notices)
    }

    /// `extra_file` is one more file of the user's own, which takes precedence over the others.
    pub fn load_with(extra_file: Option<&Path>, places: Places, trust_once: bool, notices: &Notices) -> Result<Self> {
        let is_not_extra =
            |file: &PathBuf| extra_file.is_none_or(|extra| files::real_path(extra) != files::real_path(file));
        let mut unused = Vec::new();
        let mut read = |file: &Path| {
            let (layer, own) = layer::read(file, &places.cwd, places.home.as_deref(), notices)?;
            unused.extend(own);
            Result::<_>::Ok(layer)
        };
        let mut merged = places.global_file().as_deref().map(&mut read).transpose()?.unwrap_or_default();
        let yaml_files = ["config.yaml", "config.yml"].map(|name| places.config.join(name));
        if merged.is_empty()
            && let Some(file) = yaml_files.iter().find(|file| file.is_file())
        {
            notices.warn(format!("{} is not read; write it as config.toml", file.display()));
        }
        places.warn_of_hidden_files(extra_file, notices);
        let users_paths = hidden_paths::listed(&merged);
        let mut guarded = None;
        let mut forbidden_accounts = Vec::new();
        if let Some(file) = places.project_file().filter(is_not_extra) {
            let mut project = read(&file)?;
            let (trust, restricted) =
                ProjectTrust::split_off(&mut project, &merged, &file, &places.project_root(), &places);
            if trust.trusted || trust_once {
                project.extend(restricted);
            } else {
                forbidden_accounts = trust::disabled_accounts(&restricted);
                trust::keep_users_items(&mut project, &merged);
                warn_of_ignored(&trust, &places.cwd, notices);
            }
            merge(&mut merged, project);
            guarded = Some(trust);
        }
        // It is merged last, so what needs trust, and so the trust record, is the same with and without it.
        if let Some(file) = extra_file {
            merge(&mut merged, read(file)?);
        }
        unused.sort_by_key(|key| key.to_lowercase());
        unused.dedup_by(|a, b| a.eq_ignore_ascii_case(b));
        if let Some(note) = unused::note(&unused) {
            notices.warn(note);
        }
        let extra_file = extra_file.map(Path::to_owned);
        let imported = other_agents::import(&mut merged, &places, trust_once);
        let hidden_paths = hidden_paths::find(users_paths, &merged, notices);
        let mut resolved = resolve::resolve(merged, places, guarded, unused)?.with_imported(imported);
        resolved.plugins.hidden_paths = hidden_paths;
        Ok(Self { extra_file, forbidden_accounts, is_trusted_once: trust_once, ..resolved })
    }

    /// The config files that are read, in rising precedence.
    pub fn files(&self) -> Vec<PathBuf> {
        let usual = self.places.config_files().into_iter().filter(|file| Some(file) != self.extra_file.as_ref());
        usual.chain(self.extra_file.clone()).collect()
    }

    /// Whether a plugin that the project brings may have commands run and ask a model.
    pub fn trusts_plugin(&self, name: &str) -> bool {
        self.is_trusted_once || self.plugins.trusted.iter().any(|trusted| trusted.eq_ignore_ascii_case(name))
    }

    /// Whether a path leads to a config file that needs no trust, or would become one.
    pub fn is_users_file(&self, path: &Path) -> bool {
        let path = files::real_path(path);
        let files = [self.places.possible_global_files(), self.users_files_for_other_agents()].concat();
        files.iter().chain(&self.extra_file).any(|file| files::real_path(file) == path)
    }
}

fn warn_of_ignored(trust: &ProjectTrust, cwd: &Path, notices: &Notices) {
    let names: Vec<_> = trust.settings.iter().map(|(name, _)| name.as_str()).collect();
    if !names.is_empty() {
        let file = files::shown(&trust.file, cwd);
        notices.warn(format!(
            "{file} is not trusted, so pando ignores {}; read it, then run `pando trust`",
            names.join(", ")
        ));
    }
    if let Some(folder) = &trust.foreign_data {
        notices.warn(format!(
            "{} holds a database that may have come with the project, so pando leaves it untouched; \
             if its conversations and goals are yours, `pando trust` brings them back",
            files::shown(folder, cwd)
        ));
    }
}

/// A later file's value replaces the user's, except that patterns, rules, hooks and tables are combined.
fn merge(user: &mut Layer, project: Layer) {
    for (key, mut entry) in project {
        let users = user.remove(&key);
        entry.user_location = match (entry.setting.kind, users.as_ref().map(|users| &users.value), &mut entry.value) {
            (Kind::Patterns | Kind::Rules | Kind::Hooks, Some(Value::Array(first)), Value::Array(own)) => {
                own.splice(..0, first.iter().cloned());
                users.as_ref().map(FileValue::locations)
            }
            (Kind::Table, Some(Value::Object(first)), Value::Object(own)) => {
                *own = first.clone().into_iter().chain(std::mem::take(own)).collect();
                users.as_ref().map(FileValue::location)
            }
            _ => None,
        };
        user.insert(key, entry);
    }
}
