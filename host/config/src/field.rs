//! The settings as the settings screens show and save them. A value that is saved takes effect, or the file stays as
//! it was.

use std::path::{Path, PathBuf};

use pando_base::{Error, Notices, Result, files};
use serde_json::{Value, json};

use crate::layer::{self, FileValue};
use crate::settings::{Kind, SETTINGS, Setting};
use crate::{Config, edit};

/// A setting as a screen shows it.
#[derive(Debug, Clone)]
pub struct Field {
    pub setting: &'static Setting,
    /// For a switch, true means that the feature is on, even if the key ends in `Disabled`.
    pub value: Value,
    pub default: Value,
    /// The file that a change goes to: the one that sets it now, else the user's.
    pub file: PathBuf,
    /// The variable or flag that `value` comes from. No change to a file would take effect.
    pub overridden_by: Option<&'static str>,
    /// A sentence on what else decides it: an override, or another file that adds to the list.
    pub note: Option<String>,
}

/// The settings that have a label, in the order of their definition.
pub fn fields(config: &Config) -> Vec<Field> {
    SETTINGS.iter().filter(|setting| !setting.label.is_empty()).map(|setting| Field::new(config, setting)).collect()
}

/// A field's value in words: `on`, `20`, `a, b`.
pub fn in_words(value: &Value) -> String {
    match value {
        Value::Bool(flag) => if *flag { "on" } else { "off" }.to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(in_words).collect::<Vec<_>>().join(", "),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

impl Field {
    fn new(config: &Config, setting: &'static Setting) -> Self {
        let (in_force, mut file) = (in_force(config, setting), config.places.users_file());
        let mut value = in_force.map_or_else(|| setting.default.clone(), as_saved);
        let mut note = None;
        if let Some(entry) = in_force.filter(|_| setting.kind == Kind::Patterns) {
            // These lists add up, so only the user's own part is theirs to edit here.
            value = in_file(config, &file, setting).map_or_else(|| setting.default.clone(), |own| own.value);
            let added = &items(&entry.value)[items(&value).len().min(items(&entry.value).len())..];
            note = (!added.is_empty()).then(|| format!("{} adds: {}", entry.file, in_words(&added.into())));
        } else if let Some(entry) = in_force {
            file = config.places.cwd.join(&entry.file);
        }
        let variable = config.places.variable(setting.variable).map(|value| (setting.variable, value.into()));
        let overridden_by = variable.or_else(|| config.flags.overriding(setting.key)).map(|(name, given)| {
            note = Some(format!("{name} overrides the config files. Start pando without it to change this here."));
            value = given;
            name
        });
        let [value, default] = [value, setting.default.clone()].map(|value| invert_if_disabled_key(setting, value));
        Self { setting, value, default, file, overridden_by, note }
    }

    /// The value as one line of text that `save` reads back unchanged.
    pub fn as_typed(&self) -> String {
        let needs_quotes = |item: &Value| self.setting.kind == Kind::Patterns || in_words(item).contains(',');
        match items(&self.value) {
            all if all.iter().any(needs_quotes) => all.iter().map(in_words).collect::<toml_edit::Array>().to_string(),
            _ => in_words(&self.value),
        }
    }

    /// Saves a JSON value, or text that the user typed; null or empty text saves the default. Then calls `reload` to
    /// start using the new config. The file is left as it was if the value is invalid, would not take effect or would
    /// end the project's trust, or if `reload` fails.
    pub fn save<T>(&self, config: &Config, value: Value, reload: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(name) = self.overridden_by {
            return Err(Error::invalid(format!("{name} overrides {}; start pando without it", self.setting.label)));
        }
        let value = invert_if_disabled_key(self.setting, self.parse_input(value)?);
        self.check_value(config, &value)?;
        let read = || config.read_again(&config.places.cwd, config.extra_file.as_deref());
        // The files may have changed since the screen was opened.
        let earlier = read()?;
        let file = Self::new(&earlier, self.setting).file;
        let before = edit::write(config, &file, &self.setting.key.split('.').collect::<Vec<_>>(), &value)?;
        read().and_then(|now| self.check_effect(&file, &earlier, &now)).and_then(|()| reload()).or_else(|error| {
            before
                .map_or_else(|| std::fs::remove_file(&file), |bytes| files::write_atomically(&file, &bytes))
                .map_err(|cause| Error::io("restore", &file, cause))
                .and(Err(error))
        })
    }

    /// Checks a value as the loader would. The error names no file or line, as the value is in none.
    fn check_value(&self, config: &Config, value: &Value) -> Result<()> {
        let alone = self.setting.key.rsplit('.').fold(value.clone(), |inner, key| json!({ key: inner })).to_string();
        let (cwd, home) = (&config.places.cwd, config.places.home.as_deref());
        layer::parse(Path::new("value.json"), &alone, cwd, home, &Notices::default())
            .map(drop)
            .map_err(|error| Error::invalid(error.to_string().trim_start_matches("value.json:1: ")))
    }

    /// Fails unless what was just written to `file` is in force, along with all that was trusted before.
    fn check_effect(&self, file: &Path, earlier: &Config, now: &Config) -> Result<()> {
        let (label, name) = (self.setting.label, files::shown(file, &now.places.cwd));
        let by_hand = "edit that file, then run `pando trust`";
        let was_trusted = earlier.guarded.as_ref().is_some_and(|trust| trust.trusted && !trust.settings.is_empty());
        if was_trusted && now.guarded.as_ref().is_some_and(|trust| !trust.trusted && !trust.settings.is_empty()) {
            return Err(Error::denied(format!("this change to {name} would end the project's trust; {by_hand}")));
        }
        let Some(written) = in_file(now, file, self.setting).filter(|_| self.setting.kind != Kind::Patterns) else {
            return Ok(());
        };
        match in_force(now, self.setting) {
            Some(entry) if entry.file == written.file || entry.value == written.value => Ok(()),
            Some(entry) if file == now.places.users_file() => Err(Error::invalid(format!(
                "{} would then decide {label}, as it takes precedence; change or remove it there",
                entry.location()
            ))),
            _ => Err(Error::denied(format!(
                "{name} sets {label} for this project, and needs trust for this value; {by_hand}"
            ))),
        }
    }

    fn parse_input(&self, value: Value) -> Result<Value> {
        let wrong = |allowed: &str| Error::invalid(format!("{} must be {allowed}", self.setting.label));
        let (kind, quoted_list) = (self.setting.kind, "a list of texts in quotes, such as ['one', 'two']");
        let typed = match &value {
            Value::Null => "",
            Value::String(typed) => typed.trim(),
            Value::Bool(_) | Value::Number(_) => return Ok(value),
            Value::Array(items) if items.iter().all(Value::is_string) => return Ok(value),
            _ => return Err(wrong(&kind.allowed())),
        };
        let is_quoted_list =
            typed.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['\'', '"', ']']));
        Ok(match kind {
            _ if typed.is_empty() => self.default.clone(),
            Kind::Switch => match typed.to_lowercase().as_str() {
                word @ ("on" | "off") => Value::Bool(word == "on"),
                _ => return Err(wrong("on or off")),
            },
            Kind::Count | Kind::Amount => {
                serde_json::from_str(typed).ok().filter(Value::is_number).unwrap_or(typed.into())
            }
            Kind::Paths | Kind::Names | Kind::Patterns if is_quoted_list => {
                parse_list(typed).ok_or_else(|| wrong(quoted_list))?
            }
            // A comma may part two patterns or belong to one, and a wrong guess would let a command through.
            Kind::Patterns if typed.contains(',') => return Err(wrong(quoted_list)),
            Kind::Paths | Kind::Names | Kind::Patterns => {
                typed.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
            }
            _ => typed.into(),
        })
    }
}

