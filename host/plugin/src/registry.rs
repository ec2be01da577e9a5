//! Finds and loads plugins, and loads them again when their files change.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use pando_base::{Error, Notices, Result, files};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::budget::{self, Budget};
use crate::loader::Loader;
use crate::toml_engine::TomlEngine;
use crate::{Engine, Kind, Manifest, Origin, PluginEntry, PluginFile, plugin_files};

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

    /// Under `--debug`, tells the person and the log. `message` must hold nothing of an output.
    pub fn debug(&self, message: &str) {
        tracing::debug!("{message}");
        if self.shows_logs {
            self.notices.warn(message);
        }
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
    /// The plugins in it share one budget for loading, unless they are the user's.
    pub project_root: PathBuf,
    /// Messages name files from here.
    pub cwd: PathBuf,
    /// Show the person what plugins log.
    pub shows_logs: bool,
}

pub struct Registry {
    loader: Arc<Loader>,
    load_defaults: fn() -> Defaults,
    defaults: OnceLock<Plugins>,
    options: RegistryOptions,
    notices: Notices,
    loaded: Mutex<HashMap<PathBuf, Loaded>>,
}

/// The last version of a file that loaded, and what became of the newest.
#[derive(Default)]
struct Loaded {
    /// Of the file and its imports.
    stamps: Vec<Option<Stamp>>,
    imports: Vec<PathBuf>,
    /// Of a component, as it was seen without loading it.
    kind: Option<(Option<Stamp>, Option<Kind>)>,
    entries: Vec<PluginEntry>,
    error: Option<Error>,
    /// What loading it took. Later calls count that too, or each would spend a whole new budget on further files.
    cost: Budget,
    /// The budget that was too small for it. It is tried again once there is more.
    did_not_fit: Option<Budget>,
}

type Stamp = [i64; 4];

fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|stat| [stat.size() as i64, stat.ino() as i64, stat.ctime(), stat.ctime_nsec()])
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
        let loader = Loader { engines, settings: options.settings.clone(), cwd: options.cwd.clone() };
        Self {
            loader: Arc::new(loader),
            load_defaults,
            defaults: OnceLock::new(),
            options,
            notices: notices.clone(),
            loaded: Mutex::default(),
        }
    }

    /// The chains as the files on disk have them now.
    pub fn current(&self) -> Arc<Plugins> {
        self.current_without(&[])
    }

    /// The same for work that has no use for some kinds. Their components are left out, and so are not compiled.
    pub fn current_without(&self, unwanted: &[Kind]) -> Arc<Plugins> {
        let mut plugins =
            Plugins { notices: self.notices.clone(), shows_logs: self.options.shows_logs, ..Plugins::default() };
        let mut seen = HashSet::new();
        let mut budget = Budget::WHOLE;
        let mut loaded = self.loaded.lock();
        for (rank, (place, origin)) in self.options.search_path.iter().enumerate() {
            let (mut failures, mut imports) = (Vec::new(), HashSet::new());
            for path in plugin_files(place) {
                if seen.contains(&path) || *origin != Origin::Config && !path.exists() {
                    continue;
                }
                let file = loaded.entry(path.clone()).or_default();
                // The user's own are outside the budget, so that a project cannot crowd them out.
                let is_budgeted = *origin != Origin::User && path.starts_with(&self.options.project_root);
                if !unwanted.is_empty()
                    && self
                        .kind_unloaded(&path, file, is_budgeted.then_some(&mut budget))
                        .is_some_and(|kind| unwanted.contains(&kind))
                {
                    continue;
                }
                let is_new = self.refresh(&path, file, is_budgeted.then_some(budget));
                if is_budgeted {
                    budget.spend(file.cost);
                }
                plugins.entries.extend(
                    file.entries.iter().map(|entry| Arc::new(PluginEntry { rank, origin: *origin, ..entry.clone() })),
                );
                imports.extend(file.imports.iter().filter(|import| **import != path).cloned());
                failures.extend(file.error.clone().map(|error| (path.clone(), error, is_new)));
                seen.insert(path);
            }
            // A file that a plugin requires need not be a plugin itself.
            for (path, error, is_new) in failures.into_iter().filter(|(path, ..)| !imports.contains(path)) {
                if is_new {
                    self.warn_of(&error, &loaded[&path]);
                }
                plugins.failures.push(LoadFailure {
                    label: files::shown(&path, &self.options.cwd),
                    origin: *origin,
                    error,
                });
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
            let entries = self.loader.entries(&source, None)?.into_iter();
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
                match self.loader.entries(&source, known.map(|row| row.plugins)) {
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
        self.loader.load(path).0
    }

    /// Loads these files, and gives each with what became of it, but for those that others among them only require.
    pub fn load_all(&self, files: Vec<PathBuf>) -> Vec<(PathBuf, Result<Vec<PluginEntry>>)> {
        let (mut all, mut imports) = (Vec::new(), HashSet::new());
        for file in files {
            let (outcome, own) = self.loader.load(&file);
            imports.extend(own.into_iter().filter(|import| *import != file));
            all.push((file, outcome));
        }
        all.retain(|(file, outcome)| outcome.is_ok() || !imports.contains(file));
        all
    }

    /// The files of its folder that the plugin in this file uses.
    pub fn imports_of(&self, path: &Path) -> Vec<PathBuf> {
        self.loader.load(path).1
    }

    fn kind_unloaded(&self, path: &Path, file: &mut Loaded, budget: Option<&mut Budget>) -> Option<Kind> {
        if !budget::is_component(path) || budget.as_ref().is_some_and(|budget| budget.time_for(path).is_zero()) {
            return None;
        }
        let (now, started) = (stamp(path), Instant::now());
        file.kind.take_if(|(seen, _)| *seen != now);
        let kind = file.kind.get_or_insert_with(|| (now, self.loader.kind_unloaded(path))).1;
        budget.into_iter().for_each(|budget| budget.spend(Budget::cost(path, started.elapsed(), None)));
        kind
    }

    /// True if it was loaded again.
    fn refresh(&self, path: &Path, file: &mut Loaded, budget: Option<Budget>) -> bool {
        let stamps_of = |imports: &[PathBuf]| imports.iter().map(|import| stamp(import)).collect::<Vec<_>>();
        let own = stamp(path);
        let is_unchanged = own.is_some() && file.stamps.split_first() == Some((&own, &stamps_of(&file.imports)));
        let may_fit_now = file.did_not_fit.zip(budget).is_some_and(|(earlier, now)| now.has_more_than(earlier));
        if is_unchanged && !may_fit_now {
            return false;
        }
        let (outcome, imports) = match budget {
            Some(budget) => self.load_within(budget, path, file),
            None => self.loader.load(path),
        };
        file.stamps = [vec![own], stamps_of(&imports)].concat();
        file.imports = imports;
        match outcome {
            Ok(entries) => (file.entries, file.error) = (entries, None),
            Err(error) => {
                if own.is_none() {
                    file.entries.clear();
                }
                file.error = Some(error);
            }
        }
        true
    }

    fn warn_of(&self, error: &Error, file: &Loaded) {
        if file.did_not_fit.is_some() {
            // There may be thousands of such files.
            let warning = format!("{error}. `pando plugin list` names all that are skipped");
            self.notices.warn_once("the budget for loading plugins", warning);
        } else {
            let outcome = if file.entries.is_empty() { "the plugin is skipped" } else { "its last good version stays" };
            self.notices.warn(format!("{error}; {outcome}"));
        }
    }

    /// Also notes in `file` what that cost, and whether it fitted.
    fn load_within(&self, budget: Budget, path: &Path, file: &mut Loaded) -> (Result<Vec<PluginEntry>>, Vec<PathBuf>) {
        let (started, limit) = (Instant::now(), budget.time_for(path));
        let (loader, own_path) = (self.loader.clone(), path.to_owned());
        let outcome = if limit.is_zero() { None } else { budget::within(limit, move || Ok(loader.load(&own_path))) };
        let (outcome, imports) =
            outcome.map(|started| started.unwrap_or_else(|error| (Err(error), Vec::new()))).unzip();
        let size = |entries: &[PluginEntry]| {
            let script = entries.first().filter(|_| !budget::is_component(path)).map(|entry| entry.source.bytes.len());
            entries.iter().map(PluginEntry::size).chain(script).sum()
        };
        let fitted = match outcome {
            None => Err(budget::OUT_OF_TIME.to_owned()),
            Some(Ok(entries)) if !budget.has_room_for(size(&entries)) => Err(budget::out_of_memory()),
            Some(outcome) => Ok(outcome),
        };
        file.did_not_fit = fitted.is_err().then_some(budget);
        let too_much = |problem| Err(Error::limit(format!("{}: {problem}", files::shown(path, &self.options.cwd))));
        let outcome = fitted.unwrap_or_else(too_much);
        file.cost = Budget::cost(path, started.elapsed(), outcome.as_deref().ok().map(size));
        (outcome, imports.unwrap_or_default())
    }
}
