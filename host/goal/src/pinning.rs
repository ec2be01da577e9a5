//! Keeps the agent from changing the plugins that judge it.

use std::sync::Arc;

use pando_base::{Error, Notices, Result, hash};
use pando_plugin::{Kind, Origin, PluginEntry, PluginFile, Plugins, Registry};
use pando_protocol::goal::{Goal, PinnedPlugin};
use pando_workspace::journal::Journal;

/// The plugins that judge a goal, and the list of them to store with it. For a resumed goal they are loaded from copies
/// of those that it began with.
pub(crate) fn pinned(
    registry: &Registry,
    journal: &Journal,
    notices: &Notices,
    goal: &Goal,
) -> Result<(Arc<Plugins>, Vec<PinnedPlugin>)> {
    let current = registry.current();
    let warn = |label: &str| {
        notices.warn(format!(
            "{label} has changed since the goal began, so it does not judge it; start a new goal to use it"
        ))
    };
    let plugins = match &goal.plugins {
        Some(pinned) => {
            let is_new = |entry: &&PluginEntry| !pinned.iter().any(|pin| pin.hash == hash(&entry.source.bytes));
            custom_judges(&current).filter(is_new).for_each(|entry| warn(&entry.source.label));
            let load = |pin: &PinnedPlugin| Ok((copy_of(journal, &current, goal, pin)?, pin.origin, pin.rank));
            registry.with_own(pinned.iter().map(load).collect::<Result<_>>()?)?
        }
        // Earlier releases stored only the hashes of the project's plugins.
        None if !goal.is_unpinned => Arc::new(current.only(|entry| {
            let is_writable =
                matches!(entry.origin, Origin::Project | Origin::Config) && entry.manifest.kind != Kind::Read;
            let was_pinned = !is_writable
                || goal.judges.contains(&hash(&entry.source.bytes))
                || entry.origin == Origin::Config && !is_changed_by(goal, journal, entry);
            if !was_pinned {
                warn(&entry.source.label);
            }
            was_pinned
        })),
        None => current,
    };
    let mut pins: Vec<PinnedPlugin> = Vec::new();
    for PluginEntry { source, origin, rank, .. } in custom_judges(&plugins) {
        if pins.iter().all(|pin| pin.label != source.label) {
            let hash = notices.ok_or_warn(journal.keep(&source.bytes)).unwrap_or_else(|| hash(&source.bytes));
            pins.push(PinnedPlugin { label: source.label.clone(), hash, origin: *origin, rank: *rank });
        }
    }
    Ok((plugins, pins))
}

/// Every plugin that is not ours and has a say in a verdict.
fn custom_judges(plugins: &Plugins) -> impl Iterator<Item = &PluginEntry> {
    plugins.all().filter(|entry| entry.origin != Origin::Default && entry.manifest.kind != Kind::Read)
}

fn is_changed_by(goal: &Goal, journal: &Journal, entry: &PluginEntry) -> bool {
    let changed = journal.changed_paths(&goal.lineage, false).unwrap_or_default();
    changed.iter().any(|name| entry.source.path == Some(goal.project.join(name)))
}

fn copy_of(journal: &Journal, current: &Plugins, goal: &Goal, pin: &PinnedPlugin) -> Result<PluginFile> {
    if let Some(unchanged) = custom_judges(current).find(|entry| hash(&entry.source.bytes) == pin.hash) {
        return Ok(PluginFile { label: pin.label.clone(), ..unchanged.source.clone() });
    }
    let bytes = journal.copy_of(&pin.hash)?.ok_or_else(|| {
        Error::not_found(format!(
            "{} judged this goal and has changed, and its copy is over 30 days old; start a new goal",
            pin.label
        ))
    })?;
    Ok(PluginFile { label: pin.label.clone(), path: Some(goal.cwd.join(&pin.label)), bytes: bytes.into() })
}
