//! Finds and loads plugins, and loads them again when their files change.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use pando_base::{Error, Notices, Result, files};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::toml_engine::TomlEngine;
use crate::{Engine, Kind, Manifest, Origin, PluginEntry, PluginFile, plugin_files};

const LARGEST_SCRIPT: u64 = 4 << 20;
const LARGEST_COMPONENT: u64 = 128 << 20;

/// The plugins that ship in the binary.
#[derive(Default)]
pub struct Defaults {
    pub sources: Vec<PluginFile>,
    pub index: Index,
}

/// The manifests of default plugins by label, so that one is loaded only when it matches. A row
/// whose hash is out of date costs time, not correctness.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Index(BTreeMap<String, IndexRow>);

#[derive(Debug, Serialize, Deserialize)]
struct IndexRow {
    hash: String,
    plugins: Vec<Manifest>,
}

impl Index {
    pub fn of(plugins: &Plugins) -> Self {
        let mut rows = BTreeMap::new();
        for entry in plugins.all().filter(|entry| entry.origin == Origin::Default) {
            let row = rows.entry(entry.source.label.clone());
            row.or_insert_with(|| IndexRow { hash: hash(&entry.source), plugins: Vec::new() })
                .plugins
                .push(entry.manifest.clone());
        }
        Self(rows)
    }
}

fn hash(source: &PluginFile) -> String {
    blake3::hash(&source.bytes).to_hex()[..16].to_owned()
}

/// The chains at one moment. A goal keeps one, so that the agent cannot change its own judge.
#[derive(Default)]
pub struct Plugins {
    entries: Vec<Arc<PluginEntry>>,
    pub failures: Vec<LoadFailure>,
    /// Defaults that the config turns off.
    pub disabled: Vec<Arc<PluginEntry>>,
    notices: Notices,
    shows_logs: bool,
}

#[derive(Debug, Clone)]
pub struct LoadFailure {
    pub label: String,
    pub origin: Origin,
    pub error: Error,
}

impl Plugins {
    pub fn all(&self) -> impl Iterator<Item = &PluginEntry> {
        self.entries.iter().map(Arc::as_ref)
    }

    pub fn chain(&self, kind: Kind) -> impl Iterator<Item = &PluginEntry> {
        self.all().filter(move |entry| entry.manifest.kind == kind)
    }

    /// What every plugin of the kind `Commands` says.
    pub fn command_facts(&self) -> Vec<Arc<crate::CommandFacts>> {
        self.chain(Kind::Commands).filter_map(|entry| entry.plugin().ok()?.command_facts()).collect()
    }

    /// Makes one call of a plugin. If it fails, the person is told once for each version of the plugin, and
    /// `consequence` completes "the plugin failed, so …".
    pub fn call<T>(
        &self,
        entry: &PluginEntry,
        input_bytes: usize,
        consequence: &str,
        function: impl FnOnce(&crate::Call) -> Result<T>,
    ) -> Result<T> {
        let (call, name, started) = (entry.call(input_bytes), entry.name(), Instant::now());
        let result = function(&call);
        tracing::debug!(plugin = name, input_bytes, took = ?started.elapsed(), failed = result.is_err(), "plugin call");
        if self.shows_logs {
            call.logged().iter().for_each(|message| self.notices.warn(format!("{name} logs: {message}")));
        }
        if let Err(error) = &result {
            let subject = format!("{name} {}", blake3::hash(&entry.source.bytes));
            self.notices.warn_once(&subject, format!("the plugin {name} failed, so {consequence}: {error}"));
        }
        result
    }

    pub fn only(&self, keeps: impl Fn(&PluginEntry) -> bool) -> Self {
        self.with_entries(self.entries.iter().filter(|entry| keeps(entry)).cloned().collect())
    }

    /// These plugins, with `first` ahead of them all.
    pub fn behind(&self, first: Vec<PluginEntry>) -> Self {
        let later = self.all().map(|entry| PluginEntry { rank: entry.rank + 1, ..entry.clone() });
        self.with_entries(first.into_iter().chain(later).map(Arc::new).collect())
    }

