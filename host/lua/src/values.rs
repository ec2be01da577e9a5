//! Converts between Lua values and the contract's types, through JSON.

use mlua::{Lua, Table, Value};
use pando_plugin::{Call, RESULT_LIMIT};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

const DEEPEST: usize = 64;
/// The size counted for each value besides its text, so that a table with many self-references hits the limit.
const BYTES_PER_VALUE: usize = 64;

pub(crate) fn to_lua(lua: &Lua, json: &Json) -> mlua::Result<Value> {
    Ok(match json {
        Json::Null => Value::Nil,
        Json::Bool(flag) => Value::Boolean(*flag),
        Json::Number(number) => Value::Number(number.as_f64().unwrap_or(f64::NAN)),
        Json::String(text) => Value::String(lua.create_string(text)?),
        Json::Array(items) => {
            let list = lua.create_table_with_capacity(items.len(), 0)?;
            items.iter().enumerate().try_for_each(|(at, item)| list.raw_set(at + 1, to_lua(lua, item)?))?;
            Value::Table(list)
        }
        Json::Object(fields) => {
            let table = lua.create_table_with_capacity(0, fields.len())?;
            fields.iter().try_for_each(|(key, value)| table.raw_set(key.as_str(), to_lua(lua, value)?))?;
            Value::Table(table)
        }
    })
}

/// `what` names the value in an error.
pub(crate) fn from_lua<T: DeserializeOwned>(value: &Value, what: &str) -> mlua::Result<T> {
    let json = to_json(value, 0, &mut (RESULT_LIMIT + BYTES_PER_VALUE));
    json.and_then(|json| {
        serde_json::from_value(json)
            .map_err(|cause| cause.to_string().replace("sequence", "list").replace("a map", "a table"))
    })
    .map_err(|problem| mlua::Error::runtime(format!("{what} is wrong: {problem}")))
}

pub(crate) fn field<T: DeserializeOwned>(table: &Table, key: &str) -> mlua::Result<Option<T>> {
    from_lua(&table.get(key)?, &format!("`{key}`"))
}

fn to_json(value: &Value, depth: usize, room: &mut usize) -> Result<Json, String> {
    let size = BYTES_PER_VALUE + value.as_string().map_or(0, |text| text.as_bytes().len());
    *room = room.checked_sub(size).ok_or_else(Call::too_large)?;
    Ok(match value {
        Value::Nil => Json::Null,
        Value::Boolean(flag) => (*flag).into(),
        Value::Integer(number) => (*number).into(),
        Value::Number(number) if number.fract() == 0.0 && number.abs() < 9e15 => (*number as i64).into(),
        Value::Number(number) => (*number).into(),
        // A cut by bytes may fall inside a character.
        Value::String(text) => text.to_string_lossy().into(),
        Value::Table(_) if depth == DEEPEST => return Err(format!("its tables nest more than {DEEPEST} deep")),
        Value::Table(table) => {
            let mut pairs: Vec<(Value, Value)> =
                table.pairs().collect::<mlua::Result<_>>().map_err(|cause| cause.to_string())?;
            let mut convert = |value: &Value| to_json(value, depth + 1, room);
            if pairs.len() == table.raw_len() {
                pairs.sort_by_key(|(index, _)| index.as_integer());
                return pairs.iter().map(|(_, item)| convert(item)).collect();
            }
            let mut fields = std::collections::BTreeMap::new();
            for (key, value) in &pairs {
                let key = convert(key)?;
                fields.insert(key.as_str().map_or_else(|| key.to_string(), str::to_owned), convert(value)?);
            }
            fields.into_iter().collect()
        }
        other => return Err(format!("it holds a {}", other.type_name())),
    })
}
