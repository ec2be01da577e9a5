//! Scripts are compiled once, and loaded into a new VM for each call.

use std::sync::Arc;

use mlua::chunk::{ChunkMode, Compiler};
use mlua::{Lua, Value};
use pando_base::{Error, Result};

pub(crate) fn compile(source: &str) -> mlua::Result<Arc<[u8]>> {
    Compiler::new().set_debug_level(1).compile(source).map(Arc::from)
}

/// An error names the file and the line.
pub(crate) fn compile_file(label: &str, source: &str) -> Result<Arc<[u8]>> {
    compile(source).map_err(|cause| match cause {
        mlua::Error::SyntaxError { message, .. } => {
            Error::plugin(format!("{label}:{}", message.trim_start_matches(':')))
        }
        other => Error::plugin(format!("{label}: {other}")),
    })
}

pub(crate) fn load(lua: &Lua, label: &str, bytecode: &[u8]) -> mlua::Result<Value> {
    lua.load(bytecode).set_name(format!("={label}")).set_mode(ChunkMode::Binary).call(())
}