    fn with_entries(&self, entries: Vec<Arc<PluginEntry>>) -> Self {
        Self { entries, notices: self.notices.clone(), shows_logs: self.shows_logs, ..Self::default() }
    }
}

/// What the config and the command line say about plugins.
#[derive(Debug, Clone, Default)]
pub struct RegistryOptions {
    pub search_path: Vec<(PathBuf, Origin)>,
    /// Names of default plugins.
    pub disabled: Vec<String>,
    /// By the plugin's name in lower case.
    pub settings: BTreeMap<String, Value>,
    /// Messages name files from here.
    pub cwd: PathBuf,
    /// Show the person what plugins log.
    pub shows_logs: bool,
}

pub struct Registry {
    engines: Vec<Arc<dyn Engine>>,
    load_defaults: fn() -> Defaults,
    defaults: OnceLock<Plugins>,
    options: RegistryOptions,
    notices: Notices,
    loaded: Mutex<HashMap<PathBuf, Loaded>>,
}

/// The last version of a file that loaded, and what became of the newest.
#[derive(Default)]
struct Loaded {
    stamp: Option<[i64; 4]>,
    entries: Vec<PluginEntry>,
    error: Option<Error>,
}

impl Registry {
    /// TOML filters are built in; `engines` run the other kinds of file.
    pub fn new(
        options: RegistryOptions,
        mut engines: Vec<Arc<dyn Engine>>,
        load_defaults: fn() -> Defaults,
        notices: &Notices,
    ) -> Self {
        engines.push(Arc::new(TomlEngine { notices: notices.clone() }));
        Self {
            engines,
            load_defaults,
            defaults: OnceLock::new(),
            options,
            notices: notices.clone(),
            loaded: Mutex::default(),
        }
    }

    /// The chains as the files on disk have them now.
    pub fn current(&self) -> Arc<Plugins> {
        let mut plugins =
            Plugins { notices: self.notices.clone(), shows_logs: self.options.shows_logs, ..Plugins::default() };
        let mut seen = Vec::new();
        let mut loaded = self.loaded.lock();
        for (rank, (place, origin)) in self.options.search_path.iter().enumerate() {
            for path in plugin_files(place) {
                if seen.contains(&path) || *origin != Origin::Config && !path.exists() {
                    continue;
                }
                let file = loaded.entry(path.clone()).or_default();
                self.refresh(&path, file);
                plugins.entries.extend(
                    file.entries.iter().map(|entry| Arc::new(PluginEntry { rank, origin: *origin, ..entry.clone() })),
                );
                let label = files::shown(&path, &self.options.cwd);
                plugins.failures.extend(file.error.clone().map(|error| LoadFailure { label, origin: *origin, error }));
                seen.push(path);
            }
        }
        self.with_defaults(plugins)
    }

    /// The chains with these files, each with its origin and rank, in place of those on the search path.
    pub fn with_own(&self, files: Vec<(PluginFile, Origin, usize)>) -> Result<Arc<Plugins>> {
        let mut plugins =
            Plugins { notices: self.notices.clone(), shows_logs: self.options.shows_logs, ..Plugins::default() };
        for (source, origin, rank) in files {
            let rank = rank.min(self.options.search_path.len().saturating_sub(1));
            let entries = self.entries(&source, None)?.into_iter();
            plugins.entries.extend(entries.map(|entry| Arc::new(PluginEntry { rank, origin, ..entry })));
        }
        Ok(self.with_defaults(plugins))
    }

    fn with_defaults(&self, mut plugins: Plugins) -> Arc<Plugins> {
        let defaults = self.defaults();
        for entry in &defaults.entries {
            // Ahead of all defaults, an ejected catch-all or runner would take other filters' output.
            let copies: Vec<_> = plugins.entries.extract_if(.., |own| own.is_copy_of(entry)).collect();
            plugins
                .entries
                .extend(copies.iter().map(|copy| Arc::new(PluginEntry { rank: entry.rank, ..(**copy).clone() })));
            let is_off = self.options.disabled.iter().any(|name| name.eq_ignore_ascii_case(entry.name()));
            if is_off { &mut plugins.disabled } else { &mut plugins.entries }.push(entry.clone());
        }
        plugins.failures.extend(defaults.failures.iter().cloned());
        Arc::new(plugins)
    }

