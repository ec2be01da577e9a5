//! Each setting's value, and where it came from.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::Config;
use crate::sections::DATA_FOLDER_VARIABLE;
use crate::settings::{Kind, SETTINGS, Setting};

/// A row of `pando config show`.
#[derive(Debug, Clone)]
pub struct EffectiveSetting {
    pub key: String,
    /// `None` if it may hold a secret.
    pub value: Option<Value>,
    /// A file and line, a variable, or `default`.
    pub origin: String,
}

impl Config {
    /// All settings, in order. One with `*` in its key appears once for each name that the files use.
    pub fn sources(&self) -> Vec<EffectiveSetting> {
        let for_each_name = |setting: &'static Setting| {
            let names: BTreeSet<_> = match setting.key.split_once('*') {
                Some((table, _)) => {
                    self.values.keys().filter(|(key, _)| key.starts_with(table)).map(|(_, name)| &**name).collect()
                }
                None => [""].into(),
            };
            names.into_iter().map(move |name| self.source(setting, name))
        };
        SETTINGS.iter().flat_map(for_each_name).collect()
    }

    fn source(&self, setting: &'static Setting, name: &str) -> EffectiveSetting {
        let entry = self.values.get(&(setting.key, name.to_owned()));
        let (mut value, origin) = match (self.places.variable(setting.variable), entry) {
            (Some(value), _) => (value.into(), setting.variable.to_owned()),
            (None, Some(entry)) => (entry.value.clone(), entry.locations()),
            (None, None) => (setting.default.clone(), "default".to_owned()),
        };
        if setting.variable == DATA_FOLDER_VARIABLE {
            value = self.data_folder.to_string_lossy().into();
        } else if let (Kind::Url, Some(url)) = (setting.kind, value.as_str()) {
            value = EffectiveSetting::url(url);
        }
        let is_hidden = setting.is_private && entry.is_some();
        EffectiveSetting { key: setting.key.replace('*', name), value: (!is_hidden).then_some(value), origin }
    }
}

impl EffectiveSetting {
    /// A URL without the parts that may hold a secret.
    pub fn url(given: &str) -> Value {
        let Ok(url) = url::Url::parse(given) else { return given.into() };
        let user = if url.username().is_empty() && url.password().is_none() { "" } else { "…@" };
        let query = if url.query().is_some() { "?…" } else { "" };
        format!("{}://{user}{}{query}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPath]).into()
    }
}
