//! The config's JSON Schema, which editors use to complete and check a TOML or JSON file.

use serde_json::{Map, Value, json};

use crate::edit::camel_case;
use crate::layer::ACCOUNTS;
use crate::settings::{Kind, SETTINGS, STRUCT_SCHEMA, Setting};

/// The structs' schema, widened to accept the other ways of writing a setting that the loader accepts.
pub fn json() -> Value {
    let mut schema = widen(&STRUCT_SCHEMA, &[]);
    // A file lists its accounts, each with an id.
    let mut account = schema["properties"][ACCOUNTS]["additionalProperties"].take();
    account["properties"]["id"] = json!({ "type": "string" });
    schema["properties"][ACCOUNTS] = json!({ "type": "array", "items": account });
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "Pando's config".into();
    schema
}

/// A schema cannot say that keys ignore case. So it lists the two usual spellings of each key, and allows unknown keys.
fn widen(schema: &Value, path: &[&str]) -> Value {
    let key = path.join(".");
    if let Some(setting) = SETTINGS.iter().find(|setting| setting.key == key) {
        return widen_setting(schema, setting);
    }
    let Some(fields) = schema["properties"].as_object() else {
        let each = widen(&schema["additionalProperties"], &[path, &["*"]].concat());
        return json!({ "type": "object", "additionalProperties": each });
    };
    let mut properties = Map::new();
    for (name, field) in fields {
        let field = widen(field, &[path, &[name]].concat());
        properties.insert(name.clone(), field.clone());
        properties.insert(camel_case(name), field);
    }
    json!({ "type": "object", "properties": properties })
}

fn widen_setting(schema: &Value, setting: &Setting) -> Value {
    // Not "maximum", as the loader lowers a number that is too large.
    let constraints = ["type", "enum", "items", "minimum"];
    let mut usual: Value = constraints.into_iter().filter_map(|name| Some((name, schema.get(name)?.clone()))).collect();
    // An `Option` has the types `[T, "null"]`, and null is listed once, below.
    if let Some(own_type) = usual["type"].get(0).cloned() {
        usual["type"] = own_type;
    }
    match setting.kind {
        Kind::Url => usual["pattern"] = "^https?://.+".into(),
        Kind::Duration => usual["pattern"] = "^ *([0-9.]+ *(ns|us|µs|ms|s|m|h) *)+$".into(),
        _ => {}
    }
    let single_item = schema.get("items").cloned();
    let not_set = json!({ "enum": ["", null] });
    let set = if let Some(single) = single_item { json!({ "anyOf": [usual, single] }) } else { usual };
    let mut schema = json!({ "description": setting.help, "anyOf": [set, not_set] });
    if !setting.default.is_null() {
        schema["default"] = setting.default.clone();
    }
    schema
}
