//! Makes an outside tool's name and schema fit for every provider, so that one odd tool cannot
//! fail all requests.

use pando_base::hash;
use serde_json::{Map, Value, json};

use crate::arguments::{required, types};

const LONGEST_NAME: usize = 64;
const DEEPEST: usize = 12;
/// Bounds a schema whose references multiply.
const MOST_NODES: usize = 2000;

/// `<server>_<tool>` if that is allowed and free, else with a suffix that depends on nothing but the two.
pub(super) fn name(server: &str, tool: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let wanted = if server.is_empty() { tool.to_owned() } else { format!("{server}_{tool}") };
    let mut plain: String =
        wanted.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    if !plain.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        plain.insert(0, '_');
    }
    if plain.len() <= LONGEST_NAME && !is_taken(&plain) {
        return plain;
    }
    plain.truncate(LONGEST_NAME - 9);
    format!("{plain}_{}", &hash(format!("{server}\0{tool}").as_bytes())[..8])
}

/// An object schema with its references written out, and `items` on every array.
pub(super) fn schema(given: &Value) -> Value {
    let mut fitted = fit(given, given, 0, &mut { MOST_NODES });
    // Providers refuse a choice at the top, so its branches' parameters are offered together.
    for choice in ["allOf", "anyOf", "oneOf"] {
        let branches = fitted.shift_remove(choice).unwrap_or_default();
        let more =
            branches.as_array().into_iter().flatten().filter_map(|branch| branch["properties"].as_object()).flatten();
        if let Value::Object(properties) = fitted.entry("properties").or_insert(json!({})) {
            properties.extend(more.map(|(name, schema)| (name.clone(), schema.clone())));
        }
    }
    fitted.retain(|key, _| !matches!(key.as_str(), "enum" | "not"));
    fitted.insert("type".into(), "object".into());
    fitted.into()
}

fn fit(node: &Value, root: &Value, depth: usize, room: &mut usize) -> Map<String, Value> {
    *room = room.saturating_sub(1);
    let Some(fields) = node.as_object().filter(|_| depth < DEEPEST && *room > 0) else { return Map::new() };
    let target = node["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?));
    let mut inner = |node: &Value| Value::from(fit(node, root, depth + 1, room));
    let mut fitted = target.map(&mut inner).and_then(|target| target.as_object().cloned()).unwrap_or_default();
    for (key, value) in fields {
        let value = match (key.as_str(), value) {
            ("$ref" | "$schema" | "$id" | "$defs" | "definitions" | "$comment", _) => continue,
            ("properties", Value::Object(properties)) => {
                properties.iter().map(|(name, schema)| (name.clone(), inner(schema))).collect()
            }
            ("anyOf" | "oneOf" | "allOf", Value::Array(branches)) => branches.iter().map(&mut inner).collect(),
            ("items" | "additionalProperties" | "not", Value::Object(_)) => inner(value),
            ("required", Value::Array(_)) => value.clone(),
            ("properties" | "items" | "required", _) => continue,
            _ => value.clone(),
        };
        fitted.insert(key.clone(), value);
    }
    if types(fitted.get("type")).any(|kind| kind == "array") {
        fitted.entry("items").or_insert(json!({}));
    }
    fitted
}

/// Whether a provider would refuse a schema that `schema` gave, and with it the whole request.
pub(super) fn is_refused(schema: &Value) -> bool {
    const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "object", "array", "null"];
    let is_allowed_name = |name: &String| {
        (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    };
    let is_wrong = |(key, value): (&String, &Value)| match (key.as_str(), value) {
        ("properties", Value::Object(all)) => {
            all.iter().any(|(name, inner)| !is_allowed_name(name) || is_refused(inner))
        }
        ("patternProperties" | "dependentSchemas", Value::Object(all)) => all.values().any(is_refused),
        ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(branches)) => {
            branches.is_empty() || branches.iter().any(is_refused)
        }
        ("items" | "additionalProperties" | "not" | "propertyNames" | "contains" | "if" | "then" | "else", inner) => {
            !(inner.is_object() || inner.is_boolean()) || is_refused(inner)
        }
        ("minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties", _) => !value.is_u64(),
        ("description" | "title" | "pattern" | "format", _) => !value.is_string(),
        ("type", _) => types(Some(value)).next().is_none() || types(Some(value)).any(|kind| !TYPES.contains(&kind)),
        ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum", _) => !value.is_number(),
        ("enum", _) => !value.is_array(),
        _ => false,
    };
    schema.as_object().is_some_and(|fields| fields.iter().any(is_wrong))
}

/// `owner, page?:number, labels?:[]`: required ones first, and no type for text.
pub(super) fn signature(schema: &Value) -> String {
    const MOST_OPTIONAL: usize = 6;
    const MOST_CHOICES: usize = 4;
    let is_required = |name: &str| required(schema).any(|required| required == name);
    let (needed, optional): (Vec<_>, Vec<_>) =
        schema["properties"].as_object().into_iter().flatten().partition(|(name, _)| is_required(name));
    let parameter = |(name, property): &(&String, &Value)| {
        let choices = property["enum"].as_array().filter(|choices| choices.len() <= MOST_CHOICES);
        let kind = match (choices, types(property.get("type")).next()) {
            (Some(choices), _) => format!(
                ":{}",
                choices.iter().map(|choice| choice.to_string().replace('"', "")).collect::<Vec<_>>().join("|")
            ),
            (_, Some("string") | None) => String::new(),
            (_, Some(kind)) => format!(":{kind}"),
        };
        format!("{name}{}{kind}", if is_required(name) { "" } else { "?" })
    };
    let shown = needed.iter().chain(optional.iter().take(MOST_OPTIONAL)).map(parameter);
    shown.chain((optional.len() > MOST_OPTIONAL).then(|| "…".to_owned())).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_dotted_name_gets_a_stable_unique_alias() {
        let long = |end: &str| name("my.server", &format!("{}.{end}", "a".repeat(80)), |_| false);
        assert!(long("x").len() == LONGEST_NAME && long("x").starts_with("my_server_aaa"));
        assert!(long("x") == long("x") && long("x") != long("y"));
        assert!(name("code", "search", |name| name == "code_search").starts_with("code_search_"));
    }

    #[test]
    fn references_are_written_out_even_if_they_loop_and_arrays_get_items() {
        let node = json!({ "type": "object", "properties": { "tags": { "type": "array" }, "a": { "$ref": "#/$defs/node" }, "b": { "$ref": "#/$defs/node" } } });
        let fitted = schema(
            &json!({ "$defs": { "node": node }, "anyOf": [{ "properties": { "root": { "$ref": "#/$defs/node" } } }] }),
        );
        assert_eq!(fitted["properties"]["root"]["properties"]["tags"], json!({ "type": "array", "items": {} }));
        assert!(!fitted.to_string().contains('$') && fitted["type"] == "object" && fitted.get("anyOf").is_none());
        assert_eq!(schema(&Value::Null), json!({ "properties": {}, "type": "object" }));
    }
}
