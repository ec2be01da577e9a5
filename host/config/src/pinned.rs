//! The settings that a goal keeps through its resumes, so that the agent cannot loosen its own rules.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use pando_base::{Notices, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::layer::FileValue;
use crate::settings::{Kind, SETTINGS, Setting};
use crate::{Config, LimitFlags, resolve};

/// The keys that start with one of these.
const PINNED: [&str; 7] =
    ["Goal.", "Sandbox.", "Plugins.", "Permissions.Deny", "Permissions.Ask", "Bash.OutputFilterPaths", "Hooks"];

/// By a setting's key, followed by a space and the name that stands for its `*`, if it has one.
type Values = BTreeMap<String, Value>;

/// Stored with a goal.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PinnedSettings {
    in_force: Values,
    /// What the files said when they were last read. Only a change from this can be the person's.
    in_files: Values,
    flags: LimitFlags,
    /// The file that `--config` named.
    pub extra_file: Option<PathBuf>,
    /// The same once the agent has changed it. Such a file needs no trust, so it is not read again unasked.
    pub dropped_file: Option<PathBuf>,
    /// The agent left the files unreadable, so whoever mends them has not chosen what they then say.
    is_left_broken: bool,
}

/// Who changed the config files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangedBy {
    Person,
    Agent,
}

impl PinnedSettings {
    pub fn of(config: &Config) -> Self {
        let values = pinned_values(config);
        Self {
            in_force: values.clone(),
            in_files: values,
            flags: config.flags,
            extra_file: config.extra_file.clone(),
            ..Self::default()
        }
    }

    /// Takes in what the files say now. A list keeps whatever the person did not take out of it themselves.
    pub fn follow(&mut self, files: &Result<Config>, changed_by: ChangedBy) {
        let Ok(config) = files else {
            self.is_left_broken |= changed_by == ChangedBy::Agent;
            return;
        };
        let is_persons = !std::mem::take(&mut self.is_left_broken) && changed_by == ChangedBy::Person;
        let now = pinned_values(config);
        let earlier = std::mem::replace(&mut self.in_files, now.clone());
        for key in differing(&earlier, &now) {
            let items = |values: &Values| values.get(key).and_then(Value::as_array).cloned().unwrap_or_default();
            let kind = setting_of(key).map(|setting| setting.kind);
            // One more thing that is refused holds, whoever added it.
            let only_tightens = matches!(kind, Some(Kind::Patterns | Kind::Rules));
            let is_overruled_list = matches!(kind, Some(Kind::Paths | Kind::Names | Kind::Hooks))
                && self.in_force.get(key) != earlier.get(key);
            let value = if only_tightens || is_persons && is_overruled_list {
                let (was, mut list) = (items(&earlier), items(&now));
                let in_force = items(&self.in_force);
                list.retain(|item| only_tightens || in_force.contains(item) || !was.contains(item));
                let stays = |item: &Value| !(list.contains(item) || is_persons && was.contains(item));
                let kept: Vec<_> = in_force.into_iter().filter(stays).collect();
                list.extend(kept);
                (!list.is_empty()).then(|| list.into())
            } else if is_persons {
                now.get(key).cloned()
            } else {
                continue;
            };
            match value {
                Some(value) => self.in_force.insert(key.clone(), value),
                None => self.in_force.remove(key),
            };
        }
    }

    pub fn drop_extra_file(&mut self) {
        self.dropped_file = self.extra_file.take().or(self.dropped_file.take());
    }

    /// The settings in which the files are overruled.
    pub fn overruled(&self) -> Vec<String> {
        let name = |key: &String| key.split_once(' ').map_or(key.clone(), |(key, name)| key.replace('*', name));
        differing(&self.in_force, &self.in_files).into_iter().map(name).collect()
    }

    /// `config` under these settings, or `None` if it already is. Its own flags count above all, from now on.
    pub fn impose(&mut self, config: &Config) -> Result<Option<Config>> {
        self.flags = config.flags.or(self.flags);
        if config.extra_file.is_some() {
            (self.extra_file, self.dropped_file) = (config.extra_file.clone(), None);
        }
        if self.in_force == pinned_values(config) && self.flags == config.flags {
            return Ok(None);
        }
        let entry = |(key, value): (&String, &Value)| {
            let (setting, name) = (setting_of(key)?, key.split_once(' ').map_or("", |(_, name)| name));
            let (value, as_written, file) = (value.clone(), value.clone(), "the goal".to_owned());
            Some((
                (setting.key, name.to_owned()),
                FileValue { setting, value, as_written, file, line: 0, user_location: None },
            ))
        };
        let pinned = resolve::resolve(
            self.in_force.iter().filter_map(entry).collect(),
            config.places.clone(),
            None,
            Vec::new(),
        )?;
        let mut imposed = Config {
            goal: pinned.goal,
            sandbox: pinned.sandbox,
            plugins: pinned.plugins,
            hooks: pinned.hooks,
            flags: self.flags,
            ..config.clone()
        };
        imposed.permissions.deny = pinned.permissions.deny;
        imposed.permissions.ask = pinned.permissions.ask;
        imposed.sandbox.enabled |= config.sandbox.enabled;
        imposed.flags.apply_to(&mut imposed.goal);
        Ok(Some(imposed))
    }
}

impl Config {
    /// What the files say now, for this working directory and this `--config` file. It gives no warnings.
    pub fn read_again(&self, cwd: &Path, extra_file: Option<&Path>) -> Result<Self> {
        let places = crate::Places { cwd: cwd.to_owned(), ..self.places.clone() };
        Self::load_with(extra_file, places, self.is_trusted_once, &Notices::default())
    }
}

fn pinned_values(config: &Config) -> Values {
    let pinned = config.values.iter().filter(|((key, _), _)| PINNED.iter().any(|start| key.starts_with(start)));
    let pinned = pinned.filter(|(_, set)| set.value.as_array().is_none_or(|list| !list.is_empty()));
    pinned.map(|((key, name), set)| (format!("{key} {name}").trim_end().to_owned(), set.value.clone())).collect()
}

fn setting_of(key: &str) -> Option<&'static Setting> {
    SETTINGS.iter().find(|setting| key.split(' ').next() == Some(setting.key))
}

fn differing<'a>(one: &'a Values, other: &'a Values) -> BTreeSet<&'a String> {
    one.keys().chain(other.keys()).filter(|key| one.get(*key) != other.get(*key)).collect()
}
