//! The user's and the project's config, merged and resolved once.

pub(crate) mod document;
pub mod duration;
pub mod edit;
mod layer;
mod places;
pub mod settings;
#[cfg(test)]
mod tests;
mod trust;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::layer::Layer;
pub use self::places::Places;
use self::settings::{Kind, SETTINGS};
pub use self::trust::Guarded;
use crate::rules::Rule;
use crate::{Notices, Result, files};

#[derive(Clone)]
pub struct Config {
    pub places: Places,
    /// The repository that holds the working directory, or the working directory itself.
    pub project_root: PathBuf,
    pub data_folder: PathBuf,
    /// What the project's config holds that needs trust; `None` without such a file.
    pub guarded: Option<Guarded>,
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
        let read = |file: &PathBuf| layer::read(file, &places.cwd, places.home.as_deref(), notices);
        let mut merged = places.global_file().as_ref().map(read).transpose()?.unwrap_or_default();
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
        Ok(Values(merged).resolve(places, guarded))
    }
}

fn merge(user: &mut Layer, project: Layer) {
    for (key, mut entry) in project {
        match (entry.setting.kind, user.remove(&key).map(|users| users.value), &mut entry.value) {
            (Kind::Patterns | Kind::Rules, Some(Value::Array(users)), Value::Array(own)) => {
                drop(own.splice(..0, users))
            }
            (Kind::Table, Some(Value::Object(users)), Value::Object(own)) => {
                *own = users.into_iter().chain(std::mem::take(own)).collect()
            }
            _ => {}
        }
        user.insert(key, entry);
    }
}

/// Merged settings, each already checked against its kind.
struct Values(Layer);

impl Values {
    fn resolve(&self, places: Places, guarded: Option<Guarded>) -> Config {
        let data_variable =
            places.variable("PANDO_DATA_DIR").map(|path| files::expand(path, &places.cwd, places.home.as_deref()));
        let patterns: Vec<String> = self.get("Goal.DangerousPatterns");
        Config {
            project_root: places.project_root(),
            data_folder: data_variable.or(self.get("Data.Directory")).unwrap_or_else(|| places.data.clone()),
            guarded,
            context_paths: self.get("ContextPaths"),
            agent: Agent {
                model: places.variable("PANDO_MODEL").map(str::to_owned).or(self.get("Agents.coder.Model")),
                max_tokens: self.limit("Agents.coder.MaxTokens"),
                reasoning_effort: self
                    .get::<Option<String>>("Agents.coder.ReasoningEffort")
                    .map(|effort| effort.to_lowercase()),
                context_window: self.limit("Agents.coder.ContextWindow").map(|tokens| tokens as usize),
            },
            accounts: self.accounts(),
            bash: Bash {
                filters_disabled: self.get("Bash.OutputFilterDisabled"),
                wait: self.duration("Bash.Wait"),
                pass_env: self.get("Bash.PassEnv"),
            },
            plugins: Plugins {
                paths: self.get("Bash.OutputFilterPaths"),
                disabled: self.get("Plugins.Disabled"),
                settings: self
                    .names("Plugins.Settings.*")
                    .map(|name| (name.to_owned(), self.named("Plugins.Settings.*", name)))
                    .collect(),
            },
            savers: self.savers(&places),
            image: Image {
                optimize: self.get("Image.AutoResize"),
                max_width: self.count("Image.MaxWidth"),
                max_height: self.count("Image.MaxHeight"),
                max_base64_bytes: self.count("Image.MaxBase64Bytes") as usize,
                quality: self.count("Image.Quality").min(100) as u8,
            },
            goal: Goal {
                max_iterations: self.count("Goal.MaxIterations"),
                max_duration: self.duration("Goal.MaxDuration"),
                max_steps: self.count("Goal.MaxSteps"),
                max_tokens: self.limit("Goal.MaxTokens"),
                max_cost: Some(self.get("Goal.MaxCost")).filter(|most| *most > 0.0),
                stall_iterations: self.count("Goal.StallIterations"),
                auto_approve: self.get("Goal.AutoApprove"),
                dangerous_patterns: patterns.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect(),
            },
            sandbox: Sandbox {
                enabled: self.get("Sandbox.Enabled"),
                writable_paths: self.get("Sandbox.WritablePaths"),
            },
            permissions: Permissions { allow: self.rules("Permissions.Allow"), deny: self.rules("Permissions.Deny") },
            llm_cache: self.get("LLMCache.Enabled"),
            models_dev: ModelsDev { enabled: self.get("ModelsDev.Enabled"), url: self.get("ModelsDev.URL") },
            values: self.0.clone(),
            places,
        }
    }

