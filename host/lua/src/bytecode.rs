//! Scripts are compiled once, and loaded into a new VM for each call.

use std::sync::Arc;

use mlua::chunk::{ChunkMode, Compiler};
use mlua::{Lua, Value};

pub(crate) fn compile(source: &str) -> mlua::Result<Arc<[u8]>> {
    Compiler::new().set_debug_level(1).compile(source).map(Arc::from)
}

pub(crate) fn load(lua: &Lua, label: &str, bytecode: &[u8]) -> mlua::Result<Value> {
    lua.load(bytecode).set_name(format!("={label}")).set_mode(ChunkMode::Binary).call(())
}
