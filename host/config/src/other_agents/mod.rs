//! The permission rules, hooks and MCP servers that were set up for Claude Code or Codex.
//!
//! Each file is read into entries. Those that may be used join the merged config as Pando's own settings, so a goal
//! pins them like any other. What only tightens holds at once. The rest needs trust if it is the project's, and
//! `[OtherAgents] UserSettings` if it is the user's.

mod claude;
mod codex;
mod entry;
mod servers;
mod sources;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pando_base::{Result, text};
use pando_plugin::Origin;
use serde_json::Value;

use self::claude::TurnedOff;
pub use self::entry::SettingKind;
use self::entry::{Entry, Meaning};
use self::sources::{Format, Source};
use crate::layer::{FileValue, Layer};
use crate::places::TRUST_RECORDS;
use crate::settings::SETTINGS;
use crate::{Config, Places, Transport, trust};

/// One rule, hook, server or other key of another agent's file.
#[derive(Debug, Clone)]
pub struct FoundSetting {
    pub file: String,
    pub line: usize,
    pub kind: SettingKind,
    pub label: String,
    pub state: SettingState,
    /// The server's name in Pando, if it is one.
    pub server: Option<String>,
    /// What the file's trust record has for it, if it needs trust.
    fingerprint: Option<String>,
    path: PathBuf,
    is_users: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SettingState {
    InUse,
    NeedsTrust,
    NeedsUserSettings,
    /// It is turned off, replaced, or has nothing to do in Pando. Holds the reason.
    Idle(String),
    Unsupported(String),
}

/// What `import` found, and what is left to do once the config is resolved.
#[derive(Clone, Default)]
pub(crate) struct Imported {
    found: Vec<FoundSetting>,
    /// The servers that may have variables, each with the folder that `CLAUDE_PROJECT_DIR` stands for.
    with_variables: BTreeMap<String, PathBuf>,
}

struct Importer<'a> {
    places: &'a Places,
    project_root: &'a Path,
    trust_once: bool,
    uses_user_settings: bool,
    merged: &'a mut Layer,
    imported: Imported,
}

/// Adds what may be used to `merged`, which has Pando's own files.
pub(crate) fn import(merged: &mut Layer, places: &Places, trust_once: bool) -> Imported {
    let switch = |key| merged.get(&(key, String::new())).and_then(|set| set.value.as_bool());
    if switch("OtherAgents.Enabled") == Some(false) {
        return Imported::default();
    }
    let (uses_user_settings, project_root) = (switch("OtherAgents.UserSettings") == Some(true), &places.project_root());
    // That file is large, and has nothing that tightens.
    let is_needed = |source: &Source| uses_user_settings || source.format != Format::ClaudeState;
    Importer { places, project_root, trust_once, uses_user_settings, merged, imported: Imported::default() }
        .import(sources::all(places, project_root).into_iter().filter(is_needed))
}