    fn savers(&self, places: &Places) -> Savers {
        const MODE: &str = "TokenOptimization.ReadModeDefault";
        const VARIABLE: &str = "PANDO_READ_MODE_DEFAULT";
        let (mode, read_mode_origin) = match places.variable(VARIABLE) {
            Some(mode) => (mode.to_owned(), VARIABLE.to_owned()),
            None => {
                let origin = self
                    .0
                    .get(&(MODE, String::new()))
                    .map(|entry| format!("{}:{}: ReadModeDefault", entry.file, entry.line));
                (self.get(MODE), origin.unwrap_or_default())
            }
        };
        Savers {
            read_mode: mode.to_lowercase(),
            read_mode_origin,
            dedup: !self.get::<bool>("TokenOptimization.ReadDedupDisabled"),
            read_learning: self.get("TokenOptimization.ReadModeLearning"),
            code_graph: self.get("TokenOptimization.BuildCodeGraph"),
            related_files: self.get("TokenOptimization.RelatedFilesHint"),
            ledger: !self.get::<bool>("TokenOptimization.SavingsLedgerDisabled"),
            masking: !self.get::<bool>("TokenOptimization.MaskingDisabled"),
        }
    }

    /// `[[providerAccounts]]`, then each `[Providers.<type>]` whose name no account took.
    fn accounts(&self) -> Vec<Account> {
        let listed = self.names("providerAccounts.").map(|id| {
            let headers: BTreeMap<String, Value> = self.named("providerAccounts.*.extraHeaders", id);
            let as_text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            Account {
                id: id.to_owned(),
                provider: self
                    .named::<Option<String>>("providerAccounts.*.type", id)
                    .as_deref()
                    .unwrap_or(id)
                    .to_lowercase(),
                base_url: self.named("providerAccounts.*.baseUrl", id),
                api_key: self.named("providerAccounts.*.apiKey", id),
                headers: headers.into_iter().map(|(name, value)| (name.to_lowercase(), as_text(value))).collect(),
                disabled: self.named("providerAccounts.*.disabled", id),
            }
        });
        let mut accounts: Vec<_> = listed.collect();
        for id in self.names("Providers.") {
            if accounts.iter().all(|account| account.id != id) {
                accounts.push(Account {
                    id: id.to_owned(),
                    provider: id.to_owned(),
                    base_url: self.named("Providers.*.BaseURL", id),
                    api_key: self.named("Providers.*.APIKey", id),
                    headers: BTreeMap::new(),
                    disabled: self.named("Providers.*.Disabled", id),
                });
            }
        }
        accounts
    }

    /// The names that stand for `*` in the keys that start with `prefix`.
    fn names(&self, prefix: &str) -> impl Iterator<Item = &str> + use<'_> {
        let names = self.0.keys().filter(|(key, _)| key.starts_with(prefix)).map(|(_, name)| name.as_str());
        names.collect::<std::collections::BTreeSet<_>>().into_iter()
    }

    fn named<T: DeserializeOwned>(&self, key: &'static str, name: &str) -> T {
        let value = self.0.get(&(key, name.to_owned())).map_or_else(|| default_of(key), |entry| entry.value.clone());
        serde_json::from_value(value).expect("a setting is read as the kind that it is defined with")
    }

    fn get<T: DeserializeOwned>(&self, key: &'static str) -> T {
        self.named(key, "")
    }

    /// A limit, for which 0 means its default, and a default of 0 means none.
    fn limit(&self, key: &'static str) -> Option<u64> {
        [Some(self.get(key)), default_of(key).as_u64()].into_iter().flatten().find(|limit| *limit > 0)
    }

    fn rules(&self, key: &'static str) -> Vec<Rule> {
        self.get::<Vec<String>>(key).iter().filter_map(|rule| rule.parse().ok()).collect()
    }

    fn count(&self, key: &'static str) -> u32 {
        self.limit(key).and_then(|count| count.try_into().ok()).unwrap_or(u32::MAX)
    }

    fn duration(&self, key: &'static str) -> Duration {
        duration::parse(&self.get::<String>(key)).expect("durations are checked as they are read")
    }
}

fn default_of(key: &str) -> Value {
    SETTINGS.iter().find(|setting| setting.key == key).expect("every key that is read is defined").default_value()
}
