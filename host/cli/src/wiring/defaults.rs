//! The plugins that ship in the binary.

use std::sync::Arc;

use pando_plugin::{Defaults, PluginFile, is_plugin_name};
use rust_embed::Embed;

// Both are read from disk in debug builds, so that editing a default needs no rebuild.
#[derive(Embed)]
#[folder = "filters"]
#[prefix = "filters/"]
struct DefaultFilters;

#[derive(Embed)]
#[folder = "plugins"]
#[prefix = "plugins/"]
#[exclude = "examples/*"]
struct DefaultPlugins;

/// A default plugin, or its tests file, by label.
pub(crate) fn default_file(label: &str) -> Option<Arc<[u8]>> {
    DefaultFilters::get(label).or_else(|| DefaultPlugins::get(label)).map(|file| Arc::from(&*file.data))
}

pub(super) fn load() -> Defaults {
    let mut labels: Vec<_> = DefaultFilters::iter()
        .chain(DefaultPlugins::iter())
        .filter(|label| is_plugin_name(label.as_ref().as_ref()))
        .collect();
    labels.sort();
    let sources = labels
        .iter()
        .filter_map(|label| Some(PluginFile { label: label.to_string(), path: None, bytes: default_file(label)? }));
    Defaults {
        sources: sources.collect(),
        index: serde_json::from_str(include_str!("../../plugin-index.json")).unwrap_or_default(),
    }
}