fn in_force<'a>(config: &'a Config, setting: &Setting) -> Option<&'a FileValue> {
    config.values.get(&(setting.key, String::new()))
}

/// What one file says, whether or not it is in force.
fn in_file(config: &Config, file: &Path, setting: &Setting) -> Option<FileValue> {
    let (mut values, _) =
        layer::read(file, &config.places.cwd, config.places.home.as_deref(), &Notices::default()).ok()?;
    values.remove(&(setting.key, String::new()))
}

/// A relative path must be saved again as it was written.
fn as_saved(entry: &FileValue) -> Value {
    match (entry.setting.kind, entry.as_written.clone()) {
        (Kind::Paths, Value::String(path)) => vec![path].into(),
        (Kind::Paths, paths) => paths,
        _ => entry.value.clone(),
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}

fn parse_list(typed: &str) -> Option<Value> {
    let list: toml_edit::Value = typed.parse().ok()?;
    list.as_array()?.iter().map(|item| item.as_str().map(Value::from)).collect()
}

/// Converts between a file's `MaskingDisabled = true` and a screen's "Mask old results: off", in either direction.
fn invert_if_disabled_key(setting: &Setting, value: Value) -> Value {
    match value {
        Value::Bool(flag) => Value::Bool(flag != setting.key.ends_with("Disabled")),
        other => other,
    }
}
