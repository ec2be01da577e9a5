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
const PINNED: [&str; 5] = ["Goal.", "Sandbox.", "Plugins.", "Permissions.Deny", "Bash.OutputFilterPaths"];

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
        Self { in_force: values.clone(), in_files: values, flags: config.flags, extra_file: config.extra_file.clone() }
    }

    /// Takes in what the files say now. A list keeps whatever the person did not take out of it themselves.
    pub fn follow(&mut self, config: &Config, changed_by: ChangedBy) {
        let now = pinned_values(config);
        let earlier = std::mem::replace(&mut self.in_files, now.clone());
        for key in differing(&earlier, &now).into_iter().filter(|_| changed_by == ChangedBy::Person) {
            let items = |values: &Values| values.get(key).and_then(Value::as_array).cloned().unwrap_or_default();
            let is_list = setting_of(key)
                .is_some_and(|it| matches!(it.kind, Kind::Patterns | Kind::Rules | Kind::Paths | Kind::Names));
            let value = if is_list && self.in_force.get(key) != earlier.get(key) {
                let (mut list, was, is) = (items(&self.in_force), items(&earlier), items(&now));
                list.retain(|item| is.contains(item) || !was.contains(item));
                list.extend(is.into_iter().filter(|item| !was.contains(item)));
                Some(list.into())
            } else {
                now.get(key).cloned()
            };
            match value {
                Some(value) => self.in_force.insert(key.clone(), value),
                None => self.in_force.remove(key),
            };
        }
    }

    /// The settings in which the files are overruled.
    pub fn overruled(&self) -> Vec<String> {
        let name = |key: &String| key.split_once(' ').map_or(key.clone(), |(key, name)| key.replace('*', name));
        differing(&self.in_force, &self.in_files).into_iter().map(name).collect()
    }

    /// `config` under these settings, or `None` if it already is. Its own flags count above all, from now on.
    pub fn impose(&mut self, config: &Config) -> Result<Option<Config>> {
        self.flags = config.flags.or(self.flags);
        self.extra_file = config.extra_file.clone().or(self.extra_file.take());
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
            flags: self.flags,
            ..config.clone()
        };
        imposed.permissions.deny = pinned.permissions.deny;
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
    pinned.map(|((key, name), set)| (format!("{key} {name}").trim_end().to_owned(), set.value.clone())).collect()
}

fn setting_of(key: &str) -> Option<&'static Setting> {
    SETTINGS.iter().find(|setting| key.split(' ').next() == Some(setting.key))
}

fn differing<'a>(one: &'a Values, other: &'a Values) -> BTreeSet<&'a String> {
    one.keys().chain(other.keys()).filter(|key| one.get(*key) != other.get(*key)).collect()
}
