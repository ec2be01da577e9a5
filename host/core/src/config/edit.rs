//! Changes one setting in a config file, and leaves the rest of it as it was, comments too.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, TableLike};

use super::document::same_key;
use super::settings::{Kind, SETTINGS, Setting};
use super::{Config, layer};
use crate::encoding::{self, Encoding};
use crate::{Error, Notices, Result, files};

/// A setting as a screen shows it.
#[derive(Debug, Clone)]
pub struct Field {
    pub setting: &'static Setting,
    /// A switch is `on` or `off` as its label reads, and a list has commas between its items.
    pub value: String,
    pub default: String,
    /// The file that a change goes to: the one that sets it now, else the user's.
    pub file: PathBuf,
}

/// The settings that have a label, in the order of their definition.
pub fn fields(config: &Config) -> Vec<Field> {
    let field = |setting: &'static Setting| {
        let entry = config.values.get(&(setting.key, String::new()));
        let default = as_shown(setting, &setting.default_value());
        let value = entry.map_or_else(|| default.clone(), |entry| as_shown(setting, &entry.value));
        Field {
            setting,
            value,
            default,
            file: entry.map_or_else(|| users_file(config), |entry| config.places.cwd.join(&entry.file)),
        }
    };
    SETTINGS.iter().filter(|setting| !setting.label.is_empty()).map(field).collect()
}

fn is_negative(setting: &Setting) -> bool {
    setting.key.ends_with("Disabled")
}

fn as_shown(setting: &Setting, value: &Value) -> String {
    match value {
        Value::Bool(flag) => if *flag != is_negative(setting) { "on" } else { "off" }.to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(|item| as_shown(setting, item)).collect::<Vec<_>>().join(", "),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn users_file(config: &Config) -> PathBuf {
    config.places.global_file().unwrap_or_else(|| config.places.config.join("config.toml"))
}

impl Field {
    /// Saves a value that is written as `value` is. A wrong one is an error, and changes nothing.
    pub fn save(&self, config: &Config, typed: &str) -> Result<()> {
        let (setting, typed) = (self.setting, typed.trim());
        let value = match setting.kind {
            Kind::Switch => match typed.to_lowercase().as_str() {
                word @ ("on" | "off") => Value::Bool((word == "on") != is_negative(setting)),
                _ => return Err(Error::new(format!("{} is on or off", setting.label))),
            },
            Kind::Count | Kind::Amount => {
                serde_json::from_str(typed).ok().filter(Value::is_number).unwrap_or(typed.into())
            }
            Kind::Paths | Kind::Names => typed.split(',').map(str::trim).filter(|item| !item.is_empty()).collect(),
            _ => typed.into(),
        };
        write(config, &self.file, &setting.key.split('.').collect::<Vec<_>>(), &value)
    }
}

/// Sets a text in the user's own config, as in `["Agents", "coder", "Model"]`. Gives the file.
pub fn set_for_user(config: &Config, key: &[&str], text: &str) -> Result<PathBuf> {
    let file = users_file(config);
    write(config, &file, key, &text.into()).map(|()| file)
}

fn write(config: &Config, file: &Path, key: &[&str], value: &Value) -> Result<()> {
    let cannot = |cause: String| Error::io("change", file, cause);
    let bytes =
        if file.exists() { files::read(file, 1 << 20).map_err(|cause| cannot(cause.to_string()))? } else { Vec::new() };
    let (old, encoding) = encoding::decode(&bytes).unwrap_or((String::new(), Encoding::Utf8));
    let (plain, is_json) = (old.replace("\r\n", "\n"), file.extension().is_some_and(|extension| extension == "json"));
    let (last, tables) = key.split_last().ok_or_else(|| cannot("the key is empty".into()))?;
    let new = if is_json { with_json(&plain, tables, last, value) } else { with_toml(&plain, tables, last, value) };
    let new =
        new.ok_or_else(|| cannot(format!("{} is not where it is expected; edit the file by hand", key.join("."))))?;
    layer::parse(file, &new, &config.places.cwd, config.places.home.as_deref(), &Notices::default())?;
    let new = if old.contains("\r\n") { new.replace('\n', "\r\n") } else { new };
    let new = encoding.encode(&new).ok_or_else(|| cannot("its encoding lacks a character of the value".into()))?;
    // A new file may be about to hold a key.
    let created = if file.exists() { Ok(()) } else { files::open_private(file).map(drop) };
    created.and_then(|()| files::write_atomically(file, &new)).map_err(|cause| cannot(cause.to_string()))
}

fn with_toml(text: &str, tables: &[&str], key: &str, value: &Value) -> Option<String> {
    fn as_spelt(table: &dyn TableLike, key: &str) -> String {
        table.iter().map(|(name, _)| name).find(|name| same_key(name, key)).unwrap_or(key).to_owned()
    }
    let mut document: DocumentMut = text.parse().ok()?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for name in tables {
        let mut fresh = toml_edit::Table::new();
        fresh.set_implicit(true);
        table = table.entry(&as_spelt(table, name)).or_insert(Item::Table(fresh)).as_table_like_mut()?;
    }
    // What `save` makes is written alike in JSON and TOML.
    let mut value: toml_edit::Value = value.to_string().parse().ok()?;
    let slot = table.entry(&as_spelt(table, key)).or_insert(Item::None);
    slot.as_value().into_iter().for_each(|old| *value.decor_mut() = old.decor().clone());
    *slot = Item::Value(value);
    Some(document.to_string())
}

fn with_json(text: &str, tables: &[&str], key: &str, value: &Value) -> Option<String> {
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
fn camel_case(key: &str) -> String {
    let capitals = key.bytes().take_while(u8::is_ascii_uppercase).count();
    let (start, rest) = key.split_at(if capitals > 1 && capitals < key.len() { capitals - 1 } else { capitals });
    start.to_lowercase() + rest
}
