//! The plugins that a command's PATH stands for, and their test cases.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use pando_base::{Error, files, text};
use pando_plugin::{PluginEntry, plugin_files};

use super::Kit;
use crate::commands::plugin::cases::{self, Case};
use crate::wiring;

const LARGEST_TESTS_FILE: u64 = 32 << 20;

/// The plugins at `path` or of that name, or all in use, and the errors of those that do not load.
pub(super) fn chosen(kit: &Kit, path: Option<&Path>) -> Result<(Vec<PluginEntry>, Vec<Error>)> {
    let Some(path) = path else {
        let plugins = kit.plugins.current();
        let errors = plugins.failures.iter().map(|failure| failure.error.clone());
        return Ok((plugins.all().cloned().collect(), errors.collect()));
    };
    let place = kit.config.places.cwd.join(path);
    if !place.exists() {
        return by_name(kit, &path.to_string_lossy());
    }
    let files = plugin_files(&place);
    if files.is_empty() {
        let path = super::typed(kit, &place);
        bail!("{path} holds no .lua, .toml or .wasm plugin; a Rust or Python one needs `pando plugin build {path}`");
    }
    let (mut entries, mut broken) = (Vec::new(), Vec::new());
    for (_, outcome) in kit.plugins.load_all(files) {
        match outcome {
            Ok(loaded) => entries.extend(loaded),
            Err(error) => broken.push(error),
        }
    }
    Ok((entries, broken))
}

/// Like `chosen`, for commands that cannot go on without every plugin.
pub(super) fn loaded(kit: &Kit, path: &Path) -> Result<Vec<PluginEntry>> {
    let (entries, broken) = chosen(kit, Some(path))?;
    broken.into_iter().next().map_or(Ok(entries), |error| Err(error.into()))
}

fn by_name(kit: &Kit, name: &str) -> Result<(Vec<PluginEntry>, Vec<Error>)> {
    let plugins = kit.plugins.current();
    // A broken copy of a default must not pass on the strength of the default's tests.
    let is_its_file = |label: &str| Path::new(label).file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(name));
    if let Some(failure) = plugins.failures.iter().find(|failure| is_its_file(&failure.label)) {
        return Ok((Vec::new(), vec![failure.error.clone()]));
    }
    let known = || plugins.all().chain(kit.plugins.defaults().all());
    match known().find(|entry| is_named(entry, name)) {
        Some(entry) => Ok((vec![entry.clone()], Vec::new())),
        None => bail!("there is no file, folder or plugin named {name}{}", advice(name, known())),
    }
}

/// By its own name, or its file's.
pub(super) fn is_named(entry: &PluginEntry, name: &str) -> bool {
    [entry.name(), entry.source.stem(), &entry.source.label].iter().any(|own| own.eq_ignore_ascii_case(name))
}

pub(super) fn advice<'a>(name: &str, known: impl Iterator<Item = &'a PluginEntry>) -> String {
    let near = text::nearest(name, known.map(PluginEntry::name));
    near.map_or_else(|| "; `pando plugin list` shows them".to_owned(), |near| format!("; did you mean {near}?"))
}

/// For a default, this is a label and not a file on disk.
pub(super) fn tests_file(entry: &PluginEntry) -> PathBuf {
    cases::tests_file(entry.source.path.as_deref().unwrap_or(Path::new(&entry.source.label)))
}

pub(super) fn cases_of(kit: &Kit, entry: &PluginEntry) -> Result<Vec<Case>> {
    let file = tests_file(entry);
    let label = files::shown(&file, &kit.config.places.cwd);
    let text = match entry.source.path {
        Some(_) => file.exists().then(|| files::read_text(&file, LARGEST_TESTS_FILE)).transpose()?,
        None => wiring::default_file(&label).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
    };
    Ok(cases::of(entry, text.as_deref().map(|text| (label.as_str(), text)))?)
}
