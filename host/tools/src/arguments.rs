//! Takes a call's arguments in the shapes that models send them, where those have one clear meaning.

use serde_json::{Map, Value};

pub(crate) type Arguments = Map<String, Value>;

/// Other agents' tools take these for a person to read. They ask for nothing.
const REMARKS: [&str; 6] = ["description", "explanation", "justification", "reason", "instruction", "instructions"];
const ENVELOPES: [&str; 4] = ["arguments", "args", "input", "parameters"];

/// JSON, also when it is encoded twice or has raw line breaks in its strings.
pub(crate) fn read(text: &str) -> Result<Arguments, String> {
    let value = match lenient_json(if text.trim().is_empty() { "{}" } else { text })? {
        Value::String(inner) => lenient_json(&inner)?,
        value => value,
    };
    serde_json::from_value(value).map_err(|cause| cause.to_string())
}

fn lenient_json(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).or_else(|cause| {
        let (mut escaped, mut in_string, mut after_backslash) = (String::new(), false, false);
        for c in text.chars() {
            match c {
                '\0'..'\x20' if in_string && !after_backslash => escaped += &format!("\\u{:04x}", c as u32),
                _ => escaped.push(c),
            }
            in_string ^= c == '"' && !after_backslash;
            after_backslash = c == '\\' && !after_backslash;
        }
        serde_json::from_str(&escaped).map_err(|_| cause.to_string())
    })
}

/// Gives each argument the name and the type that `schema` has for it. A property's `aka` lists its other names. Those
/// that the schema lacks stay as they are, and are named in `unknown`.
pub(crate) fn fit(given: Arguments, schema: &Value, unknown: &mut Vec<String>) -> Result<Arguments, String> {
    let Some(properties) = schema["properties"].as_object() else { return Ok(given) };
    let mut fitted = Arguments::new();
    for (key, value) in without_envelope(given, properties) {
        let Some((name, property)) = property_for(&key, properties) else {
            unknown.extend((!value.is_null() && !REMARKS.contains(&key.as_str())).then(|| key.clone()));
            fitted.insert(key, value);
            continue;
        };
        let value = converted(value, property, unknown)?;
        match fitted.get(name) {
            Some(other) if !other.is_null() && !value.is_null() && *other != value => {
                return Err(format!("`{name}` is given twice, once as `{key}`"));
            }
            Some(_) if value.is_null() => {}
            _ => drop(fitted.insert(name.clone(), value)),
        }
    }
    Ok(fitted)
}

fn without_envelope(given: Arguments, properties: &Map<String, Value>) -> Arguments {
    let is_envelope =
        |key: &String| given.len() == 1 && ENVELOPES.contains(&key.as_str()) && property_for(key, properties).is_none();
    let inner =
        given.iter().find(|(key, _)| is_envelope(key) && !properties.is_empty()).and_then(|(_, inner)| match inner {
            Value::String(text) => read(text).ok(),
            other => other.as_object().cloned(),
        });
    inner.unwrap_or(given)
}

fn property_for<'a>(key: &str, properties: &'a Map<String, Value>) -> Option<(&'a String, &'a Value)> {
    let names = |(name, property): &(&'a String, &'a Value)| {
        let others = property["aka"].as_array().into_iter().flatten().filter_map(Value::as_str);
        [name.as_str()].into_iter().chain(others).collect::<Vec<_>>()
    };
    // `-A` and `-a` are two flags.
    let is_like = |name: &&str| !key.starts_with('-') && !name.starts_with('-') && plain(name) == plain(key);
    let exact = properties.get_key_value(key).or_else(|| properties.iter().find(|it| names(it).contains(&key)));
    exact.or_else(|| properties.iter().find(|it| names(it).iter().any(is_like)))
}

/// The same for `file_path`, `filePath` and `File-Path`.
pub(crate) fn plain(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).flat_map(char::to_lowercase).collect()
}

fn converted(value: Value, property: &Value, unknown: &mut Vec<String>) -> Result<Value, String> {
    let branches = ["anyOf", "oneOf"].iter().filter_map(|key| property[key].as_array()).flatten().chain([property]);
    let branches: Vec<_> = branches.collect();
    let branch = |kind: &str| {
        branches
            .iter()
            .copied()
            .find(|it| it["type"] == kind || it["type"].as_array().is_some_and(|all| all.contains(&kind.into())))
    };
    let takes = |kind: &str| branch(kind).is_some();
    let fits = |value: &Value| match value {
        Value::Bool(_) => takes("boolean"),
        Value::Number(_) => takes("integer") || takes("number"),
        Value::Array(_) => takes("array"),
        Value::Object(_) => takes("object"),
        Value::String(_) => takes("string"),
        Value::Null => true,
    };
    let value = match value {
        Value::String(text) if takes("string") => {
            let mut choices =
                branches.iter().filter_map(|it| it["enum"].as_array()).flatten().filter_map(Value::as_str);
            let is_exact = choices.clone().any(|choice| choice == text);
            choices.find(|choice| !is_exact && plain(choice) == plain(&text)).map_or(text, str::to_owned).into()
        }
        value if fits(&value) => value,
        Value::String(text) => {
            let parsed =
                lenient_json(&text).or_else(|_| lenient_json(&text.to_lowercase()).map(|it| it.as_bool().into()));
            let is_a_list_of_one = takes("array") && !text.trim_start().starts_with("[{");
            match parsed.ok().filter(|it| !it.is_null() && (fits(it) || it.is_object() && takes("array"))) {
                Some(parsed) => return converted(parsed, property, unknown),
                None if is_a_list_of_one => vec![text].into(),
                None => text.into(),
            }
        }
        value if takes("array") => vec![value].into(),
        Value::Array(words) if property["from"] == "words" => {
            let words: Option<Vec<_>> = words.iter().map(Value::as_str).collect();
            words.and_then(|words| shlex::try_join(words).ok()).ok_or("a command's words must be texts")?.into()
        }
        value @ Value::Object(_) if property["from"] == "json" => format!("{value:#}\n").into(),
        value @ (Value::Number(_) | Value::Bool(_)) if takes("string") => value.to_string().into(),
        value => value,
    };
    Ok(match (value, branch("array"), branch("object")) {
        (Value::Array(items), Some(list), _) => {
            items.into_iter().map(|item| converted(item, &list["items"], unknown)).collect::<Result<_, _>>()?
        }
        (Value::Object(fields), _, Some(object)) => fit(fields, object, unknown)?.into(),
        (value, ..) => value,
    })
}

