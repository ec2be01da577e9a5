//! Reads one config file: matches its keys to settings in any letter case, then checks and normalises each value.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pando_base::document::{Content, Node, same_key};
use pando_base::{Error, ErrorKind, Notices, Result, duration, files, text};
use serde_json::Value;

use crate::claude_rules::Anchors;
use crate::hooks::{self, WrittenHook};
use crate::settings::{Kind, SETTINGS, Setting};
use crate::unused::{BANNED_COMMANDS, UNUSED};

pub(super) const LARGEST_FILE: u64 = 1 << 20;
/// For all the patterns of a file, as a project's are compiled without trust.
const LARGEST_COMPILED: usize = 32 << 20;
pub(super) const ACCOUNTS: &str = "providerAccounts";
/// Go Pando's key, and ours for the same setting. Ours wins where a file has both.
const OTHER_NAMES: [(&str, &str); 1] = [("Agents.coder.ContextWindowOverride", "Agents.coder.ContextWindow")];

/// A setting's key, and the name that stands for its `*`.
pub(super) type Key = (&'static str, String);

/// The value that a file gives a setting.
#[derive(Debug, Clone)]
pub(super) struct FileValue {
    pub setting: &'static Setting,
    /// Normalised. The trust fingerprint hashes this, so a change to its form makes projects lose their trust.
    pub value: Value,
    /// As the file has it, before paths are made absolute.
    pub as_written: Value,
    pub file: String,
    pub line: usize,
    /// The file and line of the user's value, if this one was combined with it.
    pub user_location: Option<String>,
}

impl FileValue {
    pub(super) fn location(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    /// With those of the values that it was combined with.
    pub(super) fn locations(&self) -> String {
        self.user_location.iter().cloned().chain([self.location()]).collect::<Vec<_>>().join(" and ")
    }
}

/// The values of one file, or of several after merging.
pub(super) type Layer = BTreeMap<Key, FileValue>;

/// Returns a file's values, with paths made absolute, and its keys that only Go Pando uses.
pub(super) fn read(path: &Path, cwd: &Path, home: Option<&Path>, notices: &Notices) -> Result<(Layer, Vec<String>)> {
    parse(path, &files::read_text(path, LARGEST_FILE)?, cwd, home, notices)
}

pub(super) fn parse(
    path: &Path,
    source: &str,
    cwd: &Path,
    home: Option<&Path>,
    notices: &Notices,
) -> Result<(Layer, Vec<String>)> {
    let file = files::shown(path, cwd);
    let is_json = path.extension().is_some_and(|extension| extension == "json");
    let root = if is_json { Node::from_json(&file, source) } else { Node::from_toml(&file, source) }?;
    let folder = path.parent().unwrap_or(cwd).to_owned();
    let mut reader = Reader {
        file,
        folder,
        cwd,
        home,
        notices,
        layer: Layer::new(),
        by_other_names: Layer::new(),
        unused: Vec::new(),
        compiled_bytes: Cell::new(0),
    };
    reader.table(&root, &[])?;
    reader.by_other_names.append(&mut reader.layer);
    Ok((reader.by_other_names, reader.unused))
}

struct Reader<'a> {
    file: String,
    folder: PathBuf,
    cwd: &'a Path,
    home: Option<&'a Path>,
    notices: &'a Notices,
    layer: Layer,
    by_other_names: Layer,
    unused: Vec<String>,
    compiled_bytes: Cell<usize>,
}

/// The parts of `pattern` that follow `path`, if it starts with it.
fn rest_of(pattern: &'static str, path: &[&str]) -> Option<Vec<&'static str>> {
    let mut parts = pattern.split('.');
    path.iter().all(|key| parts.next().is_some_and(|part| part == "*" || same_key(part, key))).then(|| parts.collect())
}

fn is_listed(patterns: &[&'static str], path: &[&str]) -> bool {
    patterns.iter().any(|pattern| rest_of(pattern, path).is_some_and(|rest| rest.is_empty()))
}

fn by_other_name(path: &[&str]) -> Option<&'static Setting> {
    let (_, ours) = OTHER_NAMES.iter().find(|(other, _)| is_listed(&[other], path))?;
    SETTINGS.iter().find(|setting| setting.key == *ours)
}

impl Reader<'_> {
    fn table(&mut self, node: &Node, path: &[&str]) -> Result<()> {
        match &node.content {
            Content::List(accounts) if is_listed(&[ACCOUNTS], path) => {
                accounts.iter().try_for_each(|node| self.account(node))
            }
            Content::Table(entries) => {
                entries.iter().try_for_each(|(key, node)| self.entry(node, &[path, &[key.trim()]].concat()))
            }
            _ if path.is_empty() => Err(Error::at(&self.file, node.line, "a config file must hold one object")),
            _ => Err(Error::at(&self.file, node.line, format!("{0} must be a table, as in [{0}]", path.join(".")))),
        }
    }

    fn account(&mut self, account: &Node) -> Result<()> {
        let Some(Value::String(id)) = account.get("id").or(account.get("type")).map(Node::to_json) else {
            return Err(Error::at(&self.file, account.line, "an account needs an id, as in id = \"work\""));
        };
        let mut fields = account.entries().iter().filter(|(key, _)| !same_key(key, "id"));
        fields.try_for_each(|(key, node)| self.entry(node, &[ACCOUNTS, &id, key]))
    }

    fn entry(&mut self, node: &Node, path: &[&str]) -> Result<()> {
        if matches!(node.content, Content::Scalar(Value::Null)) {
            return Ok(());
        }
        match SETTINGS.iter().find_map(|setting| Some((setting, rest_of(setting.key, path)?))) {
            Some((setting, rest)) if rest.is_empty() => return self.set(setting, node, path),
            Some(_) => return self.table(node, path),
            // Only editors read this key.
            None if path == ["$schema"] => {}
            None if is_listed(&[BANNED_COMMANDS], path)
                && matches!(&node.content, Content::List(all) if !all.is_empty()) =>
            {
                let place = format!("{}:{}", self.file, node.line);
                self.notices
                    .warn(format!("{place}: pando does not use {BANNED_COMMANDS}; list them in [Permissions] Deny"));
            }
            None if let Some(setting) = by_other_name(path) => {
                std::mem::swap(&mut self.layer, &mut self.by_other_names);
                // Go Pando takes values that we do not, and its files must load.
                self.set(setting, node, path).unwrap_or_else(|error| self.notices.warn(error.to_string()));
                std::mem::swap(&mut self.layer, &mut self.by_other_names);
            }
            None if is_listed(UNUSED, path) => self.unused.push(path.join(".")),
            None => self.warn_of_unknown(node, path),
        }
        Ok(())
    }

    fn warn_of_unknown(&self, node: &Node, path: &[&str]) {
        let Some((key, table)) = path.split_last() else { return };
        let siblings = SETTINGS.iter().filter_map(|setting| rest_of(setting.key, table)?.first().copied());
        let misplaced = SETTINGS
            .iter()
            .map(|setting| setting.key)
            .find(|full| full.rsplit('.').next().is_some_and(|last| same_key(last, key)));
        let advice = misplaced.or_else(|| text::nearest(key, siblings)).map(|near| format!("; did you mean {near}?"));
        self.notices.warn(format!(
            "{}:{}: unknown key {}{}",
            self.file,
            node.line,
            path.join("."),
            advice.unwrap_or_default()
        ));
    }

    fn set(&mut self, setting: &'static Setting, node: &Node, path: &[&str]) -> Result<()> {
        let name = setting.key.split('.').position(|part| part == "*").map(|at| path[at].to_lowercase());
        // Go Pando writes "" for what is not set.
        if node.to_json().as_str().is_some_and(|text| text.trim().is_empty()) {
            return Ok(());
        }
        if node.to_json().as_str().is_some_and(|text| text.starts_with("age1:")) {
            self.notices.warn(format!(
                "{}:{}: pando cannot decrypt {}; give the key in the provider's variable",
                self.file,
                node.line,
                path.join(".")
            ));
            return Ok(());
        }
        let value = self.value(setting, node)?;
        let entry = FileValue {
            setting,
            value,
            as_written: node.to_json(),
            file: self.file.clone(),
            line: node.line,
            user_location: None,
        };
        match self.layer.insert((setting.key, name.unwrap_or_default()), entry.clone()) {
            Some(earlier) if earlier.value != entry.value => {
                let problem = format!("{} is also set on line {}; keep one", path.join("."), earlier.line);
                Err(Error::at(&self.file, node.line, problem))
            }
            _ => Ok(()),
        }
    }

    fn value(&self, setting: &Setting, node: &Node) -> Result<Value> {
        let given = node.to_json();
        let word = given.as_str().map(str::trim);
        let value = match setting.kind {
            Kind::Switch => given.as_bool().or_else(|| word?.to_lowercase().parse().ok()).map(Value::from),
            Kind::Count => whole_number(&given).map(Value::from),
            Kind::Amount => given
                .as_f64()
                .or_else(|| word?.parse().ok())
                .filter(|amount| (0.0..1e15).contains(amount))
                .map(Value::from),
            Kind::Choice(words) => {
                word.map(str::to_lowercase).filter(|word| words.contains(&word.as_str())).map(Value::from)
            }
            Kind::Text => word.map(Value::from),
            Kind::Url => word.filter(|url| is_url(url)).map(Value::from),
            Kind::Duration => {
                word.filter(|text| duration::parse(text).is_some_and(|time| !time.is_zero())).map(Value::from)
            }
            Kind::Path => word.map(|path| self.absolute(setting, path)),
            Kind::Hooks => return self.hooks(node),
            Kind::Table => given.is_object().then(|| given.clone()),
            Kind::Paths | Kind::Names | Kind::Choices(_) | Kind::Texts | Kind::Patterns | Kind::Rules => {
                return match &node.content {
                    Content::List(items) => items.iter().map(|item| self.item(setting, item)).collect(),
                    _ => self.item(setting, node).map(|item| Value::Array(vec![item])),
                };
            }
        };
        value.ok_or_else(|| self.invalid_value(setting, node))
    }

    fn item(&self, setting: &Setting, node: &Node) -> Result<Value> {
        let Value::String(item) = node.to_json() else { return Err(self.invalid_value(setting, node)) };
        // A no-break space, pasted from a web page, would stop the pattern from ever matching.
        let item = if matches!(setting.kind, Kind::Patterns) { item.replace('\u{a0}', " ") } else { item };
        let checked = match setting.kind {
            Kind::Paths => return Ok(self.absolute(setting, item.trim())),
            Kind::Texts => Ok(()),
            Kind::Choices(words) if !words.contains(&item.to_lowercase().as_str()) => {
                return Err(self.invalid_value(setting, node));
            }
            Kind::Choices(_) => return Ok(item.to_lowercase().into()),
            Kind::Patterns => self.check_pattern(&item),
            Kind::Rules => item.parse::<crate::rules::Rule>().map(drop),
            _ => return Ok(item.trim().into()),
        };
        checked
            .map(|()| item.into())
            .map_err(|problem| Error::at(&self.file, node.line, format!("{}: {problem}", setting.short_name())))
    }

    fn hooks(&self, events: &Node) -> Result<Value> {
        // They run in the project's root, and the paths of their `if` start there, wherever that is.
        let root = Path::new("/project");
        let mut hooks = Vec::new();
        for WrittenHook { line, label, hook, unknown_keys } in
            hooks::read(events, Anchors { project_root: root, slash: root, relative: root })
        {
            let described = |error: Error| Error::at(&self.file, line, error.context(text::brief(&label, 80)));
            for key in unknown_keys {
                self.notices.warn(format!("{}:{line}: unknown key {key} of a hook", self.file));
            }
            match hook {
                Ok(hook) if hook.is_pandos_own() => {}
                Ok(hook) => hooks.push(hook),
                Err(error) if error.kind() == ErrorKind::Unavailable => self.notices.warn(described(error).to_string()),
                Err(error) => return Err(described(error)),
            }
        }
        Ok(serde_json::json!(hooks))
    }

    fn check_pattern(&self, pattern: &str) -> Result<()> {
        let size = pando_plugin::regexes::compile(pattern)?.size();
        self.compiled_bytes.update(|bytes| bytes + size);
        if self.compiled_bytes.get() > LARGEST_COMPILED {
            let most = LARGEST_COMPILED >> 20;
            return Err(Error::limit(format!(
                "the patterns take more than {most} MiB when compiled; use fewer or plainer ones"
            )));
        }
        Ok(())
    }

    fn absolute(&self, setting: &Setting, path: &str) -> Value {
        let base = if setting.is_relative_to_cwd { self.cwd } else { &self.folder };
        files::expand(path, base, self.home).to_string_lossy().into()
    }

    fn invalid_value(&self, setting: &Setting, node: &Node) -> Error {
        let name = setting.short_name();
        // A key or header in the wrong place is still a secret.
        let given = if setting.is_private {
            String::new()
        } else {
            format!(" {}", text::brief(&node.to_json().to_string(), 60))
        };
        Error::at(&self.file, node.line, format!("{name}{given} is not allowed; write {}", setting.kind.allowed()))
    }
}

fn whole_number(value: &Value) -> Option<u64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number.fract() == 0.0 && (0.0..1e15).contains(&number)).then_some(number as u64)
}

fn is_url(text: &str) -> bool {
    let text = text.to_lowercase();
    ["http://", "https://"].iter().any(|scheme| text.strip_prefix(scheme).is_some_and(|rest| !rest.is_empty()))
}
