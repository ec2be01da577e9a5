//! Each setting's value, and where it came from.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::Config;
use crate::settings::{Kind, SETTINGS, Setting};

#[derive(Debug, Clone)]
pub struct Sourced {
    pub key: String,
    /// `None` for one that may hold a key.
    pub value: Option<Value>,
    /// A file and line, a variable, or `default`.
    pub origin: String,
}

impl Config {
    /// In the order of their definition. A table that takes a name is there once for each name in use.
    pub fn sources(&self) -> Vec<Sourced> {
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

    fn source(&self, setting: &'static Setting, name: &str) -> Sourced {
        let entry = self.values.get(&(setting.key, name.to_owned()));
        let (mut value, origin) = match (self.places.variable(setting.variable), entry) {
            (Some(value), _) => (value.into(), setting.variable.to_owned()),
            (None, Some(entry)) => {
                let places: Vec<_> = entry.adds_to.iter().cloned().chain([entry.place()]).collect();
                (entry.value.clone(), places.join(" and "))
            }
            (None, None) => (setting.default_value(), "default".to_owned()),
        };
        match (setting.key, setting.kind, value.as_str()) {
            ("Data.Directory", ..) => value = self.data_folder.to_string_lossy().into(),
            (_, Kind::Url, Some(url)) => value = Sourced::url(url),
            _ => {}
        }
        let is_hidden = setting.is_private && entry.is_some();
        Sourced { key: setting.key.replace('*', name), value: (!is_hidden).then_some(value), origin }
    }
}

impl Sourced {
    /// An address without the parts that may hold a key.
    pub fn url(given: &str) -> Value {
        let Ok(url) = url::Url::parse(given) else { return given.into() };
        let user = if url.username().is_empty() && url.password().is_none() { "" } else { "…@" };
        let query = if url.query().is_some() { "?…" } else { "" };
        format!("{}://{user}{}{query}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPath]).into()
    }
}
