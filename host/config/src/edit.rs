//! Changes one setting in a config file, and keeps the rest of the file, including comments.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use pando_base::document::same_key;
use pando_base::{Error, Notices, Result, files};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, TableLike};

use crate::settings::{Kind, SETTINGS, Setting};
use crate::{Config, layer};

/// A setting as a screen shows it.
#[derive(Debug, Clone)]
pub struct Field {
    pub setting: &'static Setting,
    /// For a switch, true means that the feature is on, even if the key ends in `Disabled`.
    pub value: Value,
    pub default: Value,
    /// The file that a change goes to: the one that sets it now, else the user's.
    pub file: PathBuf,
}

/// The settings that have a label, in the order of their definition.
pub fn fields(config: &Config) -> Vec<Field> {
    let field = |setting: &'static Setting| {
        let entry = config.values.get(&(setting.key, String::new()));
        let value = entry.map_or_else(
            || setting.default.clone(),
            |entry| match (setting.kind, entry.as_written.clone()) {
                // A relative path must be saved again as it was written.
                (Kind::Paths, Value::String(path)) => vec![path].into(),
                (Kind::Paths, paths) => paths,
                _ => entry.value.clone(),
            },
        );
        Field {
            setting,
            value: invert_if_disabled_key(setting, value),
            default: invert_if_disabled_key(setting, setting.default.clone()),
            file: entry.map_or_else(|| users_file(config), |entry| config.places.cwd.join(&entry.file)),
        }
    };
    SETTINGS.iter().filter(|setting| !setting.label.is_empty()).map(field).collect()
}

/// Converts between a file's `MaskingDisabled = true` and a screen's "Mask old results: off", in either direction.
fn invert_if_disabled_key(setting: &Setting, value: Value) -> Value {
    match value {
        Value::Bool(flag) => Value::Bool(flag != setting.key.ends_with("Disabled")),
        other => other,
    }
}

