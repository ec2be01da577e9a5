//! Turns one file into plugins.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pando_base::{Error, Result, files};
use serde_json::Value;

use crate::{Engine, Manifest, Origin, PluginEntry, PluginFile};

const LARGEST_SCRIPT: u64 = 4 << 20;
const LARGEST_COMPONENT: u64 = 128 << 20;

pub(crate) struct Loader {
    pub engines: Vec<Arc<dyn Engine>>,
    /// By the plugin's name in lower case.
    pub settings: BTreeMap<String, Value>,
    /// Messages name files from here.
    pub cwd: PathBuf,
}

impl Loader {
    pub(crate) fn load(&self, path: &Path) -> Result<Vec<PluginEntry>> {
        let label = files::shown(path, &self.cwd);
        let limit = if crate::budget::is_component(path) { LARGEST_COMPONENT } else { LARGEST_SCRIPT };
        let bytes = files::read(path, limit).map_err(|cause| Error::io("read the plugin", Path::new(&label), cause))?;
        let entries = self.entries(&PluginFile { label, path: Some(path.to_owned()), bytes: bytes.into() }, None)?;
        Ok(entries.into_iter().map(|entry| PluginEntry { origin: Origin::Config, ..entry }).collect())
    }

    /// With `known` manifests, the source is loaded at its first call.
    pub(crate) fn entries(&self, source: &PluginFile, known: Option<Vec<Manifest>>) -> Result<Vec<PluginEntry>> {
        let extension = source.label.rsplit_once('.').map_or("", |(_, extension)| extension);
        let Some(engine) = self.engines.iter().find(|engine| engine.extension().eq_ignore_ascii_case(extension)) else {
            return Err(Error::invalid(format!("{}: a plugin's name must end in .lua, .toml or .wasm", source.label)));
        };
        let found: Vec<_> = match known {
            Some(manifests) => manifests.into_iter().map(|manifest| (manifest, None)).collect(),
            None => engine.load(source)?.into_iter().map(|plugin| (plugin.manifest().clone(), Some(plugin))).collect(),
        };
        let entries = found.into_iter().map(|(manifest, plugin)| {
            let settings =
                self.settings.get(&manifest.name.to_lowercase()).cloned().unwrap_or(Value::Object(Default::default()));
            Ok(PluginEntry { settings, ..PluginEntry::new(manifest, source.clone(), engine.clone(), plugin)? })
        });
        entries.collect()
    }
}
