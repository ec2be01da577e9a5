//! Tools that a user's script registers with `pando_register_tool`, as Go Pando's scripts do.

use std::sync::Arc;
use std::time::Duration;

use mlua::{Function, Lua, Table, Value};
use pando_base::Result;
use pando_plugin::Call;
use pando_plugin::external::{Capability, ExternalResult, ExternalTool, ScriptTools};
use serde_json::json;

use crate::sandbox::Script;
use crate::values;

const RUN: &str = "pando_run_tool";

/// Every call evaluates the script anew, so tools keep no state.
pub struct LuaTools {
    script: Script,
    tools: Vec<ExternalTool>,
}

impl LuaTools {
    /// `label` is how errors name the file.
    pub fn load(label: &str, source: &str) -> Result<Self> {
        let script = Script::compile(label, source, Arc::default())?;
        let tools = script.run_with(&Call::default(), None, allow_registering, |lua, _| {
            let tools = registered(lua)?;
            if !tools.is_empty() && !lua.globals().get::<Value>(RUN)?.is_function() {
                return Err(mlua::Error::runtime(format!("a script with tools needs a global function {RUN}(ctx)")));
            }
            Ok(tools)
        })?;
        Ok(Self { script, tools })
    }
}

fn allow_registering(lua: &Lua) -> mlua::Result<()> {
    let tools = lua.create_table()?;
    lua.set_named_registry_value("tools", &tools)?;
    let register = move |_: &Lua, tool: Table| {
        let name: String = values::field(&tool, "name")?.unwrap_or_default();
        let is_taken = tools
            .sequence_values::<Table>()
            .flatten()
            .any(|other| other.get::<String>("name").is_ok_and(|other| other == name));
        if !name.starts_with("lua_") || is_taken || values::field::<String>(&tool, "description")?.is_none() {
            return Err(mlua::Error::runtime(
                "a tool needs a `name` of its own that starts with lua_, and a `description`",
            ));
        }
        tools.raw_push(tool)
    };
    lua.globals().set("pando_register_tool", lua.create_function(register)?)
}

fn registered(lua: &Lua) -> mlua::Result<Vec<ExternalTool>> {
    let tool = |tool: mlua::Result<Table>| {
        let tool = tool?;
        let properties =
            values::field::<serde_json::Value>(&tool, "parameters")?.filter(|properties| properties.is_object());
        let required: Vec<String> = values::field(&tool, "required")?.unwrap_or_default();
        let parameters =
            json!({ "type": "object", "properties": properties.unwrap_or(json!({})), "required": required });
        Ok(ExternalTool { name: tool.get("name")?, title: None, description: tool.get("description")?, parameters })
    };
    lua.named_registry_value::<Table>("tools")?.sequence_values().map(tool).collect()
}

impl ScriptTools for LuaTools {
    fn tools(&self) -> Vec<ExternalTool> {
        self.tools.clone()
    }

    fn call(
        &self,
        context: serde_json::Value,
        time_limit: Duration,
        capabilities: Vec<Capability>,
    ) -> Result<ExternalResult> {
        let mut call = Call::default();
        call.time_limit = time_limit;
        self.script.run_with(&call, None, allow_registering, move |lua, _| {
            // Granted only now, so that loading a script does nothing.
            for Capability { name, function } in capabilities {
                let granted =
                    move |lua: &Lua, text: String| values::to_lua(lua, &function(&text).map_err(mlua::Error::runtime)?);
                lua.globals().set(name, lua.create_function(granted)?)?;
            }
            let wrong = || {
                mlua::Error::runtime(format!("{RUN} must return a table with a text `content`, `output` or `error`"))
            };
            let Value::Table(result) = lua.globals().get::<Function>(RUN)?.call(values::to_lua(lua, &context)?)? else {
                return Err(wrong());
            };
            for key in ["content", "output", "error"] {
                if let Some(text) = values::field(&result, key)? {
                    return Ok(ExternalResult { text, images: Vec::new(), failed: key == "error" });
                }
            }
            Err(wrong())
        })
    }
}
