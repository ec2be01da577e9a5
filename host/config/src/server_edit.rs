//! Adds an MCP server to a config file or takes one out, and keeps the rest of the file.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstObject, CstObjectProp, CstRootNode};
use pando_base::document::same_key;
use pando_base::{Error, Notices, Result, files};
use serde_json::Value;
use toml_edit::{DocumentMut, TableLike};

use crate::edit::{with_json, with_toml};
use crate::{Config, Transport, layer};

const TABLE: &str = "MCPServers";

/// Gives the file: the project's, or else the user's.
pub fn add(config: &Config, name: &str, transport: &Transport, to_project: bool) -> Result<PathBuf> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Err(Error::invalid(format!("{name:?} cannot be a server's name; use letters, digits, - and _")));
    }
    let name = &name.to_lowercase();
    let file = match to_project {
        true => config.places.project_file().unwrap_or_else(|| config.project_root.join(".pando.toml")),
        false => config.places.users_file(),
    };
    let values: Vec<(Vec<&str>, Value)> = match transport {
        Transport::Stdio { command, arguments, variables } => vec![
            (vec!["Command"], command.as_str().into()),
            (vec!["Args"], arguments.clone().into()),
            (vec!["Env"], variables.iter().map(|(name, value)| format!("{name}={value}")).collect()),
        ],
        Transport::Http { url, headers } => {
            let headers = headers.iter().map(|(name, value)| (vec!["Headers", name], value.as_str().into()));
            [(vec!["URL"], url.as_str().into())].into_iter().chain(headers).collect()
        }
        Transport::Unusable(cause) => return Err(Error::invalid(cause)),
    };
    let edit = if is_json(&file) { with_json } else { with_toml };
    files::rewrite_text(&file, |old| {
        if without(&file, old, name).is_some() {
            let file = file.display();
            return Err(Error::invalid(format!(
                "{file} has a server {name} already; `pando mcp remove {name}` takes it out"
            )));
        }
        let mut values = values.iter().filter(|(_, value)| value.as_array().is_none_or(|items| !items.is_empty()));
        let new = values.try_fold(old.to_owned(), |text, (key, value)| {
            let (last, tables) = key.split_last()?;
            edit(&text, &[&[TABLE, name], tables].concat(), last, value)
        });
        let new =
            new.ok_or_else(|| Error::io("change", &file, format!("{TABLE} is not a table; edit the file by hand")))?;
        layer::parse(&file, &new, &config.places.cwd, config.places.home.as_deref(), &Notices::default())?;
        Ok(new)
    })?;
    Ok(file)
}

/// Takes it out of the file that counts most among those that have it, and gives that file.
pub fn remove(config: &Config, name: &str) -> Result<Option<PathBuf>> {
    for file in config.files().into_iter().rev() {
        let has_it = without(&file, &files::read_text(&file, layer::LARGEST_FILE)?, name).is_some();
        if has_it {
            files::rewrite_text(&file, |old| Ok(without(&file, old, name).unwrap_or_else(|| old.to_owned())))?;
            return Ok(Some(file));
        }
    }
    Ok(None)
}

fn is_json(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "json")
}

/// `None` if the text has no such server.
fn without(file: &Path, text: &str, name: &str) -> Option<String> {
    if is_json(file) {
        let find = |object: CstObject, is_it: &dyn Fn(&str) -> bool| -> Option<CstObjectProp> {
            let key = |property: &CstObjectProp| property.name()?.decoded_value().ok();
            object.properties().into_iter().find(|property| key(property).is_some_and(|key| is_it(&key)))
        };
        let root = CstRootNode::parse(text, &Default::default()).ok()?;
        let servers = find(root.object_value()?, &|key| same_key(key, TABLE))?.object_value()?;
        find(servers, &|key| key.eq_ignore_ascii_case(name))?.remove();
        return Some(root.to_string());
    }
    let mut document: DocumentMut = text.parse().ok()?;
    let (_, servers) = document.iter_mut().find(|(key, _)| same_key(key, TABLE))?;
    let servers: &mut dyn TableLike = servers.as_table_like_mut()?;
    let key = servers.iter().map(|(key, _)| key).find(|key| key.eq_ignore_ascii_case(name))?.to_owned();
    servers.remove(&key);
    Some(document.to_string())
}