impl Importer<'_> {
    fn import(mut self, sources: impl Iterator<Item = Source>) -> Imported {
        let (mut by_user, mut by_project) = (TurnedOff::default(), TurnedOff::default());
        let read = |source: Source| {
            let off = if source.folder.is_some() { &mut by_project } else { &mut by_user };
            let entries = source.read(self.places, self.project_root, off).unwrap_or_else(|error| {
                vec![Entry { line: 1, kind: SettingKind::File, label: String::new(), meaning: Err(error) }]
            });
            for entry in &entries {
                if let Ok(meaning @ Meaning::HooksOff(is_off)) = &entry.meaning
                    && self.is_trusted(&source, &self.trust_record(&source), &meaning.fingerprint())
                {
                    off.hooks = *is_off;
                }
            }
            (source, entries)
        };
        let files: Vec<_> = sources.filter(|source| source.path.exists()).map(read).collect();
        // The file with the highest precedence goes first, as the first server of a name is the one that counts.
        for (source, mut entries) in files.into_iter().rev() {
            // A project cannot turn off what is the user's.
            for off in [&by_user].into_iter().chain(source.folder.as_ref().map(|_| &by_project)) {
                entries.iter_mut().for_each(|entry| turn_off(entry, source.format, off));
            }
            self.take_in(&source, entries);
        }
        self.imported
    }

    fn take_in(&mut self, source: &Source, entries: Vec<Entry>) {
        let file = source.name(self.places, self.project_root);
        let record = self.trust_record(source);
        let mut lists = Layer::new();
        for Entry { line, kind, label, meaning } in entries {
            let is_guarded = !kind.only_tightens() && !matches!(meaning, Err(_) | Ok(Meaning::Idle(_)));
            let fingerprint = meaning.as_ref().ok().filter(|_| is_guarded && source.folder.is_some());
            let fingerprint = fingerprint.map(Meaning::fingerprint);
            let is_untrusted = fingerprint.as_ref().is_some_and(|own| !self.is_trusted(source, &record, own));
            let server = if let Ok(Meaning::Server { name, .. }) = &meaning { Some(name.clone()) } else { None };
            let value = |key: &str, value: Value| {
                let setting = SETTINGS.iter().find(|setting| setting.key == key)?;
                let (as_written, file) = (value.clone(), file.clone());
                Some(FileValue { setting, value, as_written, file, line, user_location: None })
            };
            let state = match meaning {
                Err(error) => SettingState::Unsupported(error.to_string()),
                Ok(Meaning::Idle(reason)) => SettingState::Idle(reason.to_owned()),
                _ if let Some(reason) = server.as_ref().and_then(|name| self.overruling(name)) => {
                    SettingState::Idle(reason)
                }
                Ok(Meaning::HooksOff(_)) if is_untrusted => SettingState::NeedsTrust,
                Ok(Meaning::HooksOff(_)) => SettingState::InUse,
                _ if is_guarded && source.folder.is_none() && !self.uses_user_settings => {
                    SettingState::NeedsUserSettings
                }
                _ if is_untrusted => SettingState::NeedsTrust,
                Ok(Meaning::Rules(rules)) => append(&mut lists, value(list_for(kind), rules.into())),
                Ok(Meaning::Hook(hook)) => append(&mut lists, value("Hooks", serde_json::json!([hook]))),
                Ok(Meaning::Server { name, fields, has_variables }) => {
                    // What Pando's own config says of the server, such as its `Timeout`, stays.
                    for set in fields.into_iter().filter_map(|(key, it)| value(&format!("MCPServers.*.{key}"), it)) {
                        self.merged.entry((set.setting.key, name.clone())).or_insert(set);
                    }
                    if has_variables {
                        let folder = source.folder.as_deref().unwrap_or(self.project_root);
                        self.imported.with_variables.insert(name, folder.to_owned());
                    }
                    SettingState::InUse
                }
            };
            let (file, path, is_users) = (file.clone(), source.path.clone(), source.folder.is_none());
            self.imported.found.push(FoundSetting {
                file,
                line,
                kind,
                label,
                state,
                server,
                fingerprint,
                path,
                is_users,
            });
        }
        crate::merge(self.merged, lists);
    }

    fn trust_record(&self, source: &Source) -> String {
        std::fs::read_to_string(self.places.record(TRUST_RECORDS, &source.path)).unwrap_or_default()
    }

    fn is_trusted(&self, source: &Source, record: &str, fingerprint: &str) -> bool {
        source.folder.is_none() || self.trust_once || record.lines().any(|line| line == fingerprint)
    }

    /// Why no more servers of this name are taken, if so.
    fn overruling(&self, name: &str) -> Option<String> {
        let set = |key| self.merged.get(&(key, name.to_owned()));
        let turned_off = set("MCPServers.*.Disabled").filter(|set| set.value == true);
        let turned_off = turned_off.map(|set| format!("{} turns it off", set.location()));
        let other = set("MCPServers.*.Command").or_else(|| set("MCPServers.*.URL"));
        turned_off.or_else(|| other.map(|set| format!("{} has a server of this name", set.location())))
    }
}

fn turn_off(entry: &mut Entry, format: Format, off: &TurnedOff) {
    let reason = match &entry.meaning {
        _ if entry.kind == SettingKind::Hook && format == Format::ClaudeSettings && off.hooks => {
            "disableAllHooks is set"
        }
        Ok(Meaning::Server { name, .. }) if format == Format::ServerList && off.servers.contains(name) => {
            "disabledMcpjsonServers lists it"
        }
        _ => return,
    };
    entry.meaning = Ok(Meaning::Idle(reason));
}

fn list_for(kind: SettingKind) -> &'static str {
    match kind {
        SettingKind::AllowRule => "Permissions.Allow",
        SettingKind::AskRule => "Permissions.Ask",
        _ => "Permissions.Deny",
    }
}

/// Adds the items of `more` to those that its file has given the same setting.
fn append(lists: &mut Layer, more: Option<FileValue>) -> SettingState {
    if let Some(mut more) = more {
        let items = std::mem::replace(&mut more.value, Value::Array(Vec::new()));
        let list = lists.entry((more.setting.key, String::new())).or_insert(more);
        if let (Value::Array(list), Value::Array(items)) = (&mut list.value, items) {
            list.extend(items);
        }
    }
    SettingState::InUse
}

impl Config {
    /// The variables are filled in last, so that `pando config show` has their names and not their values.
    pub(crate) fn with_imported(mut self, imported: Imported) -> Self {
        for server in &mut self.servers {
            if let Some(folder) = imported.with_variables.get(&server.name) {
                servers::expand_variables(&mut server.transport, &self.places.variables, &folder.to_string_lossy());
            }
        }
        Self { imported, ..self }
    }

    /// For a worktree: a server that is given the project's folder, as by `CLAUDE_PROJECT_DIR`, gets the copy's.
    pub(crate) fn move_found_servers(&mut self, from: &Path, to: &Path) {
        for server in self.servers.iter_mut().filter(|it| self.imported.with_variables.contains_key(&it.name)) {
            if let Transport::Stdio { arguments, variables, .. } = &mut server.transport {
                for value in arguments.iter_mut().chain(variables.values_mut()) {
                    *value = text::with_folder_moved(value, from, to);
                }
            }
        }
    }

