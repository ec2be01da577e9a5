//! `require`, which finds the `pando` library and nothing else.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use mlua::{Function, Lua, Value};
use pando_plugin::Call;
use parking_lot::Mutex;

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

pub(crate) fn require(lua: &Lua, shared: Arc<Shared>, call: Call) -> mlua::Result<Function> {
    let loaded = lua.create_table()?;
    lua.create_function(move |lua, module: String| {
        if let Some(known) = loaded.get::<Option<Value>>(module.as_str())? {
            return Ok(known);
        }
        let value = if module == "pando.host" {
            Value::Table(host_module::create(lua, &call)?)
        } else {
            let missing = || {
                mlua::Error::runtime(format!(
                    "there is no module {module:?}; a plugin can require only \"pando\" and its parts"
                ))
            };
            let path = path_of(&module).ok_or_else(missing)?;
            bytecode::load(lua, &path, &shared.library.bytecode(&path)?.ok_or_else(missing)?)?
        };
        loaded.set(module, &value)?;
        Ok(value)
    })
}
