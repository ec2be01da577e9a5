//! `pando.host`: the part of the library that is written in Rust. `lua/pando/host.lua` describes it.

use std::sync::Arc;

use mlua::{Lua, LuaString, MultiValue, Table, UserData, UserDataMethods, Value};
use pando_base::text;
use pando_plugin::Call;
use pando_plugin::regexes::{self, Compiled, WeakCompiled};
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::values;

/// Parsed JSON lives outside the VM's memory limit for a moment, so its size is bounded here.
const LONGEST_JSON: usize = 8 << 20;

pub(crate) fn create(lua: &Lua, call: &Call) -> mlua::Result<Table> {
    let module = lua.create_table()?;
    let settings = call.settings.clone();
    let regex = |_: &Lua, source: LuaString| Ok(Pattern { source, compiled: WeakCompiled::default() });
    module.set("regex", lua.create_function(regex)?)?;
    module.set("settings", lua.create_function(move |lua, ()| values::to_lua(lua, &settings))?)?;
    module.set(
        "plain",
        lua.create_function(|lua, raw: LuaString| with_text(&raw, |raw| lua.create_string(&*text::plain(raw))))?,
    )?;
    module.set(
        "lines",
        lua.create_function(|lua, raw: LuaString| with_text(&raw, |raw| lines(lua, &text::plain(raw))))?,
    )?;
    module.set(
        "looks_like_error",
        lua.create_function(|_, line: LuaString| Ok(with_text(&line, text::looks_like_error)))?,
    )?;
    module.set("decode", lua.create_function(decode)?)?;
    module.set(
        "encode",
        lua.create_function(|_, value: Value| {
            Ok(values::from_lua::<serde_json::Value>(&value, "the value")?.to_string())
        })?,
    )?;
    module.set("members", lua.create_function(members)?)?;
    Ok(module)
}

fn with_text<T>(string: &LuaString, read: impl FnOnce(&str) -> T) -> T {
    let bytes = string.as_bytes();
    match std::str::from_utf8(&bytes) {
        Ok(text) => read(text),
        Err(_) => read(&String::from_utf8_lossy(&bytes)),
    }
}

fn lines(lua: &Lua, text: &str) -> mlua::Result<Table> {
    lua.create_sequence_from(text.lines())
}

fn decode(lua: &Lua, json: LuaString) -> mlua::Result<Value> {
    let bytes = json.as_bytes();
    let parsed = (bytes.len() <= LONGEST_JSON).then(|| serde_json::from_slice(&bytes).ok());
    parsed.flatten().map_or(Ok(Value::Nil), |json| values::to_lua(lua, &json))
}

/// The values of one array or object as their own source text, and an object's keys in order.
fn members(lua: &Lua, json: LuaString) -> mlua::Result<(Option<Table>, Option<Table>)> {
    struct Members;

    impl<'de> Visitor<'de> for Members {
        type Value = (Vec<&'de RawValue>, Option<Vec<String>>);

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("an array or an object")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
            Ok((std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>()?, None))
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let entries = std::iter::from_fn(|| entries.next_entry::<String, &RawValue>().transpose());
            let (keys, values) = entries.collect::<Result<(Vec<_>, Vec<_>), _>>()?;
            Ok((values, Some(keys)))
        }
    }

    let bytes = json.as_bytes();
    let mut parser = serde_json::Deserializer::from_slice(&bytes);
    let parsed = (bytes.len() <= LONGEST_JSON).then(|| parser.deserialize_any(Members).ok()).flatten();
    let Some((values, keys)) = parsed.filter(|_| parser.end().is_ok()) else { return Ok((None, None)) };
    let values = lua.create_sequence_from(values.iter().map(|value| value.get()))?;
    Ok((Some(values), keys.map(|keys| lua.create_sequence_from(keys)).transpose()?))
}

/// Compiled at its first use, so that a filter pays only for the patterns that it reaches.
struct Pattern {
    source: LuaString,
    compiled: WeakCompiled,
}

impl Pattern {
    fn regex(&self) -> mlua::Result<Arc<Compiled>> {
        self.compiled.get_or(|| with_text(&self.source, regexes::compile)).map_err(mlua::Error::runtime)
    }
}

fn to_values<'t>(lua: &Lua, groups: impl Iterator<Item = Option<&'t str>>) -> mlua::Result<MultiValue> {
    groups.map(|group| group.map_or(Ok(Value::Nil), |group| lua.create_string(group).map(Value::String))).collect()
}

impl UserData for Pattern {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method("test", |_, pattern, text: LuaString| {
            with_text(&text, |text| Ok(pattern.regex()?.is_match(text)))
        });
        methods.add_method("match", |lua, pattern, text: LuaString| {
            let mut first = None;
            with_text(&text, |text| {
                pattern.regex()?.for_each_match(text, 1, |groups| to_values(lua, groups).map(|all| first = Some(all)))
            })?;
            Ok(first.unwrap_or_else(|| MultiValue::from_iter([Value::Nil])))
        });
        methods.add_method("all", |lua, pattern, text: LuaString| {
            let matches = lua.create_table()?;
            with_text(&text, |text| {
                pattern.regex()?.for_each_match(text, usize::MAX, |groups| {
                    matches.raw_push(lua.create_sequence_from(to_values(lua, groups)?)?)
                })
            })?;
            Ok(matches)
        });
        methods.add_method("replace", |_, pattern, (text, replacement): (LuaString, String)| {
            with_text(&text, |text| pattern.regex()?.replace(text, &replacement).map_err(mlua::Error::runtime))
        });
    }
}