    /// The default plugins alone, those that are turned off too.
    pub fn defaults(&self) -> &Plugins {
        self.defaults.get_or_init(|| {
            let (Defaults { sources, mut index }, mut plugins) = ((self.load_defaults)(), Plugins::default());
            for source in sources {
                let known = index.0.remove(&source.label).filter(|row| row.hash == hash(&source));
                match self.entries(&source, known.map(|row| row.plugins)) {
                    Ok(entries) => plugins.entries.extend(
                        entries
                            .into_iter()
                            .map(|entry| Arc::new(PluginEntry { rank: self.options.search_path.len(), ..entry })),
                    ),
                    Err(error) => {
                        self.notices.warn(format!("{error}; the plugin is skipped"));
                        plugins.failures.push(LoadFailure { label: source.label, origin: Origin::Default, error });
                    }
                }
            }
            for name in self
                .options
                .disabled
                .iter()
                .filter(|name| !plugins.all().any(|entry| name.eq_ignore_ascii_case(entry.name())))
            {
                let advice = pando_base::text::nearest(name, plugins.all().map(PluginEntry::name))
                    .map(|near| format!("; did you mean {near}?"));
                self.notices.warn(format!(
                    "[Plugins] Disabled names {name}, which is no default plugin{}",
                    advice.unwrap_or_default()
                ));
            }
            plugins
        })
    }

    /// Loads one file, whether or not it is on the search path.
    pub fn load(&self, path: &Path) -> Result<Vec<PluginEntry>> {
        let label = files::shown(path, &self.options.cwd);
        let limit = if label.to_lowercase().ends_with(".wasm") { LARGEST_COMPONENT } else { LARGEST_SCRIPT };
        let bytes = files::read(path, limit).map_err(|cause| Error::io("read the plugin", Path::new(&label), cause))?;
        let entries = self.entries(&PluginFile { label, path: Some(path.to_owned()), bytes: bytes.into() }, None)?;
        Ok(entries.into_iter().map(|entry| PluginEntry { origin: Origin::Config, ..entry }).collect())
    }

    fn refresh(&self, path: &Path, file: &mut Loaded) {
        let stamp =
            path.metadata().ok().map(|stat| [stat.size() as i64, stat.ino() as i64, stat.ctime(), stat.ctime_nsec()]);
        if stamp.is_some() && stamp == file.stamp {
            return;
        }
        file.stamp = stamp;
        match self.load(path) {
            Ok(entries) => (file.entries, file.error) = (entries, None),
            Err(error) => {
                if stamp.is_none() {
                    file.entries.clear();
                }
                let outcome =
                    if file.entries.is_empty() { "the plugin is skipped" } else { "its last good version stays" };
                self.notices.warn(format!("{error}; {outcome}"));
                file.error = Some(error);
            }
        }
    }

    fn entries(&self, source: &PluginFile, known: Option<Vec<Manifest>>) -> Result<Vec<PluginEntry>> {
        let extension = source.label.rsplit_once('.').map_or("", |(_, extension)| extension);
        let Some(engine) = self.engines.iter().find(|engine| engine.extension().eq_ignore_ascii_case(extension)) else {
            return Err(Error::invalid(format!("{}: a plugin's name must end in .lua, .toml or .wasm", source.label)));
        };
        let found: Vec<_> = match known {
            Some(manifests) => manifests.into_iter().map(|manifest| (manifest, None)).collect(),
            None => engine.load(source)?.into_iter().map(|plugin| (plugin.manifest().clone(), Some(plugin))).collect(),
        };
        let entries = found.into_iter().map(|(manifest, plugin)| {
            let settings = self
                .options
                .settings
                .get(&manifest.name.to_lowercase())
                .cloned()
                .unwrap_or(Value::Object(Default::default()));
            Ok(PluginEntry { settings, ..PluginEntry::new(manifest, source.clone(), engine.clone(), plugin)? })
        });
        entries.collect()
    }
}
