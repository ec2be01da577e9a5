//! Changes one setting in a config file, and keeps the rest of the file, including comments.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use pando_base::document::{Node, same_key};
use pando_base::{Error, Notices, Result, files};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, TableLike};

use crate::{Config, layer, list};

/// Sets a key such as `["Agents", "coder", "Model"]` in the user's own config file, and returns that file.
pub fn set_for_user(config: &Config, key: &[&str], text: &str) -> Result<PathBuf> {
    let file = config.places.users_file();
    write(config, &file, key, &text.into()).map(|_| file)
}

/// Returns the file's previous contents.
pub(super) fn write(config: &Config, file: &Path, key: &[&str], value: &Value) -> Result<Option<Vec<u8>>> {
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
    let quote = |item: &str| toml_edit::Value::from(item).to_string();
    if let Some(edited) = with_list(text, &Node::from_toml("", text).ok()?, tables, key, value, quote) {
        return Some(edited);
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
    if let Some(old) = slot.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *slot = Item::Value(value);
    Some(document.to_string())
}

/// `None` unless a list of strings replaces one that is there. Neither library keeps a comment with its item.
fn with_list(
    text: &str,
    root: &Node,
    tables: &[&str],
    key: &str,
    value: &Value,
    quote: impl Fn(&str) -> String,
) -> Option<String> {
    let old = tables.iter().try_fold(root, |table, name| table.get(name))?.get(key)?;
    let items: Option<Vec<_>> = value.as_array()?.iter().map(Value::as_str).collect();
    list::replace_items(text, old, &items?, quote)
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
    let quote = |item: &str| Value::from(item).to_string();
    if let Some(edited) = with_list(text, &Node::from_json("", text).ok()?, tables, key, value, quote) {
        return Some(edited);
    }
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
