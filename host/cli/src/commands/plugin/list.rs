//! `pando plugin list`

use std::path::PathBuf;

use pando_config::EffectiveSetting;
use pando_goal::judge::REVIEWER;
use pando_plugin::installed::Installed;
use pando_plugin::{Kind, PluginEntry, Plugins};
use serde::Serialize;

use super::{Kit, install, typed};
use crate::terminal::{self, say};

const CHAINS: [(Kind, &str); 5] = [
    (Kind::Filter, "Filters"),
    (Kind::Read, "Read strategies"),
    (Kind::Evaluator, "Evaluators"),
    (Kind::Commands, "Facts about commands"),
    (Kind::Checks, "Facts about checks"),
];

#[derive(Serialize)]
struct Listing<'a> {
    /// Chain by chain, each in order.
    plugins: Vec<Listed<'a>>,
    disabled: Vec<Listed<'a>>,
    failures: Vec<Failure<'a>>,
    installed: Vec<Installation>,
    /// Entries of the user's `OutputFilterPaths` that another file's list has replaced.
    hidden_paths: Vec<String>,
}

#[derive(Serialize)]
struct Listed<'a> {
    kind: &'a str,
    name: &'a str,
    description: &'a str,
    engine: &'a str,
    origin: &'a str,
    source: &'a str,
    commands: &'a [String],
    /// The sources of the plugins that this one is asked in place of.
    overrides: Vec<&'a str>,
    overridden_by: Option<&'a str>,
}

#[derive(Serialize)]
struct Failure<'a> {
    origin: &'a str,
    source: &'a str,
    error: String,
}

#[derive(Serialize)]
struct Installation {
    name: String,
    folder: String,
    /// Without a login.
    source: serde_json::Value,
    commit: Option<String>,
}

pub(super) fn run(kit: &Kit, json: bool) {
    let plugins = kit.plugins.current();
    let listing = listing(kit, &plugins);
    if json {
        return terminal::emit(serde_json::to_string_pretty(&listing).unwrap_or_default() + "\n");
    }
    for (kind, title) in CHAINS {
        section(title, listing.plugins.iter().filter(|plugin| plugin.kind == kind.name()));
    }
    section("Turned off by [Plugins] Disabled", listing.disabled.iter());
    let row = |(folder, record): (PathBuf, _)| {
        vec![install::name_of(&folder), install::describe(&record), typed(kit, &folder)]
    };
    if !listing.installed.is_empty() {
        say(&format!(
            "Installed\n{}",
            terminal::table("  ", "lll", &install::all(kit).into_iter().map(row).collect::<Vec<_>>())
        ));
    }
    if !listing.hidden_paths.is_empty() {
        say(&format!(
            "Not searched, as another file's OutputFilterPaths replaces yours\n  {}\n",
            listing.hidden_paths.join("\n  ")
        ));
    }
    if !listing.failures.is_empty() {
        say("Failed to load");
        listing.failures.iter().for_each(|failure| say(&format!("  {} ({})", failure.error, failure.origin)));
    }
}

fn listing<'a>(kit: &Kit, plugins: &'a Plugins) -> Listing<'a> {
    let mut in_use = Vec::new();
    for (kind, _) in CHAINS {
        let chain: Vec<_> = plugins.chain(kind).collect();
        in_use.extend(chain.iter().enumerate().map(|(at, entry)| listed(entry, &chain[..at], &chain[at + 1..])));
    }
    let failures = plugins.failures.iter().map(|failure| Failure {
        origin: failure.origin.name(),
        source: &failure.label,
        error: failure.error.to_string(),
    });
    let installation = |(folder, record): (PathBuf, Installed)| Installation {
        name: install::name_of(&folder),
        folder: folder.display().to_string(),
        source: EffectiveSetting::url(&record.source),
        commit: record.commit,
    };
    Listing {
        installed: install::all(kit).into_iter().map(installation).collect(),
        hidden_paths: kit.config.plugins.hidden_paths.clone(),
        plugins: in_use,
        disabled: plugins.disabled.iter().map(|entry| listed(entry, &[], &[])).collect(),
        failures: failures.collect(),
    }
}

fn listed<'a>(entry: &'a PluginEntry, earlier: &[&'a PluginEntry], later: &[&'a PluginEntry]) -> Listed<'a> {
    Listed {
        kind: entry.manifest.kind.name(),
        name: entry.name(),
        description: &entry.manifest.description,
        engine: entry.engine(),
        origin: entry.origin.name(),
        source: &entry.source.label,
        commands: &entry.manifest.commands,
        overrides: later.iter().filter(|other| overrides(entry, other)).map(|other| &*other.source.label).collect(),
        overridden_by: earlier.iter().find(|other| overrides(other, entry)).map(|other| &*other.source.label),
    }
}

/// Whether `first`, if it answers, keeps `second` from being asked.
fn overrides(first: &PluginEntry, second: &PluginEntry) -> bool {
    let shares_a_command = || first.manifest.commands.iter().any(|words| second.manifest.commands.contains(words));
    match first.manifest.kind {
        // The reviewer is asked beside the chain.
        Kind::Evaluator => first.name().eq_ignore_ascii_case(REVIEWER) == second.name().eq_ignore_ascii_case(REVIEWER),
        // They add to one another.
        Kind::Commands | Kind::Checks => false,
        Kind::Filter | Kind::Read => {
            first.name().eq_ignore_ascii_case(second.name()) || first.source.path.is_some() && shares_a_command()
        }
    }
}

fn section<'a>(title: &str, plugins: impl Iterator<Item = &'a Listed<'a>>) {
    let row = |plugin: &Listed| {
        let overrides = (!plugin.overrides.is_empty()).then(|| format!("overrides {}", plugin.overrides.join(", ")));
        let remark = plugin.overridden_by.map(|first| format!("tried if {first} declines")).or(overrides);
        [plugin.name, plugin.engine, plugin.origin, plugin.source, &remark.unwrap_or_default()]
            .map(str::to_owned)
            .to_vec()
    };
    let rows: Vec<_> = plugins.map(row).collect();
    if !rows.is_empty() {
        say(&format!("{title}\n{}", terminal::table("  ", "lllll", &rows)));
    }
}
