//! Turns one file into plugins.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pando_base::{Error, Result, files};
use serde_json::Value;

use crate::bundle::LARGEST_SCRIPT;
use crate::{Bundle, Engine, Kind, Manifest, Origin, PluginEntry, PluginFile};

const LARGEST_COMPONENT: u64 = 128 << 20;

pub(crate) struct Loader {
    pub engines: Vec<Arc<dyn Engine>>,
    /// By the plugin's name in lower case.
    pub settings: BTreeMap<String, Value>,
    /// Messages name files from here.
    pub cwd: PathBuf,
}

impl Loader {
    /// With the other files that it uses, or would use if they were there.
    pub(crate) fn load(&self, path: &Path) -> (Result<Vec<PluginEntry>>, Vec<PathBuf>) {
        let mut imports = Vec::new();
        let entries = self.read(path).and_then(|source| {
            let engine = self.engine_for(&source)?;
            self.entries(&Bundle::gather(source, &path.with_file_name(""), &**engine, &mut imports)?, None)
        });
        let listed = |entries: Vec<_>| {
            entries.into_iter().map(|entry| PluginEntry { origin: Origin::Config, ..entry }).collect()
        };
        (entries.map(listed), imports)
    }

    pub(crate) fn kind_unloaded(&self, path: &Path) -> Option<Kind> {
        let source = self.read(path).ok()?;
        self.engine_for(&source).ok()?.kind_unloaded(&source)
    }

    fn read(&self, path: &Path) -> Result<PluginFile> {
        let label = files::shown(path, &self.cwd);
        let limit = if crate::budget::is_component(path) { LARGEST_COMPONENT } else { LARGEST_SCRIPT };
        let bytes = files::read(path, limit).map_err(|cause| Error::io("read the plugin", Path::new(&label), cause))?;
        Ok(PluginFile { label, path: Some(path.to_owned()), bytes: bytes.into() })
    }

    fn engine_for(&self, source: &PluginFile) -> Result<&Arc<dyn Engine>> {
        let extension = source.label.rsplit_once('.').map_or("", |(_, extension)| extension);
        let engine = self.engines.iter().find(|engine| engine.extension().eq_ignore_ascii_case(extension));
        engine.ok_or_else(|| {
            Error::invalid(format!("{}: a plugin's name must end in .lua, .toml or .wasm", source.label))
        })
    }

    /// With `known` manifests, the source is loaded at its first call.
    pub(crate) fn entries(&self, source: &PluginFile, known: Option<Vec<Manifest>>) -> Result<Vec<PluginEntry>> {
        let engine = self.engine_for(source)?;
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
