//! `pando.host`: the part of the library that is written in Rust. `lua/pando/host.lua` describes it.

use std::sync::Arc;

use mlua::{Lua, LuaString, MultiValue, Table, UserData, UserDataMethods, Value};
use pando_base::text;
use pando_plugin::Call;
use pando_plugin::regexes::{self, Regexes};
use regex::Regex;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::values;

/// Parsed JSON lives outside the VM's memory limit for a moment, so its size is bounded here.
const LONGEST_JSON: usize = 8 << 20;

pub(crate) fn create(lua: &Lua, regexes: &Regexes, call: &Call) -> mlua::Result<Table> {
    let module = lua.create_table()?;
    let (regexes, settings) = (regexes.clone(), call.settings.clone());
    let regex = move |_: &Lua, source: LuaString| {
        Ok(Pattern { source, regexes: regexes.clone(), compiled: Default::default() })
    };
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
    regexes: Regexes,
    compiled: std::sync::OnceLock<Arc<Regex>>,
}

impl Pattern {
    fn regex(&self) -> mlua::Result<&Regex> {
        if let Some(compiled) = self.compiled.get() {
            return Ok(compiled);
        }
        let compiled = with_text(&self.source, |source| self.regexes.get(source)).map_err(mlua::Error::runtime)?;
        Ok(self.compiled.get_or_init(|| compiled))
    }
}

fn groups(lua: &Lua, found: &regex::Captures) -> mlua::Result<MultiValue> {
    regexes::groups(found)
        .map(|group| group.map_or(Ok(Value::Nil), |group| lua.create_string(group).map(Value::String)))
        .collect()
}

impl UserData for Pattern {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method("test", |_, pattern, text: LuaString| {
            with_text(&text, |text| Ok(pattern.regex()?.is_match(text)))
        });
        methods.add_method("match", |lua, pattern, text: LuaString| {
            with_text(&text, |text| match pattern.regex()?.captures(text) {
                Some(found) => groups(lua, &found),
                None => Ok(MultiValue::from_iter([Value::Nil])),
            })
        });
        methods.add_method("all", |lua, pattern, text: LuaString| {
            let matches = lua.create_table()?;
            with_text(&text, |text| {
                pattern
                    .regex()?
                    .captures_iter(text)
                    .try_for_each(|found| matches.raw_push(lua.create_sequence_from(groups(lua, &found)?)?))
            })?;
            Ok(matches)
        });
        methods.add_method("replace", |_, pattern, (text, replacement): (LuaString, String)| {
            with_text(&text, |text| {
                regexes::replace(pattern.regex()?, text, &replacement).map_err(mlua::Error::runtime)
            })
        });
    }
}
