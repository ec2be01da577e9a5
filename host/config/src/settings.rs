//! A flat list of all settings, derived from the schema of the structs in `sections.rs`.
//!
//! The loader checks a file against this list. The settings screens, `pando config show` and the manual display it.

use std::sync::LazyLock;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

pub use crate::keywords::{Kind, Trust};
use crate::sections::ConfigFile;

/// Every setting, in the order of the structs' fields. A run without a config file does not need it.
pub static SETTINGS: LazyLock<Vec<Setting>> = LazyLock::new(|| {
    let mut settings = Vec::new();
    collect(&STRUCT_SCHEMA, &mut Vec::new(), "General", &mut settings);
    settings
});

/// The schema as `schemars` derives it, with our own keywords in it. `schema::json` makes the one for editors from it.
pub(super) static STRUCT_SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let options = SchemaSettings::draft07().with(|options| options.inline_subschemas = true);
    ConfigFile::json_schema(&mut options.into_generator()).to_value()
});

#[derive(Debug)]
pub struct Setting {
    /// Dotted, with `*` for a name that the user chooses, as in `MCPServers.*.URL`.
    pub key: &'static str,
    pub kind: Kind,
    /// Null if there is none.
    pub default: Value,
    pub trust: Trust,
    pub help: &'static str,
    /// Its name on the settings screens, or empty if they do not show it. A switch's label says what "on" does.
    pub label: &'static str,
    /// It may hold a secret, so its value is never printed.
    pub is_private: bool,
    /// The environment variable that overrides the files, or empty if there is none.
    pub variable: &'static str,
    /// A relative path starts at the working directory, not at the config file's folder.
    pub(super) is_relative_to_cwd: bool,
    /// An untrusted project's list is followed by the user's, in place of replacing it.
    pub(super) keeps_users: bool,
    /// A larger whole number is lowered to this.
    pub(super) maximum: u64,
    group: &'static str,
}

/// The schema of one setting's field. Unknown keywords are refused, so that a misspelt `"private"` cannot go unnoticed.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FieldSchema<'a> {
    // Our keywords, from `#[schemars(extend(...))]`. `Setting` explains them.
    trust: Trust,
    /// Needed only where the JSON type does not imply it, as for paths and URLs.
    kind: Option<Kind>,
    label: Option<&'a str>,
    variable: Option<&'a str>,
    #[serde(default)]
    private: bool,
    #[serde(default)]
    relative_to_cwd: bool,
    #[serde(default)]
    keeps_users: bool,

    // The standard keywords, which `schemars` derives.
    description: &'a str,
    #[serde(default)]
    default: Value,
    format: Option<&'a str>,
    maximum: Option<u64>,
    #[serde(rename = "type")]
    _type: IgnoredAny,
    /// A field has at most one of these.
    #[serde(rename = "enum", alias = "items", alias = "minimum", alias = "additionalProperties")]
    _constraint: Option<IgnoredAny>,
}

/// Adds the settings in `schema`, which is at `path`. A struct's title becomes the group of its settings.
fn collect(schema: &'static Value, path: &mut Vec<&'static str>, group: &'static str, settings: &mut Vec<Setting>) {
    let group = schema["title"].as_str().unwrap_or(group);
    let mut descend = |name, inner| {
        path.push(name);
        collect(inner, path, group, settings);
        path.pop();
    };
    if let Some(fields) = schema["properties"].as_object() {
        for (name, field) in fields {
            descend(name, field);
        }
    } else if schema["additionalProperties"].is_object() {
        descend("*", &schema["additionalProperties"]);
    } else {
        settings.push(Setting::new(path.join(".").leak(), group, schema));
    }
}

impl Setting {
    fn new(key: &'static str, group: &'static str, schema: &'static Value) -> Self {
        let field =
            FieldSchema::deserialize(schema).unwrap_or_else(|error| panic!("{key} is defined wrongly: {error}"));
        let kind = field.kind.unwrap_or_else(|| Kind::implied_by(schema));
        Self {
            key,
            kind,
            // A file writes `None` for a limit as 0.
            default: if matches!(kind, Kind::Count | Kind::Amount) && field.default.is_null() {
                0.into()
            } else {
                field.default
            },
            trust: field.trust,
            help: field.description.replace('\n', " ").leak(),
            label: field.label.unwrap_or_default(),
            is_private: field.private,
            variable: field.variable.unwrap_or_default(),
            is_relative_to_cwd: field.relative_to_cwd,
            keeps_users: field.keeps_users,
            maximum: field.maximum.unwrap_or(if field.format == Some("uint32") { u32::MAX.into() } else { u64::MAX }),
            group,
        }
    }

    /// Its heading on the settings screens.
    pub fn group(&self) -> &'static str {
        self.group
    }

    /// The last part of its key, for messages.
    pub(super) fn short_name(&self) -> &'static str {
        self.key.rsplit('.').find(|part| *part != "*").unwrap_or(self.key)
    }
}

impl Kind {
    fn implied_by(schema: &'static Value) -> Self {
        let words = |schema: &'static Value| {
            let words: Vec<_> = schema["enum"].as_array()?.iter().filter_map(Value::as_str).collect();
            Some(&*words.leak())
        };
        // An `Option` has two types, of which the second is "null".
        match schema["type"].get(0).unwrap_or(&schema["type"]).as_str() {
            Some("boolean") => Self::Switch,
            Some("integer") => Self::Count,
            Some("number") => Self::Amount,
            Some("string") => words(schema).map_or(Self::Text, Self::Choice),
            Some("array") => words(&schema["items"]).map_or(Self::Names, Self::Choices),
            _ => Self::Table,
        }
    }

    /// What a value of this kind must be, for errors and the manual.
    pub fn allowed(self) -> String {
        let allowed = match self {
            Self::Choice(words) => return format!("one of {}", words.join(", ")),
            Self::Choices(words) => return format!("a list of any of {}", words.join(", ")),
            Self::Texts => "a list of texts",
            Self::Switch => "true or false",
            Self::Count => "a whole number, 0 or more",
            Self::Amount => "a number, 0 or more",
            Self::Rules => "a list of rules",
            Self::Text => "text in quotes",
            Self::Url => "a URL that starts with http:// or https://",
            Self::Duration => "a duration such as \"1h\" or \"90m\"",
            Self::Path => "a path in quotes",
            Self::Paths => "a list of paths",
            Self::Names => "a list of names",
            Self::Patterns => "a list of regular expressions",
            Self::Hooks => "a table of events, each with its hooks",
            Self::Table => "a table",
        };
        allowed.to_owned()
    }
}
