//! The evaluator chain, and keeping the agent from changing it.

use std::sync::Arc;

use pando_base::{Notices, hash};
use pando_plugin::{Kind, Origin, PluginEntry, Plugins, Turn, Verdict};
use pando_protocol::goal::Goal;

/// The first verdict and its evaluator. If one fails, the next is asked.
pub fn ask(plugins: &Plugins, turn: &Turn) -> Option<(Verdict, String)> {
    let bytes = turn.commands.iter().map(|run| run.output.len()).chain(turn.files.values().map(String::len)).sum();
    plugins.chain(Kind::Evaluator).find_map(|entry| {
        let verdict = plugins.call(entry, bytes, "the next evaluator is asked", |call| entry.evaluate(turn, call));
        Some((verdict.ok()??, entry.name().to_owned()))
    })
}

/// The project's own plugins are the ones that the agent can write to.
fn is_writable_judge(entry: &PluginEntry) -> bool {
    entry.origin == Origin::Project && entry.manifest.kind != Kind::Read
}

pub(crate) fn fingerprints(plugins: &Plugins) -> Vec<String> {
    plugins.all().filter(|entry| is_writable_judge(entry)).map(|entry| hash(&entry.source.bytes)).collect()
}

/// For a resumed goal, leaves out the project's plugins that are new or changed since it began.
pub(crate) fn pinned(notices: &Notices, plugins: Arc<Plugins>, goal: &Goal) -> Arc<Plugins> {
    if goal.resumed_from.is_none() {
        return plugins;
    }
    Arc::new(plugins.only(|entry| {
        let is_pinned = !is_writable_judge(entry) || goal.judges.contains(&hash(&entry.source.bytes));
        if !is_pinned {
            notices.warn(format!(
                "{} has changed since the goal began, so it does not judge it; start a new goal to use it",
                entry.source.label
            ));
        }
        is_pinned
    }))
}