/// A field's value in words: `on`, `20`, `a, b`.
pub fn in_words(value: &Value) -> String {
    match value {
        Value::Bool(flag) => if *flag { "on" } else { "off" }.to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(in_words).collect::<Vec<_>>().join(", "),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

pub(super) fn users_file(config: &Config) -> PathBuf {
    config.places.global_file().unwrap_or_else(|| config.places.config.join("config.toml"))
}

impl Field {
    /// Saves a JSON value, or text that the user typed; null or empty text saves the default. Then calls `reload` to
    /// start using the new config. If the value is invalid or `reload` fails, the file is left as it was.
    pub fn save<T>(&self, config: &Config, value: Value, reload: impl FnOnce() -> Result<T>) -> Result<T> {
        let value = invert_if_disabled_key(self.setting, self.parse_input(value)?);
        let before = write(config, &self.file, &self.setting.key.split('.').collect::<Vec<_>>(), &value)?;
        reload().or_else(|error| {
            before
                .map_or_else(|| std::fs::remove_file(&self.file), |bytes| files::write_atomically(&self.file, &bytes))
                .map_err(|cause| Error::io("restore", &self.file, cause))
                .and(Err(error))
        })
    }

    fn parse_input(&self, value: Value) -> Result<Value> {
        let wrong = |allowed: &str| Error::invalid(format!("{} must be {allowed}", self.setting.label));
        let typed = match &value {
            Value::Null => "",
            Value::String(typed) => typed.trim(),
            Value::Bool(_) | Value::Number(_) => return Ok(value),
            Value::Array(items) if items.iter().all(Value::is_string) => return Ok(value),
            _ => return Err(wrong(&self.setting.kind.allowed())),
        };
        Ok(match self.setting.kind {
            _ if typed.is_empty() => self.default.clone(),
            Kind::Switch => match typed.to_lowercase().as_str() {
                word @ ("on" | "off") => Value::Bool(word == "on"),
                _ => return Err(wrong("on or off")),
            },
            Kind::Count | Kind::Amount => {
                serde_json::from_str(typed).ok().filter(Value::is_number).unwrap_or(typed.into())
            }
            Kind::Paths | Kind::Names => typed.split(',').map(str::trim).filter(|item| !item.is_empty()).collect(),
            _ => typed.into(),
        })
    }
}

/// Sets a key such as `["Agents", "coder", "Model"]` in the user's own config file, and returns that file.
pub fn set_for_user(config: &Config, key: &[&str], text: &str) -> Result<PathBuf> {
    let file = users_file(config);
    write(config, &file, key, &text.into()).map(|_| file)
}

/// Returns the file's previous contents.
fn write(config: &Config, file: &Path, key: &[&str], value: &Value) -> Result<Option<Vec<u8>>> {
    let edit = if file.extension().is_some_and(|extension| extension == "json") { with_json } else { with_toml };
    files::rewrite_text(file, |old| {
        let new = key.split_last().and_then(|(last, tables)| edit(old, tables, last, value)).ok_or_else(|| {
            Error::io("change", file, format!("{} is not where it is expected; edit the file by hand", key.join(".")))
        })?;
        layer::parse(file, &new, &config.places.cwd, config.places.home.as_deref(), &Notices::default())?;
        Ok(new)
    })
}

pub(super) fn with_toml(text: &str, tables: &[&str], key: &str, value: &Value) -> Option<String> {
    fn existing_spelling(table: &dyn TableLike, key: &str) -> String {
        table.iter().map(|(name, _)| name).find(|name| same_key(name, key)).unwrap_or(key).to_owned()
    }
    let mut document: DocumentMut = text.parse().ok()?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for name in tables {
        let mut fresh = toml_edit::Table::new();
        fresh.set_implicit(true);
        table = table.entry(&existing_spelling(table, name)).or_insert(Item::Table(fresh)).as_table_like_mut()?;
    }
    // The values that `save` produces have the same syntax in JSON and TOML.
    let mut value: toml_edit::Value = value.to_string().parse().ok()?;
    let slot = table.entry(&existing_spelling(table, key)).or_insert(Item::None);
    if let (Some(old), Some(new)) = (slot.as_array(), value.as_array_mut()) {
        keep_comments(old, new);
    }
    if let Some(old) = slot.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *slot = Item::Value(value);
    Some(document.to_string())
}

/// A comment belongs to the item or the bracket that follows it.
fn keep_comments(old: &toml_edit::Array, new: &mut toml_edit::Array) {
    for item in new.iter_mut() {
        if let Some(same) = old.iter().find(|same| same.as_str() == item.as_str()) {
            *item = same.clone();
        }
    }
    new.set_trailing(old.trailing().clone());
    new.set_trailing_comma(old.trailing_comma());
}

pub(super) fn with_json(text: &str, tables: &[&str], key: &str, value: &Value) -> Option<String> {
    fn input(value: &Value) -> CstInputValue {
        match value {
            Value::Bool(flag) => CstInputValue::Bool(*flag),
            Value::String(text) => CstInputValue::String(text.clone()),
            Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
            number => CstInputValue::Number(number.to_string()),
        }
    }
    let find = |object: &CstObject, key: &str| {
        object.properties().into_iter().find(|property| {
            property.name().and_then(|name| name.decoded_value().ok()).is_some_and(|name| same_key(&name, key))
        })
    };
    let root = CstRootNode::parse(text, &Default::default()).ok()?;
    let mut object = root.object_value_or_set();
    for name in tables {
        object = find(&object, name)
            .unwrap_or_else(|| object.append(&camel_case(name), CstInputValue::Object(Vec::new())))
            .object_value_or_set();
    }
    find(&object, key).unwrap_or_else(|| object.append(&camel_case(key), CstInputValue::Null)).set_value(input(value));
    Some(root.to_string())
}

/// `llmCache` for `LLMCache`.
pub(super) fn camel_case(key: &str) -> String {
    let capitals = key.bytes().take_while(u8::is_ascii_uppercase).count();
    let (start, rest) = key.split_at(if capitals > 1 && capitals < key.len() { capitals - 1 } else { capitals });
    start.to_lowercase() + rest
}