pub(crate) fn types(kind: Option<&Value>) -> impl Iterator<Item = &str> {
    kind.map_or(&[][..], |kind| kind.as_array().map_or(std::slice::from_ref(kind), Vec::as_slice))
        .iter()
        .filter_map(Value::as_str)
}

pub(crate) fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Finds the usual slips at the top level. The tool itself judges the rest.
pub(crate) fn problem(schema: &Value, arguments: &Map<String, Value>) -> Option<String> {
    let missing =
        required(schema).find(|name| !arguments.contains_key(*name)).map(|name| format!("missing field `{name}`"));
    missing.or_else(|| {
        arguments.iter().find_map(|(name, value)| {
            let Some(property) = schema["properties"].get(name) else {
                return (schema["additionalProperties"] == false).then(|| format!("unknown field `{name}`"));
            };
            let fits = |kind| match kind {
                "string" => value.is_string(),
                "number" | "integer" => value.is_number(),
                "boolean" => value.is_boolean(),
                "array" => value.is_array(),
                "object" => value.is_object(),
                _ => kind != "null",
            };
            let allowed: Vec<_> = types(property.get("type")).collect();
            (!value.is_null() && !allowed.is_empty() && !allowed.iter().copied().any(fits))
                .then(|| format!("`{name}` must be {}", allowed.join(" or ")))
        })
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn fitted(given: &str) -> Result<(Value, Vec<String>), String> {
        let step = json!({ "type": "object", "properties": { "all": { "type": ["boolean", "null"] } } });
        let schema = json!({ "properties": {
            "file_path": { "type": "string", "aka": ["path"] }, "after": { "type": "integer", "aka": ["-A"] },
            "mode": { "type": "string", "enum": ["files_with_matches"] }, "steps": { "type": "array", "items": step },
            "tags": { "anyOf": [{ "type": "array", "items": { "type": "string" } }, { "type": "null" }] },
            "command": { "type": "string", "from": "words" },
        }});
        let mut unknown = Vec::new();
        Ok((fit(read(given)?, &schema, &mut unknown)?.into(), unknown))
    }

    #[test]
    fn what_has_one_meaning_is_taken() {
        for (given, expected) in [
            (r#"{"filePath": 7, "-A": "3"}"#, json!({ "file_path": "7", "after": 3 })),
            ("{\"Path\": \"a\n\tb\"}", json!({ "file_path": "a\n\tb" })),
            (r#""{\"mode\": \"FilesWithMatches\"}""#, json!({ "mode": "files_with_matches" })),
            (r#"{"arguments": {"tags": "[1]"}}"#, json!({ "tags": ["1"] })),
            (
                r#"{"tags": "[id].tsx", "steps": "{\"ALL\": \"True\"}"}"#,
                json!({ "tags": ["[id].tsx"], "steps": [{ "all": true }] }),
            ),
            (r#"{"command": ["sh", "-c", "a; b"]}"#, json!({ "command": "sh -c 'a; b'" })),
            (r#"{"path": "a", "file_path": null}"#, json!({ "file_path": "a" })),
        ] {
            assert_eq!(fitted(given), Ok((expected, Vec::new())), "{given}");
        }
    }

    #[test]
    fn what_has_none_or_two_is_not() {
        assert_eq!(
            fitted(r#"{"-a": 1, "steps": [{"dry": true}], "description": "x", "y": null}"#).unwrap().1,
            ["-a", "dry"]
        );
        assert!(fitted(r#"{"path": "a", "file_path": "b"}"#).unwrap_err().contains("given twice"));
        assert_eq!(fitted(r#"{"after": "soon"}"#).unwrap().0, json!({ "after": "soon" }));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(18), ..ProptestConfig::default() })]

        #[test]
        fn a_text_is_the_same_however_it_is_encoded(text in "[a\"\\\\\n\t{}é]{0,12}") {
            let once = json!({ "file_path": text }).to_string();
            let raw = format!("{{\"file_path\": \"{}\"}}", text.replace('\\', "\\\\").replace('"', "\\\""));
            for given in [Value::from(once.as_str()).to_string(), once, raw] {
                prop_assert_eq!(fitted(&given).unwrap().0, json!({ "file_path": text }));
            }
        }
    }
}
