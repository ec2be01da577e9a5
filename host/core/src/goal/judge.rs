//! The evaluator chain, and keeping the agent from changing it.

use std::sync::Arc;

use pando_base::hash;
use pando_plugin::{Entry, Kind, Origin, Plugins, Turn, Verdict};

use super::Goal;
use crate::Host;

/// The first verdict and its evaluator. One that fails passes to the next.
pub(super) fn ask(host: &Host, plugins: &Plugins, turn: &Turn) -> Option<(Verdict, String)> {
    let bytes = turn.commands.iter().map(|run| run.output.len()).chain(turn.files.values().map(String::len)).sum();
    plugins.chain(Kind::Evaluator).find_map(|entry| {
        let verdict = host.call(entry, bytes, |call| entry.evaluate(turn, call));
        let verdict =
            verdict.map_err(|error| host.warn_of_plugin(entry, &error, "the next evaluator is asked")).ok()??;
        Some((verdict, entry.name().to_owned()))
    })
}

/// The project's own plugins are the ones that the agent can write to.
fn is_in_reach(entry: &Entry) -> bool {
    entry.origin == Origin::Project && entry.manifest.kind != Kind::Read
}

pub(super) fn fingerprints(plugins: &Plugins) -> Vec<String> {
    plugins.all().filter(|entry| is_in_reach(entry)).map(|entry| hash(&entry.source.bytes)).collect()
}

/// For a resumed goal, leaves out the project's plugins that are new or changed since it began.
pub(super) fn pinned(host: &Host, plugins: Arc<Plugins>, goal: &Goal) -> Arc<Plugins> {
    if goal.resumed_from.is_none() {
        return plugins;
    }
    Arc::new(plugins.only(|entry| {
        let is_pinned = !is_in_reach(entry) || goal.judges.contains(&hash(&entry.source.bytes));
        if !is_pinned {
            host.notices.warn(format!(
                "{} has changed since the goal began, so it does not judge it; start a new goal to use it",
                entry.source.label
            ));
        }
        is_pinned
    }))
}
