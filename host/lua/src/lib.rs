//! Runs plugins written in Luau. Every call gets a new VM on a thread of its own, so a plugin keeps
//! no state and one that hangs can be abandoned.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod bytecode;
mod host_module;
mod interrupt;
mod library;
mod own_modules;
mod sandbox;
mod tools;
mod values;

use std::sync::Arc;

use mlua::{Function, Lua, Table, Value};
use pando_base::{Error, Result};
use pando_plugin::{
    Bundle, Call, CheckReport, Engine, File, Kind, Manifest, Plugin, PluginFile, Reading, Run, Turn, Verdict,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::library::Shared;
pub use crate::library::library_files;
use crate::own_modules::OwnModules;
use crate::sandbox::Script;
pub use crate::tools::LuaTools;

#[derive(Default)]
pub struct LuaEngine(Arc<Shared>);

struct LuaPlugin {
    script: Script,
    manifest: Manifest,
}

impl Engine for LuaEngine {
    fn extension(&self) -> &'static str {
        "lua"
    }

    fn imports(&self, source: &PluginFile) -> Vec<String> {
        own_modules::required_by(&source.text().unwrap_or_default())
    }

    fn load(&self, source: &PluginFile) -> Result<Vec<Arc<dyn Plugin>>> {
        let Bundle { main, files } = Bundle::of(source)?;
        let mut script = Script::compile(&source.label, &main, self.0.clone())?;
        script.modules = Arc::new(OwnModules::compile(source, files)?);
        let default_name = source.stem().to_owned();
        let manifest = script.run(&Call::default(), None, move |_, plugin| manifest_of(&plugin, default_name))?;
        Ok(vec![Arc::new(LuaPlugin { script, manifest })])
    }
}

fn manifest_of(plugin: &Table, default_name: String) -> mlua::Result<Manifest> {
    let kind = values::field::<Kind>(plugin, "kind").ok().flatten();
    let kind = kind.ok_or_else(|| mlua::Error::runtime("`kind` must be \"filter\", \"read\" or \"evaluator\""))?;
    let functions: &[&str] = match kind {
        Kind::Filter => &["apply", "check"],
        Kind::Read => &["read"],
        Kind::Evaluator => &["evaluate"],
        Kind::Commands => return Err(mlua::Error::runtime("facts about commands go in a TOML file, under [commands]")),
        Kind::Checks => return Err(mlua::Error::runtime("facts about checks go in a TOML file, under [checks]")),
    };
    let given: Vec<Value> = functions.iter().map(|name| plugin.get(*name)).collect::<mlua::Result<_>>()?;
    if given.iter().all(Value::is_nil) || !given.iter().all(|value| value.is_nil() || value.is_function()) {
        return Err(mlua::Error::runtime(format!("`{}` must be a function", functions.join("` or `"))));
    }
    Ok(Manifest {
        kind,
        name: values::field(plugin, "name")?.unwrap_or(default_name),
        description: values::field(plugin, "description")?.unwrap_or_default(),
        commands: values::field(plugin, "commands")?.unwrap_or_default(),
        match_command: values::field(plugin, "match_command")?,
        sniff: values::field(plugin, "sniff")?.unwrap_or_default(),
        composable: values::field(plugin, "composable")?.unwrap_or_default(),
        runner: values::field(plugin, "runner")?.unwrap_or_default(),
        exclusive: values::field(plugin, "exclusive")?.unwrap_or_default(),
    })
}

impl LuaPlugin {
    fn call<T: DeserializeOwned + Send + 'static>(
        &self,
        function: &'static str,
        input: &impl Serialize,
        call: &Call,
    ) -> Result<Option<T>> {
        let input = serde_json::to_value(input).map_err(|cause| Error::plugin(cause.to_string()))?;
        self.script.run(call, Some(function), move |lua: &Lua, plugin| {
            let Some(body) = plugin.get::<Option<Function>>(function)? else { return Ok(None) };
            let argument = values::to_lua(lua, &input)?;
            drop(input);
            match body.call::<Value>(argument)? {
                Value::Nil | Value::Boolean(false) => Ok(None),
                result => values::from_lua(&result, &format!("what `{function}` returned")).map(Some),
            }
        })
    }
}

impl Plugin for LuaPlugin {
    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn apply(&self, run: &Run, call: &Call) -> Result<Option<String>> {
        self.call("apply", run, call)
    }

    fn check(&self, run: &Run, call: &Call) -> Result<Option<CheckReport>> {
        self.call("check", run, call)
    }

    fn read(&self, file: &File, call: &Call) -> Result<Option<Reading>> {
        self.call("read", file, call)
    }

    fn evaluate(&self, turn: &Turn, call: &Call) -> Result<Option<Verdict>> {
        self.call("evaluate", turn, call)
    }

    fn inline_tests(&self) -> Result<Vec<serde_json::Value>> {
        self.script.run(&Call::default(), None, |_, plugin| Ok(values::field(&plugin, "tests")?.unwrap_or_default()))
    }
}
