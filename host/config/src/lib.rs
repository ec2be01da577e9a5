//! The user's and the project's config, merged and resolved once.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod derived;
pub mod edit;
mod layer;
mod places;
pub mod rules;
pub mod schema;
mod servers;
pub mod settings;
mod sources;
#[cfg(test)]
mod tests;
mod tools;
mod trust;
mod unused;
mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use pando_base::{Notices, Result, files};
use regex::Regex;
use serde_json::Value;

use self::layer::{Entry, Layer};
pub use self::places::Places;
pub use self::servers::{ServerConfig, Transport};
use self::settings::Kind;
pub use self::sources::Sourced;
pub use self::tools::{Discovery, DiscoveryMode, Gateway, Lua, Mesnada};
pub use self::trust::Guarded;
use self::values::Values;
use crate::rules::Rule;

#[derive(Clone)]
pub struct Config {
    pub places: Places,
    /// The repository that holds the working directory, or the working directory itself.
    pub project_root: PathBuf,
    pub data_folder: PathBuf,
    /// What the project's config holds that needs trust; `None` without such a file.
    pub guarded: Option<Guarded>,
    /// Go Pando's keys that the files hold, and that have no meaning here.
    pub unused: Vec<String>,
    pub context_paths: Option<Vec<PathBuf>>,
    pub agent: Agent,
    pub accounts: Vec<Account>,
    pub bash: Bash,
    pub plugins: Plugins,
    pub savers: Savers,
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
    pub llm_cache: bool,
    pub models_dev: ModelsDev,
    /// What the files set, and where.
    values: Layer,
}

#[derive(Debug, Clone)]
pub struct Permissions {
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
}

#[derive(Debug, Clone)]
pub struct ModelsDev {
    pub enabled: bool,
    pub url: String,
}

#[derive(Debug, Clone)]
pub struct Agent {
    pub model: Option<String>,
    pub max_tokens: Option<u64>,
    pub reasoning_effort: Option<String>,
    pub context_window: Option<usize>,
}

/// A way to reach a provider. Not `Debug`, as it holds a key.
#[derive(Clone, Default)]
pub struct Account {
    pub id: String,
    pub provider: String,
    pub base_url: Option<String>,
    pub api_key: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub disabled: bool,
}

#[derive(Debug, Clone)]
pub struct Bash {
    pub filters_disabled: bool,
    pub wait: Duration,
    pub pass_env: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Plugins {
    pub paths: Vec<PathBuf>,
    pub disabled: Vec<String>,
    /// By the plugin's name in lower case.
    pub settings: BTreeMap<String, Value>,
}

#[derive(Debug, Clone)]
pub struct Savers {
    pub read_mode: String,
    /// The file and line, or the variable, that chose `read_mode`.
    pub read_mode_origin: String,
    pub dedup: bool,
    pub read_learning: bool,
    pub code_graph: bool,
    pub related_files: bool,
    pub ledger: bool,
    pub masking: bool,
}

#[derive(Debug, Clone)]
pub struct Image {
    pub optimize: bool,
    pub max_width: u32,
    pub max_height: u32,
    pub max_base64_bytes: usize,
    pub quality: u8,
}

#[derive(Debug, Clone)]
pub struct Goal {
    pub max_iterations: u32,
    pub max_duration: Duration,
    pub max_steps: u32,
    pub max_tokens: Option<u64>,
    pub max_cost: Option<f64>,
    pub stall_iterations: u32,
    pub auto_approve: bool,
    pub dangerous_patterns: Vec<Regex>,
}

#[derive(Debug, Clone)]
pub struct Sandbox {
    pub enabled: bool,
    pub writable_paths: Vec<PathBuf>,
}

impl Config {
    /// `trust_once` lets the project's config take full effect in this run.
    pub fn load(places: Places, trust_once: bool, notices: &Notices) -> Result<Self> {
        let mut unused = Vec::new();
        let mut read = |file: &PathBuf| {
            let (layer, own) = layer::read(file, &places.cwd, places.home.as_deref(), notices)?;
            unused.extend(own);
            Result::<_>::Ok(layer)
        };
        let mut merged = places.global_file().as_ref().map(&mut read).transpose()?.unwrap_or_default();
        let yaml =
            ["config.yaml", "config.yml"].map(|name| places.config.join(name)).into_iter().find(|file| file.is_file());
        yaml.filter(|_| merged.is_empty())
            .inspect(|file| notices.warn(format!("{} is not read; write it as config.toml", file.display())));
        let mut guarded = None;
        if let Some(file) = places.project_file() {
            let mut project = read(&file)?;
            let (found, held) = Guarded::split_off(&mut project, &merged, &file, &places.project_root(), &places);
            if found.trusted || trust_once {
                project.extend(held);
            } else if !held.is_empty() {
                let names: Vec<_> = found.settings.iter().map(|(name, _)| name.as_str()).collect();
                let file = files::shown(&file, &places.cwd);
                notices.warn(format!(
                    "{file} is not trusted, so pando ignores {}; read it, then run `pando trust`",
                    names.join(", ")
                ));
            }
            merge(&mut merged, project);
            guarded = Some(found);
        }
        unused.sort_by_key(|key| key.to_lowercase());
        unused.dedup_by(|a, b| a.eq_ignore_ascii_case(b));
        unused::note(&unused).into_iter().for_each(|note| notices.warn(note));
        Ok(Values(merged).resolve(places, guarded, unused))
    }
}

fn merge(user: &mut Layer, project: Layer) {
    for (key, mut entry) in project {
        let users = user.remove(&key);
        entry.adds_to = match (entry.setting.kind, users.as_ref().map(|users| &users.value), &mut entry.value) {
            (Kind::Patterns | Kind::Rules, Some(Value::Array(first)), Value::Array(own)) => {
                own.splice(..0, first.iter().cloned());
                users.as_ref().map(Entry::place)
            }
            (Kind::Table, Some(Value::Object(first)), Value::Object(own)) => {
                *own = first.clone().into_iter().chain(std::mem::take(own)).collect();
                users.as_ref().map(Entry::place)
            }
            _ => None,
        };
        user.insert(key, entry);
    }
}
