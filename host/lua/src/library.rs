//! `require`, which finds the `pando` library and the plugin's own modules, and nothing else.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use mlua::{Function, Lua, Value};
use pando_plugin::Call;
use parking_lot::Mutex;

use crate::own_modules::{self, OwnModules};
use crate::{bytecode, host_module};

/// Read from disk in debug builds, so that editing the library needs no rebuild.
#[derive(rust_embed::Embed)]
#[folder = "../../lua"]
#[include = "*.lua"]
struct Files;

/// The library's source with its LuaLS types, by path.
pub fn library_files() -> impl Iterator<Item = (Cow<'static, str>, Cow<'static, [u8]>)> {
    Files::iter().filter_map(|path| Files::get(&path).map(|file| (path, file.data)))
}

/// Caches that outlive a call. Nothing in them is a plugin's state.
#[derive(Default)]
pub(crate) struct Shared {
    library: Library,
}

#[derive(Default)]
struct Library(Mutex<HashMap<String, Arc<[u8]>>>);

impl Library {
    fn bytecode(&self, path: &str) -> mlua::Result<Option<Arc<[u8]>>> {
        let mut compiled = self.0.lock();
        if let Some(known) = compiled.get(path) {
            return Ok(Some(known.clone()));
        }
        let Some(file) = Files::get(path) else { return Ok(None) };
        let bytecode = bytecode::compile(&String::from_utf8_lossy(&file.data))?;
        compiled.insert(path.to_owned(), bytecode.clone());
        Ok(Some(bytecode))
    }
}

fn path_of(module: &str) -> Option<String> {
    let name = if module == "pando" { "init" } else { module.strip_prefix("pando.")? };
    name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_').then(|| format!("pando/{name}.lua"))
}

pub(crate) fn require(lua: &Lua, shared: Arc<Shared>, own: Arc<OwnModules>, call: Call) -> mlua::Result<Function> {
    let (loaded, started) = (lua.create_table()?, lua.create_table()?);
    lua.create_function(move |lua, module: String| {
        let own_path = own_modules::path_of(&module);
        let key = own_path.as_deref().unwrap_or(&module);
        if let Some(known) = loaded.get::<Option<Value>>(key)? {
            return Ok(known);
        }
        let missing = || {
            mlua::Error::runtime(format!(
                "there is no module {module:?}; a plugin can require only \"pando\", its parts, \
                 and the .lua files of its own folder, by a name in quotes"
            ))
        };
        let value = if module == "pando.host" {
            Value::Table(host_module::create(lua, &call)?)
        } else if let Some(path) = &own_path {
            let (label, code) = own.get(path).ok_or_else(missing)?;
            if started.contains_key(key)? {
                return Err(mlua::Error::runtime(format!("{label} requires itself, or a file that requires it")));
            }
            started.set(key, true)?;
            // As in any Lua, a module that returns nothing gives true.
            Some(bytecode::load(lua, label, code)?).filter(|value| !value.is_nil()).unwrap_or(Value::Boolean(true))
        } else {
            let path = path_of(&module).ok_or_else(missing)?;
            bytecode::load(lua, &path, &shared.library.bytecode(&path)?.ok_or_else(missing)?)?
        };
        loaded.set(key, &value)?;
        Ok(value)
    })
}