    /// Everything in other agents' settings files, whether it is used or not.
    pub fn found_settings(&self) -> Vec<FoundSetting> {
        let mut found = self.imported.found.clone();
        if self.other_agents.enabled && self.other_agents.user_settings != Some(true) {
            let (places, project_root, merged) = (&self.places, self.own_root(), &mut self.values.clone());
            let skipped = sources::all(places, project_root).into_iter().filter(|it| it.format == Format::ClaudeState);
            let imported = Imported::default();
            let importer =
                Importer { places, project_root, trust_once: false, uses_user_settings: false, merged, imported };
            found.extend(importer.import(skipped).found);
        }
        found
    }

    /// Tells of what someone who works here with another agent would miss.
    pub fn warn_of_unused_settings(&self, notices: &pando_base::Notices) {
        let found = self.found_settings();
        let summary = |state: SettingState| {
            let those: Vec<_> = found.iter().filter(|it| it.state == state).collect();
            let mut files: Vec<_> = those.iter().map(|it| it.file.as_str()).collect();
            files.dedup();
            (!those.is_empty()).then(|| format!("{} in {}", FoundSetting::count(those), files.join(", ")))
        };
        if let Some(waiting) = summary(SettingState::NeedsTrust) {
            notices.warn(format!("pando ignores {waiting} until you trust them; read them, then run `pando trust`"));
        }
        if self.other_agents.user_settings.is_none()
            && let Some(waiting) = summary(SettingState::NeedsUserSettings)
        {
            notices.warn(format!(
                "pando does not use {waiting}; set [OtherAgents] UserSettings to true to use them, or to false to hide this"
            ));
        }
        let (mut missed, uses_users) = (Vec::new(), self.other_agents.user_settings == Some(true));
        for setting in &found {
            match (&setting.state, setting.kind) {
                (SettingState::Unsupported(cause), SettingKind::File) => {
                    notices.warn(format!("{cause}; none of the file's rules, hooks or servers is in force"))
                }
                (SettingState::Unsupported(_), SettingKind::AllowRule | SettingKind::Other) => {}
                (SettingState::Unsupported(_), kind) if kind.only_tightens() || uses_users || !setting.is_users => {
                    missed.push(setting)
                }
                _ => {}
            }
        }
        if !missed.is_empty() {
            let count = FoundSetting::count(missed);
            notices.warn(format!("pando cannot use {count} of other agents' settings; `pando doctor` says why"));
        }
    }

    /// Trusts the hooks, servers and allow rules that the project has for other agents, and gives them. Each is trusted
    /// by itself, so the hooks keep running when Claude Code adds an allow rule to their file.
    pub fn trust_found_settings(&self) -> Result<Vec<&FoundSetting>> {
        let guarded: Vec<_> = self.imported.found.iter().filter(|it| it.fingerprint.is_some()).collect();
        for of_one_file in guarded.chunk_by(|first, second| first.path == second.path) {
            let lines = of_one_file.iter().filter_map(|it| it.fingerprint.as_ref()).map(|hash| format!("{hash}\n"));
            let path = &of_one_file[0].path;
            trust::write_record(&self.places, path, &format!("{}{}\n", lines.collect::<String>(), path.display()))?;
        }
        Ok(guarded)
    }

    /// Gives the files that had a record.
    pub fn distrust_found_settings(&self) -> Result<Vec<PathBuf>> {
        let mut files: Vec<_> = sources::all(&self.places, &self.project_root).into_iter().map(|it| it.path).collect();
        files.retain(|file| self.places.record(TRUST_RECORDS, file).exists());
        files.iter().try_for_each(|file| trust::remove_record(&self.places, file))?;
        Ok(files)
    }

    /// Their rules hold without trust.
    pub(crate) fn users_files_for_other_agents(&self) -> Vec<PathBuf> {
        let sources =
            if self.other_agents.enabled { sources::all(&self.places, &self.project_root) } else { Vec::new() };
        sources.into_iter().filter(|source| source.folder.is_none()).map(|source| source.path).collect()
    }

    /// Where `rtk` keeps the project's filters, and the user's.
    pub fn rtk_filters(&self) -> Vec<(PathBuf, Origin)> {
        let users = self.places.config.with_file_name("rtk").join("filters.toml");
        let both = [(self.own_root().join(".rtk/filters.toml"), Origin::Project), (users, Origin::User)];
        both.into_iter().filter(|_| self.other_agents.enabled).collect()
    }
}

/// The files of other agents that may hold rules or hooks, whether or not they exist.
pub fn other_agents_files(places: &Places) -> Vec<PathBuf> {
    let sources = sources::all(places, &places.project_root()).into_iter();
    sources.filter(|source| source.format != Format::ClaudeState).map(|source| source.path).collect()
}

impl FoundSetting {
    /// As in "2 deny rules, 1 hook".
    pub fn count<'a>(settings: impl IntoIterator<Item = &'a Self>) -> String {
        let mut counts = BTreeMap::new();
        settings.into_iter().for_each(|setting| *counts.entry(setting.kind).or_default() += 1);
        counts.into_iter().map(|(kind, count)| text::plural(count, kind.name())).collect::<Vec<_>>().join(", ")
    }
}
