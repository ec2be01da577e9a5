//! The config's JSON Schema, for editors to complete and check a TOML or JSON file.

use serde_json::{Value, json};

use crate::edit::camel_case;
use crate::layer::ACCOUNTS;
use crate::settings::{Kind, SETTINGS, Setting};

/// Keys ignore case, which a schema cannot say. So each has the two usual spellings, and others are let by.
pub fn json() -> Value {
    let mut schema = table(&SETTINGS.iter().map(|setting| (setting.key, setting)).collect::<Vec<_>>());
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "Pando's config".into();
    schema
}

/// `settings` are each with what is left of its key.
fn table(settings: &[(&'static str, &Setting)]) -> Value {
    let split = |key: &'static str| key.split_once('.').unwrap_or((key, ""));
    let mut schema = json!({ "type": "object" });
    for group in settings.chunk_by(|(a, _), (b, _)| split(a).0 == split(b).0) {
        let below: Vec<_> = group.iter().map(|(key, setting)| (split(key).1, *setting)).collect();
        let mut inner = if let [("", setting)] = below[..] { value(setting) } else { table(&below) };
        match split(group[0].0).0 {
            "*" => schema["additionalProperties"] = inner,
            ACCOUNTS => {
                inner["additionalProperties"]["properties"]["id"] = json!({ "type": "string" });
                schema["properties"][ACCOUNTS] = json!({ "type": "array", "items": inner["additionalProperties"] });
            }
            name => {
                [name.to_owned(), camel_case(name)].iter().for_each(|name| schema["properties"][name] = inner.clone())
            }
        }
    }
    schema
}

fn value(setting: &Setting) -> Value {
    // One item counts as a list of one.
    let list = |item: Value| json!({ "anyOf": [{ "type": "array", "items": item }, item] });
    let set = match setting.kind {
        Kind::Switch => json!({ "type": "boolean" }),
        Kind::Count => json!({ "type": "integer", "minimum": 0 }),
        Kind::Amount => json!({ "type": "number", "minimum": 0 }),
        Kind::Text | Kind::Path => json!({ "type": "string" }),
        Kind::Choice(words) => json!({ "enum": words }),
        Kind::Choices(words) => list(json!({ "enum": words })),
        Kind::Url => json!({ "type": "string", "pattern": "^https?://.+" }),
        Kind::Duration => json!({ "type": "string", "pattern": "^ *([0-9.]+ *(ns|us|µs|ms|s|m|h) *)+$" }),
        Kind::Paths | Kind::Names | Kind::Texts | Kind::Patterns | Kind::Rules => list(json!({ "type": "string" })),
        Kind::Table => json!({ "type": "object" }),
    };
    let mut schema = json!({ "description": setting.help, "anyOf": [set, { "enum": ["", null] }] });
    if !setting.default_value().is_null() {
        schema["default"] = setting.default_value();
    }
    schema
}
