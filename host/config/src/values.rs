//! From merged settings to the typed config.

use std::collections::BTreeMap;
use std::time::Duration;

use pando_base::{duration, files};
use regex::Regex;
use serde::de::DeserializeOwned;

use crate::layer::Layer;
use crate::rules::Rule;
use crate::settings::{SETTINGS, Setting};
use crate::{
    Account, Agent, Bash, Config, Goal, Guarded, Image, ModelsDev, Permissions, Places, Plugins, Sandbox, Savers,
};

/// Merged settings, each already checked against its kind.
pub(super) struct Values(pub Layer);

impl Values {
    pub(super) fn resolve(&self, places: Places, guarded: Option<Guarded>, unused: Vec<String>) -> Config {
        let data_variable =
            variable("Data.Directory", &places).map(|path| files::expand(path, &places.cwd, places.home.as_deref()));
        let patterns: Vec<String> = self.get("Goal.DangerousPatterns");
        Config {
            project_root: places.project_root(),
            data_folder: data_variable.or(self.get("Data.Directory")).unwrap_or_else(|| places.data.clone()),
            guarded,
            unused,
            context_paths: self.get("ContextPaths"),
            agent: Agent {
                model: variable("Agents.coder.Model", &places).map(str::to_owned).or(self.get("Agents.coder.Model")),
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
            discovery: self.discovery(),
            servers: self.servers(),
            gateway: self.gateway(),
            lua: self.lua(),
            mesnada: self.mesnada(),
            knowledge_base: self.get("KnowledgeBase.Enabled"),
            llm_cache: self.get("LLMCache.Enabled"),
            models_dev: ModelsDev { enabled: self.get("ModelsDev.Enabled"), url: self.get("ModelsDev.URL") },
            values: self.0.clone(),
            places,
        }
    }

    fn savers(&self, places: &Places) -> Savers {
        const MODE: &str = "TokenOptimization.ReadModeDefault";
        let (mode, read_mode_origin) = match variable(MODE, places) {
            Some(mode) => (mode.to_owned(), setting(MODE).variable.to_owned()),
            None => {
                let origin =
                    self.0.get(&(MODE, String::new())).map(|entry| format!("{}: ReadModeDefault", entry.place()));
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
        let listed = self.names("providerAccounts.").map(|id| Account {
            id: id.to_owned(),
            provider: self
                .named::<Option<String>>("providerAccounts.*.type", id)
                .as_deref()
                .unwrap_or(id)
                .to_lowercase(),
            base_url: self.named("providerAccounts.*.baseUrl", id),
            api_key: self.named("providerAccounts.*.apiKey", id),
            headers: self.headers("providerAccounts.*.extraHeaders", id),
            disabled: self.named("providerAccounts.*.disabled", id),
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
    pub(super) fn names(&self, prefix: &str) -> impl Iterator<Item = &str> + use<'_> {
        let names = self.0.keys().filter(|(key, _)| key.starts_with(prefix)).map(|(_, name)| name.as_str());
        names.collect::<std::collections::BTreeSet<_>>().into_iter()
    }

    pub(super) fn named<T: DeserializeOwned>(&self, key: &'static str, name: &str) -> T {
        let value = self
            .0
            .get(&(key, name.to_owned()))
            .map_or_else(|| setting(key).default_value(), |entry| entry.value.clone());
        serde_json::from_value(value).expect("a setting is read as the kind that it is defined with")
    }

    pub(super) fn get<T: DeserializeOwned>(&self, key: &'static str) -> T {
        self.named(key, "")
    }

    /// A limit, for which 0 means its default, and a default of 0 means none.
    fn limit(&self, key: &'static str) -> Option<u64> {
        [Some(self.get(key)), setting(key).default_value().as_u64()].into_iter().flatten().find(|limit| *limit > 0)
    }

    fn rules(&self, key: &'static str) -> Vec<Rule> {
        self.get::<Vec<String>>(key).iter().filter_map(|rule| rule.parse().ok()).collect()
    }

    pub(super) fn count(&self, key: &'static str) -> u32 {
        self.limit(key).and_then(|count| count.try_into().ok()).unwrap_or(u32::MAX)
    }

    pub(super) fn duration(&self, key: &'static str) -> Duration {
        duration::parse(&self.get::<String>(key)).expect("durations are checked as they are read")
    }
}

fn setting(key: &str) -> &'static Setting {
    SETTINGS.iter().find(|setting| setting.key == key).expect("every key that is read is defined")
}

/// What the setting's variable says, which wins over the files.
fn variable<'a>(key: &str, places: &'a Places) -> Option<&'a str> {
    places.variable(setting(key).variable)
}
